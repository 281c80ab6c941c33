"""The two ends of a circuit: fresh ciphertexts in, decryption out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Margin, Operator, Wire
from orpheus.operators.tables import Encoding
from orpheus.parameters import Key, Secret, Terms, TUniform, Work


@dataclass(frozen=True)
class Encryption(Operator):
    key: Key
    encoding: Encoding

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target)]

    def added_noise(self) -> Terms:
        return {"fresh": self.key.variance}

    def work(self) -> Sequence[Work]:
        return [Work("encryption", self.key.target.dimension)]

    def run(self, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
        count, noise, random = bench.batch_size, bench.noise[self.key.name], bench.random
        messages = random.choice(self.encoding.plaintexts, count)
        with bench.clock():
            batch = bench.noiseless(Form(self.key.target), messages)
        if isinstance(noise, TUniform):
            draws = random.integers(2 ** (noise.bound_log2 + 2), size=count, dtype=np.uint64)
            errors = (draws >> 1) + (draws & 1) - np.uint64(2**noise.bound_log2)
        else:
            gaussian = random.normal(0, 2**noise.log2_sigma, count)
            errors = gaussian.round().astype(np.int64).view(np.uint64)
        batch.ciphertexts[:, -1] += errors
        return [batch]


def encryption(c: Circuit, secret: Secret, encoding: Encoding, *, name: str = "fresh") -> Wire:
    """A ciphertext from the client, with the least noise that keeps `secret` safe."""
    return c.apply(Encryption(c.key(Key, name, secret), encoding), name=name)[0]


def decryption(x: Wire, encoding: Encoding, *, probe: str = "decryption") -> None:
    """A critical probe where the client rounds to the nearest message."""
    x.circuit.probe(probe, x, Margin(1 / (2 * encoding.period)))
