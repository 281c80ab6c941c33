from orpheus.circuit import Circuit, Form, pattern
from orpheus.operators import (
    Encoding,
    Table,
    blind_rotation,
    bootstrap_key,
    keyswitch,
    keyswitch_key,
    modulus_switch,
)


@pattern
def misplaced(c: Circuit, p: int):
    """To be refused: the first table's messages are not where the second reads them."""
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    ks, pbs = keyswitch_key(c, "ks", ring, short), bootstrap_key(c, "pbs", short, ring)
    whole, fine = Encoding(p, padding=False), Encoding(4 * p, padding=False)
    fold = Table(whole, fine, lambda m: (2 * (m % (p // 2)) + 1) * (1 - 2 * (m >= p // 2)))
    x = start = c.loop(Form(ring), whole.plaintexts)
    x = blind_rotation(
        modulus_switch(keyswitch(x, ks, name="ks1"), pbs, name="ms1"), pbs, fold, name="fold"
    )
    x = modulus_switch(keyswitch(x, ks, name="ks2"), pbs, name="ms2")
    c.close(
        start, blind_rotation(x, pbs, Table(Encoding(p), whole), name="table", probe="before_table")
    )
