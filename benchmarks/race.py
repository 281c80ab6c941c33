"""Races ORPHEUS's sets against those shipped in tfhe-rs, through `shortint`, on one thread.

    python benchmarks/race.py shipped      1_1, 2_2 and 3_3 at three targets, and the default set
    python benchmarks/race.py no-carry     X_CARRY_0 for 1 to 6 bits at 2^-128
    python benchmarks/race.py table-8.2    the same at 2^-64, as in Bon's thesis
    python benchmarks/race.py machines     the best sets of `reference` against those of --machine
    python benchmarks/race.py candidates   the chosen set against the 20 best predicted
    python benchmarks/race.py control      one set against itself: the error of the method

Each prints a Markdown table. Keys are random words of the right shape: see docs/benchmarks.md.
"""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from orpheus import _native
from orpheus.audit import audit
from orpheus.generation import Generation, parameter_generation
from orpheus.libraries.build import require_tuned
from orpheus.libraries.tfhe_formats import shipped_set, to_tfhe_json
from orpheus.search import Space
from orpheus.security import SecurityLevel

CANDIDATES, FINALISTS = 20, 3
#: A race lasts at least this many seconds and this many rounds; a heat, a fifth of each.
SECONDS, ROUNDS = 5, 15


@dataclass(frozen=True)
class Row:
    label: str
    constant: str
    log2_perr: int

    @property
    def shipped(self) -> str:
        return json.dumps(shipped_set(self.constant))

    def ours(self, machine: str, freedom: str, runners_up: int = 0) -> Generation:
        """The same message, carry, norm and failure target, with more or less left free."""
        theirs = json.loads(self.shipped)
        is_centered = theirs["modulus_switch_noise_reduction_params"] != "Standard"
        held: dict[str, dict[str, int | str]] = {
            "same choices": {
                "keyswitch_bits": 64,
                "modulus_switch": "centered" if is_centered else "standard",
            },
            "switch free": {"keyswitch_bits": 64},
        }
        their_noise = next(iter(theirs["lwe_noise_distribution"])).lower()
        security: str | float | SecurityLevel = 128 if freedom == "128 bits" else "tfhe-rs"
        if freedom == "all free" and their_noise == "tuniform":
            # TUniform rounds σ up, so that set has more security than the Gaussian curve gives.
            judged = audit(self.constant).sets[0].assessment
            assert judged.security_bits and judged.ring_security_bits
            security = SecurityLevel.matching(judged.security_bits, judged.ring_security_bits)
        return parameter_generation(
            "tfhe-rs",
            machine,
            "cjp",
            self.log2_perr,
            theirs["message_modulus"] * theirs["carry_modulus"],
            arguments={
                "message_modulus": theirs["message_modulus"],
                "norm": theirs["max_noise_level"],
            },
            security=security,
            noise=their_noise if freedom in held else None,
            space=Space(choices=held.get(freedom, {})),
            runners_up=runners_up,
            hints=False,
        )


def gaussian_row(message: int, carry: int, exponent: int) -> Row:
    # Version 1.1 has the looser targets with the standard switch, and 1.4 the centered one.
    version = "V1_4" if exponent == 128 else "V1_1"
    constant = f"{version}_PARAM_MESSAGE_{message}_CARRY_{carry}_KS_PBS_GAUSSIAN_2M{exponent}"
    return Row(f"{message}_{carry}, 2^-{exponent}", constant, -exponent)


GAUSSIAN = [gaussian_row(bits, bits, exponent) for bits in (1, 2, 3) for exponent in (40, 64, 128)]
DEFAULT = Row("2_2, 2^-128, TUniform", "PARAM_MESSAGE_2_CARRY_2_KS_PBS", -128)
NO_CARRY = [gaussian_row(bits, 0, 128) for bits in range(1, 7)]
TABLE_8_2 = [
    Row(f"{bits}_0, 2^-64", f"V0_11_PARAM_MESSAGE_{bits}_CARRY_0_KS_PBS_GAUSSIAN_2M64", -64)
    for bits in range(1, 7)
]
FREEDOMS = ("same choices", "switch free", "all free", "128 bits")


