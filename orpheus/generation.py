"""The main job's last step: from a target and a machine's cost model to a checked set."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orpheus.assessment import Assessment, assess
from orpheus.circuit import ParameterSet, Pattern, load_pattern
from orpheus.circuit.bounds import unbounded_nodes, unbounded_warnings
from orpheus.circuit.pattern import Argument
from orpheus.cost import CostModel, load_cost_model
from orpheus.cost.model import Goal, calibration_commands, total_ms
from orpheus.errors import InputError, NegativeAnswer
from orpheus.libraries import Library, Racing, limits_of, load_library
from orpheus.machines.fleet import Fleet, open_fleet, run_alone
from orpheus.parameter_file import ParameterFile, Targets, set_as_json
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.progress import Progress
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search, UnpricedError
from orpheus.search.infeasible import explain_infeasible
from orpheus.search.space import variants
from orpheus.search.trade_offs import looser_searches, looser_targets, size_front
from orpheus.security import SecurityLevel, security_table
from orpheus.security.sampler import seed_warnings

if TYPE_CHECKING:
    from orpheus.measure.retest import Retest

MOST_RUNNERS_UP = 100
#: A retest races up to this many sets, of those predicted within this factor of the best.
_RACED, _RACED_WITHIN = 5, 1.15


@dataclass(frozen=True)
class Candidate:
    parameters: ParameterSet
    predicted_ms: float
    #: Its time in a race on this machine, if it ran in one.
    raced_ms: float | None = None

    def to_json(self) -> dict[str, Any]:
        raced = {} if self.raced_ms is None else {"raced_ms": round(self.raced_ms, 4)}
        figures = {"predicted_ms": round(self.predicted_ms, 4), **raced}
        return {**set_as_json(self.parameters), **figures, "key_bytes": self.parameters.key_bytes}


@dataclass(frozen=True)
class Generation:
    """A chosen set, and all that is known about it."""

    chosen: Candidate
    problem: Problem
    model: CostModel
    library: Library
    goal: Goal
    runners_up: list[Candidate]
    #: Time against key size, if it was asked for.
    front: list[Candidate]
    hints: list[str]
    #: Doubts that do not depend on which set is chosen.
    model_warnings: list[str] = field(repr=False)
    retest: "Retest | None" = None

    @property
    def parameters(self) -> ParameterSet:
        return self.chosen.parameters

    @property
    def predicted_ms(self) -> float:
        return self.chosen.predicted_ms

    @property
    def assessment(self) -> Assessment:
        return assess(self.parameters)

    @property
    def warnings(self) -> list[str]:
        unbounded = unbounded_warnings(self.parameters.circuit)
        return [*unbounded, *self.model_warnings, *self.model.caveats(self.parameters)]

    def retested(
        self,
        *,
        n_tests: int | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
        announce: Callable[[str], None] = lambda message: None,
        progress: Progress = lambda done, total: None,
    ) -> "Generation":
        """On the model's machine, keep the winner of a race; then run it on real ciphertexts."""
        from orpheus.measure.retest import retest

        result, target = self, self.model.fingerprint
        with open_fleet(scheduler) as fleet:
            if target not in fleet.kinds():
                announce(f"retest: this is not {self.model.machine}, so there is no race")
            elif isinstance(self.library, Racing):
                result = self._raced(fleet)
        outcome = retest(
            result.parameters,
            self.problem.log2_perr,
            library=self.library,
            per=self.problem.per,
            n_tests=n_tests,
            seed=seed,
            scheduler=scheduler,
            prefer=target,
            announce=announce,
            progress=progress,
        )
        return replace(result, retest=outcome)

    def to_json(self) -> dict[str, Any]:
        """The parameter file."""
        problem, model, assessment = self.problem, self.model, self.assessment
        targets = Targets(
            log2_perr=problem.log2_perr, per=problem.per, security=problem.security.bits
        )
        optional = {
            "measured": self.retest and self.retest.to_json(),
            "front": [candidate.to_json() for candidate in self.front],
        }
        return {
            **ParameterFile.of(self.parameters, targets).to_json(),
            **self.chosen.to_json(),
            **assessment.to_json(),
            **{name: part for name, part in optional.items() if part},
            "goal": self.goal,
            "runners_up": [candidate.to_json() for candidate in self.runners_up],
            "hints": self.hints,
            "warnings": self.warnings,
            "library": model.library,
            "library_version": model.library_version,
            "machine": model.machine,
            "fingerprint": model.fingerprint.model_dump(),
            "estimator_commit": security_table().estimator_commit,
        }

    def _raced(self, fleet: Fleet) -> "Generation":
        from orpheus.measure.race import race

        close = [c for c in self.runners_up if c.predicted_ms <= _RACED_WITHIN * self.predicted_ms]
        entrants = [self.chosen, *close[: _RACED - 1]]
        if len(entrants) == 1:
            return self
        sets = [candidate.parameters for candidate in entrants]
        (times,) = run_alone(
            fleet, self.model.fingerprint, [partial(race, sets, self.goal, self.library)]
        )
        timed = [replace(c, raced_ms=ms) for c, ms in zip(entrants, times, strict=True)]
        winner = timed.pop(times.index(min(times)))
        return replace(self, chosen=winner, runners_up=timed + self.runners_up[len(timed) :])


