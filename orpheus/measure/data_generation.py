"""Calibration: measuring a spread of sets on this machine."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from orpheus.circuit import Pattern, load_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError, MeasurementError, NegativeAnswer
from orpheus.libraries import Library, load_library
from orpheus.libraries.interface import Progress
from orpheus.measure.dataset import (
    DATASET_VERSION,
    Sample,
    dataset_path,
    provenance,
    read_arguments,
    to_row,
)
from orpheus.measure.machine import Fingerprint
from orpheus.measure.sampling import Sampler
from orpheus.search import Space
from orpheus.storage.rows import open_rows, read_rows

DEFAULT_SETS, DEFAULT_RUNS, DEFAULT_SECONDS = 180, 4, 280
MOST_SETS, MOST_RUNS = 100_000, 10_000


@dataclass(frozen=True)
class DataGeneration:
    path: Path
    fingerprint: Fingerprint
    #: The file's rows now, those that this call added, and the sets that it could not measure.
    rows: int
    measured: int
    skipped: int


def data_generation(
    library: str | Library,
    machine: str,
    pattern: str | Path | Pattern,
    modulus: int,
    *,
    max_n_sets: int | None = None,
    n_tests: int = DEFAULT_RUNS,
    arguments: Mapping[str, Argument] | None = None,
    space: Space | None = None,
    progress: Progress = lambda done, total: None,
    warn: Callable[[str], None] = lambda message: None,
) -> DataGeneration:
    """Measure sets until the dataset has `max_n_sets` for these arguments, each `n_tests` times.

    Rows are written as they are measured, and a second call resumes. Without `max_n_sets`, it
    stops at 180 sets or within five minutes, whichever comes first.
    """
    wanted = DEFAULT_SETS if max_n_sets is None else max_n_sets
    if not (1 <= wanted <= MOST_SETS and 1 <= n_tests <= MOST_RUNS):
        raise InputError(
            f"max_n_sets goes from 1 to {MOST_SETS}, and n_tests from 1 to {MOST_RUNS}"
        )
    deadline = time.monotonic() + DEFAULT_SECONDS if max_n_sets is None else float("inf")
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    bound = declared.bind({**(arguments or {}), "p": modulus})
    path, here = dataset_path(runner.name, machine, declared.name), Fingerprint.of_this_machine()
    threads = bound.get("threads")
    if isinstance(threads, int) and threads > here.threads:
        raise InputError(f"this machine has {here.threads} threads, so it cannot time {threads}")
    sampler = Sampler(declared, bound, space or Space(), seed=modulus)
    measured = skipped = 0
    with open_rows(path, DATASET_VERSION) as log:
        _refuse_to_mix(path.parent, machine, here, runner.version)
        done = {row.get("sample") for row in log.rows if read_arguments(row, declared) == bound}
        todo = [index for index in range(wanted) if str(index) not in done]
        progress(0, len(todo))
        for step, index in enumerate(todo, 1):
            if time.monotonic() > deadline:
                warn(f"stopped at the time limit with {len(todo) - step + 1} sets left: run again")
                break
            parameters = sampler.sample(index)
            try:
                measurement = runner.measure(parameters, n_tests, index)
            except MeasurementError as error:
                warn(f"skipped {parameters}: {error}")
                skipped += 1
            else:
                log.append(to_row(index, Sample(parameters, measurement), runner, here))
                measured += 1
            progress(step, len(todo))
        if skipped and not measured:
            raise NegativeAnswer(f"none of the {skipped} sets could be measured")
        return DataGeneration(path, here, len(log.rows), measured, skipped)


def _refuse_to_mix(folder: Path, machine: str, here: Fingerprint, version: str) -> None:
    for path in sorted(folder.glob("*.csv")):
        for row in read_rows(path, DATASET_VERSION)[:1]:
            there, their_version = provenance(row)
            if there != here:
                raise InputError(
                    f"{machine} is another machine: {path} was measured on [{there}], and this is "
                    f"[{here}]. Give this one a name of its own"
                )
            if their_version != version:
                raise InputError(
                    f"{path} was measured with library version {their_version}, and this is "
                    f"{version}. Use a new machine name, or move the old dataset away"
                )
