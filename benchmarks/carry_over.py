"""How well a machine's cost model predicts a pattern that it has never seen.

python benchmarks/carry_over.py [MACHINE]
"""

import sys

from orpheus.measure.training import bundled_datasets, carry_over


def main(machine: str = "reference") -> None:
    datasets = bundled_datasets("tfhe-rs", machine)
    for name in datasets:
        errors = carry_over(datasets, name)
        if len(errors):
            print(f"{name}: {len(errors)} sets, {errors.mean():.1%} mean, {errors.max():.1%} worst")
        else:
            print(f"{name}: no other pattern runs its subroutines")


if __name__ == "__main__":
    main(*sys.argv[1:])
