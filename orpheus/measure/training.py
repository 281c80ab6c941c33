"""From a machine's datasets to its cost model, with the error on sets held out from the fit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold

from orpheus.circuit import Pattern, load_pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.cost.fitting import Observation, fit
from orpheus.cost.model import (
    CostModel,
    Goal,
    Holdout,
    OperationCount,
    calibration_commands,
    is_multi_bit,
    model_path,
    total_ms,
    unpriced,
)
from orpheus.errors import InputError
from orpheus.libraries import OWN_LIBRARIES, Library, load_library
from orpheus.measure.dataset import Dataset, Sample, dataset_path, read_dataset
from orpheus.measure.steady_times import (
    MIN_SETS,
    Timed,
    at_one_pace,
    least_disturbed_rows,
    pace_ms,
    timed_sets,
)
from orpheus.parameters.quantities import Reals
from orpheus.storage.places import readable

__all__ = [
    "MIN_SETS",
    "Timed",
    "Training",
    "bundled_datasets",
    "carry_over",
    "held_out_ms",
    "load_dataset",
    "observations_of",
    "timed_sets",
    "training_cost_model",
]
FOLDS = 10
GOALS: tuple[Goal, ...] = ("latency", "throughput")


@dataclass(frozen=True)
class Training:
    model: CostModel
    path: Path
    sets: int
    #: Rows left out because the machine was busy while they were measured.
    spoiled: int


def training_cost_model(
    library: str | Library, machine: str, pattern: str | Path | Pattern
) -> Training:
    """Fit one model to this pattern's dataset and the machine's others, and save it for each."""
    declared = load_pattern(pattern)
    runner = load_library(library, declared)
    name = runner.name
    dataset = load_dataset(name, machine, declared, calibration_commands(library, machine, pattern))
    found = bundled_datasets(name, machine, {declared.name: dataset})
    datasets = _fitted_with(dataset, found, runner)
    timed = {goal: at_one_pace(datasets, goal) for goal in GOALS}
    if declared.name not in timed["latency"]:
        raise InputError(
            f"training needs at least {MIN_SETS} usable sets, and machine {machine} has fewer: "
            "run data_generation with a larger --max_n_sets"
        )
    coefficients = {goal: fit(observations_of(_all(own))) for goal, own in timed.items() if own}
    holdouts: dict[tuple[str, bool], dict[Goal, Holdout]] = defaultdict(dict)
    for goal, own in timed.items():
        for kind, holdout in (_holdouts(own) if own else {}).items():
            holdouts[kind][goal] = holdout
    held_out = dict.fromkeys(each for (each, _), own in holdouts.items() if "latency" in own)
    if declared.name not in held_out:
        raise InputError("too few sets to hold any out: run data_generation with more --max_n_sets")
    pace = pace_ms(datasets)
    models = {
        each: CostModel(
            library=name,
            library_version=datasets[each].library_version,
            build=dataset.build,
            machine=machine,
            fingerprint=dataset.fingerprint,
            pattern=each,
            measured_ranges=_measured_ranges(datasets[each].samples),
            holdout=holdouts[each, False] or holdouts[each, True],
            multi_bit_holdout=holdouts[each, True],
            pace_ms=pace,
            coefficients=coefficients,
        )
        for each in held_out
    }
    for each, model in models.items():
        model.write(model_path(name, machine, each))
    used, path = len(timed["latency"][declared.name]), model_path(name, machine, declared.name)
    spoiled = len(least_disturbed_rows(dataset, "latency")) - used
    return Training(models[declared.name], path, used, spoiled)


def carry_over(datasets: Mapping[str, Dataset], pattern: str, goal: Goal = "latency") -> Reals:
    """The relative errors on a pattern's sets of a model that saw none of that pattern's rows.

    Sets with a subroutine that no other pattern runs are left out.
    """
    timed = at_one_pace(datasets, goal)
    unseen = timed.pop(pattern)
    costs = fit(observations_of(_all(timed))).completed(each.circuit for each in unseen)
    priced = [each for each in unseen if not unpriced(each.circuit, costs)]
    return np.array([abs(total_ms(each.circuit, costs) / each.ms - 1) for each in priced])


def bundled_datasets(
    library: str, machine: str, already_read: Mapping[str, Dataset] | None = None
) -> dict[str, Dataset]:
    """The machine's datasets of bundled patterns, and any that are `already_read`."""
    known, found = already_read or {}, {}
    for name in bundled_patterns():
        path = readable(*dataset_path(library, machine, name).parts)
        if name in known:
            found[name] = known[name]
        elif path.is_file():
            # A damaged dataset is reported when its own pattern is trained.
            with suppress(InputError):
                found[name] = read_dataset(path, load_pattern(name).on(library))
    return {**found, **known}


