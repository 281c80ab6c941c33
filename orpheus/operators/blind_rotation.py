"""The blind rotation of a table, classic or multi-bit, and the extraction of its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.kernel_rotation import MAX_TOGETHER, KernelRotation, kernel_gadget
from orpheus.operators.ring_product import Product
from orpheus.operators.tables import Encoding, Table
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Terms, Words, Work

BASE_LOGS = Range(1, 32, usual=(4, 26))
LEVELS = Range(1, 32, usual=(1, 4))
#: Zama's fits of one step's FFT error (tfhe 1.8.2, `noise_formulas`), by bits a step:
#: factor · B² · 2^-106 · (l·(k+1))^a · k^b · N^(b+1), as (factor, a, b).
_FFT_FITS = {
    1: (0.00705, 1.01827, 1.22003),
    2: (0.0022, 1.04148, 1.94548),
    3: (0.00492, 1.0111, 1.90722),
    4: (0.00855, 1.00715, 1.90759),
}
#: tfhe-rs picks its FFT's plan by a benchmark in each process. Under the worst, a product's
#: relative error has this mean square in units of 2^-106: for each halving of the transforms,
#: beside them, and for each row of the Fourier sum. See `benchmarks/fft_plans.py`.
_WORST_PLAN_A_HALVING, _WORST_PLAN_BESIDE, _WORST_PLAN_A_ROW = 1.15, 2.9, 0.15


@dataclass(frozen=True, eq=False)
class BootstrapKey(Key):
    source: Secret
    gadget: Gadget
    #: Secret bits a step. Above 1 this is a multi-bit key, whose rotation uses `threads` cores.
    grouping: int = 1
    threads: int = 1
    on_kernel: bool = False
    #: How many accumulators share one reading of the key, on the kernel.
    together: int = 1

    @property
    def steps(self) -> Number:
        return self.source.dimension / self.grouping

    @property
    def ggsws_a_step(self) -> int:
        return 1 if self.grouping == 1 else 1 << self.grouping

    @property
    def ggsw_words(self) -> Number:
        return self.gadget.level * (self.target.rank + 1) ** 2 * self.target.degree

    @property
    def size_bytes(self) -> Number:
        """In the Fourier domain, where a coefficient takes 8 bytes whatever the modulus."""
        return self.steps * self.ggsws_a_step * self.ggsw_words * 8

    def rotation_noise(self) -> Terms:
        """The variance of one coefficient after a rotation."""
        level, k, degree = self.gadget.level, self.target.rank, self.target.degree
        digits = level * (k + 1) * degree
        # An error in a GLWE's coefficients reaches the phase through the body and the secret.
        phase_gain, grid = 1 + self.target.squared_norm, 4.0**-self.log2_q / 12
        # A classic step rounds the accumulator only where the secret bit is 1.
        active = self.source.squared_norm / self.source.dimension if self.grouping == 1 else 1.0
        step = Terms(
            key_noise=self.ggsws_a_step * digits * self.gadget.digit_variance * self.variance,
            rounding=phase_gain * (active * self.gadget.rounding_variance(self.log2_q) + grid),
            fft=self._fitted_fft_error(1),
        )
        per_row = _WORST_PLAN_A_ROW * level * (k + 1)
        relative = _WORST_PLAN_A_HALVING * np.log2(degree / 2) + _WORST_PLAN_BESIDE + per_row
        most = digits * self.gadget.digit_variance / 12 * relative * 2.0**-106 * phase_gain
        if self.grouping > 1:
            # Each GGSW of the group brings its own error, and a third more from its monomial.
            errors = self.ggsws_a_step * 4 / 3
            step["fft"] = step["fft"] * errors
            # Zama's multi-bit fits are several times that, and its claims rest on them.
            most = np.maximum(most * errors, self._fitted_fft_error(self.grouping))
        step["fft_allowance"] = np.maximum(most - step["fft"], 0)
        stock = {term: self.steps * variance for term, variance in step.items()}
        return self._kernel.noise(stock) if self.on_kernel else stock

    def rotation_work(self) -> list[Work]:
        """The subroutines of one rotation."""
        if self.on_kernel:
            return self._kernel.work()
        level, columns, degree = self.gadget.level, self.target.rank + 1, self.target.degree
        words, log2_degree = self.steps * columns * degree, np.log2(degree)
        accumulator, ggsw = 8 * columns * degree, 8 * self.ggsw_words
        # A 32-bit accumulator has half the bytes to pass over, and the same Fourier polynomials.
        kind, width = "", self.log2_q / 64
        if self.grouping > 1:
            kind = f"_groups_of_{self.grouping}_on_{self.threads}_threads"
        work = [
            Work(f"polynomial_call{kind}", self.steps * columns * (level + 1)),
            Work(f"decomposition{kind}", words * level * width, accumulator),
            Work(f"fft{kind}", words * level * log2_degree, 8 * degree),
            Work(f"inverse_fft{kind}", words * log2_degree, 8 * degree),
            Work(f"accumulator_pass{kind}", words * width, accumulator),
            Work(f"fourier_multiply_add{kind}", self.steps * self.ggsw_words, ggsw),
            Work(f"key_read{kind}", self.size_bytes / 8, self.size_bytes),
        ]
        return work if self.grouping == 1 else [*work, Work(f"hand_over{kind}", self.steps)]

    def rotate(self, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
        """Rotate one GLWE, or one for each input, under the clock of the bench's library."""
        return bench.backend.rotate(self, bench, inputs, accumulators)

    def trivial(self, bench: Bench, polynomial: Words) -> Words:
        """A clear polynomial as an accumulator."""
        if not self.source.balanced:
            return np.concatenate([np.zeros(int(self.target.dimension), np.uint64), polynomial])
        # A zero mask spares the first step its noise, which a stand-in has too few steps to hide.
        return noiseless_glwes(bench, self.target, polynomial[None]).ravel()

    def shortened(self, fraction: float) -> tuple["BootstrapKey", float]:
        """This key with fewer steps, and how many times fewer."""
        steps = max(2 * math.ceil(self.steps * fraction / 2), 4 if self.grouping == 1 else 24)
        if steps >= self.steps:
            return self, 1.0
        source = self.source.stand_in(steps * self.grouping)
        return replace(self, source=source), float(self.steps) / steps

    @property
    def _kernel(self) -> KernelRotation:
        step = Product(self.target, self.gadget, self.target.rank + 1)
        return KernelRotation(step, self.steps, self.together)

    def _fitted_fft_error(self, grouping: int) -> Number:
        (base, level), k, degree = self.gadget, self.target.rank, self.target.degree
        factor, a, b = _FFT_FITS[grouping]
        return factor * base**2 * 2.0**-106 * (level * (k + 1)) ** a * k**b * degree ** (b + 1)


