"""128 bits by Transistor, exactly as the engine in `aes/` computes them."""

import math

from orpheus.ciphers import transistor
from orpheus.ciphers.graphs import sums_of
from orpheus.circuit import Circuit, Form, Wire, pattern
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
    multi_value,
    noisiest_sum,
    silent_lfsr,
)
from orpheus.parameters import Range

DEGREES = Range(512, 8192, powers_of_two=True, usual=(1024, 4096), limits=(128, 16384))
DIMENSIONS = Range(400, 1600, usual=(700, 1000), limits=(256, 4096))
DIGIT, BIT = Encoding(transistor.P), Encoding(2, padding=False)
NIBBLE_BITS = [[nibble >> i & 1 for nibble in range(16)] for i in range(4)]
#: In the graph, the 16 cells follow those of the two registers.
CELLS = range(loaded := len(transistor.KEY_TAPS) + len(transistor.WHITENING_TAPS), loaded + 16)
MIX_NORM = max(
    math.hypot(*(form.get(cell, 0) for cell in CELLS)) for form in sums_of("transistor").rotated
)


@pattern
def transistor_bits(c: Circuit, p: int = transistor.P) -> None:
    """Eight rounds of Transistor, and a rotation that splits each of their 32 digits into bits.

    p: must be 17, the cipher's field.
    """
    if p != DIGIT.p:
        raise InputError(f"Transistor works in the field of 17 elements: give P = 17, not {p}")
    short = c.lwe_secret("lwe", values=DIMENSIONS)
    ring = c.ring_secret("glwe", ranks=Range(1, 4, limits=(1, 16)), degrees=DEGREES)
    pbs = bootstrap_key(c, "pbs", short, ring, together=16)
    ks = keyswitch_key(c, "ks", ring, short, log2_q=32, together=16)

    def switched_with(x: Wire, cells: int, probe: str) -> Wire:
        terms = x, silent_lfsr(c, ring, DIGIT, cells, name=f"{probe}_lfsr", key=pbs)
        x = c.probe(probe, noisiest_sum(terms, [[(0, 0), (1, 0)]], name=probe))
        return modulus_switch(keyswitch(x, ks), pbs)

    x = start = c.loop(Form(ring), DIGIT.plaintexts)
    with c.repeat(8 * 16):
        x = dot_product(x, MIX_NORM, name="mix_columns")
        x = switched_with(x, len(transistor.KEY_TAPS), "keyed")
        x = blind_rotation(x, pbs, DIGIT, probe="before_rotation")
    with c.repeat(8 * 4):
        nibble = switched_with(x, len(transistor.WHITENING_TAPS), "nibble")
        bits = multi_value(
            nibble, pbs, NIBBLE_BITS, DIGIT, BIT, name="decomposer", probe="decomposer"
        )
    with c.repeat(128):
        decryption(noisiest_sum(bits, [[(i, 0)] for i in range(4)], name="bit"), BIT)
    c.close(start, x)
