"""A silent LFSR: each output is a clear combination of the cells that the client encrypted."""

from collections.abc import Sequence
from dataclasses import dataclass

from orpheus.circuit import Circuit, Wire
from orpheus.errors import InputError
from orpheus.operators.encryption import Encryption
from orpheus.operators.tables import Encoding
from orpheus.parameters import Key, Secret, Terms, Work


@dataclass(frozen=True)
class SilentLfsr(Encryption):
    """The state is never updated, so its noise never grows. Every weight is taken at its worst."""

    cells: int

    @property
    def weight(self) -> int:
        return self.encoding.p // 2

    def added_noise(self) -> Terms:
        return {"fresh": self.cells * self.weight**2 * self.key.variance}

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.cells * self.key.target.dimension)]


def silent_lfsr(
    c: Circuit, secret: Secret, encoding: Encoding, cells: int, *, name: str, key: Key | None = None
) -> Wire:
    """One output of a register of `cells` fresh ciphertexts under `secret`.

    They have the noise of `key`, if one under the same secret is given.
    """
    if cells < 1 or encoding.period != encoding.p:
        raise InputError("an LFSR has one cell or more, and works modulo p with no padding bit")
    key = key or c.key(Key, name, secret, size_bytes=0)
    return c.apply(SilentLfsr(key, encoding, cells), name=name)[0]
