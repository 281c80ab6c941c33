"""The scheme switch: external products with GGSW(−S_i) complete a bit's levels to its GGSW."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Operator, Wire
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.ring_product import (
    RingForm,
    RingKey,
    expect_stage,
    gadget_words,
    require_ring,
    ring_gadget,
)
from orpheus.operators.trace import level_plaintexts
from orpheus.parameters import Gadget, Number, Range, Secret, Terms, Words, Work

BASE_LOGS = Range(6, 30, usual=(12, 22))
LEVELS = Range(1, 6, usual=(2, 3))


@dataclass(frozen=True, eq=False)
class SchemeSwitchKey(RingKey):
    purpose: ClassVar[str] = "scheme_switch"

    @property
    def matrices(self) -> Number:
        return self.target.rank


@dataclass(frozen=True)
class GgswNoise(Noise):
    """The mean over a GGSW's rows. A product with a clear polynomial meets `body_rows` alone."""

    body_rows: Noise = field(kw_only=True)


@dataclass(frozen=True)
class SchemeSwitch(Operator):
    keeps_messages: ClassVar[bool] = True
    key: SchemeSwitchKey
    selector: Gadget

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [RingForm(self.key.target, stage="scheme_switch", gadget=self.selector)]

    def added_noise(self) -> Terms:
        key, k, degree = self.key, self.key.target.rank, self.key.target.degree
        # A mask's rounding error is multiplied by two polynomials of the secret. Their means give a
        # ramp. The rest is white noise, of twice the variance in the one product in k that is a
        # square.
        secret = key.target.distribution
        ramp = secret.mean**4 * degree**3 / 3
        white = (secret.mean_square**2 - secret.mean**4) * degree**2
        squared_norms = degree * secret.mean_square + k * ramp + (k + 1) * white
        new_row = Terms(
            key_noise=key.product.gain * key.variance,
            rounding=squared_norms * key.gadget.rounding_variance(),
            fft=key.product.fft_error,
        )
        return {term: k / (k + 1) * variance for term, variance in new_row.items()}

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        ring, k, carried = self.key.target, self.key.target.rank, {}
        white = ring.degree * ring.distribution.mean_square
        for draw, weight in inputs[0].noise.weights.items():
            gain = white if draw.source.secret_gain is None else draw.source.secret_gain
            carried[draw] = weight * np.sqrt((k * gain + 1) / (k + 1))
        return [GgswNoise((Noise(carried) + added).weights, body_rows=inputs[0].noise)]

    def work(self) -> Sequence[Work]:
        return self.key.product.work(self.selector.level * self.key.matrices, "scheme_switch")

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        ring, bits = self.key.target, bench.random.integers(2, size=count, dtype=np.uint64)
        plaintexts = level_plaintexts(bits, ring, self.selector)
        return [Batch(ring, noiseless_glwes(bench, ring, plaintexts), plaintexts)]


def ggsw_plaintexts(bench: Bench, bits: Words, ring: Secret, selector: Gadget) -> Words:
    """What the rows of each bit's GGSW encrypt: −S_i·bit/B^j, then bit/B^j."""
    one = np.arange(int(ring.degree)) == 0
    factors = np.concatenate([-bench.bits(ring), one.astype(np.uint64)])
    rows = factors.reshape(-1, 1, len(one)) * gadget_words(selector)[:, None]
    return np.outer(bits, rows)


def scheme_switch_key(c: Circuit, name: str, secret: Secret) -> SchemeSwitchKey:
    """Declare a GGSW of each polynomial of `secret`, under `secret` itself."""
    require_ring(c, secret)
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(SchemeSwitchKey, name, secret, source=secret, gadget=gadget)


def scheme_switch(x: Wire, key: SchemeSwitchKey, *, name: str = "scheme_switch") -> Wire:
    """A trace's output becomes a GGSW ciphertext of the bit."""
    form = expect_stage(x.form, "trace", key.target)
    return x.circuit.apply(SchemeSwitch(key, form.gadget), x, name=name)[0]
