"""One rotation of a bit that gives every level of a gadget: the tables are interleaved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Margin, Noise, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.backends.kernel import MAX_TOGETHER
from orpheus.operators.bootstrap_keys import require_bits
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.ring_product import (
    RingForm,
    RingKey,
    gadget_words,
    require_ring,
    ring_gadget,
)
from orpheus.operators.tables import Encoding
from orpheus.operators.unrolled_rotation import UnrolledKey, choose_unrolling, unrolled_key
from orpheus.parameters import Gadget, Number, Range, Secret, Terms, Words, Work

BASE_LOGS = Range(4, 28, usual=(10, 24))
LEVELS = Range(1, 4, usual=(1, 3))


@dataclass(frozen=True, eq=False)
class RotationKey(RingKey):
    purpose: ClassVar[str] = "rotation"
    max_together: ClassVar[int] = MAX_TOGETHER
    #: How many accumulators share one pass over the key.
    together: int = 1

    @property
    def matrices(self) -> Number:
        return self.source.dimension

    def rotation_noise(self) -> Terms:
        step = Terms(key_noise=self.product.gain * self.variance) | self.product.cmux_noise()
        return {term: self.matrices * variance for term, variance in step.items()}

    def typical_shares(self) -> Terms:
        return {}

    def rotation_work(self) -> list[Work]:
        read = Work("ring_key_read", self.size_bytes / 8 / self.together, self.size_bytes)
        return [*self.product.work(self.matrices), read]

    def shortened(self, fraction: float) -> tuple["RotationKey", float]:
        steps = max(2 * math.ceil(self.matrices * fraction / 2), 4)
        if steps >= self.matrices:
            return self, 1.0
        return replace(self, source=self.source.stand_in(steps)), float(self.matrices) / steps


@dataclass(frozen=True)
class ManyTableRotation(Operator):
    correlated_terms: ClassVar[tuple[str, ...]] = ("rounding", "fft", "body_fft")
    key: RotationKey | UnrolledKey
    selector: Gadget
    #: How many bits advance together, and so share one reading of the key.
    together: int

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [RingForm(self.key.target, stage="many_table_rotation", gadget=self.selector)]

    def coherence(self) -> float:
        return self.key.target.distribution.coherence

    def added_noise(self) -> Terms:
        return self.key.rotation_noise()

    def typical_shares(self) -> Terms:
        return self.key.typical_shares()

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [added]

    def work(self) -> Sequence[Work]:
        return replace(self.key, together=self.together).rotation_work()

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        if inputs and inputs[0] is not None:
            Encoding(2, padding=False).index(inputs[0])
        return inputs[:1]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        bits = bench.random.integers(2, size=count, dtype=np.uint64) << np.uint64(63)
        return [bench.noiseless(replace(inputs[0], secret=self.key.source), bits)]

    def shortened(self, fraction: float) -> tuple[Operator, float]:
        key, scale = self.key.shortened(fraction)
        return replace(self, key=key), scale


def signed_levels(bits: Words, selector: Gadget) -> Words:
    """(bit − 1/2)/B^j for each bit and level: the first coefficients after a rotation."""
    units = gadget_words(selector)
    return np.outer(bits, units) - (units >> np.uint64(1))


def rotation_key(
    c: Circuit, name: str, source: Secret, target: Secret
) -> RotationKey | UnrolledKey:
    """Declare a key for many-table rotations from `source` into the ring of `target`."""
    require_bits(source)
    require_ring(c, target)
    if choose_unrolling(c) > 1:
        return unrolled_key(c, name, source, target, together=1, extends=False)
    gadget = ring_gadget(c, name, BASE_LOGS, LEVELS)
    return c.key(RotationKey, name, target, source=source, gadget=gadget)


def many_table_rotation(
    x: Wire,
    key: RotationKey | UnrolledKey,
    selector: Gadget,
    *,
    together: int = 1,
    margin: Margin | None = None,
    name: str = "rotation",
) -> Wire:
    """A bit at 1/2 becomes a GLWE that begins with one coefficient for each level of `selector`.

    The centered switch before it lands on multiples of 2^θ ≥ levels, and is a critical probe.
    `margin` gives that probe tails other than Gaussian ones.
    """
    if x.form.secret is not key.source or x.form.switch is not None:
        raise InputError(f"`{key.name}` rotates by unswitched bits under `{key.source.name}`")
    if not 1 <= together <= 64:
        raise InputError(f"from 1 to 64 bits rotate together, not {together}")
    c, steps = x.circuit, key.target.degree / 2 ** np.ceil(np.log2(selector.level))
    c.require(steps >= 2, "a rotation's tables have two coefficients each, or more")
    (x,) = c.apply(ModulusSwitch(key.source, steps, "centered"), x, name="modulus_switch")
    c.probe(f"before_{name}", x, margin or Margin(1 / 4))
    return c.apply(ManyTableRotation(key, selector, together), x, name=name)[0]
