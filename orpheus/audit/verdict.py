"""The outcome of an audit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from orpheus.assessment import Assessment
from orpheus.audit.mend import command_of
from orpheus.audit.stated import StatedSet
from orpheus.generation import Generation
from orpheus.parameter_file import set_as_json

if TYPE_CHECKING:
    from orpheus.measure.retest import Retest


@dataclass(frozen=True)
class SetAudit:
    stated: StatedSet
    assessment: Assessment
    #: Why the claims do not hold: one sentence a fault, and none if they do.
    causes: list[str]
    #: What bears on the answer without changing it.
    notes: list[str]
    #: One run on the machine asked for, if its model covers this set.
    predicted_ms: float | None = None
    #: The fastest set that meets the claims, for a set that does not.
    mend: Generation | None = None
    measured: "Retest | None" = None

    @property
    def holds(self) -> bool:
        return not self.causes

    def to_json(self) -> dict[str, Any]:
        stated, parameters = self.stated, self.stated.parameters
        optional = {
            "predicted_ms": self.predicted_ms and round(self.predicted_ms, 4),
            "measured": self.measured and self.measured.to_json(),
            "mend": self.mend and {**self.mend.to_json(), "command": command_of(self.mend)},
        }
        return {
            "name": stated.name,
            "holds": self.holds,
            "claims": {
                "security": stated.claimed_security,
                "log2_perr": stated.claimed_log2_perr,
                "per": stated.per,
            },
            "causes": self.causes,
            "assumptions": list(stated.assumptions),
            "notes": self.notes,
            "pattern": parameters.pattern.name,
            "arguments": dict(parameters.arguments),
            **set_as_json(parameters),
            **self.assessment.to_json(),
            **{name: part for name, part in optional.items() if part},
        }


@dataclass(frozen=True)
class Audit:
    """Every set of one file. Its own figures are the worst of theirs."""

    sets: list[SetAudit]

    @property
    def holds(self) -> bool:
        return all(each.holds for each in self.sets)

    @property
    def security_bits(self) -> float | None:
        levels = (each.assessment.security_bits for each in self.sets)
        return min((bits for bits in levels if bits is not None), default=None)

    @property
    def log2_perr(self) -> float | None:
        """Per bootstrap."""
        exponents = (each.assessment.log2_perr for each in self.sets)
        return max((log2 for log2 in exponents if log2 is not None), default=None)

    def to_json(self) -> dict[str, Any]:
        """The worst figures and `sets`. A lone set's details are at the top too."""
        sets = [each.to_json() for each in self.sets]
        top = dict(sets[0]) if len(sets) == 1 else {"holds": self.holds}
        for key, worst in (("security_bits", min), ("log2_perr", max), ("predicted_ms", max)):
            if figures := [each[key] for each in sets if each.get(key) is not None]:
                top[key] = worst(figures)
        if measured := [each["measured"] for each in sets if "measured" in each]:
            top["measured"] = max(measured, key=lambda run: run["log2_perr"] or 0.0)
        return {"format": "orpheus-audit", "version": 1, **top, "sets": sets}
