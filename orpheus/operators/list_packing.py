"""The packing keyswitch of tfhe-rs's compressed lists: a ciphertext for each coefficient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from orpheus.circuit import Circuit, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.operators.backends import backend_of
from orpheus.operators.keyswitch import BASE_LOGS, LEVELS, Keyswitch, KeyswitchKey
from orpheus.parameters import Number, Secret, Terms, Work


@dataclass(frozen=True, eq=False)
class ListPackingKey(KeyswitchKey):
    """Each row is a whole GLWE."""

    @property
    def size_bytes(self) -> Number:
        return self.rows * (self.target.dimension + self.target.degree) * (self.log2_q // 8)


@dataclass(frozen=True)
class ListPacking(Keyswitch):
    """One ciphertext's part in packing `count` of them."""

    count: Number = 1

    def added_noise(self) -> Terms:
        # A row's noise is a whole polynomial, so every ciphertext adds some to each coefficient.
        alone = super().added_noise()
        return Terms(key_noise=self.count * alone["key_noise"], rounding=alone["rounding"])

    def work(self) -> Sequence[Work]:
        ring = self.key.target
        as_long = Secret(ring.name, ring.dimension + ring.degree - 1)
        return Keyswitch(KeyswitchKey(**{**vars(self.key), "target": as_long})).work()

    def shortened(self, fraction: float) -> tuple[Operator, float]:
        short, scale = super().shortened(fraction)
        assert isinstance(short, Keyswitch)
        return replace(self, key=short.key), scale


def list_packing_key(c: Circuit, name: str, source: Secret, target: Secret) -> ListPackingKey:
    gadget, backend = c.gadget(name, BASE_LOGS, LEVELS), backend_of(c)
    return c.key(ListPackingKey, name, target, source=source, gadget=gadget, backend=backend)


def list_packing(x: Wire, key: ListPackingKey, count: Number, *, name: str = "packing") -> Wire:
    """`x` as one of the `count` ciphertexts in a GLWE."""
    if x.form.secret is not key.source:
        raise InputError(f"key `{key.name}` packs wires under `{key.source.name}`")
    require_lwe(name, x)
    x.circuit.require(count <= key.target.degree, "a GLWE holds at most N ciphertexts")
    return x.circuit.apply(ListPacking(key, count), x, name=name)[0]
