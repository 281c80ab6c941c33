"""Branching on how the probes share a failure target for a whole block.

The relaxation allows each probe the whole target. If two probes each nearly use it up, their sum
fails whatever the unrelated gadgets are, and the search would try every choice of those.

Take shares s_i that add up to 1. A set that meets the target has some probe i within s_i of it.
So one branch for each i, with that cap, loses no set. With s_i in proportion to a rejected set's
failure probabilities, every branch excludes that set.
"""

from orpheus.circuit import ParameterSet
from orpheus.circuit.bounds import log2_perr_by_probe
from orpheus.search.problem import Problem

#: Probes, each with the largest share of the target that it may take. Others may take all of it.
Shares = frozenset[tuple[str, float]]


def branches(problem: Problem, rejected: ParameterSet, shares: Shares) -> list[Shares]:
    """Tighter caps that together keep every set that meets the problem within `shares`, if any."""
    if problem.per != "block":
        return []
    exponents, caps = log2_perr_by_probe(rejected.circuit, "block"), dict(shares)
    # The fewest probes that exceed the target together: a branch on a quiet one excludes little.
    taken: dict[str, float] = {}
    for name in sorted(exponents, key=exponents.__getitem__, reverse=True):
        taken[name] = 2.0 ** min(exponents[name] - problem.log2_perr, 1.0)
        if (total := sum(taken.values())) > 1:
            tighter = {probe: share / total for probe, share in taken.items()}
            if not all(0 < share < caps.get(probe, 1.0) for probe, share in tighter.items()):
                return []
            return [frozenset((caps | {probe: s}).items()) for probe, s in tighter.items()]
    return []