def race(sets: Sequence[str], effort: float) -> tuple[float, list[float]]:
    """The first set's milliseconds, and how many times faster than it each set is.

    Shared machines change speed within a second. So a round is one bootstrap of each set, in a
    shuffled order; ratios are taken within rounds, and their median is kept.
    """
    distinct = list(dict.fromkeys(sets))
    stopwatch = _native.ShortintStopwatch(distinct)
    times: list[list[float]] = [[] for _ in distinct]
    shuffler, end = random.Random(0), time.monotonic() + effort * SECONDS
    while len(times[0]) < max(effort * ROUNDS, 3) or time.monotonic() < end:
        for entrant in shuffler.sample(range(len(distinct)), len(distinct)):
            times[entrant].append(stopwatch.bootstrap_ms(entrant))
    speedups = [
        statistics.median(first / own for first, own in zip(times[0], each, strict=True))
        for each in times
    ]
    return statistics.median(times[0]), [speedups[distinct.index(each)] for each in sets]


def against_shipped(rows: Sequence[Row], machine: str, effort: float) -> Iterator[list[str]]:
    yield ["Set", "Shipped, ms", *FREEDOMS]
    results = []
    for row in rows:
        ours = [to_tfhe_json(row.ours(machine, freedom).parameters) for freedom in FREEDOMS]
        ms, (_, *speedups) = race([row.shipped, *ours], effort)
        results.append(speedups)
        yield [row.label, f"{ms:.1f}", *(f"{speedup:.3f}" for speedup in speedups)]
    means = map(statistics.geometric_mean, zip(*results, strict=True))
    yield ["Geometric mean", "", *(f"{mean:.3f}" for mean in means)]


def against_candidates(machine: str, effort: float) -> Iterator[list[str]]:
    """A heat finds the fastest few. A final times them afresh, as the least of 20 is biased low."""
    yield ["Set", "Chosen, ms", "Predicted rank of the fastest", "Chosen over fastest"]
    gaps = []
    for row in GAUSSIAN:
        generation = row.ours(machine, "128 bits", CANDIDATES - 1)
        sets = [to_tfhe_json(c.parameters) for c in (generation.chosen, *generation.runners_up)]
        _, heats = race(sets, effort / 5)
        ranks = [0, *sorted(range(1, len(sets)), key=lambda rank: -heats[rank])[:FINALISTS]]
        ms, final = race([sets[rank] for rank in ranks], effort)
        gaps.append(max(final))
        fastest = ranks[final.index(gaps[-1])] + 1
        yield [row.label, f"{ms:.1f}", f"{fastest} of {len(sets)}", f"{gaps[-1]:.3f}"]
    yield ["Geometric mean", "", "", f"{statistics.geometric_mean(gaps):.3f}"]


def against_reference(machine: str, effort: float) -> Iterator[list[str]]:
    """Run it on `machine`. Sets that both models choose are only counted."""
    yield ["Set", "`reference` chooses", f"`{machine}` chooses", "Gain"]
    rows, same = [*GAUSSIAN, *NO_CARRY, *TABLE_8_2], 0
    for row in rows:
        sets = [row.ours(each, "128 bits").parameters for each in ("reference", machine)]
        changed = [name for name, value in sets[0].values.items() if sets[1].values[name] != value]
        same += not changed
        if changed:
            shown = [", ".join(f"{name} {each.values[name]}" for name in changed) for each in sets]
            _, (_, gain) = race([to_tfhe_json(each) for each in sets], effort)
            yield [row.label, *shown, f"{gain:.3f}"]
    yield [f"{same} of {len(rows)}", "The same set", "", ""]


def against_itself(machine: str, effort: float) -> Iterator[list[str]]:
    yield ["Set", "ms", "Slowest copy", "Fastest copy"]
    # Trailing spaces keep the copies from being taken for one entrant.
    ms, speedups = race([DEFAULT.shipped + " " * copy for copy in range(5)], effort)
    yield [DEFAULT.label, f"{ms:.1f}", f"{min(speedups):.3f}", f"{max(speedups):.3f}"]


PARTS: dict[str, Callable[[str, float], Iterator[list[str]]]] = {
    "shipped": lambda *options: against_shipped([*GAUSSIAN, DEFAULT], *options),
    "no-carry": lambda *options: against_shipped(NO_CARRY, *options),
    "table-8.2": lambda *options: against_shipped(TABLE_8_2, *options),
    "machines": against_reference,
    "candidates": against_candidates,
    "control": against_itself,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--machine", default="reference", help="whose cost model chooses the sets")
    parser.add_argument("--effort", type=float, default=1, help="run this many times longer")
    options = parser.parse_args()
    require_tuned()
    for number, cells in enumerate(PARTS[options.part](options.machine, options.effort)):
        print(f"| {' | '.join(cells)} |", flush=True)
        if number == 0:
            print("|---" * len(cells) + "|")


if __name__ == "__main__":
    main()
