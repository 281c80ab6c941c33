"""Calibration: measuring a spread of sets on this machine, or on a cluster's."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from orpheus.circuit import Limits, ParameterSet, Pattern, load_pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import CostModel, model_path
from orpheus.errors import InputError, MeasurementError, NegativeAnswer
from orpheus.libraries import (
    BUILT_IN,
    OWN_LIBRARIES,
    Library,
    Measurement,
    load_library,
)
from orpheus.libraries.build import INSTALL_TUNED, baseline_warnings
from orpheus.libraries.interface import Retiming, limits_path
from orpheus.machines.build import Build
from orpheus.machines.fingerprint import Fingerprint
from orpheus.machines.fleet import open_fleet
from orpheus.measure.dataset import (
    DATASET_VERSION,
    Origin,
    Sample,
    dataset_path,
    provenance,
    read_arguments,
    to_row,
)
from orpheus.measure.sampling import Sampler
from orpheus.measure.visits import Revisits, revisit
from orpheus.progress import Progress, until
from orpheus.search import Space
from orpheus.storage.places import folder_name
from orpheus.storage.rows import open_rows, read_rows

DEFAULT_SETS, DEFAULT_RUNS, DEFAULT_SECONDS = 180, 4, 280
MAX_SETS, MAX_RUNS = 100_000, 10_000
#: A library's version and build.
_Code = tuple[str, Build | None]
_Label = tuple[Fingerprint, int, ParameterSet]


@dataclass
class DataGeneration:
    machine: str
    path: Path
    fingerprint: Fingerprint
    #: The file's rows now, those that this call added, and the sets that it could not measure.
    rows: int = 0
    measured: int = 0
    skipped: int = 0
    #: On a mixed cluster, the same for each further kind of machine.
    other_kinds: list["DataGeneration"] = field(default_factory=list)
    #: The sets that the time limit left unmeasured, or not yet steady.
    left: int = 0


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
    scheduler: str | None = None,
    max_seconds: float | None = None,
    progress: Progress = lambda done, total: None,
    warn: Callable[[str], None] = lambda message: None,
) -> DataGeneration:
    """Measure sets until the dataset has `max_n_sets` for these arguments, each `n_tests` times.

    The built-in libraries time a set again until it has the weight of that many calm visits.
    Rows are written as they are measured, and a second call resumes. Without `max_n_sets`, it
    stops at 180 sets or within five minutes, whichever comes first; `max_seconds` sets another
    limit. With a Dask `scheduler`, each kind of machine among its workers gets its own dataset.
    """
    wanted = DEFAULT_SETS if max_n_sets is None else max_n_sets
    if not (1 <= wanted <= MAX_SETS and 1 <= n_tests <= MAX_RUNS):
        raise InputError(
            f"max_n_sets must be from 1 to {MAX_SETS}, and n_tests from 1 to {MAX_RUNS}"
        )
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    declared = declared.on(runner.name)
    bound = declared.bind({**(arguments or {}), "p": modulus})
    limits, version, build = runner.limits, runner.version_for(declared, bound), runner.build
    sampler = Sampler(declared, bound, replace(space or Space(), limits=limits), seed=modulus)
    folder_name("machine", machine)
    if not runner.is_built_in and (limits != Limits() or limits_path(runner.name).is_file()):
        limits.write(limits_path(runner.name))
    with ExitStack() as stack:
        fleet = stack.enter_context(open_fleet(scheduler))
        kinds = list(fleet.kinds())
        is_default_limit = max_seconds is None
        if max_seconds is None:
            max_seconds = DEFAULT_SECONDS if max_n_sets is None else math.inf
        deadline = time.monotonic() + max_seconds
        results, logs, missing = {}, {}, {}
        for kind in kinds:
            threads = bound.get("threads")
            if isinstance(threads, int) and threads > kind.threads:
                raise InputError(f"[{kind}] cannot time a bootstrap on {threads} threads")
            name = _name_for(kind, machine, runner.name, is_mixed=len(kinds) > 1)
            path = dataset_path(runner.name, name, declared.name)
            log = logs[kind] = stack.enter_context(open_rows(path, DATASET_VERSION))
            _refuse_to_mix(path, name, kind, version)
            _refuse_another_build(name, build)
            results[kind] = DataGeneration(name, path, kind, len(log.rows))
            done = {row.get("sample") for row in log.rows if read_arguments(row, declared) == bound}
            missing[kind] = [index for index in range(wanted) if str(index) not in done]

        def tasks(kind: Fingerprint) -> Iterator[tuple[_Label, Callable[[], Measurement]]]:
            for index in takewhile(lambda _: time.monotonic() < deadline, missing[kind]):
                parameters = sampler.sample(index)
                work = partial(_measure, runner, (version, build), parameters, n_tests, index)
                yield (kind, index, parameters), work

        finished, total = 0, sum(map(len, missing.values()))
        # Progress counts visits. How many a set takes beyond `n_tests` is known only later.
        each = n_tests if isinstance(runner, Retiming) else 1
        for warning in baseline_warnings() if total and runner.name == BUILT_IN else []:
            warn(warning)
        progress = until(deadline, progress)
        progress(0, total * each)
        for (kind, index, parameters), outcome in fleet.run(
            {k: tasks(k) for k in kinds}, alone=True
        ):
            if isinstance(outcome, MeasurementError):
                warn(f"skipped {parameters}: {outcome}")
                results[kind].skipped += 1
            else:
                logs[kind].append(to_row(index, Sample(parameters, outcome), runner, kind, version))
                results[kind].measured += 1
                results[kind].rows += 1
            progress(finished := finished + 1, total * each)
        left = total - finished
        if isinstance(runner, Retiming):
            rows = {kind: Revisits(logs[kind], declared, bound, wanted) for kind in kinds}
            left += revisit(
                rows,
                lambda parameters, seed: partial(
                    _retime, runner, (version, build), parameters, seed
                ),
                fleet,
                n_tests,
                deadline,
                lambda done, more: progress(finished + done, finished + more),
            )
    if left and is_default_limit:
        warn(f"stopped at the time limit with {left} sets left: run again for them")
    if finished and not any(result.measured for result in results.values()):
        raise NegativeAnswer(f"none of the {finished} sets could be measured")
    first, *others = results.values()
    return replace(first, other_kinds=others, left=left)


def _measure(
    library: Library, code: _Code, parameters: ParameterSet, runs: int, seed: int
) -> Measurement:
    _check_worker(library, code, parameters)
    return library.measure(parameters, runs, seed)


def _retime(library: Library, code: _Code, parameters: ParameterSet, seed: int) -> Measurement:
    _check_worker(library, code, parameters)
    assert isinstance(library, Retiming)
    return library.retime(parameters, seed)


def _check_worker(library: Library, code: _Code, parameters: ParameterSet) -> None:
    version, build = code
    if library.build != build:
        raise InputError(f"a worker has the {library.build} build: install the {build} one on all")
    if (own := library.version_for(parameters.pattern, parameters.arguments)) != version:
        raise InputError(f"a worker has {library.name} {own}: install {version} on all")


def _name_for(kind: Fingerprint, machine: str, library: str, is_mixed: bool) -> str:
    """The name asked for; on a mixed fleet, with a tag for each kind that does not own it yet."""
    tagged = f"{machine}-{kind.tag}"
    own, of_kind = (dataset_path(library, name, "any").parent for name in (machine, tagged))
    if any(there.fingerprint == kind for _, there in _origins(own)):
        return machine
    return tagged if is_mixed or of_kind.is_dir() else machine


def _origins(folder: Path) -> Iterator[tuple[Path, Origin]]:
    for path in sorted(folder.glob("*.csv")):
        for row in read_rows(path, DATASET_VERSION)[:1]:
            yield path, provenance(row)


def _refuse_to_mix(dataset: Path, machine: str, here: Fingerprint, version: str) -> None:
    for path, (there, their_version, _) in _origins(dataset.parent):
        if there != here:
            raise InputError(
                f"{machine} is another machine: {path} was measured on [{there}], and this is "
                f"[{here}]. Give this one a name of its own"
            )
        # Only some patterns' versions name the kernel.
        releases = {each.partition("+kernel.")[0] for each in (their_version, version)}
        if len(releases) > 1 or (path == dataset and their_version != version):
            raise InputError(
                f"{path} was measured with library version {their_version}, and this is "
                f"{version}. Use a new machine name, or move the old dataset away"
            )


def _refuse_another_build(machine: str, build: Build | None) -> None:
    """One name has one build in both linked libraries, since their times are compared."""
    for library in OWN_LIBRARIES if build else ():
        datasets, models = (f(library, machine, "any").parent for f in (dataset_path, model_path))
        found = [origin.build for _, origin in _origins(datasets)]
        for path in models.glob("*.json"):
            # Training replaces a damaged model.
            with suppress(InputError):
                found.append(CostModel.read(path).build)
        if other := next((each for each in found if each not in (build, None)), None):
            install = f", or {INSTALL_TUNED}" if other == "tuned" else ""
            raise InputError(
                f"machine {machine} was measured on the {other} build, and this is the {build} "
                f"one. Use a new machine name, or move {datasets} and {models} away{install}"
            )
