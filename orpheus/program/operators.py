"""The steps that only a program's pattern has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orpheus.circuit import Form, Noise, Operator, Wire
from orpheus.operators.automorphism_packing import AutomorphismPacking
from orpheus.operators.cmux_lookup import CmuxLookup, selector_noise
from orpheus.operators.ring_product import Product
from orpheus.parameters import Gadget, Key, Number, Secret, Terms, Work


class Gains(NamedTuple):
    """How many times a value has each kind of noise. `native/ir/src/noise.rs` counts them."""

    fresh: Number
    #: A rotation's noise, in its white part and in the part that its coefficients share.
    #: Among selectors, both count fractions.
    white: Number
    coherent: Number
    packing: Number
    cmux: Number
    #: The part of a public-key encryption's noise that a request's ciphertexts share.
    shared: Number = 0.0


@dataclass(frozen=True)
class Fresh(Operator):
    """The client encrypts with the noise of the rotation key, which is under the same secret."""

    key: Key

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target)]

    def added_noise(self) -> Terms:
        return Terms(encryption=self.key.variance)


@dataclass(frozen=True)
class Mixture(Operator):
    """A value of the program. Each input stands for the noise of the kind named in its place."""

    gains: Gains
    kinds: tuple[str, ...]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        weights, gains = {}, self.gains
        for kind, wire in zip(self.kinds, inputs, strict=True):
            for draw, weight in wire.noise.weights.items():
                gain = getattr(gains, kind)
                if kind == "white" and draw.source.correlated:
                    gain = gain + draw.source.coherence * (gains.coherent - gain)
                weights[draw] = weight * np.sqrt(gain)
        return [Noise(weights)]


@dataclass(frozen=True)
class Pass(Operator):
    """One pass over an LWE ciphertext, such as a term of a sum."""

    secret: Secret

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.secret.dimension)]


@dataclass(frozen=True)
class Packing(AutomorphismPacking):
    """Its own noise alone: a value's gains count that of the entries, and repeated entries."""

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [added]


@dataclass(frozen=True)
class Selection(Operator):
    """A CMux between two LWE ciphertexts, each as the constant coefficient of a GLWE."""

    ring: Secret
    selector: Gadget

    @property
    def product(self) -> Product:
        return Product(self.ring, self.selector, self.ring.rank + 1)

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.ring)]

    def added_noise(self) -> Terms:
        return self.product.cmux_noise()

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [selector_noise(inputs[0].noise, self.product, 1) + added]

    def work(self) -> Sequence[Work]:
        # Two ciphertexts go into the ring, and one comes out.
        moved = 3 * (self.ring.rank + 1) * self.ring.degree
        return [*self.product.work(1, "cmux"), Work("table_entry", moved)]


@dataclass(frozen=True)
class Fraction(Operator):
    """A selector's bit at 1/2: B/2 times the constant coefficient of its first level.

    It takes the rotation's output and the trace's. That coefficient keeps all of the rotation's
    noise, and that of every automorphism.
    """

    ring: Secret
    selector: Gadget

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.ring)]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        (rotated, traced), degree = (wire.noise.weights for wire in inputs), self.ring.degree
        over_the_mean = np.sqrt(np.log2(degree) / (2 - 2 / degree))
        weights = {draw: weight * over_the_mean for draw, weight in traced.items()} | dict(rotated)
        return [(Noise(weights) * (self.selector.base / 2)).copy("fraction")]


@dataclass(frozen=True)
class Reading(CmuxLookup):
    """A table read by selectors that are in the Fourier domain already."""

    def work(self) -> Sequence[Work]:
        return [work for work in super().work() if work.subroutine != "selector_fft"]


@dataclass(frozen=True)
class SelectorTransform(CmuxLookup):
    """A selector's way into the Fourier domain, once for all of its readers."""

    def work(self) -> Sequence[Work]:
        return [work for work in super().work() if work.subroutine == "selector_fft"]