def load_dataset(library: str, machine: str, pattern: Pattern, commands: str = "") -> Dataset:
    path = readable(*dataset_path(library, machine, pattern.name).parts)
    if not path.is_file():
        raise InputError(
            f"machine {machine} has no {pattern.name} dataset for {library}. On that machine, "
            "run:\n" + (commands or calibration_commands(library, machine, pattern.name))
        )
    return read_dataset(path, pattern.on(library))


def _fitted_with(own: Dataset, found: dict[str, Dataset], library: Library) -> dict[str, Dataset]:
    """Those of one machine that timed the same code.

    A version also names the kernel if that ran any step, so current datasets may differ in it.
    """

    def is_current(dataset: Dataset) -> bool:
        if library.name not in OWN_LIBRARIES:
            return False
        first = dataset.samples[0].parameters
        return dataset.library_version == library.version_for(first.pattern, first.arguments)

    origin = own.fingerprint, own.build
    here = {name: e for name, e in found.items() if (e.fingerprint, e.build) == origin}
    current = {name: each for name, each in here.items() if is_current(each)}
    if is_current(own) and len({each.library_version for each in current.values()}) > 1:
        return current
    return {name: e for name, e in here.items() if e.library_version == own.library_version}


def _all(timed: Mapping[str, Sequence[Timed]]) -> list[Timed]:
    return [each for sets in timed.values() for each in sets]


def observations_of(sets: Sequence[Timed]) -> list[Observation]:
    return [observation for timed in sets for observation in timed.observations]


def held_out_ms(sets: Sequence[Timed], patterns: ArrayLike | None = None) -> tuple[Reals, Reals]:
    """Each set's time by a model, and by a scaled operation count, that never saw it.

    The model's is NaN where no other fold has one of the set's subroutines. The count is scaled
    apart for each of `patterns`, which names the pattern of each set.
    """
    measured = np.array([timed.ms for timed in sets])
    counted = np.array([total_ms(timed.circuit, OperationCount()) for timed in sets])
    groups = np.broadcast_to(0 if patterns is None else patterns, len(sets))
    by_model, by_count = np.full(len(sets), np.nan), np.zeros(len(sets))
    for seen, unseen in KFold(min(FOLDS, len(sets)), shuffle=True, random_state=0).split(measured):
        coefficients = fit(observations_of([sets[index] for index in seen]))
        for index in unseen:
            alike = seen[groups[seen] == groups[index]]
            scale = np.median((measured / counted)[alike if len(alike) else seen])
            by_count[index] = counted[index] * scale
            if not unpriced(sets[index].circuit, coefficients):
                by_model[index] = total_ms(sets[index].circuit, coefficients)
    return by_model, by_count


def _holdouts(timed: Mapping[str, Sequence[Timed]]) -> dict[tuple[str, bool], Holdout]:
    """The errors on each pattern's classic sets and on its multi-bit ones, where there are any."""
    kinds = [(name, is_multi_bit(each.circuit)) for name, sets in timed.items() for each in sets]
    groups = np.array([kinds.index(kind) for kind in kinds])
    measured = np.array([each.ms for each in _all(timed)])
    by_model, by_count = (np.abs(ms / measured - 1) for ms in held_out_ms(_all(timed), groups))
    holdouts = {}
    for kind in dict.fromkeys(kinds):
        is_own = groups == kinds.index(kind)
        own, counted = by_model[is_own & ~np.isnan(by_model)], by_count[is_own]
        if len(own):
            holdouts[kind] = Holdout(
                sets=len(own),
                mean_error=round(float(own.mean()), 5),
                worst_error=round(float(own.max()), 5),
                operation_count_mean_error=round(float(counted.mean()), 5),
                operation_count_worst_error=round(float(counted.max()), 5),
            )
    return holdouts


def _measured_ranges(samples: Sequence[Sample]) -> dict[str, tuple[int, int]]:
    seen: dict[str, list[int]] = {}
    for sample in samples:
        for name in sample.parameters.circuit.ranges:
            seen.setdefault(name, []).append(int(sample.parameters.values[name]))
    return {name: (min(values), max(values)) for name, values in seen.items()}
