"""One automorphism X → X^power of a GLWE ciphertext, and the keyswitch back to its secret."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Circuit, Noise, Wire
from orpheus.errors import InputError
from orpheus.operators.glwe_wires import BASE_LOGS, LEVELS, GlweStep, require_glwe
from orpheus.operators.ring_product import Product, RingKey, require_ring, ring_gadget
from orpheus.operators.shared_noise import WHITE, Shape, bound_on, parts_of, shaped_terms
from orpheus.parameters import Number, Secret, Terms, Work


@dataclass(frozen=True, eq=False)
class AutomorphismKey(RingKey):
    power: Number

    @property
    def product(self) -> Product:
        return Product(self.target, self.gadget, self.target.rank)


@dataclass(frozen=True)
class Automorphism(GlweStep):
    keeps_messages: ClassVar[bool] = True
    key: AutomorphismKey

    def added_noise(self) -> Terms:
        key = self.key
        return Terms(
            key_noise=key.product.gain * key.variance,
            rounding=key.target.squared_norm * key.gadget.rounding_variance(),
            fft=key.product.fft_error,
        )

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        own = shaped_terms(added, key_noise=WHITE, rounding=Shape(1), fft=Shape(1))
        return [bound_on(parts_of(inputs[0].noise) + own)]

    def work(self) -> Sequence[Work]:
        key, ring = self.key, self.key.target
        moved = Work("automorphism", ring.dimension + ring.degree)
        return [*key.product.work(1), moved, key.read_work]


def automorphism_key(c: Circuit, name: str, ring: Secret, power: Number) -> AutomorphismKey:
    """Declare a key for X → X^`power` alone. The power is odd, and may depend on N."""
    require_ring(c, ring)
    c.require(power % 2 == 1, f"the power of `{name}` is odd")
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(AutomorphismKey, name, ring, source=ring, gadget=gadget, power=power)


def automorphism(x: Wire, key: AutomorphismKey, *, name: str = "automorphism") -> Wire:
    """A GLWE wire of M(X) becomes one of M(X^power), under the same secret."""
    if not isinstance(key, AutomorphismKey):
        raise InputError(f"`{name}` takes a key from `automorphism_key`")
    require_glwe(name, key.target, x)
    return x.circuit.apply(Automorphism(key), x, name=name)[0]
