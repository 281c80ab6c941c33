"""The fastest set for each of several failure targets, moduli and levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from orpheus.circuit import Pattern, load_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import Generation, parameter_generation
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per
from orpheus.progress import Progress
from orpheus.search import Space
from orpheus.security import SecurityLevel
from orpheus.security.levels import Level

MAX_CELLS = 1000


@dataclass(frozen=True)
class Cell:
    log2_perr: float
    p: int
    security: Level
    generation: Generation | None
    #: Why there is no set, if there is none.
    reason: str = ""

    def to_json(self) -> dict[str, Any]:
        asked = {"log2_perr": self.log2_perr, "p": self.p, "security": self.security}
        if self.generation is None:
            return asked | {"infeasible": self.reason}
        return asked | {"parameters": self.generation.to_json()}


@dataclass(frozen=True)
class Sweep:
    library: str
    machine: str
    pattern: Pattern
    cells: list[Cell]

    @property
    def warnings(self) -> list[str]:
        found = (cell.generation for cell in self.cells if cell.generation)
        return list(dict.fromkeys(warning for each in found for warning in each.warnings))

    def to_json(self) -> dict[str, Any]:
        where = {"library": self.library, "machine": self.machine, "pattern": self.pattern.name}
        cells = [cell.to_json() for cell in self.cells]
        return {"format": "orpheus-sweep", "version": 1, **where, "cells": cells}


def sweep(
    library: str,
    machine: str,
    pattern: str | Path | Pattern,
    perrs: Sequence[str | float],
    moduli: Sequence[int],
    levels: Sequence[str | float] = (128,),
    *,
    arguments: Mapping[str, Argument] | None = None,
    noise: str | None = None,
    space: Space | None = None,
    per: Per = "bootstrap",
    progress: Progress = lambda done, total: None,
) -> Sweep:
    """A cell for every combination. One that has no set says why, and stops no other."""
    declared, cells, refusals = load_pattern(pattern), list[Cell](), []
    axes = (
        dict.fromkeys(SecurityLevel.parse(level).bits for level in levels),
        dict.fromkeys(map(parse_perr, perrs)),
        dict.fromkeys(moduli),
    )
    count = len(axes[0]) * len(axes[1]) * len(axes[2])
    if not 1 <= count <= MAX_CELLS:
        raise InputError(f"a sweep has 1 to {MAX_CELLS} cells, not {count}: change the lists")
    for level, log2_perr, p in product(*axes):
        found, reason = None, ""
        try:
            found = parameter_generation(
                library,
                machine,
                declared,
                log2_perr,
                p,
                arguments=arguments,
                security=level,
                noise=noise,
                space=space,
                per=per,
                runners_up=0,
                hints=False,
            )
        except (InputError, NegativeAnswer) as error:
            reason = " ".join(str(error).split())
            refusals += [error] * isinstance(error, InputError)
        cells.append(Cell(log2_perr, p, level, found, reason))
        progress(len(cells), count)
    if len(refusals) == count:
        raise refusals[0]
    return Sweep(library, machine, declared, cells)
