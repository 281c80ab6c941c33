"""One round of the stream cipher Transistor (Bon's thesis, chapter 6)."""

import math

import numpy as np

from orpheus.ciphers.transistor import SBOX
from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    Table,
    blind_rotation,
    bootstrap_key,
    decryption,
    dot_product,
    keyswitch,
    keyswitch_key,
    modulus_switch,
    noisiest_sum,
    silent_lfsr,
)

DIGIT = Encoding(17)
SUB_DIGITS = Table(DIGIT, DIGIT, lambda digits: np.take(SBOX, digits))
#: Each row of MixColumns holds ±2 once and ±1 three times.
MIX_NORM = math.sqrt(7)


@pattern
def transistor(c: Circuit, p: int) -> None:
    """A round: 16 digits are mixed, keyed and substituted, and 4 leave whitened, as keystream.

    p: must be 17, the cipher's field.
    """
    if p != DIGIT.p:
        raise InputError(f"Transistor works in the field of 17 elements: give P = 17, not {p}")
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    pbs = bootstrap_key(c, "pbs", short, ring)
    ks = keyswitch_key(c, "ks", ring, short, log2_q=c.choice("keyswitch_bits", (32, 64)))

    def plus_lfsr(x: Wire, name: str, cells: int) -> Wire:
        terms = x, silent_lfsr(c, ring, DIGIT, cells, name=name)
        return noisiest_sum(terms, [[(0, 0), (1, 0)]], name=f"add_{name}")

    x = start = c.loop(Form(ring), DIGIT.plaintexts)
    with c.repeat(16):
        x = plus_lfsr(dot_product(x, MIX_NORM, name="mix_columns"), "key_schedule", 64)
        x = modulus_switch(keyswitch(c.probe("keyed", x), ks), pbs)
        x = c.probe("substituted", blind_rotation(x, pbs, SUB_DIGITS, probe="before_rotation"))
    with c.repeat(4):
        decryption(plus_lfsr(x, "whitening", 32), DIGIT, probe="keystream")
    c.close(start, x)
