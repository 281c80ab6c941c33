"""A ciphertext from an earlier part of the circuit, of which only a bound on noise is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Circuit, Form, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.tables import Encoding
from orpheus.parameters import Secret, Terms


@dataclass(frozen=True)
class Incoming(Operator):
    has_exact_noise: ClassVar[bool] = True
    secret: Secret
    encoding: Encoding
    log2_sigma: float

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.secret)]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [AnyOf(self.encoding.plaintexts)]

    def added_noise(self) -> Terms:
        return {"bound": 4.0 ** (self.log2_sigma - 64)}


def incoming(
    c: Circuit, secret: Secret, encoding: Encoding, log2_sigma: float, *, name: str = "incoming"
) -> Wire:
    """An input with σ at most 2^log2_sigma out of q = 2^64. Its maker answers for its security."""
    if not 2 <= log2_sigma <= 60:
        raise InputError(
            f"an input's log2 σ is absolute, out of q = 2^64: from 2 to 60, not {log2_sigma:g}"
        )
    return c.apply(Incoming(secret, encoding, log2_sigma), name=name)[0]
