"""How well a machine's cost model predicts a pattern that it has never seen.

python benchmarks/carry_over.py [MACHINE]
"""

import sys
from contextlib import suppress

from orpheus.circuit import load_pattern
from orpheus.errors import InputError
from orpheus.measure.training import carry_over, load_dataset
from orpheus.storage.places import bundled


def main(machine: str = "reference") -> None:
    datasets = {}
    for source in sorted(bundled("patterns").glob("*.py")):
        with suppress(InputError):
            datasets[source.stem] = load_dataset("tfhe-rs", machine, load_pattern(source.stem))
    for name in datasets:
        errors = carry_over(datasets, name)
        if len(errors):
            print(f"{name}: {len(errors)} sets, {errors.mean():.1%} mean, {errors.max():.1%} worst")
        else:
            print(f"{name}: no other pattern runs its subroutines")


if __name__ == "__main__":
    main(*sys.argv[1:])
