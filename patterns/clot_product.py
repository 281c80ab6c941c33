"""The LWE product of Chillotti, Ligier, Orfila and Tap (ePrint 2021/729)."""

import math

import numpy as np

from orpheus import operators as op
from orpheus.circuit import Circuit, Form, pattern
from orpheus.operators import Encoding, Table


@pattern
def clot_product(c: Circuit, p: int, norm: float = 1.0) -> None:
    """The LWE product: two ciphertexts become GLWEs, are multiplied, and the result bootstrapped.

    p: the product's modulus. An even one has a padding bit, so each factor stays below √p.
    norm: the largest 2-norm of the weights in a factor.
    """
    log2_q = c.choice("keyswitch_bits", (32, 64))
    short, ring, encoding = c.lwe_secret("lwe"), c.ring_secret("glwe"), Encoding(p)
    ks = op.keyswitch_key(c, "ks", ring, short, log2_q=log2_q)
    pbs = op.bootstrap_key(c, "pbs", short, ring)
    packer = op.glwe_keyswitch_key(c, "packing", ring, ring)
    relineariser = op.relinearisation_key(c, "relinearisation", ring)
    values = p if p % 2 else math.isqrt(p - 1) + 1

    start = c.loop(Form(ring), encoding.encode(np.arange(min(values, 4096))))
    with c.repeat(2):
        x = op.glwe_keyswitch(op.dot_product(start, norm), packer, name="packing")
    x = op.sample_extraction(op.tensor_product(x, op.another(x), relineariser, encoding))
    x = op.modulus_switch(op.keyswitch(x, ks), pbs)
    reduce = Table(encoding, encoding, lambda m: m % values)
    c.close(start, c.probe("after_rotation", op.blind_rotation(x, pbs, reduce, name="rotation")))
