"""What a user could have by asking for something slightly different."""

from collections.abc import Mapping
from dataclasses import replace

from orpheus.assessment import assess
from orpheus.circuit import ParameterSet
from orpheus.cost.model import plus_or_minus, ratio_error, total_ms
from orpheus.search.branch_and_bound import Search
from orpheus.search.problem import Problem

#: The customary targets, strictest first. A step is a move to the next one.
PERR_STEPS, SECURITY_STEPS = (-256, -128, -64, -40, -32, -20), (256, 192, 128, 112, 96, 80)
#: A step is mentioned when it is this much faster, which takes more than a slightly smaller n.
MUCH_FASTER = 1.2
#: Each point of the front has keys at most this share of the previous point's.
_FRONT_SPACING, _MAX_POINTS = 0.95, 24


def looser_searches(search: Search) -> dict[str, Search]:
    """A search for the next looser failure probability and security level, by its description.

    They share bounds with `search`, so they cost least if made before that is run.
    """
    problem, steps = search.problem, {}
    log2_perr = next((step for step in PERR_STEPS if step > problem.log2_perr), None)
    if log2_perr is not None:
        steps[f"a failure target of 2^{log2_perr}"] = search.retargeted(log2_perr=log2_perr)
    asked = problem.security.bits
    bits = next((step for step in SECURITY_STEPS if asked == "tfhe-rs" or step < asked), None)
    if bits is not None:
        level = replace(problem.security, bits=128 if asked == "tfhe-rs" else bits)
        steps[f"{level} of security"] = search.retargeted(security=level)
    search.share_bounds(*steps.values())
    return steps


def looser_targets(
    steps: Mapping[str, Search], chosen: ParameterSet, error: float | None = None
) -> list[str]:
    """A sentence for each of `looser_searches` that finds a much faster set, with its price.

    `error` is the cost model's.
    """
    hints = []
    for step, looser in steps.items():
        problem = looser.problem
        ms = total_ms(chosen.circuit, problem.pricing)
        found = next(looser.sets(max_ms=ms / MUCH_FASTER), None)
        # A model may price all of a pattern's subroutines at nothing.
        if found and (faster_ms := total_ms(found.circuit, problem.pricing)):
            gain = (
                f"{ms / faster_ms:.2f} times as fast ({plus_or_minus(ratio_error(error, error))})"
            )
            losses = " and ".join(
                assess(found, ceilings=True).losses_beside(assess(chosen, ceilings=True))
            )
            hints.append(f"{step} allows a set {gain}" + (losses and f", but {losses}"))
    return hints


def size_front(problem: Problem, chosen: ParameterSet) -> list[ParameterSet]:
    """The Pareto front of time against key size, by decreasing size."""
    front, search = [chosen], Search(problem)
    while len(front) < _MAX_POINTS and front[-1].key_bytes:
        capped = search.retargeted(max_key_bytes=front[-1].key_bytes * _FRONT_SPACING)
        smaller = next(capped.sets(), None)
        if smaller is None:
            break
        front.append(smaller)
    return front
