"""The trace: log2 N automorphisms clear every coefficient of a GLWE but one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Operator, Wire
from orpheus.circuit.noise import Draw
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.many_table_rotation import signed_levels
from orpheus.operators.ring_product import (
    Product,
    RingForm,
    RingKey,
    expect_stage,
    gadget_words,
    require_ring,
    ring_gadget,
)
from orpheus.parameters import Gadget, Number, Range, Secret, Terms, Words, Work

BASE_LOGS = Range(4, 26, usual=(8, 24))
LEVELS = Range(1, 8, usual=(1, 4))


@dataclass(frozen=True, eq=False)
class AutomorphismKeys(RingKey):
    """A keyswitch back from each of X → X^3, X^5, X^9, ..., X^(N+1)."""

    purpose: ClassVar[str] = "trace"

    @property
    def product(self) -> Product:
        return Product(self.target, self.gadget, self.target.rank)

    @property
    def matrices(self) -> Number:
        return np.log2(self.target.degree)

    def automorphism_noise(self) -> Terms:
        """What one automorphism adds to each coefficient."""
        # Halved masks fill half of the torus, so their first digit has a quarter of the variance.
        digits = 1 - 0.75 / self.gadget.level
        return Terms(
            key_noise=digits * self.product.gain * self.variance,
            rounding=self.target.squared_norm * self.gadget.rounding_variance(),
            fft=digits * self.product.fft_error,
        )


@dataclass(frozen=True)
class Trace(Operator):
    keeps_messages: ClassVar[bool] = True
    key: AutomorphismKeys
    selector: Gadget

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [RingForm(self.key.target, stage="trace", gadget=self.selector)]

    def added_noise(self) -> Terms:
        # Each step halves first, so the later ones only clear an earlier one's noise from half of
        # the coefficients each: 1 + 1/2 + 1/4 + ... automorphisms remain, on average.
        remaining = 2 - 2 / self.key.target.degree
        return {term: remaining * v for term, v in self.key.automorphism_noise().items()}

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        gains = self._secret_gains()
        own = {
            Draw(replace(draw.source, secret_gain=gains.get(draw.source.term))): weight
            for draw, weight in added.weights.items()
        }
        return [inputs[0].noise * self.key.target.degree**-0.5 + Noise(own)]

    def _secret_gains(self) -> Terms:
        """How a polynomial of the secret multiplies the terms that have been through it once.

        The secret's mean acts on the lowest frequencies alone. The rounding went through the
        secret's image, whose peak is at another frequency. The FFT's error went through the
        secret itself, and the two peaks multiply.
        """
        degree, secret = self.key.target.degree, self.key.target.distribution
        apart = degree * (secret.mean_square - secret.coherence * secret.mean**2)
        peaks = 2 / 9 * secret.coherence * secret.mean**2 * degree**2
        return Terms(rounding=apart, fft=apart + peaks)

    def work(self) -> Sequence[Work]:
        key, count = self.key, self.selector.level * self.key.matrices
        moved = count * (key.target.rank + 1) * key.target.degree
        return [*key.product.work(count), Work("automorphism", moved), key.read_work]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        ring, random = self.key.target, bench.random
        expected = signed_levels(random.integers(2, size=count, dtype=np.uint64), self.selector)
        plaintexts = random.integers(2**64, size=(count, int(ring.degree)), dtype=np.uint64)
        plaintexts[:, : expected.shape[1]] = expected
        return [Batch(ring, noiseless_glwes(bench, ring, plaintexts), expected)]


def level_plaintexts(bits: Words, ring: Secret, selector: Gadget) -> Words:
    """For each bit, the constant polynomials bit/B^j, one after another."""
    plaintexts = np.zeros((len(bits), int(selector.level), int(ring.degree)), np.uint64)
    plaintexts[:, :, 0] = np.outer(bits, gadget_words(selector))
    return plaintexts.reshape(len(bits), -1)


def automorphism_keys(c: Circuit, name: str, secret: Secret) -> AutomorphismKeys:
    """Declare the keys of a trace in the ring of `secret`, which they encrypt under itself."""
    require_ring(c, secret)
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(AutomorphismKeys, name, secret, source=secret, gadget=gadget)


def trace(x: Wire, key: AutomorphismKeys, *, name: str = "trace") -> Wire:
    """A many-table rotation's output becomes one GLWE of bit/B^j for each level j."""
    form = expect_stage(x.form, "many_table_rotation", key.target)
    return x.circuit.apply(Trace(key, form.gadget), x, name=name)[0]
