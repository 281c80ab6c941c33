"""Compiled netlists against two published mappings, and real runs against their prediction.

    python benchmarks/programs.py mappings FOLDER [--machine M] [--only NAME ...]
    python benchmarks/programs.py runs FOLDER --machine M [--threads T]

FOLDER holds the EPFL suite's `.aig` files, ISCAS's `c432.v` and `c1355.v`, and the Bristol
circuit `AES-non-expanded.txt`, in any subfolders. `runs` compares times in stock bootstraps,
so M must be this machine, as `orpheus calibrate M` measures it.
"""

import argparse
import json
import statistics
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from processes import ORPHEUS, measured

from orpheus.audit import audit
from orpheus.cost import load_cost_model
from orpheus.generation import parameter_generation
from orpheus.kernel import DEFAULT_SET
from orpheus.libraries.build import require_tuned

#: Bootstraps and the plaintext modulus of Carpov's mapping (`ssmiler/tfhe_fbs_map`), and then the
#: bootstraps of a published multi-value mapping with P at most 4.
PEERS: dict[str, tuple[int, int, int | None]] = {
    "adder.aig": (256, 5, 128),
    "bar.aig": (1664, 7, 2496),
    "max.aig": (905, 9, 2066),
    "multiplier.aig": (8720, 7, 9957),
    "sin.aig": (2273, 6, 2398),
    "voter.aig": (5882, 5, 2936),
    "cavlc.aig": (287, 7, 542),
    "i2c.aig": (572, 7, 1029),
    "int2float.aig": (85, 7, 170),
    "priority.aig": (388, 6, 818),
    "hyp.aig": (82429, 7, None),
    "c432.v": (57, 28, None),
    "c1355.v": (49, 14, None),
    "AES-non-expanded.txt": (19191, 6, None),
}


def command(*words: object) -> tuple[Any, float, float]:
    """Its JSON, its seconds and its peak memory in MB, from a process of its own."""
    usage = measured(*ORPHEUS, "program", *words, "--format", "json")
    return json.loads(usage.output), usage.seconds, usage.peak_mb


@cache
def bootstrap_ms(machine: str, p: int) -> float:
    request = "orpheus", machine, "cjp", "2^-128", p
    return parameter_generation(*request, runners_up=0, hints=False).predicted_ms


def mappings(paths: list[Path], machine: str, output: Path) -> None:
    print("| Circuit | Method | Rotations | ms | Cheaper peer, ms | Gain | Compiling, s | MB |")
    print("|---" * 8 + "|")
    gains = []
    for path in paths:
        count, p, multi_value = PEERS[path.name]
        peers = [(count, p), *([(multi_value, 4)] if multi_value else [])]
        peer = min(count * bootstrap_ms(machine, p) for count, p in peers)
        ours, seconds, megabytes = command(
            "compile", path, "--output", output, "--machine", machine
        )
        gains.append(peer / ours["predicted_ms"])
        print(
            f"| {path.stem} | {ours['method']} | {ours['rotations']:,} "
            f"| {ours['predicted_ms']:,.0f} | {peer:,.0f} | {gains[-1]:.2f} "
            f"| {seconds:.0f} | {megabytes:,.0f} |",
            flush=True,
        )
    print(
        f"\nGain: median {statistics.median(gains):.2f}, geometric mean "
        f"{statistics.geometric_mean(gains):.2f}, least {min(gains):.2f}"
    )


def runs(paths: list[Path], machine: str, output: Path, threads: int) -> None:
    require_tuned()
    stock = audit(DEFAULT_SET, mend=False).sets[0].stated.parameters
    stock_ms = load_cost_model("tfhe-rs", machine, "cjp").predicted_ms(stock)
    print("| Circuit | Predicted, stock bootstraps | Measured | Ratio | Peak memory, MB |")
    print("|---" * 5 + "|")
    for path in paths:
        options = "--threads", threads
        ours = command("compile", path, "--output", output, "--machine", machine, *options)[0]
        trial, _, megabytes = command("run", output, *options)
        predicted, real = ours["predicted_ms"] / stock_ms, trial["stock_bootstraps"]
        print(
            f"| {path.stem} | {predicted:,.1f} | {real:,.1f} | {real / predicted:.2f} "
            f"| {megabytes:,.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=("mappings", "runs"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--machine", default="reference")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    names = [name for name in PEERS if not options.only or Path(name).stem in options.only]
    found = {name: next(options.folder.rglob(name), None) for name in names}
    if missing := [name for name, path in found.items() if path is None]:
        parser.error(f"{options.folder} lacks {', '.join(missing)}")
    paths = [path for path in found.values() if path]
    with tempfile.TemporaryDirectory() as folder:
        request = paths, options.machine, Path(folder, "program.json")
        if options.part == "mappings":
            mappings(*request)
        else:
            runs(*request, options.threads)


if __name__ == "__main__":
    main()
