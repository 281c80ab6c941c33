"""The sign of a wide value, by Liu, Micciancio and Polyakov's HomFloor (ePrint 2021/1337)."""

from orpheus import operators as op
from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import Encoding, Table


@pattern
def lmp_sign(c: Circuit, p: int, norm: float = 1.0) -> None:
    """The top bit of a value modulo p, a power of two. Two bootstraps clear each lower digit.

    norm: the 2-norm of the weights in the value, which is a sum of bootstraps' outputs.
    """
    bits, wide = p.bit_length() - 1, Encoding(p, padding=False)
    if p != 2**bits:
        raise InputError(f"lmp_sign takes a power of two as P, such as 65536, not {p}")
    digit, log2_q = c.choice("digit_bits", (3, 4, 5, 6)), c.choice("keyswitch_bits", (32, 64))
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    ks = op.keyswitch_key(c, "ks", ring, short, log2_q=log2_q)
    pbs = op.bootstrap_key(c, "pbs", short, ring)

    def read(x: Wire, high: int, source: Encoding, weight: int, name: str) -> Wire:
        """The shift stands for the paper's reduction modulo q: it drops the bits from `high` on."""
        x = op.modulus_switch(op.keyswitch(op.left_shift(x, bits - high), ks), pbs)
        table = Table(source, wide, lambda m: weight * (m if source.padding else 2 * m // source.p))
        return op.blind_rotation(x, pbs, table, name=name)

    start = c.loop(Form(ring), wide.plaintexts)
    x, low = op.dot_product(start, norm), 0
    while (high := low + digit) < bits:
        # Without its top bit, the digit has a padding bit, and a second table reads the rest.
        top = read(x, high, Encoding(2**digit, padding=False), 2 ** (high - 1), f"top_{low}")
        x = op.weighted_sum([x, top], [1, -1])
        rest = read(x, high, Encoding(2 ** (digit - 1)), 2**low, f"rest_{low}")
        x, low = op.weighted_sum([x, rest], [1, -1]), high
    sign = read(x, bits, Encoding(2 ** (bits - low), padding=False), 1, "sign")
    c.close(start, c.probe("after_sign", sign))
