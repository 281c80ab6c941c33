"""Why nothing meets a problem, and the nearest target that something does."""

import math
from dataclasses import replace

from orpheus.circuit import ParameterSet, Probe
from orpheus.circuit.bounds import log2_perr_of
from orpheus.parameters.quantities import log2_sigma_of
from orpheus.search.branch_and_bound import Search, best_sets
from orpheus.search.problem import Problem

_MAX_LOG2_SLACK = 512


def explain_infeasible(problem: Problem) -> str:
    """Names the limiting term. The nearest target is that of a real set, so it can be met."""
    heading = (
        f"no set fails at most 2^{problem.log2_perr:g} per {problem.per} at {problem.security}"
    )
    if broken := Search(problem).broken_requirement:
        return (
            f"{heading}. No value in range meets the pattern's requirement that {broken}: change "
            "the arguments, or widen a range with --range"
        )
    if math.isfinite(problem.max_key_bytes):
        uncapped = replace(problem, max_key_bytes=math.inf)
        if not best_sets(uncapped):
            return explain_infeasible(uncapped)
        return (
            f"{heading} with keys of at most {problem.max_key_bytes / 1e6:g} MB. The key size is "
            f"the limit: the smallest feasible keys take {_min_key_bytes(problem) / 1e6:.1f} MB"
        )
    nearest = _quietest_set(problem)
    if nearest is None:
        return (
            f"{heading}. Security is the limit: no dimensions in range are both secure and "
            "allowed by the pattern. Widen them with --range"
        )
    probe = max(nearest.circuit.probes.values(), key=lambda p: _overrun(problem, p))
    terms = probe.wire.noise.terms()
    source = max(terms, key=lambda s: float(terms[s]))
    share = float(terms[source] / probe.wire.noise.variance)
    reached = math.ceil(log2_perr_of(nearest.circuit, problem.per))
    if probe.margin is None:
        way_out = f"The least σ there is 2^{log2_sigma_of(float(probe.wire.noise.variance)):.1f}"
    elif reached <= -1:
        way_out = f"The nearest feasible target is 2^{reached}"
    else:
        way_out = "No target is feasible"
    return (
        f"{heading}. The limiting term is {source.name}, {share:.0%} of the noise at "
        f"{probe.name} in the quietest set ({nearest}). {way_out}; or lower P or the norm, or "
        "widen a range with --range"
    )


def _quietest_set(problem: Problem) -> ParameterSet | None:
    """Bisects on the factor by which every noise budget must grow."""
    search, best = Search(problem), None
    low, high, attempt = 0.0, math.inf, 2.0
    # The exponent is about proportional to 1/V, so this finds the nearest one within a bit.
    while (high - low) * abs(problem.log2_perr) * 2**-low > 1 or high - low > 0.25:
        found = next(search.sets(2**attempt), None)
        if found is not None:
            best = found
            overrun = max(_overrun(problem, probe) for probe in best.circuit.probes.values())
            high = min(attempt, math.log2(overrun))
        elif attempt >= _MAX_LOG2_SLACK:
            return None
        else:
            low = attempt
        attempt = 4 * low if best is None else (low + high) / 2
    return best


def _overrun(problem: Problem, probe: Probe) -> float:
    """The ratio of the probe's variance to its budget."""
    noise, budget = probe.wire.noise, probe.max_variance or math.inf
    if probe.margin is not None:
        budget = min(budget, float(problem.variance_budget(probe)))
    return float(noise.variance / budget)


def _min_key_bytes(problem: Problem) -> float:
    low = problem.max_key_bytes
    high = float(best_sets(replace(problem, max_key_bytes=math.inf))[0].key_bytes)
    while high > low * 1.01:
        middle = math.sqrt(low * high)
        found = best_sets(replace(problem, max_key_bytes=middle))
        low, high = (low, found[0].key_bytes) if found else (middle, high)
    return math.ceil(high / 1e5) * 1e5
