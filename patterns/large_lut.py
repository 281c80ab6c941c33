"""One step of a large table that is decomposed over a prime field (Bon's thesis, chapter 7)."""

import math

from orpheus.circuit import Circuit, load_pattern, pattern
from orpheus.errors import InputError


@pattern
def large_lut(c: Circuit, p: int, terms: int = 61) -> None:
    """A combination over F_p of the digits known so far, then one bootstrap.

    A link of the chain is one such step, and a product is two: xy = ((x + y)² − (x − y)²)/4.

    terms: the most bootstrap outputs in one combination: the table's input digits plus its
        bootstraps. An 8-bit table has 2 + 59 at P = 17, 4 + 80 at P = 5 and 8 + 111 at P = 3.
    """
    if p == 2 or any(p % divisor == 0 for divisor in range(2, math.isqrt(p) + 1)):
        raise InputError(f"large_lut works in a prime field: P must be an odd prime, not {p}")
    if not 1 <= terms <= 2**20:
        raise InputError(f"terms must be from 1 to 2^20, not {terms}")
    # The weights come from solving a linear system, so each is taken at its largest, (p − 1)/2.
    load_pattern("cjp").declare(c, p, (p - 1) / 2 * math.sqrt(terms))
