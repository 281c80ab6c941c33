"""128 bits of Kreyvium, exactly as the engine in `aes/` computes them."""

import math

from orpheus.ciphers.graphs import LinearForm, sums_of
from orpheus.circuit import Circuit, Form, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    blind_rotation,
    bootstrap_key,
    decryption,
    dot_product,
    keyswitch,
    keyswitch_key,
    modulus_switch,
)
from orpheus.parameters import Range

RANKS = Range(1, 8, limits=(1, 16))
DEGREES = Range(256, 4096, powers_of_two=True, usual=(512, 1024), limits=(128, 16384))
DIMENSIONS = Range(400, 1200, usual=(600, 850), limits=(256, 4096))
AT_A_QUARTER = Encoding(2)
#: A key bit's variance, in rotations. It is fresh, and a rotation has hundreds of times that noise.
KEY_VARIANCE = 0.025
SUMS = sums_of("kreyvium")


def norm(form: LinearForm) -> float:
    """The graph's first 128 nodes are the key."""
    return math.sqrt(sum(w**2 * (KEY_VARIANCE if node < 128 else 1) for node, w in form.items()))


FEEDBACK_NORM, KEYSTREAM_NORM = max(map(norm, SUMS.rotated)), max(map(norm, SUMS.outputs))


@pattern
def kreyvium(c: Circuit, p: int = 2) -> None:
    """128 steps of three rotations. Bits sit at q/4, where negacyclicity does the XORs.

    p: must be 2.
    """
    if p != 2:
        raise InputError(f"Kreyvium works on bits: P must be 2, not {p}")
    short = c.lwe_secret("lwe", values=DIMENSIONS)
    ring = c.ring_secret("glwe", ranks=RANKS, degrees=DEGREES)
    pbs = bootstrap_key(c, "pbs", short, ring, together=192)
    ks = keyswitch_key(c, "ks", ring, short, log2_q=32, together=64)

    x = start = c.loop(Form(ring), AT_A_QUARTER.plaintexts)
    with c.repeat(128 * len(SUMS.rotated) // len(SUMS.outputs)):
        x = keyswitch(c.probe("feedback", dot_product(x, FEEDBACK_NORM)), ks)
        x = blind_rotation(modulus_switch(x, pbs), pbs, AT_A_QUARTER, probe="before_rotation")
    with c.repeat(128):
        decryption(dot_product(x, KEYSTREAM_NORM, name="keystream"), Encoding(2, padding=False))
    c.close(start, x)
