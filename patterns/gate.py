"""A gate of tfhe-rs's `boolean` module."""

import math
from typing import Literal

from orpheus.circuit import Circuit, load_pattern, pattern
from orpheus.errors import InputError


@pattern
def gate(
    c: Circuit, p: int = 2, norm: float = math.sqrt(8), key_order: Literal["big", "small"] = "big"
) -> None:
    """A Boolean gate at q = 2^32: two inputs added, then a bootstrap with margin 1/8.

    norm: the worst case is a gate fed twice with one MUX output, itself a sum of two rotations.
    key_order: the secret that ciphertexts rest under; "small" keyswitches before the sum.
    """
    if p != 2:
        raise InputError(f"a gate works on bits: P must be 2, not {p}")
    c.choice("modulus_switch", ("standard",))
    load_pattern("cjp").declare(c, p, norm, key_order=key_order, log2_q=32)
