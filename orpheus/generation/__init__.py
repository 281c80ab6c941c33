"""The main job's last step: from a target and a machine's cost model to a checked set."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from orpheus.assessment import assess
from orpheus.circuit import ParameterSet, Pattern, load_pattern
from orpheus.circuit.bounds import unbounded_nodes, unbounded_warnings
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import Goal, calibration_commands, total_ms
from orpheus.cost.operations import own_subroutines
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation.alternatives import alternatives
from orpheus.generation.result import RACED, Candidate, Generation
from orpheus.libraries import OWN_LIBRARIES, Library, load_library
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search, UnpricedError
from orpheus.search.infeasible import explain_infeasible
from orpheus.search.problem import SizeGoal
from orpheus.search.space import variants
from orpheus.search.trade_offs import looser_searches, looser_targets, size_front
from orpheus.security import SecurityLevel
from orpheus.security.sampler import seed_warnings

__all__ = ["MAX_RUNNERS_UP", "Candidate", "Generation", "parameter_generation"]
MAX_RUNNERS_UP = 100


def parameter_generation(
    library: str | Library,
    machine: str,
    pattern: str | Path | Pattern,
    perr: str | float,
    p: int,
    *,
    arguments: Mapping[str, Argument] | None = None,
    security: str | float | SecurityLevel = 128,
    noise: str | None = None,
    space: Space | None = None,
    per: Per = "bootstrap",
    goal: Goal | SizeGoal = "latency",
    max_key_mb: float | None = None,
    runners_up: int = RACED - 1,
    front: bool = False,
    hints: bool = True,
) -> Generation:
    """The fastest set on `machine` that is secure and fails at most `perr`.

    With a `goal` that is a size, it is the fastest of the smallest.

    Raises NegativeAnswer, naming the limiting term and the nearest target, if there is none.
    """
    if not 0 <= runners_up <= MAX_RUNNERS_UP:
        raise InputError(f"the number of runners-up must be from 0 to {MAX_RUNNERS_UP}")
    if max_key_mb is not None and not max_key_mb > 0:
        raise InputError(f"the cap on key size must be a positive number of MB, not {max_key_mb}")
    check_per(per)
    time_goal, size_goal = _goals(goal)
    if front and size_goal:
        raise InputError(f"--front lists the fastest set for each key size: drop --goal {goal}")
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    declared = declared.on(runner.name)
    log2_perr, bound = parse_perr(perr), declared.bind({**(arguments or {}), "p": p})
    level = (
        security if isinstance(security, SecurityLevel) else SecurityLevel.parse(security, noise)
    )
    threads = f" --threads {bound['threads']}" if bound.get("threads", 1) != 1 else ""
    commands = calibration_commands(library, machine, pattern, f"{p}{threads}")
    model = runner.cost_model(machine, declared.name, commands)
    if not model.IS_TIMED:
        level = replace(level, extrapolates=True)
    max_bytes = math.inf if max_key_mb is None else max_key_mb * 1e6
    space = space or Space()
    lacks = (*runner.limits.lacks, *space.limits.lacks)
    space = replace(space, limits=runner.limits.model_copy(update={"lacks": lacks}))
    if not space.limits.has_sampler(level.distribution):
        raise InputError(f"{runner.name} has no {level.distribution} noise: choose another --noise")
    outlines = [variant.outline for variant in variants(declared, bound, space)]
    uncounted = [] if model.IS_TIMED else [n for each in outlines for n in own_subroutines(each)]
    pricing = model.pricing(time_goal).completed(outlines)
    problem = Problem(declared, bound, log2_perr, level, pricing, space, per, max_bytes, size_goal)
    try:
        search = Search(problem)
    except UnpricedError as error:
        raise InputError(
            f"{error} on machine {machine}. It knows {', '.join(pricing.subroutines)}. The library "
            f"`paper` needs no measurement. To make one, run on that machine:\n{commands}"
        ) from error
    # Shared bounds decide between equally fast sets, so they are taken even without hints.
    looser = looser_searches(search)
    found = list(islice(search.sets(), 1 + runners_up))
    if not found:
        raise NegativeAnswer(explain_infeasible(problem) + (alternatives(problem) if hints else ""))
    _refuse_unbounded_noise(found[0], problem.space)
    _refuse_a_broken_key(found[0], level)
    warnings = seed_warnings(level.bits) if runner.name in OWN_LIBRARIES else []
    if search.unpriced:
        left_out = "; ".join(search.left_out)
        warnings.append(f"not searched, as the model never timed it: {left_out}. Run:\n{commands}")
    warnings += model.guesses(found[0], time_goal)
    if uncounted:
        names = ", ".join(dict.fromkeys(uncounted))
        warnings.append(f"the counts of transforms and products leave out your own work: {names}")
    # A pattern that was never measured borrows the model, and so the version, of another.
    is_own = model.pattern == declared.name
    warnings += model.doubts(runner.version_for(declared, bound) if is_own else runner.version)

    def priced(sets: list[ParameterSet]) -> list[Candidate]:
        return [
            Candidate(each, total_ms(each.circuit, pricing), None, model.error(time_goal, each))
            for each in sets
        ]

    chosen, *others = priced(found)
    smaller = priced(size_front(problem, found[0])) if front else []
    is_advised = hints and model.IS_TIMED and not size_goal
    advice = looser_targets(looser, found[0], chosen.predicted_error) if is_advised else []
    return Generation(chosen, problem, model, runner, time_goal, others, smaller, advice, warnings)


def _goals(goal: Goal | SizeGoal) -> tuple[Goal, SizeGoal | None]:
    match goal:
        case "latency" | "throughput":
            return goal, None
        case "key-size" | "ciphertext-size":
            return "latency", goal
    raise InputError(f"the goal is latency, throughput, key-size or ciphertext-size, not {goal!r}")


def _refuse_a_broken_key(parameters: ParameterSet, level: SecurityLevel) -> None:
    """A key that no table covers is not judged, but an attack may still refute its level."""
    for key in assess(parameters, ceilings=True).keys if level.extrapolates else ():
        if key.is_ceiling and key.security.bits < level.nominal_bits:
            raise NegativeAnswer(
                f"key `{key.name}` of the best set ({parameters}) has at most "
                f"{key.security.bits:.1f} bits, by the attack {key.security.attack}: take a richer "
                "secret, or a larger dimension with --range"
            )


def _refuse_unbounded_noise(parameters: ParameterSet, space: Space) -> None:
    """The search would let such noise grow freely. A gadget that the user gives is their choice."""
    circuit = parameters.circuit
    for node, warning in zip(unbounded_nodes(circuit), unbounded_warnings(circuit), strict=True):
        name = getattr(getattr(node.operator, "key", None), "name", None)
        if f"{name}_base_log" not in space.ranges:
            raise InputError(f"pattern {parameters.pattern.name}: {warning}")
