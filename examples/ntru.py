"""An NTRU bootstrap after FINAL (Bonte, Iliashenko, Park, Pereira and Smart, ePrint 2022/074).

The accumulator is one polynomial g/f + m, in place of a GLWE's two. No library here runs that, so
the rotation is a formula:

    orpheus parameter_generation --retest paper any examples/ntru.py 2^-40 2
"""

import numpy as np

from orpheus import operators as op
from orpheus.circuit import Circuit, Form, pattern
from orpheus.parameters import TERNARY, Range, SecretDistribution


@pattern
def ntru(c: Circuit, p: int, norm: float = 2**0.5) -> None:
    """A sum of LWE ciphertexts, a rotation under an NTRU secret, and a keyswitch back."""
    encoding = op.Encoding(p)
    # f = 1 + t·f′ for a ternary f′, so that f·m/t is m/t modulo 1. The errors g are ternary too.
    f = SecretDistribution("ntru", (-encoding.period, 0, encoding.period))
    # NTRU weakens as Q grows, and nothing here judges that. FINAL takes N = 1024 and Q = 2^19.8.
    ring = c.ring_secret("f", ranks=Range(1, 1), degrees=Range(1024, 1024), distribution=f)
    log2_q, short = c.integer("log2_Q", Range(16, 19)), c.lwe_secret("lwe")
    gadget = c.gadget("rotation", Range(1, 8), Range(1, 16), most_bits=log2_q)
    n, degree, level = short.dimension, ring.degree, gadget.level
    size, sigma = n * level * degree * log2_q / 8, TERNARY.variance**0.5
    key = c.unjudged_key("rotation", ring, log2_q, sigma=sigma, size_bytes=size, problem="NTRU")
    ks = op.keyswitch_key(c, "ks", ring, short, log2_q=log2_q)

    start = c.loop(Form(short, log2_q), encoding.plaintexts)
    x = op.modulus_switch(op.dot_product(start, norm), ring)
    c.probe("before_rotation", x, encoding.rotation_margin(degree, x.form.switch))
    noise = {
        "key_noise": n * level * degree * gadget.digit_variance * key.variance,
        "rounding": short.squared_norm * ring.squared_norm * gadget.rounding_variance(log2_q),
    }
    transform = degree * np.log2(degree)
    work = {
        "decomposition": n * level * degree,
        "fft": n * level * transform,
        "fourier_multiply_add": n * level * degree,
        "inverse_fft": n * transform,
    }
    table, form = op.Table(encoding, encoding), Form(ring, log2_q)
    x = op.formula(c, "rotation", form, x, noise=noise, work=work, gain=0, messages=table)
    c.close(start, c.probe("after_keyswitch", op.keyswitch(x, ks)))
