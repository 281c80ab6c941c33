"""Rounding a ciphertext to the modulus 2N of the rotation that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Form, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.operators.blind_rotation import BootstrapKey
from orpheus.parameters import Number, Secret, Terms, Work

SWITCHES = ("centered", "standard")


@dataclass(frozen=True)
class ModulusSwitch(Operator):
    keeps_messages: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    secret: Secret
    #: Half of the modulus that it rounds to.
    degree: Number
    kind: str
    #: A multi-bit rotation rounds one sum for each group of mask elements.
    grouping: int = 1
    coarser: int = 0

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.secret, np.log2(2 * self.degree), self.kind, self.coarser)]

    def features(self) -> tuple[str, ...]:
        return ("modulus_switch", f"{self.kind}_modulus_switch")

    @property
    def _one_rounding(self) -> Number:
        return 1 / (12 * (2 * self.degree) ** 2)

    def added_noise(self) -> Terms:
        n, g = self.secret.dimension, self.grouping
        # Each rounding error is multiplied by a secret coefficient, less its mean once centered.
        # The body's rounding cannot carry a phase over a window's edge, so the centered
        # switch's published form leaves it out.
        secret = self.secret.distribution
        # A group's sum is rounded once, unless all of its bits are zero.
        standard = self.secret.squared_norm if g == 1 else n / g * (1 - 2.0**-g)
        mask = n * secret.variance if self.kind == "centered" and secret.mean else standard
        body = 0.0 if self.kind == "centered" else 1.0
        return Terms(rounding=(mask + body) * self._one_rounding)

    def harmless_variance(self) -> Number:
        """The body's rounding, where the formula omits it. That is half a bit of 128."""
        return self._one_rounding if self.kind == "centered" else 0.0

    def uniform_summands(self) -> Terms:
        return Terms(rounding=self.secret.dimension + 1)

    def key_spread(self) -> Terms:
        secret, idle = self.secret.distribution, 2.0**-self.grouping
        if self.kind == "centered" and secret.mean:
            spread = np.var((np.array(secret.values) - secret.mean) ** 2)
        else:
            spread = secret.variance_of_square if self.grouping == 1 else idle * (1 - idle)
        # Every bit is equally far from 1/2, so a centered binary secret has no heavy keys.
        if not spread:
            return {}
        groups = self.secret.dimension / self.grouping
        return Terms(rounding=np.sqrt(groups * spread) / (12 * (2 * self.degree) ** 2))

    def work(self) -> Sequence[Work]:
        return [Work("modulus_switch", self.secret.dimension)]


def modulus_switch(
    x: Wire,
    key: BootstrapKey | Secret,
    kind: str | None = None,
    *,
    coarser: int = 0,
    name: str = "modulus_switch",
) -> Wire:
    """Round `x` to 2N/2^`coarser`, for a rotation by `key` or in the ring of a secret.

    `kind` is "centered" or "standard". Without it, the choice is searched.
    """
    grouping = 1 if isinstance(key, Secret) else key.grouping
    if not isinstance(coarser, int) or not 0 <= coarser <= (16 if grouping == 1 else 0):
        raise InputError(
            "`coarser` is a whole number of bits from 0 to 16, and 0 for a multi-bit rotation. To "
            "search it, make it a `c.choice`"
        )
    # tfhe-rs has no centered switch for multi-bit rotations.
    kinds = SWITCHES if grouping == 1 else ("standard",)
    kind = kind or x.circuit.choice("modulus_switch", kinds)
    if kind not in kinds:
        raise InputError(f"the modulus switch must be {' or '.join(kinds)} here, not {kind!r}")
    degree = key.degree / 2**coarser if coarser else key.degree
    x.circuit.require(2 * degree < 2.0**x.form.log2_q, "2N is below the modulus")
    if coarser:
        x.circuit.require(degree >= 2, f"N is at least 2^{coarser + 1}")
    require_lwe(name, x)
    operator = ModulusSwitch(x.form.secret, degree, kind, grouping, coarser)
    return x.circuit.apply(operator, x, name=name)[0]
