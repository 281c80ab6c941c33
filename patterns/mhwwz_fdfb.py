"""FDFB-Compress, the full-domain bootstrap of Ma, Huang, Wang, Zhou and Wang (TCHES 2024)."""

from orpheus import operators as op
from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import Encoding, Table


@pattern
def mhwwz_fdfb(c: Circuit, p: int, norm: float = 1.0) -> None:
    """FDFB-Compress: any table of an even p with no padding bit, by two bootstraps.

    norm: the largest 2-norm of the weights between two tables.
    """
    if p % 2:
        raise InputError(f"an odd P needs no padding bit: use cjp for P = {p}")
    log2_q = c.choice("keyswitch_bits", (32, 64))
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    ks = op.keyswitch_key(c, "ks", ring, short, log2_q=log2_q)
    pbs = op.bootstrap_key(c, "pbs", short, ring)

    def bootstrap(x: Wire, table: Table, name: str) -> Wire:
        return op.blind_rotation(op.modulus_switch(op.keyswitch(x, ks), pbs), pbs, table, name=name)

    whole, fine, half = Encoding(p, padding=False), Encoding(4 * p, padding=False), p // 2
    # A negacyclic table takes the two halves of the torus to the two quarters around zero.
    compress = Table(whole, fine, lambda m: 2 * m + 1 if m < half else p - 2 * m - 1)
    # A run squares the message that was compressed. The noise is the same for every function.
    square = Table(Encoding(p), whole, lambda i: (i - half if i >= half else p - 1 - i) ** 2 % p)

    start = c.loop(Form(ring), whole.plaintexts)
    x = bootstrap(op.dot_product(start, norm), compress, "compression")
    x = bootstrap(op.add_constant(x, (p - 1) / (4 * p)), square, "table")
    c.close(start, c.probe("after_table", x))
