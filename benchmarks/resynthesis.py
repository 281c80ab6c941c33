"""What ABC's netlists gain: each netlist compiled as it was read, and with those as candidates.

python benchmarks/resynthesis.py NETLIST...

A folder stands for the circuits in it that `programs.py` takes, if they are small enough for ABC.
"""

import argparse
import os
import statistics
from pathlib import Path

from orpheus.program import Compilation, Program, compile_program, load_program

SMALL = "adder", "bar", "max", "sin", "voter", "cavlc", "i2c", "int2float", "priority"
FILES = *(f"{name}.aig" for name in SMALL), "c432.v", "c1355.v"


def netlists(path: Path) -> list[Path]:
    return [own for name in FILES for own in path.rglob(name)] if path.is_dir() else [path]


def compiled(program: Program) -> tuple[Compilation, float]:
    """Also its processor time, with ABC's."""
    start = sum(os.times()[:4])
    return compile_program(program, proof_seconds=0), sum(os.times()[:4]) - start


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("netlists", type=Path, nargs="+")
    print("| Circuit | Rotations as read | With ABC | Gain | Compiling, s, as read | With ABC |")
    print("|---" * 6 + "|")
    gains = []
    for path in [own for given in parser.parse_args().netlists for own in netlists(given)]:
        whole = load_program(path)
        # A program that has only its graph is not resynthesised.
        plain = Program(whole.name, whole.inputs, whole.outputs, whole.graph, whole.names)
        (before, short), (after, long) = compiled(plain), compiled(whole)
        gains.append(before.predicted_ms / after.predicted_ms)
        print(
            f"| {path.stem} | {before.compiled.rotations:,} | {after.compiled.rotations:,} "
            f"| {gains[-1]:.2f} | {short:.0f} | {long:.0f} |",
            flush=True,
        )
    print(f"\nGain: geometric mean {statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main()
