"""What a parameter set achieves: each key's security and each probe's failure probability."""

import math
from dataclasses import dataclass

import numpy as np

from orpheus.assessment.keys import KeyAssessment, assess_key, instance_of
from orpheus.assessment.probes import ProbeAssessment, assess_probe, failure_at
from orpheus.circuit import ParameterSet
from orpheus.parameters.targets import Per
from orpheus.security.table import table_origin

#: Failure probabilities that are closer than this are the same, for all that the formulas can tell.
_FORMULA_BITS = 0.05

__all__ = [
    "Assessment",
    "KeyAssessment",
    "ProbeAssessment",
    "assess",
    "assess_key",
    "assess_probe",
    "failure_at",
    "instance_of",
]


@dataclass(frozen=True)
class Assessment:
    keys: list[KeyAssessment]
    probes: list[ProbeAssessment]

    @property
    def critical_probes(self) -> list[ProbeAssessment]:
        return [probe for probe in self.probes if probe.log2_perr is not None]

    @property
    def security_bits(self) -> float | None:
        """The weakest key's, or None if some key's level is known only from above."""
        return None if self.has_ceilings else self.security_bits_at_most

    @property
    def ring_security_bits(self) -> float | None:
        """The same, with the attacks on the ring keys. It is what a search holds to its level."""
        if self.security_bits is None:
            return None
        return min((key.ring_security or key.security).bits for key in self.keys)

    @property
    def security_bits_at_most(self) -> float | None:
        return min((key.security.bits for key in self.keys), default=None)

    @property
    def has_ceilings(self) -> bool:
        """Whether some key's level is known only from above."""
        return any(key.is_ceiling for key in self.keys)

    @property
    def log2_perr(self) -> float | None:
        """Per bootstrap: the worst probe's."""
        return max((p.log2_perr for p in self.probes if p.log2_perr is not None), default=None)

    @property
    def log2_perr_block(self) -> float | None:
        """Per run of the whole pattern: at most the sum over its critical probes."""
        each = [p.log2_perr + math.log2(p.count) for p in self.probes if p.log2_perr is not None]
        return min(float(np.logaddexp2.reduce(each)), 0.0) if each else None

    def log2_perr_per(self, per: Per) -> float | None:
        """The one that a target `per` bootstrap or block bounds."""
        return self.log2_perr_block if per == "block" else self.log2_perr

    def losses_beside(self, other: "Assessment") -> list[str]:
        """What is given up by taking this set in place of `other`."""
        losses = []
        levels = (
            ("security", other.security_bits, self.security_bits),
            (
                "security with the attacks on rings",
                other.ring_security_bits,
                self.ring_security_bits,
            ),
        )
        for name, old, new in levels:
            if old is not None and new is not None and new < old:
                digits = _digits_apart(old, new)
                losses.append(f"{name} falls from {old:.{digits}f} to {new:.{digits}f} bits")
                break
        failures = (
            ("", other.log2_perr, self.log2_perr),
            (" per block", other.log2_perr_block, self.log2_perr_block),
        )
        for unit, old, new in failures:
            if old is not None and new is not None and new > old + _FORMULA_BITS:
                digits = _digits_apart(old, new)
                losses.append(f"failure{unit} rises from 2^{old:.{digits}f} to 2^{new:.{digits}f}")
                break
        return losses

    def to_json(self) -> dict[str, object]:
        figures = {
            "log2_perr": self.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self.security_bits,
            "security_bits_at_most": self.security_bits_at_most if self.has_ceilings else None,
        }
        return {
            **{name: figure for name, figure in figures.items() if figure is not None},
            "security_table": table_origin(),
            "keys": {
                key.name: {
                    "secret": key.secret,
                    "secret_distribution": key.distribution.name,
                    "dimension": key.dimension,
                    "ring_degree": key.degree,
                    "log2_sigma": key.noise.log2_sigma,
                    "log2_q": key.noise.log2_q,
                    "security_bits": None if key.is_ceiling else key.security.bits,
                    "ring_security_bits": key.ring_security and key.ring_security.bits,
                    "is_lower_bound": key.security.is_lower_bound,
                    **({"security_bits_at_most": key.security.bits} if key.is_ceiling else {}),
                    "attack": key.security.attack,
                    "bytes": key.size_bytes,
                }
                for key in self.keys
            },
            "probes": {
                probe.name: {
                    "log2_sigma": round(probe.log2_sigma, 4),
                    "margin": probe.margin,
                    "log2_perr": probe.log2_perr,
                    "count": probe.count,
                    "shares": {term: round(share, 6) for term, share in probe.shares.items()},
                }
                for probe in self.probes
            },
        }


def _digits_apart(first: float, second: float) -> int:
    return 1 if f"{first:.1f}" != f"{second:.1f}" else 2


def assess(
    parameters: ParameterSet,
    *,
    plain: bool = False,
    ceilings: bool = False,
    exact_noise: bool = False,
) -> Assessment:
    """Judge a set by its numbers alone.

    With `plain`, failure is erfc(t/√(2V)), as papers and libraries claim it. Otherwise it also
    counts the table's whole coefficients, the standard switch's offset, a heavy key and the
    FFT's worst plan.

    With `ceilings`, a key that the security tables do not cover gets an upper bound, and is not
    refused. With `exact_noise`, the weakness of a floating-point Gaussian sampler is left out.
    """
    circuit = parameters.circuit
    return Assessment(
        [
            assess_key(key, parameters.noise[name], ceilings=ceilings, exact_noise=exact_noise)
            for name, key in circuit.keys.items()
        ],
        [assess_probe(probe, plain=plain) for probe in circuit.probes.values()],
    )
