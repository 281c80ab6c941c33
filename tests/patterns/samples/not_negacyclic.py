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
def not_negacyclic(c: Circuit, p: int):
    """To be refused: no rotation computes this table without a padding bit."""
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    ks, pbs = keyswitch_key(c, "ks", ring, short), bootstrap_key(c, "pbs", short, ring)
    whole = Encoding(p, padding=False)
    x = start = c.loop(Form(ring), whole.plaintexts)
    x = blind_rotation(
        modulus_switch(keyswitch(x, ks), pbs),
        pbs,
        Table(whole, whole, lambda m: m * m % p),
        name="square",
    )
    c.close(start, x)
