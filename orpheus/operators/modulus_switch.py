"""Rounding a ciphertext to the modulus 2N of the rotation that follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench, Form, Operator, Wire
from orpheus.circuit.bench import as_rows
from orpheus.errors import InputError
from orpheus.operators.blind_rotation import BootstrapKey
from orpheus.parameters import Number, Secret, Terms, Work

SWITCHES = ("centered", "standard")


@dataclass(frozen=True)
class ModulusSwitch(Operator):
    secret: Secret
    degree: Number
    kind: str
    #: A multi-bit rotation rounds one sum for each group of mask elements.
    grouping: int = 1

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.secret, np.log2(2 * self.degree), self.kind)]

    def added_noise(self) -> Terms:
        n, g, one_rounding = self.secret.dimension, self.grouping, 1 / (12 * (2 * self.degree) ** 2)
        # Each rounding error is multiplied by a secret bit, or by bit − 1/2 once centered.
        # The body's rounding cannot carry a phase over a window's edge, so the centered
        # switch's published form leaves it out.
        mask = n / 4 if self.kind == "centered" else n / g * (1 - 2.0**-g)
        body = 0.0 if self.kind == "centered" else 1.0
        return Terms(rounding=(mask + body) * one_rounding)

    def uniform_summands(self) -> Terms:
        return Terms(rounding=self.secret.dimension + 1)

    def key_spread(self) -> Terms:
        if self.kind == "centered":
            return {}
        groups, idle = self.secret.dimension / self.grouping, 2.0**-self.grouping
        return Terms(rounding=np.sqrt(groups * idle * (1 - idle)) / (12 * (2 * self.degree) ** 2))

    def work(self) -> Sequence[Work]:
        return [Work("modulus_switch", self.secret.dimension)]

    def run(self, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
        (batch,), bits = inputs, bench.bits(self.secret)
        rows, log2_modulus = batch.ciphertexts, int(self.degree).bit_length()
        if self.grouping > 1:
            with bench.clock():
                words = _native.grouped_phases(rows, bits, log2_modulus, self.grouping)
            return [Batch(self.secret, rows, batch.expected, as_rows(words, len(batch))[:, 0])]
        centered = self.kind == "centered"
        with bench.clock():
            words = _native.switch_modulus(rows, len(bits), log2_modulus, centered)
        rows = as_rows(words, len(batch))
        # The centered switch subtracts half a step by design, which is not noise.
        half_step = np.uint64(centered << (63 - log2_modulus))
        phases = rows[:, -1] - rows[:, :-1] @ bits + half_step
        return [Batch(self.secret, rows, batch.expected, phases)]


def modulus_switch(
    x: Wire, key: BootstrapKey, kind: str | None = None, *, name: str = "modulus_switch"
) -> Wire:
    """Prepare `x` for a rotation by `key`. Without `kind`, the choice is searched."""
    # tfhe-rs has no centered switch for multi-bit rotations.
    kinds = SWITCHES if key.grouping == 1 else ("standard",)
    kind = kind or x.circuit.choice("modulus_switch", kinds)
    if kind not in kinds:
        raise InputError(f"the modulus switch must be {' or '.join(kinds)} here, not {kind!r}")
    x.circuit.require(2 * key.target.degree < 2.0**x.form.log2_q, "2N is below the modulus")
    operator = ModulusSwitch(x.form.secret, key.target.degree, kind, key.grouping)
    return x.circuit.apply(operator, x, name=name)[0]
