"""A new pattern from known operators: the client sends short ciphertexts, so no keyswitch."""

from orpheus.circuit import Circuit, pattern
from orpheus.operators import (
    Encoding,
    blind_rotation,
    bootstrap_key,
    decryption,
    dot_product,
    encryption,
    modulus_switch,
)


@pattern
def one_lookup(c: Circuit, p: int, norm: float = 1.0) -> None:
    """A weighted sum of fresh inputs, one table, and the answer goes back to the client."""
    short, long, encoding = c.lwe_secret("lwe"), c.ring_secret("glwe"), Encoding(p)
    pbs = bootstrap_key(c, "pbs", short, long)
    x = c.probe("sum", dot_product(encryption(c, short, encoding), norm))
    x = blind_rotation(modulus_switch(x, pbs), pbs, encoding)
    decryption(x, encoding)
