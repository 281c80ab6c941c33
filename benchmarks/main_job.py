"""The main job's commands, each timed as a whole process against a baseline in the same run.

python benchmarks/main_job.py [search] [patterns] [retest] [announced] [scale]
"""

import json
import re
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from processes import ORPHEUS, measured

from orpheus.generation import parameter_generation
from orpheus.libraries.build import require_tuned
from orpheus.storage.places import bundled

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
#: Patterns whose retests do different kinds of work, each with its P.
RETESTED = {"cjp": 16, "gate": 2, "hippogryph": 17, "aes_cbs": 2, "compressed_reply": 2}


def median_seconds(*words: object) -> float:
    """One request has no set, and so exits with 1."""
    return statistics.median(measured(*words, statuses=(0, 1)).seconds for _ in range(3))


def search() -> None:
    baseline = median_seconds(sys.executable, "-c", "import pydantic.main, scipy.special, typer")
    print(f"baseline, importing SciPy, pydantic and Typer: {baseline:.2f} s")
    for request in REQUESTS:
        seconds = median_seconds(*GENERATE, *request.split())
        print(f"{request}: {seconds:.2f} s, {seconds / baseline:.1f} × the baseline")


def patterns() -> None:
    times: dict[str, list[float]] = {r: [] for r in (f"cjp {REQUESTS[0]}", *LARGE_PATTERNS)}
    # In turns, because a shared machine's speed drifts.
    for _ in range(5):
        for request, each in times.items():
            usage = measured(*GENERATE[:-1], *request.split(), "--format", "json")
            each.append(usage.processor_seconds)
    baseline, *others = map(statistics.median, times.values())
    print(f"baseline, cjp: {baseline:.2f} s of processor time")
    for request, seconds in zip(LARGE_PATTERNS, others, strict=True):
        print(f"{request}: {seconds:.2f} s, {seconds / baseline:.1f} × the baseline")


def retest() -> None:
    require_tuned()
    usage = measured(*GENERATE, *REQUESTS[0].split(), "--retest", "--format", "json")
    found = json.loads(usage.output)["measured"]
    low, high = found["log2_perr_interval"]
    print(
        f"retest: {usage.seconds:.0f} s, the time of {usage.seconds * 1e3 / found['ms']:.0f} "
        f"bootstraps; {usage.peak_mb:.0f} MB; ±{(high - low) / 2:.1f} bits"
    )


def announced() -> None:
    """The time that a retest announces, against the time on the clock from there to its end."""
    require_tuned()
    for pattern, p in RETESTED.items():
        found = parameter_generation("tfhe-rs", "reference", pattern, "2^-128", p, runners_up=0)
        said_times: list[tuple[int, float]] = []
        found.retested(seed=1, announce=partial(_record_time, said_times))
        ((seconds, start),) = said_times
        real = time.perf_counter() - start
        print(f"{pattern}: announces {seconds} s, takes {real:.0f} s, {real / seconds:.2f} × that")


def _record_time(said_times: list[tuple[int, float]], text: str) -> None:
    if said := re.match(r"retest: about (\d+) s", text):
        said_times.append((int(said[1]), time.perf_counter()))


def scale() -> None:
    rows, figures = pd.read_csv(bundled("datasets/tfhe-rs/reference/cjp.csv")), []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "datasets/tfhe-rs/copies/cjp.csv")
            path.parent.mkdir(parents=True)
            # Training keeps one row of each set, so each copy gets a norm of its own.
            copied = (rows.assign(**{"arg.norm": 1.0 + copy}) for copy in range(copies))
            pd.concat(copied).to_csv(path, index=False)
            words = "training_cost_model", "tfhe-rs", "copies", "cjp"
            figures.append(measured(*ORPHEUS, *words, folder=Path(folder)))
    one, ten = figures
    print(
        f"training on {len(rows)} rows: {one.seconds:.1f} s, {one.peak_mb:.0f} MB; on ten times as "
        f"many: {ten.seconds / one.seconds:.1f} × the time, {ten.peak_mb / one.peak_mb:.1f} × the "
        "memory"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (search, patterns, retest, announced, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
