"""tfhe-rs's compressed lists."""

from orpheus.circuit import Circuit, pattern
from orpheus.operators.shortint import Compute


@pattern
def compression(c: Circuit, p: int = 16, message_modulus: int = 4, norm: float = 5.0) -> None:
    """A bootstrap's result is packed into a full GLWE, rounded to 2N, and bootstrapped out."""
    keys = Compute.declare(c, p, message_modulus, norm)
    keys.compress(keys.loop(), None, None, 1)
