"""The GLWE keyswitch by FFT: the short secret is a module over a small ring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Circuit, Form, Operator, Wire
from orpheus.errors import InputError
from orpheus.operators.ring_product import Product, RingKey, require_ring, ring_gadget
from orpheus.parameters import Range, Secret, Terms, Work

BASE_LOGS = Range(1, 12, usual=(1, 6))
LEVELS = Range(1, 16, usual=(2, 10))
#: A lower degree lets n come closer to the least that works, and makes the key larger.
SMALL_DEGREES = (32, 64, 128, 256)
#: Security is estimated as if the ring gave no help. Refined TFHE assumes that of degree 256, and a
#: search assumes no more unless it is asked to.
UNSTUDIED_DEGREES = (32, 64, 128)


@dataclass(frozen=True, eq=False)
class RingKeyswitchKey(RingKey):
    purpose: ClassVar[str] = "keyswitch"

    @property
    def product(self) -> Product:
        return Product(self.target, self.gadget, self.source.dimension / self.target.degree)


@dataclass(frozen=True)
class RingKeyswitch(Operator):
    keeps_messages: ClassVar[bool] = True
    key: RingKeyswitchKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target)]

    def added_noise(self) -> Terms:
        key = self.key
        return Terms(
            key_noise=key.product.gain * key.variance,
            rounding=key.source.squared_norm * key.gadget.rounding_variance(),
            fft=key.product.fft_error,
        )

    def work(self) -> Sequence[Work]:
        return self.key.product.work(1, "ring_keyswitch")


def small_ring_secret(
    c: Circuit, name: str, n: str = "n", *, usual: tuple[int, int] | None = (512, 832)
) -> Secret:
    """A short secret of dimension `n`, in polynomials whose degree is the choice `<name>_N`."""
    if name in c.secrets:
        raise InputError(f"the secret `{name}` is declared twice: rename one")
    degree = c.choice(f"{name}_N", SMALL_DEGREES, on_request=UNSTUDIED_DEGREES)
    values = Range(256, 256 + 40 * degree, degree, usual=usual, limits=(256, 16384))
    c.secrets[name] = Secret(name, c.integer(n, values), degree)
    return c.secrets[name]


def ring_keyswitch_key(c: Circuit, name: str, source: Secret, target: Secret) -> RingKeyswitchKey:
    """Declare a key from any secret `source` to the ring secret `target`."""
    require_ring(c, target)
    statement = f"the degree of `{target.name}` divides the dimension of `{source.name}`"
    c.require(source.dimension % target.degree == 0, statement)
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(RingKeyswitchKey, name, target, source=source, gadget=gadget)


def ring_keyswitch(x: Wire, key: RingKeyswitchKey, *, name: str = "keyswitch") -> Wire:
    """An LWE ciphertext under the key's source becomes one under its target."""
    if x.form.secret is not key.source or type(x.form) is not Form:
        raise InputError(f"key `{key.name}` switches LWE ciphertexts under `{key.source.name}`")
    return x.circuit.apply(RingKeyswitch(key), x, name=name)[0]