@dataclass(frozen=True)
class Rotation(Operator):
    """What every rotation by a bootstrap key shares."""

    correlated_terms: ClassVar[tuple[str, ...]] = ("rounding", "fft", "fft_allowance")
    key: BootstrapKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def features(self) -> tuple[str, ...]:
        grouped = ("multi_bit_rotation",) if self.key.grouping > 1 else ()
        return ("blind_rotation", *super().features(), *grouped)

    def coherence(self) -> float:
        return self.key.target.distribution.coherence

    def added_noise(self) -> Terms:
        return self.key.rotation_noise()

    def unpublished_terms(self) -> tuple[str, ...]:
        return ("fft_allowance",) if self.key.grouping == 1 else ()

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
    table: Table
    switch: str | None

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        self.table.check()
        if not inputs or inputs[0] is None:
            return [AnyOf(self.table.look_up(self.table.source.plaintexts))]
        self.table.source.index(inputs[0])
        return [self.table.look_up(inputs[0])]


def bootstrap_key(
    c: Circuit,
    name: str,
    source: Secret,
    target: Secret,
    *,
    log2_q: int = 64,
    grouping: int = 1,
    threads: int = 1,
    together: int = 1,
) -> BootstrapKey:
    """Declare a key that rotates from `source` into the ring of `target`.

    `together` ciphertexts are ready for it at one time.
    """
    if together < 1:
        raise InputError(f"at least one rotation runs at a time, not {together}")
    if log2_q not in (32, 64) or grouping not in _FFT_FITS:
        raise InputError("a rotation works modulo 2^32 or 2^64, on groups of 1 to 4 bits")
    require_bits(source)
    c.require(target.degree >= 32, f"`{target.name}` is a ring secret of degree 32 or more")
    fields: dict[str, object] = {"source": source, "grouping": grouping, "threads": threads}
    if c.on_kernel and grouping == 1:
        fields |= {"on_kernel": True, "together": min(together, MAX_TOGETHER)}
        fields["gadget"] = kernel_gadget(c, name, BASE_LOGS, LEVELS, log2_q)
    else:
        fields["gadget"] = c.gadget(name, BASE_LOGS, LEVELS, log2_q - 1)
    return c.key(BootstrapKey, name, target, log2_q, **fields)


def require_bits(source: Secret) -> None:
    if set(source.distribution.values) != {0, 1}:
        raise InputError(f"a CMux selects by a bit, so `{source.name}` must be a binary secret")


def rotation_input(x: Wire, key: BootstrapKey, encoding: Encoding, probe: str) -> None:
    """Check that `x` can drive a rotation by `key`, and declare the point where that can fail."""
    if x.form.secret is not key.source or x.form.switch is None:
        raise InputError(
            f"a rotation by `{key.name}` takes a wire under `{key.source.name}` that has been "
            "through `modulus_switch`"
        )
    degree = key.target.degree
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
    (result,) = x.circuit.apply(BlindRotation(key, table, x.form.switch), x, name=name)
    assert result.node is not None
    rotation_input(x, key, table.source, probe or f"before_{result.node.name}")
    return result
