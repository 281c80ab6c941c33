"""One AES-CTR block on one thread: `aes-cbs-128` against Refined TFHE (ePrint 2024/1318).

FOLDER has the authors' two Criterion programs, `bench_aes` and `bench_aes_half_cbs`, already
built. Those time each step of each round, and a block is the sum. Ours runs before and after.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from orpheus import aes
from orpheus.libraries.build import require_tuned

#: Each program with its sets, by the names that it gives them.
SETS = {
    "bench_aes": ("AES_SET_1", "AES_SET_2"),
    "bench_aes_half_cbs": ("AES HalfCBS SET 1", "AES HalfCBS SET 2"),
}


def peer_seconds(program: Path, name: str) -> float:
    command = [str(program), "--bench", "--quick", "--noplot", "--output-format=bencher", name]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"CRITERION_HOME": folder}
        printed = subprocess.check_output(command, env=environment, text=True)
    if not (steps := re.findall(r"bench: +([\d,]+) ns/iter", printed)):
        raise SystemExit(f"{program} timed nothing for {name}")
    return sum(int(step.replace(",", "")) for step in steps) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.absolute()
    if lacking := [name for name in SETS if not (folder / name).is_file()]:
        parser.error(f"{folder} lacks {' and '.join(lacking)}")
    require_tuned()
    print("| Its set | Seconds | Stock bootstraps | Ours, seconds | Gain |\n" + "|---" * 5 + "|")
    before = aes.bench("aes-cbs-128", mode="ctr", threads=1)
    for program, names in SETS.items():
        for name in names:
            theirs = peer_seconds(folder / program, name)
            after = aes.bench("aes-cbs-128", mode="ctr", threads=1)
            ours = statistics.mean(run.seconds_per_block for run in (before, after))
            stock_ms = statistics.mean(run.stock_pbs_ms for run in (before, after))
            print(
                f"| {name} | {theirs:.1f} | {1000 * theirs / stock_ms:,.0f} | {ours:.2f} "
                f"| {theirs / ours:.1f} |",
                flush=True,
            )
            before = after


if __name__ == "__main__":
    main()
