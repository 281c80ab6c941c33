"""The two ends of a circuit: fresh ciphertexts in, decryption out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Circuit, Form, Margin, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.operators.tables import Encoding
from orpheus.parameters import Key, Secret, Terms, Work


@dataclass(frozen=True)
class Encryption(Operator):
    has_exact_noise: ClassVar[bool] = True
    key: Key
    encoding: Encoding

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target)]

    def added_noise(self) -> Terms:
        return {"fresh": self.key.variance}

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [AnyOf(self.encoding.plaintexts)]

    def work(self) -> Sequence[Work]:
        return [Work("encryption_call", 1), Work("encryption", self.key.target.dimension)]


def encryption(c: Circuit, secret: Secret, encoding: Encoding, *, name: str = "fresh") -> Wire:
    """A ciphertext from the client, with the least noise that keeps `secret` safe."""
    return c.apply(Encryption(c.key(Key, name, secret, size_bytes=0), encoding), name=name)[0]


def decryption(x: Wire, encoding: Encoding, *, probe: str = "decryption") -> None:
    """A critical probe where the client rounds to the nearest message."""
    require_lwe(probe, x)
    x.circuit.probe(probe, x, Margin(1 / (2 * encoding.period)), read=encoding.decrypt)
