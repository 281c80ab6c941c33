"""A levelled circuit: the noise only has to survive decryption."""

from orpheus.circuit import Circuit, pattern
from orpheus.operators import Encoding, decryption, dot_product, encryption


@pattern
def linear(c: Circuit, p: int, norm: float = 1.0) -> None:
    """Fresh ciphertexts, one weighted sum and a decryption, with no bootstrap.

    norm: the 2-norm of the weights. Nothing is looked up, so no padding bit is kept.
    """
    encoding = Encoding(p, padding=False)
    x = c.probe("fresh", encryption(c, c.lwe_secret("lwe"), encoding))
    decryption(dot_product(x, norm), encoding)
