"""Blind rotations that tfhe-rs does not have: under other secrets, and with truncated digits."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from orpheus.circuit import Circuit, Wire
from orpheus.errors import InputError
from orpheus.operators.blind_rotation import (
    BASE_LOGS,
    LEVELS,
    BootstrapKey,
    Rotation,
    rotation_input,
)
from orpheus.operators.tables import Encoding
from orpheus.parameters import Number, Secret, Terms, Work

#: A ternary coefficient is two bits, one for each sign (Bonte et al., ePrint 2022/074).
_GGSWS_PER_COEFFICIENT = {"binary": 1, "block": 1, "ternary": 2, "sparse": 2}


@dataclass(frozen=True, eq=False)
class OtherBootstrapKey(BootstrapKey):
    #: Whether the decomposition cuts the low bits off, as tfhe/tfhe does, instead of rounding.
    truncates: bool = False

    @property
    def ggsws(self) -> int:
        return _GGSWS_PER_COEFFICIENT[self.source.distribution.kind]

    @property
    def size_bytes(self) -> Number:
        return self.ggsws * super().size_bytes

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


@dataclass(frozen=True)
class OtherRotation(Rotation):
    keeps_messages: ClassVar[bool] = True


def other_bootstrap_key(
    c: Circuit, name: str, source: Secret, target: Secret, log2_q: float, truncates: bool
) -> OtherBootstrapKey:
    """Declare a key that rotates from `source` into the ring of `target`, at any modulus."""
    if source.distribution.kind not in _GGSWS_PER_COEFFICIENT:
        raise InputError(
            f"there is no noise formula for a rotation by a {source.distribution} secret, which "
            "takes automorphisms or a key for each value"
        )
    gadget = c.gadget(name, BASE_LOGS, LEVELS, math.ceil(log2_q))
    return c.key(
        OtherBootstrapKey, name, target, log2_q, source=source, gadget=gadget, truncates=truncates
    )


def other_rotation(x: Wire, key: OtherBootstrapKey, encoding: Encoding, probe: str) -> Wire:
    """Rotate a table of `encoding` by `x`. Its input is the critical probe `probe`."""
    (result,) = x.circuit.apply(OtherRotation(key), x, name="blind_rotation")
    rotation_input(x, key, encoding, probe)
    return result
