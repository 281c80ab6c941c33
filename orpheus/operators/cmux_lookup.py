"""Clear tables of bits, read with CMuxes at an index whose bits are GGSW ciphertexts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Batch, Bench, Form, Noise, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.ring_product import Product, expect_stage
from orpheus.operators.scheme_switch import GgswNoise, ggsw_plaintexts
from orpheus.operators.tables import Encoding
from orpheus.parameters import Gadget, Number, Secret, Terms, Work

MAX_BITS, MAX_OUTPUTS = 16, 64
#: Noiseless selectors are slow to make, so a batch draws its own from this many.
_DISTINCT_SELECTORS = 8


@dataclass(frozen=True)
class CmuxLookup(Operator):
    """A CMux is an external product of a selector with the difference of two GLWE ciphertexts.

    An output goes through one for each bit. The first meets a clear table, so it has no mask to
    round, and it uses a single row of its selector.
    """

    ring: Secret
    selector: Gadget
    bits: int
    tables: int
    #: An entry is a multiple of 2^−value_bits.
    value_bits: int = 1

    @property
    def product(self) -> Product:
        return Product(self.ring, self.selector, self.ring.rank + 1)

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.ring)]

    def added_noise(self) -> Terms:
        later = {term: (self.bits - 1) * v for term, v in self.product.cmux_noise().items()}
        # The first CMux has digits in one row alone. At worst all are B/2, thrice the variance.
        return later | Terms(fft=later["fft"] + 3 / self.product.rows * self.product.fft_error)

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        (ggsw,), base = inputs, self.selector.base
        later = selector_noise(ggsw.noise, self.product, self.bits - 1)
        assert isinstance(ggsw.noise, GgswNoise)
        # At worst the two halves of the table differ everywhere, by the digit B/2.
        first = ggsw.noise.body_rows * np.sqrt(self.ring.degree * base**2 / 4)
        if self.value_bits > 1:
            first *= np.sqrt(
                np.minimum(np.ceil(self.value_bits / np.log2(base)), self.selector.level)
            )
        return [first.copy("first bit") + later.copy("later bits") + added]

    def work(self) -> Sequence[Work]:
        degree, product = self.ring.degree, self.product
        # A tree chooses among the table's polynomials, and then rotations choose a coefficient.
        cmuxes = np.maximum(2**self.bits / degree, 1) - 1 + np.minimum(self.bits, np.log2(degree))
        return [
            *product.work(self.tables * cmuxes, "cmux"),
            Work("selector_fft", self.bits * product.words * np.log2(degree)),
            Work("table_entry", self.tables * np.maximum(2**self.bits, degree)),
        ]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [AnyOf(Encoding(2**self.value_bits, padding=False).plaintexts)]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        bench.batch_size = count
        bits = np.arange(min(count, _DISTINCT_SELECTORS), dtype=np.uint64) % np.uint64(2)
        plaintexts = ggsw_plaintexts(bench, bits, self.ring, self.selector)
        return [Batch(self.ring, noiseless_glwes(bench, self.ring, plaintexts), plaintexts)]


def selector_noise(selectors: Noise, product: Product, cmuxes: int) -> Noise:
    """The noise that this many CMuxes between ciphertexts add, given each selector's noise."""
    (base, level), weights = product.gadget, {}
    for draw, weight in selectors.weights.items():
        # Neighbouring levels share the coherent part of a rotation's noise, and neighbouring
        # digits have a covariance of −B/8.
        digits = level * product.gadget.digit_variance
        coherence = draw.source.coherence if draw.source.correlated else 0.0
        shared = coherence * (level - 1) * base / 4 / digits
        weights[draw] = weight * np.sqrt(cmuxes * product.gain * (1 - shared))
    return Noise(weights)


def selector_gain(ring: Secret, selector: Gadget, bits: int) -> Number:
    """At most this multiple of the selectors' variance reaches an output times random digits."""
    return max(bits - 1, 1) * Product(ring, selector, ring.rank + 1).gain


def cmux_lookup(
    x: Wire, bits: int, outputs: int, *, name: str = "lookup", value_bits: int = 1
) -> Wire:
    """Read `outputs` tables of bits at an index of `bits` independent selectors, each like `x`.

    The wire stands for any one of the outputs, which are bits at 1/2 with uncorrelated noises.
    With `value_bits`, each is an integer of so many bits, with no padding.
    """
    if not (1 <= bits <= MAX_BITS and 1 <= outputs <= MAX_OUTPUTS):
        raise InputError(
            f"a table has 1 to {MAX_BITS} input bits and 1 to {MAX_OUTPUTS} output bits, not "
            f"{bits} and {outputs}"
        )
    form = expect_stage(x.form, "scheme_switch")
    lookup = CmuxLookup(form.secret, form.gadget, bits, outputs, value_bits)
    return x.circuit.apply(lookup, x, name=name)[0]
