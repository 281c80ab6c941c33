"""The best set for each of several patterns, failure targets, moduli, levels and arguments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from orpheus.circuit import Pattern, load_pattern
from orpheus.circuit.pattern import Argument, bind_argument
from orpheus.cost.model import Goal
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import Generation, parameter_generation
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per
from orpheus.progress import Progress
from orpheus.search import Space
from orpheus.search.problem import SizeGoal
from orpheus.search.space import variables_of
from orpheus.security import SecurityLevel
from orpheus.security.levels import Level

MAX_CELLS = 1000
Named = str | Path | Pattern


@dataclass(frozen=True)
class Cell:
    log2_perr: float
    p: int
    security: Level
    generation: Generation | None
    #: Why there is no set, if there is none.
    reason: str = ""
    pattern: Pattern = field(kw_only=True)
    #: Its value of each argument that has several in the sweep.
    varied: Mapping[str, Argument] = field(kw_only=True)

    def __str__(self) -> str:
        varied = "".join(f", {name} = {value}" for name, value in self.varied.items())
        return f"{self.pattern.name} (p = {self.p}{varied}) at 2^{self.log2_perr:g}"

    def to_json(self) -> dict[str, Any]:
        asked = {"log2_perr": self.log2_perr, "p": self.p, "security": self.security}
        whose = {"pattern": self.pattern.name, "varied": dict(self.varied)}
        if self.generation is None:
            return {**asked, **whose, "infeasible": self.reason}
        return {**asked, **whose, "parameters": self.generation.to_json()}


@dataclass(frozen=True)
class Sweep:
    library: str
    machine: str
    patterns: list[Pattern]
    cells: list[Cell]
    #: Why a set was not retested, for each that could not be. None before `retested`.
    retest_refusals: list[str] | None = None

    @property
    def warnings(self) -> list[str]:
        found = (cell.generation for cell in self.cells if cell.generation)
        own = (warning for each in found for warning in each.warnings)
        return list(dict.fromkeys([*own, *(self.retest_refusals or ())]))

    @property
    def failed(self) -> list[Cell]:
        """The cells whose set has failed its retest."""
        return [c for c in self.cells if (g := c.generation) and g.retest and not g.retest.passed]

    def retested(
        self,
        *,
        n_tests: int | None = None,
        seed: int | None = None,
        announce: Callable[[str], None] = lambda message: None,
        progress: Progress = lambda done, total: None,
    ) -> "Sweep":
        """With each set run on real ciphertexts. One that cannot be run stops no other."""
        cells, refusals = [], dict[str, InputError]()
        for cell in self.cells:
            found = cell.generation
            try:
                found = found and found.retested(n_tests=n_tests, seed=seed, announce=announce)
            except InputError as error:
                refusals[f"{cell} was not retested: {error}"] = error
            cells.append(replace(cell, generation=found))
            progress(len(cells), len(self.cells))
        if refusals and not any(cell.generation and cell.generation.retest for cell in cells):
            raise next(iter(refusals.values()))
        return replace(self, cells=cells, retest_refusals=list(refusals))

    def to_json(self) -> dict[str, Any]:
        names = ",".join(each.name for each in self.patterns)
        where = {"library": self.library, "machine": self.machine, "pattern": names}
        cells = [cell.to_json() for cell in self.cells]
        return {"format": "orpheus-sweep", "version": 1, **where, "cells": cells}


def sweep(
    library: str,
    machine: str,
    pattern: Named | Sequence[Named],
    perrs: Sequence[str | float],
    moduli: Sequence[int],
    levels: Sequence[str | float] = (128,),
    *,
    arguments: Mapping[str, Argument | Sequence[Argument]] | None = None,
    noise: str | None = None,
    space: Space | None = None,
    per: Per = "bootstrap",
    goal: Goal | SizeGoal = "latency",
    progress: Progress = lambda done, total: None,
) -> Sweep:
    """A cell for every combination. One that has no set says why, and stops no other.

    `pattern` and each of `arguments` may be a list. An argument, a range or a choice goes to the
    patterns that have it.
    """
    declared = _patterns(pattern)
    lists = {
        name.replace("-", "_"): list(own) if isinstance(own, list | tuple | range) else [own]
        for name, own in (arguments or {}).items()
        if own is not None
    }
    _refuse_unknown("argument", lists, declared, lambda each: set(each.parameters))
    own_cases = [(each, case) for each in declared for case in _cases(each, lists)]
    axes = (
        dict.fromkeys(SecurityLevel.parse(level).bits for level in levels),
        dict.fromkeys(map(parse_perr, perrs)),
        dict.fromkeys(moduli),
    )
    count = len(axes[0]) * len(axes[1]) * len(axes[2]) * len(own_cases)
    if not 1 <= count <= MAX_CELLS:
        raise InputError(f"a sweep has 1 to {MAX_CELLS} cells, not {count}: change the lists")
    spaces = _spaces(space or Space(), own_cases, moduli)
    cells, refusals = list[Cell](), {each.name: list[InputError]() for each in declared}
    for level, log2_perr, p, (each, case) in product(axes[0], axes[1], axes[2], own_cases):
        found, reason = None, ""
        try:
            found = parameter_generation(
                library,
                machine,
                each,
                log2_perr,
                p,
                arguments=case,
                security=level,
                noise=noise,
                space=spaces[each.name],
                per=per,
                goal=goal,
                runners_up=0,
                hints=False,
            )
        except (InputError, NegativeAnswer) as error:
            reason = " ".join(str(error).split())
            refusals[each.name] += [error] if isinstance(error, InputError) else []
        varied = {name: value for name, value in case.items() if len(lists[name]) > 1}
        cells.append(Cell(log2_perr, p, level, found, reason, pattern=each, varied=varied))
        progress(len(cells), count)
    for name, own in refusals.items():
        if own and len(own) == sum(cell.pattern.name == name for cell in cells):
            raise own[0]
    return Sweep(library, machine, declared, cells)


def _patterns(pattern: Named | Sequence[Named]) -> list[Pattern]:
    named = [pattern] if isinstance(pattern, str | Path | Pattern) else pattern
    declared = [load_pattern(each) for each in named]
    names = [each.name for each in declared]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"two patterns are named `{name}`: drop one, or rename its function")
    return declared


def _cases(pattern: Pattern, lists: Mapping[str, list[Any]]) -> list[dict[str, Argument]]:
    """Each combination of the values of the arguments that this pattern has."""
    own = {
        name: dict.fromkeys(bind_argument(pattern.declare, name, value) for value in lists[name])
        for name in pattern.parameters
        if name in lists
    }
    combinations = islice(product(*own.values()), MAX_CELLS + 1)
    return [dict(zip(own, values, strict=True)) for values in combinations]


def _spaces(
    space: Space, cases: list[tuple[Pattern, dict[str, Argument]]], moduli: Sequence[int]
) -> dict[str, Space]:
    """Each pattern's part of the ranges and the choices."""
    patterns = {each.name: each for each, _ in cases}
    if len(patterns) == 1 or not (space.ranges or space.choices):
        return dict.fromkeys(patterns, space)
    known = {name: set[str]() for name in patterns}
    for (each, case), p in product(cases, moduli):
        # The cell itself will say why it is refused.
        with suppress(InputError):
            known[each.name] |= variables_of(each, each.bind({**case, "p": p}))
    named = [*space.ranges, *space.choices]
    _refuse_unknown("variable", named, list(patterns.values()), lambda each: known[each.name])
    return {
        name: Space(
            {n: v for n, v in space.ranges.items() if n in own},
            {n: v for n, v in space.choices.items() if n in own},
        )
        for name, own in known.items()
    }


def _refuse_unknown(
    kind: str, names: Iterable[str], patterns: list[Pattern], of: Callable[[Pattern], set[str]]
) -> None:
    known = sorted(set[str]().union(*map(of, patterns)))
    for name in (name for name in names if name not in known):
        whose = " or ".join(each.name for each in patterns)
        raise InputError(f"there is no {kind} `{name}` in {whose}; there is {', '.join(known)}")
