"""tfhe-rs's compact public key, with its casting key."""

from orpheus.circuit import Circuit, pattern
from orpheus.operators.shortint import Compute, Destination


@pattern
def public_key(
    c: Circuit,
    p: int = 16,
    message_modulus: int = 4,
    norm: float = 5.0,
    destination: Destination = "small",
) -> None:
    """A public-key encryption is cast to a compute key, and enters the loop of bootstraps.

    destination: the key that it is cast to.
    """
    keys = Compute.declare(c, p, message_modulus, norm)
    keys.loop()
    keys.cast(keys.public_key(), destination)
