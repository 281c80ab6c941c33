"""How well a machine's cost models predict sets, and whole patterns, that they have never seen.

python benchmarks/cost_model.py [MACHINE]
"""

import sys

import numpy as np

from orpheus.cost import load_cost_model
from orpheus.cost.model import Holdout
from orpheus.measure.training import bundled_datasets, carry_over


def errors(holdout: Holdout | None) -> str:
    return f"{holdout.mean_error:.1%}, {holdout.worst_error:.1%}" if holdout else ""


def main(machine: str = "reference") -> None:
    print(
        "| Library | Pattern | Sets | Latency: mean, worst | Plain operation count | Unseen "
        "| Throughput: mean, worst | Multi-bit: mean, worst |\n" + "|---" * 8 + "|"
    )
    for library in ("tfhe-rs", "orpheus", "openfhe"):
        datasets = bundled_datasets(library, machine)
        for name in datasets:
            model = load_cost_model(library, machine, name)
            latency = model.holdout["latency"]
            unseen = carry_over(datasets, name) if len(datasets) > 1 else np.array([])
            cells = (
                f"{library} | {name} | {latency.sets} | {errors(latency)}",
                f"{latency.operation_count_mean_error:.1%}",
                f"{unseen.mean():.1%} of {len(unseen)}" if len(unseen) else "",
                errors(model.holdout.get("throughput")),
                # All of a machine's loaded models hold these, but only `cjp` has such sets.
                errors(model.multi_bit_holdout.get("latency") if name == "cjp" else None),
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
