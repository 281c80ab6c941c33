"""The product of two GLWE ciphertexts, relinearised (Chillotti et al., ePrint 2021/729).

Over the reals, a ciphertext's phase is φ = m/t + e + I, with a polynomial I of integers. The tensor
product has the phase t·φ₁·φ₂, which modulo 1 is m₁·m₂/t + t·(e₁·φ₂ + e₂·φ₁) − t·e₁·e₂. The last
term is left out: beside the others, it is as small as e is beside I.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Circuit, Noise, Wire
from orpheus.circuit.graph import Graph
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.glwe_wires import BASE_LOGS, LEVELS, GlweStep, require_glwe
from orpheus.operators.product_tails import MultipliesNoise, limit_products
from orpheus.operators.ring_product import Product, RingKey, require_ring, ring_gadget
from orpheus.operators.shared_noise import SCALAR, WHITE, Shape, bound_on, parts_of, shaped_terms
from orpheus.operators.tables import Encoding
from orpheus.parameters import Gadget, Number, Secret, Terms, Work, special
from orpheus.parameters.quantities import to_words

#: In double precision, the product's own error would drown finer messages.
MAX_PERIOD = 2**20


@dataclass(frozen=True, eq=False)
class RelinearisationKey(RingKey):
    """A row for each level of each S_i·S_j with i ≤ j."""

    @property
    def product(self) -> Product:
        k = self.target.rank
        return Product(self.target, self.gadget, k * (k + 1) / 2)


def spectral_moment(ring: Secret, order: int, polynomials: Number | None = None) -> Number:
    """The mean of (Σ |S_i(ζ)|²)^order over the roots ζ of X^N + 1. Order 1 gives E‖S‖².

    At each root the sum is a noncentral χ². The secret's mean μ gives it the noncentrality
    (2μN/(π·f))² for each polynomial, at the odd frequency f.
    """
    degree, mean = ring.degree, ring.distribution.mean
    k = ring.rank if polynomials is None else polynomials
    white = ring.squared_norm / ring.rank - degree * mean**2
    peak = k * (2 * mean * degree / np.pi) ** 2
    total: Number = 0.0
    for j in range(order + 1):
        coherent = 2 / degree * (1 - 4.0**-j) * special.zeta(2 * j) * peak**j if j else 1.0
        spread = math.prod((k + i) * white for i in range(j, order))
        total = total + math.comb(order, j) * spread * coherent
    return total


@dataclass(frozen=True)
class TensorProduct(GlweStep, MultipliesNoise):
    key: RelinearisationKey
    encoding: Encoding

    def added_noise(self) -> Terms:
        key, ring = self.key, self.key.target
        pairs = spectral_moment(ring, 2)
        squares = ring.rank * spectral_moment(ring, 2, polynomials=1)
        # One polynomial times t is as large as a digit in base t.
        one = Product(ring, Gadget(self.encoding.period, 1), 1)
        return Terms(
            key_noise=key.product.gain * key.variance,
            rounding=(pairs + squares) / 2 * key.gadget.rounding_variance(),
            fft=key.product.fft_error,
            tensor_fft=one.fft_error / one.phase_gain * (1 + 2 * ring.squared_norm + pairs),
        )

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        ring, twice = self.key.target, Shape(2)
        parts = shaped_terms(added, key_noise=WHITE, rounding=twice, fft=Shape(1), tensor_fft=twice)
        for part, sigma in (each for wire in inputs for each in parts_of(wire.noise)):
            powers = part.shape.secret_powers or 0
            # Noise that has been through the secret peaks where the other input's phase does.
            phase = (1 + spectral_moment(ring, powers + 1) / spectral_moment(ring, powers)) / 12
            coefficients = 1 if part.shape == SCALAR else ring.degree
            gain = self.encoding.period * np.sqrt(coefficients * phase)
            parts.append((part._replace(shape=Shape(powers + 1)), gain * sigma))
        return [bound_on(parts)]

    def work(self) -> Sequence[Work]:
        key, degree, size = self.key, self.key.target.degree, self.key.target.rank + 1
        polynomials = 2 * size + size * (size + 1) / 2
        return [
            Work("ring_call", polynomials),
            Work("ring_fft", polynomials * degree * np.log2(degree), 8 * degree),
            Work("ring_pass", polynomials * degree),
            Work("ring_multiply_add", size**2 * degree, 16 * size * degree),
            *key.product.work(1),
            key.read_work,
        ]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        messages = [self.encoding.decrypt(each) for each in inputs if each is not None]
        if len(messages) < 2:
            return []
        period = self.encoding.period
        return [to_words(messages[0] * messages[1] % period / period)]


def relinearisation_key(c: Circuit, name: str, ring: Secret) -> RelinearisationKey:
    """Declare the key that a tensor product under `ring` needs."""
    require_ring(c, ring)
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(RelinearisationKey, name, ring, source=ring, gadget=gadget)


def tensor_product(
    x: Wire, y: Wire, key: RelinearisationKey, encoding: Encoding, *, name: str = "product"
) -> Wire:
    """The product of two GLWE wires' messages in `encoding`, modulo its period, relinearised."""
    if not isinstance(key, RelinearisationKey):
        raise InputError(f"`{name}` takes a key from `relinearisation_key`")
    require_glwe(name, key.target, x, y)
    if encoding.period > MAX_PERIOD:
        raise InputError(f"`{name}` takes messages at multiples of 2^-20 or more, not {encoding}")
    limit_products(x.circuit)
    x.circuit.finishers[_refuse_products_of_three] = None
    return x.circuit.apply(TensorProduct(key, encoding), x, y, name=name)[0]


def _refuse_products_of_three(c: Graph) -> None:
    """Their tails are heavier than exponential, unless a second product sums over many terms."""
    for node in (each for each in c.nodes.values() if isinstance(each.operator, TensorProduct)):
        has_mean = node.outputs[0].form.secret.distribution.mean != 0
        for part, _ in (each for wire in node.inputs for each in parts_of(wire.noise)):
            is_product = isinstance(c.nodes[part.source.node].operator, MultipliesNoise)
            if is_product and (has_mean or part.shape == SCALAR):
                raise InputError(
                    f"`{node.name}` multiplies the noise of the product `{part.source.node}`, and "
                    "no formula here bounds the tails of that. Bootstrap between them, or keep to "
                    "GLWE wires under a ternary or Gaussian secret"
                )
