"""PBSmanyLUT, of Chillotti, Ligier, Orfila and Tap (ePrint 2021/729)."""

from orpheus import operators as op
from orpheus.circuit import Circuit, Form, pattern
from orpheus.errors import InputError
from orpheus.operators import Encoding, Table


@pattern
def clot_manylut(c: Circuit, p: int, norm: float = 1.0, tables: int = 4) -> None:
    """The many-table bootstrap: a coarser modulus switch, and one rotation for several tables.

    norm: the largest 2-norm of the weights between two bootstraps. Outputs of one rotation are
        correlated, so add their weights before you square them.
    tables: how many functions of one input it gives, from 1 to 64.
    """
    if not 1 <= tables <= 64:
        raise InputError(f"one rotation reads 1 to 64 tables, not {tables}")
    log2_q = c.choice("keyswitch_bits", (32, 64))
    short, ring, encoding = c.lwe_secret("lwe"), c.ring_secret("glwe"), Encoding(p)
    ks = op.keyswitch_key(c, "ks", ring, short, log2_q=log2_q)
    pbs = op.bootstrap_key(c, "pbs", short, ring)

    def plus(constant: int) -> Table:
        return Table(encoding, encoding, lambda m: m + constant)

    start = c.loop(Form(ring), encoding.plaintexts)
    x = op.keyswitch(op.dot_product(start, norm), ks)
    x = op.modulus_switch(x, pbs, coarser=(tables - 1).bit_length())
    # A run adds a constant in each table. The noise is the same for all functions.
    results = op.interleaved_rotation(x, pbs, [*map(plus, range(tables))], probe="before_rotation")
    c.close(start, c.probe("after_rotation", results[-1]))
