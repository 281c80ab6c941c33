"""Races sets from ORPHEUS against OpenFHE's own, on real gates and one thread.

    python benchmarks/openfhe_race.py [MACHINE [SET ...]]

Each of ours has at least the shipped set's security and at most its failure probability, both as
ORPHEUS judges them, and for independent inputs as OpenFHE's claims are. The sets take turns, a gate
at a time, under fresh keys in each round.
"""

import statistics
import sys

from orpheus.assessment import assess
from orpheus.circuit import ParameterSet
from orpheus.generation import parameter_generation
from orpheus.libraries.openfhe import Context, run_gates
from orpheus.libraries.openfhe.shipped import shipped_sets
from orpheus.security import SecurityLevel

ROUNDS, GATES = 3, 150
SIGMAS = 3.19, 2.0


def equal_to(shipped: ParameterSet, machine: str, sigma: float) -> ParameterSet:
    theirs = assess(shipped)
    assert theirs.security_bits and theirs.ring_security_bits and theirs.log2_perr
    return parameter_generation(
        *("openfhe", machine, "ginx", theirs.log2_perr, 2),
        security=SecurityLevel.matching(theirs.security_bits, theirs.ring_security_bits),
        arguments={"sigma": sigma, "norm": shipped.arguments["norm"]},
        hints=False,
    ).parameters


def race(name: str, machine: str) -> None:
    shipped = shipped_sets()[name].context.parameter_set()
    sets = {name: shipped} | {f"ours, σ = {s}": equal_to(shipped, machine, s) for s in SIGMAS}
    rounds = [run_gates(list(sets.values()), GATES, seed) for seed in range(ROUNDS)]
    for place, (label, parameters) in enumerate(sets.items()):
        judged, context = assess(parameters), Context.of(parameters)
        ratios = [
            statistics.median(a / b for a, b in zip(each[0].ms, each[place].ms, strict=True))
            for each in rounds
        ]
        cells = [
            label,
            f"{context.n}",
            ", ".join(f"{count} × {base}" for base, count in context.bases.items()),
            f"{judged.security_bits:.1f}",
            f"2^{judged.log2_perr:.1f}",
            f"{statistics.median(ms for each in rounds for ms in each[place].ms):.1f}",
            f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        ]
        assert not any(each[place].wrong for each in rounds)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| Set | n | Steps × base | Bits | Failure | ms a gate | Times as fast |")
    print("|---|---|---|---|---|---|---|")
    for each in sys.argv[2:] or ["STD128"]:
        race(each, sys.argv[1] if sys.argv[1:] else "reference")
