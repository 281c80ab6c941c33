"""The main job's last step: from a target and a machine's cost model to a checked set."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from orpheus.circuit import ParameterSet, Pattern, load_pattern
from orpheus.circuit.bounds import unbounded_nodes, unbounded_warnings
from orpheus.circuit.pattern import Argument
from orpheus.cost import load_cost_model
from orpheus.cost.model import Goal, calibration_commands, total_ms
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation.alternatives import alternatives
from orpheus.generation.result import RACED, Candidate, Generation
from orpheus.libraries import OWN_LIBRARIES, Library, load_library
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search, UnpricedError
from orpheus.search.infeasible import explain_infeasible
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
    goal: Goal = "latency",
    max_key_mb: float | None = None,
    runners_up: int = RACED - 1,
    front: bool = False,
    hints: bool = True,
) -> Generation:
    """The fastest set on `machine` that is secure and fails at most `perr`.

    Raises NegativeAnswer, naming the limiting term and the nearest target, if there is none.
    """
    if not 0 <= runners_up <= MAX_RUNNERS_UP:
        raise InputError(f"the number of runners-up must be from 0 to {MAX_RUNNERS_UP}")
    if max_key_mb is not None and not max_key_mb > 0:
        raise InputError(f"the cap on key size must be a positive number of MB, not {max_key_mb}")
    check_per(per)
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    declared = declared.on(runner.name)
    log2_perr, bound = parse_perr(perr), declared.bind({**(arguments or {}), "p": p})
    level = (
        security if isinstance(security, SecurityLevel) else SecurityLevel.parse(security, noise)
    )
    threads = f" --threads {bound['threads']}" if bound.get("threads", 1) != 1 else ""
    commands = calibration_commands(library, machine, pattern, f"{p}{threads}")
    model = load_cost_model(runner.name, machine, declared.name, commands)
    max_bytes = math.inf if max_key_mb is None else max_key_mb * 1e6
    space = replace(space or Space(), limits=runner.limits)
    if not space.limits.has_sampler(level.distribution):
        raise InputError(f"{runner.name} has no {level.distribution} noise: choose another --noise")
    pricing = model.pricing(goal).completed(v.outline for v in variants(declared, bound, space))
    problem = Problem(declared, bound, log2_perr, level, pricing, space, per, max_bytes)
    try:
        search = Search(problem)
    except UnpricedError as error:
        raise InputError(f"{error} on machine {machine}. There, run:\n{commands}") from error
    # Shared bounds decide between equally fast sets, so they are taken even without hints.
    looser = looser_searches(search)
    found = list(islice(search.sets(), 1 + runners_up))
    if not found:
        raise NegativeAnswer(explain_infeasible(problem) + (alternatives(problem) if hints else ""))
    _refuse_unbounded_noise(found[0], problem.space)
    warnings = seed_warnings(level.bits) if runner.name in OWN_LIBRARIES else []
    if search.unpriced:
        left_out = "; ".join(search.left_out)
        warnings.append(f"not searched, as the model never timed it: {left_out}. Run:\n{commands}")
    warnings += model.guesses(found[0], goal)
    # A pattern that was never measured borrows the model, and so the version, of another.
    is_own = model.pattern == declared.name
    warnings += model.doubts(runner.version_for(declared, bound) if is_own else runner.version)

    def priced(sets: list[ParameterSet]) -> list[Candidate]:
        return [
            Candidate(each, total_ms(each.circuit, pricing), None, model.error(goal, each))
            for each in sets
        ]

    chosen, *others = priced(found)
    smaller = priced(size_front(problem, found[0])) if front else []
    advice = looser_targets(looser, found[0], chosen.predicted_error) if hints else []
    return Generation(chosen, problem, model, runner, goal, others, smaller, advice, warnings)


def _refuse_unbounded_noise(parameters: ParameterSet, space: Space) -> None:
    """The search would let such noise grow freely. A gadget that the user gives is their choice."""
    circuit = parameters.circuit
    for node, warning in zip(unbounded_nodes(circuit), unbounded_warnings(circuit), strict=True):
        name = getattr(getattr(node.operator, "key", None), "name", None)
        if f"{name}_base_log" not in space.ranges:
            raise InputError(f"pattern {parameters.pattern.name}: {warning}")
