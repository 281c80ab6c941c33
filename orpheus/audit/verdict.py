"""The outcome of an audit."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from orpheus.assessment import Assessment
from orpheus.audit.attacks import cheapest_attack
from orpheus.audit.causes import claimed_bits
from orpheus.audit.replacement import command_of
from orpheus.audit.stated import StatedSet, Unjudged, ignore_options
from orpheus.errors import InputError
from orpheus.generation import Generation
from orpheus.parameter_file import set_as_json

if TYPE_CHECKING:
    from orpheus.measure.retest import Retest

_MAX_NAMED = 10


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
    #: What the file says of this set that may bear on the verdict, and was not judged.
    unjudged: list[Unjudged] = field(default_factory=list)
    #: The mean relative error of `predicted_ms`.
    predicted_error: float | None = None

    @property
    def holds(self) -> bool:
        """Whether all of it was judged, and nothing fails."""
        return not (self.causes or self.unjudged)

    @property
    def cheapest_attack(self) -> str | None:
        """On its weakest key, if that key's level is known or refutes the claim."""
        weakest = min(self.assessment.keys, key=lambda key: key.security.bits, default=None)
        return None if weakest is None or self.is_security_open else cheapest_attack(weakest)

    @property
    def is_security_open(self) -> bool:
        """Whether some key has only an upper bound, and no key refutes the claim."""
        bits = self.assessment.security_bits_at_most or 0
        return self.assessment.has_ceilings and bits >= claimed_bits(self.stated)

    def to_json(self) -> dict[str, Any]:
        stated, parameters = self.stated, self.stated.parameters
        optional = {
            "cheapest_attack": self.cheapest_attack,
            "predicted_ms": self.predicted_ms and round(self.predicted_ms, 4),
            "predicted_error": self.predicted_ms and self.predicted_error,
            "measured": self.measured and self.measured.to_json(),
            "mend": self.mend and {**self.mend.to_json(), "command": command_of(self.mend)},
        }
        return {
            "name": stated.name,
            "place": stated.place,
            "holds": self.holds,
            "claims": {
                "security": stated.claimed_security,
                "log2_perr": stated.claimed_log2_perr,
                "per": stated.per,
            },
            "causes": self.causes,
            "unjudged": [each.to_json() for each in self.unjudged],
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
    """Every set of one file or source tree. Its own figures are the worst of theirs."""

    sets: list[SetAudit]
    #: Sets that could not be judged, and keys that are no part of any set.
    left: list[Unjudged] = field(default_factory=list)
    #: What would have been unjudged, had `--ignore` not named it.
    ignored: list[Unjudged] = field(default_factory=list)

    @property
    def holds(self) -> bool:
        """Whether everything that bears on security or failure was judged, and nothing fails."""
        return not self.left and all(each.holds for each in self.sets)

    @property
    def unjudged(self) -> list[Unjudged]:
        return [*self.left, *(item for each in self.sets for item in each.unjudged)]

    def refuse_if_partial(self) -> None:
        """Raises InputError, naming what was not judged, if there is any."""
        first = {each.name: each for each in reversed(self.unjudged)}
        if names := list(reversed(first)):
            shown, more = names[:_MAX_NAMED], len(names) - _MAX_NAMED
            lines = [first[name].reason for name in shown] + [f"and {more} more"] * (more > 0)
            ignorable = [name for name in shown if not first[name].is_question]
            raise InputError(
                "not everything was judged, so the claims may not hold:\n  "
                + "\n  ".join(lines)
                + f"\nIf you have checked that yourself, add {ignore_options(*ignorable)}"
                * bool(ignorable)
            )

    @property
    def security_bits(self) -> float | None:
        """None if the weakest set's level is known only from above."""
        judged = [each.assessment for each in self.sets if each.assessment.keys]
        weakest = min(judged, key=lambda each: each.security_bits_at_most or 0.0, default=None)
        return weakest.security_bits if weakest else None

    @property
    def log2_perr(self) -> float | None:
        """Per bootstrap."""
        exponents = (each.assessment.log2_perr for each in self.sets)
        return max((log2 for log2 in exponents if log2 is not None), default=None)

    def to_json(self) -> dict[str, Any]:
        """The worst figures and `sets`. A lone set's details are at the top too."""
        sets = [each.to_json() for each in self.sets]
        top = (sets[0] if len(sets) == 1 else {}) | {
            "holds": self.holds,
            "unjudged": [each.to_json() for each in self.unjudged],
            "ignored": [each.to_json() for each in self.ignored],
        }
        if self.security_bits is not None:
            top["security_bits"] = self.security_bits
        for key, worst in (
            ("security_bits_at_most", min),
            ("log2_perr", max),
            ("predicted_ms", max),
            ("predicted_error", max),
        ):
            if figures := [each[key] for each in sets if each.get(key) is not None]:
                top[key] = worst(figures)
        if measured := [each["measured"] for each in sets if "measured" in each]:
            top["measured"] = max(measured, key=lambda run: run["log2_perr"] or 0.0)
        return {"format": "orpheus-audit", "version": 1, **top, "sets": sets}
