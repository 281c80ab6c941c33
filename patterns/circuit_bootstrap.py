"""Any table of bits: each input bit becomes a GGSW ciphertext, and CMuxes read the table."""

from orpheus.circuit import Circuit, pattern
from orpheus.errors import InputError
from orpheus.operators import table_loop
from orpheus.operators.cmux_lookup import MAX_BITS


@pattern
def circuit_bootstrap(
    c: Circuit, p: int, norm: float = 1.0, bits: int | None = None, outputs: int | None = None
) -> None:
    """A table of 1 to 16 input bits at q/2, by circuit bootstraps and CMuxes, in a loop.

    p: the table's entries, a power of two up to 65536; or 2, the bits' modulus, with `bits`.
    norm: the square root of the most outputs that are XORed into one input.
    bits: the input bits, log2 p unless given.
    outputs: the output bits, as many as the input bits unless given.
    """
    bits = p.bit_length() - 1 if bits is None else bits
    if not 1 <= bits <= MAX_BITS or p not in (2, 2**bits):
        raise InputError(
            f"circuit_bootstrap reads a table of 1 to {MAX_BITS} input bits: give its entries as "
            f"P, a power of two up to {2**MAX_BITS}, or P = 2 with --arg bits=BITS"
        )
    table_loop(c, bits, bits if outputs is None else outputs, norm)
