"""The blind rotation of a table, classic or multi-bit, and the extraction of its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from orpheus.circuit import Batch, Bench, Form, Noise, Operator, Wire
from orpheus.circuit.graph import Graph
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.backends import STOCK, Backend
from orpheus.operators.backends.interface import BootstrapShape
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.tables import Encoding, Table
from orpheus.parameters import Number, Terms, Words, Work

#: Zama's fits of one step's FFT error (tfhe 1.8.2, `noise_formulas`), by bits a step:
#: factor · B² · 2^-106 · (l·(k+1))^a · k^b · N^(b+1), as (factor, a, b).
FFT_FITS = {
    1: (0.00705, 1.01827, 1.22003),
    2: (0.0022, 1.04148, 1.94548),
    3: (0.00492, 1.0111, 1.90722),
    4: (0.00855, 1.00715, 1.90759),
}
#: tfhe-rs picks its FFT's plan by a benchmark in each process. Under the worst, a product's mean
#: square relative error, in units of 2^-106, has a term for each radix-2 stage, a constant, and a
#: term for each row of the Fourier sum. See `benchmarks/fft_plans.py`.
_WORST_PLAN_PER_STAGE, _WORST_PLAN_CONSTANT, _WORST_PLAN_PER_ROW = 1.15, 2.9, 0.15
#: A ternary coefficient is two bits, one for each sign (Bonte et al., ePrint 2022/074).
GGSWS_PER_COEFFICIENT = {"binary": 1, "block": 1, "ternary": 2, "sparse": 2}


@dataclass(frozen=True, eq=False)
class BootstrapKey(BootstrapShape):
    backend: Backend = STOCK

    def rotation_noise(self) -> Terms:
        """The variance of one coefficient after a rotation."""
        level, k, degree = self.gadget.level, self.target.rank, self.target.degree
        digits = level * (k + 1) * degree
        # An error in a GLWE's coefficients reaches the phase through the body and the secret.
        phase_gain, grid = 1 + self.target.squared_norm, 4.0**-self.log2_q / 12
        # A classic step rounds the accumulator only where the secret bit is 1.
        active = self.source.squared_norm / self.source.dimension if self.grouping == 1 else 1.0
        step = Terms(
            key_noise=self.ggsws_per_step * digits * self.gadget.digit_variance * self.variance,
            rounding=phase_gain * (active * self.gadget.rounding_variance(self.log2_q) + grid),
            fft=self._fitted_fft_error(1),
        )
        per_row = _WORST_PLAN_PER_ROW * level * (k + 1)
        relative = _WORST_PLAN_PER_STAGE * np.log2(degree / 2) + _WORST_PLAN_CONSTANT + per_row
        worst = digits * self.gadget.digit_variance / 12 * relative * 2.0**-106 * phase_gain
        if self.grouping > 1:
            # Each GGSW of the group brings its own error, and a third more from its monomial.
            errors = self.ggsws_per_step * 4 / 3
            step["fft"] = step["fft"] * errors
            # Zama's multi-bit fits are several times that, and its claims rest on them.
            worst = np.maximum(worst * errors, self._fitted_fft_error(self.grouping))
        step["fft_allowance"] = np.maximum(worst - step["fft"], 0)
        stock = {term: self.steps * variance for term, variance in step.items()}
        return self.backend.rotation_noise(self, stock)

    def rotation_work(self) -> list[Work]:
        """The subroutines of one rotation."""
        return self.backend.rotation_work(self)

    def features(self) -> tuple[str, ...]:
        return ("multi_bit_rotation",) if self.grouping > 1 else ()

    def typical_shares(self) -> Terms:
        return Terms(fft_allowance=0.0)

    @property
    def max_together(self) -> int:
        return self.backend.rotation_batch(self.bits_per_step)

    def rotate(self, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
        """Rotate one GLWE, or one for each input, timed by the bench's clock."""
        return bench.rotate(self, inputs, accumulators)

    def trivial(self, bench: Bench, polynomial: Words) -> Words:
        """A clear polynomial as an accumulator."""
        if not self.source.balanced:
            return np.concatenate([np.zeros(int(self.target.dimension), np.uint64), polynomial])
        # With a zero mask the first CMux adds no noise, which would bias a stand-in's few steps.
        return noiseless_glwes(bench, self.target, polynomial[None]).ravel()

    def shortened(self, fraction: float) -> tuple[Self, float]:
        """This key with fewer steps, and how many times fewer."""
        steps = max(2 * math.ceil(self.steps * fraction / 2), 4 if self.grouping == 1 else 24)
        if steps >= self.steps:
            return self, 1.0
        source = self.source.stand_in(steps * self.bits_per_step)
        return replace(self, source=source), float(self.steps) / steps

    def _fitted_fft_error(self, grouping: int) -> Number:
        (base, level), k, degree = self.gadget, self.target.rank, self.target.degree
        factor, a, b = FFT_FITS[grouping]
        fit = factor * base**2 * 2.0**-106 * (level * (k + 1)) ** a * k**b * degree ** (b + 1)
        # The fits are for a binary secret, and the error reaches the phase through the secret.
        return fit * (2 * self.target.squared_norm / self.target.dimension)


