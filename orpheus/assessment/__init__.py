"""What a parameter set achieves: each key's security and each probe's failure probability."""

import math
from dataclasses import dataclass

import numpy as np

from orpheus.assessment.keys import KeyAssessment, assess_key, instance_of
from orpheus.assessment.probes import ProbeAssessment, assess_probe, failure_at
from orpheus.circuit import ParameterSet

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
        """The weakest key's."""
        return min((key.security.bits for key in self.keys), default=None)

    @property
    def log2_perr(self) -> float | None:
        """Per bootstrap: the worst probe's."""
        return max((p.log2_perr for p in self.probes if p.log2_perr is not None), default=None)

    @property
    def log2_perr_block(self) -> float | None:
        """Per run of the whole pattern: at most the sum over its critical probes."""
        each = [p.log2_perr + math.log2(p.count) for p in self.probes if p.log2_perr is not None]
        return min(float(np.logaddexp2.reduce(each)), 0.0) if each else None

    def to_json(self) -> dict[str, object]:
        figures = {
            "log2_perr": self.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self.security_bits,
        }
        return {
            **{name: figure for name, figure in figures.items() if figure is not None},
            "keys": {
                key.name: {
                    "secret": key.secret,
                    "dimension": key.dimension,
                    "ring_degree": key.degree,
                    "log2_sigma": key.noise.log2_sigma,
                    "log2_q": key.noise.log2_q,
                    "security_bits": key.security.bits,
                    "is_lower_bound": key.security.is_lower_bound,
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


def assess(parameters: ParameterSet, *, plain: bool = False) -> Assessment:
    """Judge a set by its numbers alone.

    With `plain`, failure is erfc(t/√(2V)), as papers and libraries claim it. Otherwise it also
    counts the table's whole coefficients, the standard switch's offset, a heavy key and the
    FFT's worst plan.
    """
    circuit = parameters.circuit
    return Assessment(
        [assess_key(key, parameters.noise[name]) for name, key in circuit.keys.items()],
        [assess_probe(probe, plain=plain) for probe in circuit.probes.values()],
    )
