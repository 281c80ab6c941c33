"""A parameter set as somebody states it."""

from dataclasses import dataclass
from typing import Literal

from orpheus.circuit import ParameterSet
from orpheus.parameters.targets import Per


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
