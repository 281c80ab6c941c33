"""The AES engine's reply to its client, as `native/runtime` computes it."""

from orpheus.circuit import Circuit, Margin, pattern
from orpheus.errors import InputError
from orpheus.operators import Encoding, automorphism_keys, dense_packing, incoming, rounding
from orpheus.parameters import Range

BIT = Encoding(2, padding=False)


@pattern
def compressed_reply(
    c: Circuit,
    p: int,
    rank: int = 1,
    degree: int = 2048,
    in_log2_sigma: float = 57.0,
    log2_modulus: int = 10,
) -> None:
    """A byte of a reply: its bits are packed into a GLWE, which is rounded to a small modulus.

    p: must be 2. Bits sit at q/2.
    rank, degree: the ring that the bits are under, and are packed in.
    in_log2_sigma: the most noise that they have.
    log2_modulus: the bits that are sent of each word. A byte takes (rank + 1) times as many bytes.
    """
    if p != BIT.p:
        raise InputError(f"compressed_reply works on bits: give P = 2, not {p}")
    if not (1 <= rank <= 16 and degree in [1 << log for log in range(5, 15)]):
        raise InputError(
            "compressed_reply takes rank up to 16, and degree a power of two from 32 to 16384"
        )
    degrees = Range(degree, degree, powers_of_two=True)
    ring = c.ring_secret("glwe", ranks=Range(rank, rank), degrees=degrees)
    key = automorphism_keys(c, "packing", ring)
    with c.repeat(8):
        x = c.probe("packed", dense_packing(incoming(c, ring, BIT, in_log2_sigma), key))
        x = rounding(x, log2_modulus)
        # The phase is a whole number of steps, and only one of the window's two edges is inside.
        c.probe("decryption", x, Margin(1 / 4, offset=0.5 / 2**log2_modulus))
