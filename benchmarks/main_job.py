"""The main job's commands, each timed as a whole process against a baseline in the same run.

python benchmarks/main_job.py [search] [patterns] [retest] [scale]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from orpheus.libraries.build import require_tuned
from orpheus.storage.places import bundled

ORPHEUS = [sys.executable, str(Path(__file__).parent.parent / "app.py")]
GENERATE = [*ORPHEUS, "parameter_generation", "tfhe-rs", "reference", "cjp"]
REQUESTS = [
    "2^-128 16 --message-modulus 4",
    "2^-10 2",
    "2^-40 17 --noise tuniform",
    "2^-256 255 --norm 20",
    "2^-64 64 --security 256",
    "2^-128 16 --range N=256:1024",
]
LARGE_PATTERNS = ["hippogryph 2^-128 17", "aes_cbs 2^-128 2", "circuit_bootstrap 2^-128 1024"]


def run(command: list[str], folder: str | None = None) -> tuple[float, float, bytes]:
    """Seconds, peak megabytes and standard output."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as job:
        assert job.stdout is not None
        out = job.stdout.read()
        usage = os.wait4(job.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1e3, out


def median_seconds(command: list[str]) -> float:
    return sorted(run(command)[0] for _ in range(3))[1]


def processor_seconds(command: list[str]) -> float:
    before = os.times()
    assert run(command)[2], f"{' '.join(command)} failed"
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def search() -> None:
    baseline = median_seconds([sys.executable, "-c", "import pydantic.main, scipy.special, typer"])
    print(f"baseline, importing SciPy, pydantic and Typer: {baseline:.2f} s")
    for request in REQUESTS:
        seconds = median_seconds([*GENERATE, *request.split()])
        print(f"{request}: {seconds:.2f} s, {seconds / baseline:.1f} × the baseline")


def patterns() -> None:
    times: dict[str, list[float]] = {r: [] for r in (f"cjp {REQUESTS[0]}", *LARGE_PATTERNS)}
    # In turns, because a shared machine's speed drifts.
    for _ in range(5):
        for request, each in times.items():
            each.append(processor_seconds([*GENERATE[:-1], *request.split(), "--format", "json"]))
    baseline, *others = map(statistics.median, times.values())
    print(f"baseline, cjp: {baseline:.2f} s of processor time")
    for request, seconds in zip(LARGE_PATTERNS, others, strict=True):
        print(f"{request}: {seconds:.2f} s, {seconds / baseline:.1f} × the baseline")


def retest() -> None:
    require_tuned()
    seconds, megabytes, out = run([*GENERATE, *REQUESTS[0].split(), "--retest", "--format", "json"])
    measured = json.loads(out)["measured"]
    low, high = measured["log2_perr_interval"]
    print(
        f"retest: {seconds:.0f} s, the time of {seconds * 1e3 / measured['ms']:.0f} bootstraps; "
        f"{megabytes:.0f} MB; ±{(high - low) / 2:.1f} bits"
    )


def scale() -> None:
    rows, figures = pd.read_csv(bundled("datasets/tfhe-rs/reference/cjp.csv")), []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "datasets/tfhe-rs/copies/cjp.csv")
            path.parent.mkdir(parents=True)
            # Training keeps one row of each set, so each copy gets a norm of its own.
            copied = (rows.assign(**{"arg.norm": 1.0 + copy}) for copy in range(copies))
            pd.concat(copied).to_csv(path, index=False)
            figures.append(
                run([*ORPHEUS, "training_cost_model", "tfhe-rs", "copies", "cjp"], folder)
            )
            assert figures[-1][2], "training failed"
    (seconds, megabytes, _), (more_seconds, more_megabytes, _) = figures
    print(
        f"training on {len(rows)} rows: {seconds:.1f} s, {megabytes:.0f} MB; on ten times as many: "
        f"{more_seconds / seconds:.1f} × the time, {more_megabytes / megabytes:.1f} × the memory"
    )


if __name__ == "__main__":
    parts = {"search": search, "patterns": patterns, "retest": retest, "scale": scale}
    for name in sys.argv[1:] or parts:
        parts[name]()
