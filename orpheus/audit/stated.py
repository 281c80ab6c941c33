"""A parameter set as somebody states it."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from orpheus.circuit import ParameterSet
from orpheus.parameters.targets import Per

#: The pattern of a set that is only its keys, and that of a bootstrap which is not tfhe-rs's.
KEYS_ALONE, OTHER_LIBRARIES = "keys", "cggi"
#: What a set is held to if it claims no failure probability.
DEFAULT_LOG2_PERR = -32


@dataclass(frozen=True)
class Unjudged:
    """Something in a file that may bear on security or failure, and that the audit left."""

    #: What `--ignore` takes for it.
    name: str
    #: Where it stands, and why it was left.
    reason: str
    #: Other words that `--ignore` takes for it.
    aliases: tuple[str, ...] = ()
    #: Whether it asks for a missing field. `--ignore` does not apply to such a question.
    is_question: bool = False

    def to_json(self) -> dict[str, str]:
        return {"name": self.name, "reason": self.reason}


def ignore_options(*names: str) -> str:
    """The `--ignore` options for these names."""
    return " ".join(f"--ignore {shlex.quote(name)}" for name in dict.fromkeys(names))


@dataclass(frozen=True)
class LooseClaim:
    """A figure in a comment or a title, which may or may not be a claim about this set."""

    place: str
    log2_perr: float | None = None
    security: float | None = None


@dataclass(frozen=True)
class Gap:
    """A field that a file leaves out, and that has more than one plausible value."""

    field: str
    meaning: str
    remedy: str


@dataclass(frozen=True)
class Reading:
    """The set that a file means if its gaps are filled in one way."""

    #: Each gap's value, as the option that gives it.
    choices: Mapping[Gap, str]
    parameters: ParameterSet


@dataclass(frozen=True)
class StatedSet:
    name: str
    #: Where the set stands, for messages: "sets.csv, line 4".
    place: str
    parameters: ParameterSet
    claimed_log2_perr: float | None
    claimed_security: float | Literal["tfhe-rs"] | None
    #: Everything that was assumed in order to read it.
    assumptions: tuple[str, ...] = ()
    #: What `claimed_log2_perr` bounds.
    per: Per = "bootstrap"
    #: Whether the claim means erfc(t/√(2V)), as published ones do. ORPHEUS's own are stricter.
    plain: bool = True
    #: What the file says of this set beyond what was read.
    unjudged: tuple[Unjudged, ...] = ()
    loose_claims: tuple[LooseClaim, ...] = ()
    #: What is not judged, and is no part of its claims.
    notes: tuple[str, ...] = ()
    #: What to do if it fails, in place of a search for another set.
    remedy: str | None = None
    #: Why its keys alone are judged, if the file gives a whole set or a part of one.
    no_formula: str | None = None
    #: What `--ignore` takes for a key whose security is not judged, if not the set's name.
    secret_label: str | None = None
    #: Every plausible reading of a file with gaps. The first is `parameters`.
    readings: tuple[Reading, ...] = ()
    #: Why it cannot serve the program around it, whatever its own claims.
    faults: tuple[str, ...] = ()
    #: Whether it is written as one of tfhe-rs's structs, so that tfhe-rs makes its keys.
    is_tfhe_struct: bool = False
    #: Whether `claimed_log2_perr` is `DEFAULT_LOG2_PERR` for want of a claim.
    is_claim_assumed: bool = False
    #: The set on worst-case inputs, if its own claim assumes independent ones. `--perr` uses it.
    worst_use: ParameterSet | None = None

    @property
    def has_library(self) -> bool:
        """Whether a library here runs it. If not, it cannot be timed, measured or replaced."""
        return self.parameters.pattern.name not in (KEYS_ALONE, OTHER_LIBRARIES)
