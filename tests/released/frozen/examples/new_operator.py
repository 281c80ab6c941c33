"""A pattern with an operator of its own: a reply rounded to a few bits a word before it is sent."""

from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Batch, Circuit, Operator, pattern
from orpheus.operators import Encoding, decryption, dot_product, encryption
from orpheus.parameters import Secret, Work


@dataclass(frozen=True)
class Compress(Operator):
    secret: Secret
    bits: int

    def added_noise(self):
        # One uniform rounding error for the body, and one for each secret bit that is set.
        return {"rounding": (self.secret.dimension / 2 + 1) * 4.0**-self.bits / 12}

    def key_spread(self):
        return {"rounding": np.sqrt(self.secret.dimension) / 2 * 4.0**-self.bits / 12}

    def work(self):
        return [Work("compression", self.secret.dimension)]

    def run(self, bench, batch):
        step = np.uint64(1 << (64 - self.bits))
        with bench.clock():
            rows = (batch.ciphertexts + step // 2) // step * step
        return [Batch(batch.secret, rows, batch.expected)]


@pattern
def compressed_sum(c: Circuit, p: int, norm: float = 1.0, bits: int = 12) -> None:
    """A weighted sum of fresh ciphertexts, sent back with `bits` bits a word."""
    secret, encoding = c.lwe_secret("lwe"), Encoding(p, padding=False)
    x = c.probe("sum", dot_product(encryption(c, secret, encoding), norm))
    (x,) = c.apply(Compress(secret, bits), x, name="compression")
    decryption(x, encoding)
