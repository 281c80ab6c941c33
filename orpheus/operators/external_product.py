"""The external product of a GLWE ciphertext with a GGSW: a key's, or a circuit bootstrap's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.cmux_lookup import selector_noise
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.glwe_wires import BASE_LOGS, LEVELS, GlweStep, require_glwe
from orpheus.operators.product_tails import MultipliesNoise, limit_products
from orpheus.operators.ring_product import Product, RingKey, expect_stage, require_ring, ring_gadget
from orpheus.operators.scheme_switch import ggsw_plaintexts
from orpheus.operators.shared_noise import WHITE, Shape, bound_on, parts_of, scaled, shaped_terms
from orpheus.parameters import Secret, Terms, Work

#: Larger coefficients would make a run's products with the secret inexact.
MAX_COEFFICIENT = 2**16
#: A scheme switch takes noise through the secret, after a trace has done so up to twice.
_SELECTOR_SHAPE = Shape(3)


@dataclass(frozen=True, eq=False)
class GgswKey(RingKey):
    #: The coefficients of what it encrypts, from the constant one.
    polynomial: tuple[int, ...]


@lru_cache(maxsize=64)
def peak_of(polynomial: tuple[int, ...]) -> float:
    """A bound on |P| over the unit circle, and so on what P multiplies any noise's σ by.

    >>> peak_of((0, 0, -3)), peak_of((1, 1)), round(peak_of((1, 1, -1)), 1)
    (3.0, 2.0, 2.2)
    """
    # Between these points, a peak is less than half a percent higher (Bernstein's inequality).
    sampled = np.abs(np.fft.rfft(polynomial, 32 * len(polynomial))).max()
    return float(min(sum(map(abs, polynomial)), 1.005 * sampled))


@dataclass(frozen=True)
class ExternalProduct(GlweStep):
    key: GgswKey

    def added_noise(self) -> Terms:
        key, product = self.key, self.key.product
        rounding = product.phase_gain * key.gadget.rounding_variance()
        return Terms(
            key_noise=product.gain * key.variance,
            rounding=peak_of(key.polynomial) ** 2 * rounding,
            fft=product.fft_error,
        )

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        own = shaped_terms(added, key_noise=WHITE, rounding=Shape(1), fft=Shape(1))
        return [bound_on(scaled(parts_of(inputs[0].noise), peak_of(self.key.polynomial)) + own)]

    def work(self) -> Sequence[Work]:
        return [*self.key.product.work(1), self.key.read_work]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        constant, *others = self.key.polynomial
        if inputs[0] is None or any(others):
            return []
        return [inputs[0] * np.uint64(constant % 2**64)]


@dataclass(frozen=True)
class SelectorProduct(GlweStep, MultipliesNoise):
    """Its noise is for the bit 1, which passes on the input's noise and the rounding."""

    product: Product

    def added_noise(self) -> Terms:
        product = self.product
        rounding = product.phase_gain * product.gadget.rounding_variance()
        return Terms(rounding=rounding, fft=product.fft_error)

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        glwe, selector = (wire.noise for wire in inputs)
        rows = parts_of(selector_noise(selector, self.product, 1), _SELECTOR_SHAPE)
        return [bound_on(parts_of(glwe) + rows + parts_of(added, Shape(1)))]

    def work(self) -> Sequence[Work]:
        transform = Work("selector_fft", self.product.words * np.log2(self.product.ring.degree))
        return [*self.product.work(1, "cmux"), transform]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        glwe, bit = inputs
        return [] if glwe is None or bit is None else [glwe * (bit >> np.uint64(63))]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        ring, ones = self.product.ring, np.ones(count, np.uint64)
        plaintexts = ggsw_plaintexts(bench, ones, ring, self.product.gadget)
        selectors = Batch(ring, noiseless_glwes(bench, ring, plaintexts), plaintexts)
        return [*super().noiseless_inputs(bench, count, inputs[0]), selectors]


def ggsw_key(c: Circuit, name: str, ring: Secret, polynomial: Sequence[int] = (1,)) -> GgswKey:
    """Declare a GGSW of a polynomial, given by its integer coefficients from the constant one.

    For a secret bit or monomial, give the noisiest case: (1,) or (0, 1).
    """
    given = list(polynomial)
    if not given or not all(isinstance(m, Integral) and abs(m) <= MAX_COEFFICIENT for m in given):
        raise InputError(f"`{name}` encrypts a list of integers, each from −2^16 to 2^16")
    require_ring(c, ring)
    c.require(ring.degree >= len(given), f"N is at least the length of `{name}`'s polynomial")
    gadget, coefficients = ring_gadget(c, name, BASE_LOGS, LEVELS), tuple(map(int, given))
    return c.key(GgswKey, name, ring, source=ring, gadget=gadget, polynomial=coefficients)


def external_product(x: Wire, ggsw: GgswKey | Wire, *, name: str = "external_product") -> Wire:
    """A GLWE wire times a key from `ggsw_key`, or times the bit of a wire from `scheme_switch`."""
    if isinstance(ggsw, GgswKey):
        require_glwe(name, ggsw.target, x)
        return x.circuit.apply(ExternalProduct(ggsw), x, name=name)[0]
    if not isinstance(ggsw, Wire):
        raise InputError(f"`{name}` takes a key from `ggsw_key`, or a wire from `scheme_switch`")
    form = expect_stage(ggsw.form, "scheme_switch")
    require_glwe(name, form.secret, x)
    limit_products(x.circuit)
    product = Product(form.secret, form.gadget, form.secret.rank + 1)
    return x.circuit.apply(SelectorProduct(product), x, ggsw, name=name)[0]