def parameter_generation(
    library: str | Library,
    machine: str,
    pattern: str | Path | Pattern,
    perr: str | float,
    p: int,
    *,
    arguments: Mapping[str, Argument] | None = None,
    security: str | float = 128,
    noise: str | None = None,
    space: Space | None = None,
    per: Per = "bootstrap",
    goal: Goal = "latency",
    max_key_mb: float | None = None,
    runners_up: int = _RACED - 1,
    front: bool = False,
    hints: bool = True,
) -> Generation:
    """The fastest set on `machine` that is secure and fails at most `perr`.

    Raises NegativeAnswer, naming the limiting term and the nearest target, if there is none.
    """
    if not 0 <= runners_up <= MOST_RUNNERS_UP:
        raise InputError(f"the number of runners-up goes from 0 to {MOST_RUNNERS_UP}")
    if max_key_mb is not None and not max_key_mb > 0:
        raise InputError(f"the cap on key size must be a positive number of MB, not {max_key_mb}")
    check_per(per)
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    log2_perr, bound = parse_perr(perr), declared.bind({**(arguments or {}), "p": p})
    level = SecurityLevel.parse(security, noise)
    threads = f" --threads {bound['threads']}" if bound.get("threads", 1) != 1 else ""
    commands = calibration_commands(library, machine, pattern, f"{p}{threads}")
    model = load_cost_model(runner.name, machine, declared.name, commands)
    most_bytes = math.inf if max_key_mb is None else max_key_mb * 1e6
    space = replace(space or Space(), limits=limits_of(runner))
    if not space.limits.has_sampler(level.distribution):
        raise InputError(f"{runner.name} has no {level.distribution} noise: choose another --noise")
    pricing = model.pricing(goal).completed(v.outline for v in variants(declared, bound, space))
    problem = Problem(declared, bound, log2_perr, level, pricing, space, per, most_bytes)
    try:
        search = Search(problem)
    except UnpricedError as error:
        raise InputError(f"{error} on machine {machine}. There, run:\n{commands}") from error
    looser = looser_searches(search) if hints else {}
    found = list(islice(search.sets(), 1 + runners_up))
    if not found:
        raise NegativeAnswer(explain_infeasible(problem))
    _refuse_an_unchecked_gadget(found[0], problem.space)
    warnings = seed_warnings(level.bits) if runner.name == "tfhe-rs" else []
    if search.unpriced:
        left_out = "; ".join(search.left_out)
        warnings.append(f"not searched, as the model never timed it: {left_out}. Run:\n{commands}")
    warnings += model.guesses(found[0], goal)
    warnings += model.doubts(runner.version)

    def priced(sets: list[ParameterSet]) -> list[Candidate]:
        return [Candidate(each, total_ms(each.circuit, pricing)) for each in sets]

    chosen, *others = priced(found)
    smaller = priced(size_front(problem, found[0])) if front else []
    advice = looser_targets(looser, found[0])
    return Generation(chosen, problem, model, runner, goal, others, smaller, advice, warnings)


def _refuse_an_unchecked_gadget(parameters: ParameterSet, space: Space) -> None:
    """A gadget that no bound depends on is searched down to one that keeps no precision."""
    circuit = parameters.circuit
    unbounded = unbounded_nodes(circuit)
    keys = {node: getattr(node.operator, "key", None) for node in circuit.nodes.values()}
    for node, warning in zip(unbounded, unbounded_warnings(circuit), strict=True):
        name = getattr(keys[node], "name", None)
        is_checked = any(key is keys[node] for other, key in keys.items() if other not in unbounded)
        if name in circuit.gadgets and not is_checked and f"{name}_base_log" not in space.ranges:
            raise InputError(f"pattern {parameters.pattern.name}: {warning}")