@dataclass(frozen=True, eq=False)
class OtherBootstrapKey(BootstrapKey):
    """For a rotation that tfhe-rs lacks: by another secret, at another modulus, or truncated."""

    #: Whether the decomposition cuts the low bits off, as tfhe/tfhe does, instead of rounding.
    truncates: bool = False

    @property
    def ggsws(self) -> int:
        return GGSWS_PER_COEFFICIENT[self.source.distribution.kind]

    @property
    def size_bytes(self) -> Number:
        return self.ggsws * super().size_bytes

    def features(self) -> tuple[str, ...]:
        return ("other_rotation",)

    def rotation_noise(self) -> Terms:
        """The classic formula, for each GGSW.

        GGSWs that share one decomposition, a block's (Lee et al., ePrint 2023/958) or a ternary
        coefficient's, multiply by X^a − 1 after their product. That doubles its variance.
        """
        terms, ring = super().rotation_noise(), self.target
        if self.truncates:
            # Each coefficient errs by half a unit on average, and the secret's mean adds those up
            # along the ring: by anything from −N to N times, once the result is rotated.
            half_unit = self.gadget.base**-self.gadget.level / 2
            gain = 1 + ring.dimension * ring.distribution.variance
            gain = gain + (ring.dimension * ring.distribution.mean) ** 2 / 3
            terms["truncation"] = self.source.squared_norm * half_unit**2 * gain
        monomial = 1 if self.source.distribution.kind == "binary" else 2
        # Only a GGSW of 1 passes the decomposition's error on, and a coefficient has at most one.
        once = ("rounding", "truncation")
        return {t: v * monomial * (1 if t in once else self.ggsws) for t, v in terms.items()}

    def rotation_work(self) -> list[Work]:
        """At most a classic step for each GGSW."""
        return [replace(each, amount=each.amount * self.ggsws) for each in super().rotation_work()]

    def shortened(self, fraction: float) -> tuple[Self, float]:
        # A short secret has the average weight only if it holds each value equally often.
        unit = 2 * len(self.source.distribution.values)
        steps = unit * math.ceil(self.steps * fraction / unit)
        if steps >= self.steps:
            return self, 1.0
        return replace(self, source=self.source.stand_in(steps)), float(self.steps) / steps


@dataclass(frozen=True)
class Rotation(Operator):
    """What every rotation by a bootstrap key shares."""

    correlated_terms: ClassVar[tuple[str, ...]] = ("rounding", "fft", "fft_allowance", "body_fft")
    key: BootstrapKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def features(self) -> tuple[str, ...]:
        return ("blind_rotation", *super().features(), *self.key.features())

    def coherence(self) -> float:
        return self.key.target.distribution.coherence

    def added_noise(self) -> Terms:
        return self.key.rotation_noise()

    def typical_shares(self) -> Terms:
        return self.key.typical_shares()

    def unpublished_terms(self) -> tuple[str, ...]:
        return ("fft_allowance",) if self.key.bits_per_step == 1 else ()

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [added]

    def work(self) -> Sequence[Work]:
        return self.key.rotation_work()

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        return super().noiseless_inputs(bench, count, replace(inputs[0], secret=self.key.source))

    def shortened(self, fraction: float) -> tuple[Operator, float]:
        key, scale = self.key.shortened(fraction)
        return replace(self, key=key), scale


@dataclass(frozen=True)
class BlindRotation(Rotation):
    has_exact_noise: ClassVar[bool] = True
    table: Table
    switch: str | None
    coarser: int = 0

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        self.table.check()
        return [self.table.clear_run(inputs[0] if inputs else None)]


def require_own_ring(c: Graph, key: BootstrapKey) -> None:
    """An extended rotation takes a clear table, and gives its first coefficient alone."""
    if np.any(key.degree != key.target.degree):
        c.require(
            key.degree == key.target.degree, f"`{key.name}` is extended for `blind_rotation` alone"
        )


def rotation_input(x: Wire, key: BootstrapKey, encoding: Encoding, probe: str) -> None:
    """Check that `x` can drive a rotation by `key`, and declare the point where that can fail."""
    if x.form.secret is not key.source or x.form.switch is None:
        raise InputError(
            f"a rotation by `{key.name}` takes a wire under `{key.source.name}` that has been "
            "through `modulus_switch`"
        )
    degree = key.degree / 2**x.form.coarser
    x.circuit.require(2.0**x.form.log2_q == 2 * degree, f"the switch is to `{key.name}`'s 2N")
    x.circuit.probe(probe, x, encoding.rotation_margin(degree, x.form.switch), read=encoding.index)


def blind_rotation(
    x: Wire,
    key: BootstrapKey,
    table: Table | Encoding,
    *,
    name: str = "blind_rotation",
    probe: str | None = None,
) -> Wire:
    """Look `x` up in a table (an encoding's identity will do). Its input is a critical probe."""
    table = Table(table, table) if isinstance(table, Encoding) else table
    rotation = BlindRotation(key, table, x.form.switch, x.form.coarser)
    (result,) = x.circuit.apply(rotation, x, name=name)
    assert result.node is not None
    rotation_input(x, key, table.source, probe or f"before_{result.node.name}")
    return result
