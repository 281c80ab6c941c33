"""From a machine's datasets to its cost model, with the error on sets held out from the fit."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold

from orpheus.circuit import Circuit, Pattern, load_pattern
from orpheus.cost.fitting import Observation, fit
from orpheus.cost.model import (
    CostModel,
    Goal,
    Holdout,
    OperationCount,
    calibration_commands,
    model_path,
    total_ms,
    unpriced,
    work_items,
)
from orpheus.errors import InputError
from orpheus.libraries import Library, load_library
from orpheus.measure.dataset import Dataset, Sample, dataset_path, read_dataset
from orpheus.parameters.quantities import Reals
from orpheus.storage.places import bundled, readable

LEAST_SETS, FOLDS = 4, 10
GOALS: tuple[Goal, ...] = ("latency", "throughput")
#: A row is spoiled when the reference operation beside it was this much slower than usual.
SPOILED_FROM = 1.25


@dataclass(frozen=True)
class Timed:
    """A set's times, with the machine's drift taken out."""

    circuit: Circuit
    ms: float
    observations: list[Observation]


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
    name = load_library(library, declared).name
    dataset = load_dataset(name, machine, declared, calibration_commands(library, machine, pattern))
    datasets = _companions(name, machine, dataset) | {declared.name: dataset}
    timed = {goal: at_one_pace(datasets, goal) for goal in GOALS}
    if declared.name not in timed["latency"]:
        raise InputError(
            f"training needs at least {LEAST_SETS} usable sets, and machine {machine} has fewer: "
            "run data_generation with a larger --max_n_sets"
        )
    coefficients = {goal: fit(observations_of(_all(own))) for goal, own in timed.items() if own}
    holdouts = {goal: _holdouts(own) for goal, own in timed.items() if own}
    if declared.name not in holdouts["latency"]:
        raise InputError("too few sets to hold any out: run data_generation with more --max_n_sets")
    models = {
        each: CostModel(
            library=name,
            library_version=dataset.library_version,
            machine=machine,
            fingerprint=dataset.fingerprint,
            pattern=each,
            measured_ranges=_measured_ranges(datasets[each].samples),
            holdout={goal: own[each] for goal, own in holdouts.items() if each in own},
            coefficients=coefficients,
        )
        for each in holdouts["latency"]
    }
    for each, model in models.items():
        model.write(model_path(name, machine, each))
    used, path = len(timed["latency"][declared.name]), model_path(name, machine, declared.name)
    spoiled = len(calmest_rows(dataset, "latency")) - used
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


def _companions(library: str, machine: str, of: Dataset) -> dict[str, Dataset]:
    """The machine's datasets of bundled patterns, where they were measured as `of` was."""
    found = {}
    for source in sorted(bundled("patterns").glob("*.py")):
        # A damaged dataset is reported when its own pattern is trained.
        with suppress(InputError):
            if readable(*dataset_path(library, machine, source.stem).parts).is_file():
                other = load_dataset(library, machine, load_pattern(source.stem))
                is_alike = other.library_version == of.library_version
                if is_alike and other.fingerprint == of.fingerprint:
                    found[source.stem] = other
    return found


def load_dataset(library: str, machine: str, pattern: Pattern, commands: str = "") -> Dataset:
    path = readable(*dataset_path(library, machine, pattern.name).parts)
    if not path.is_file():
        raise InputError(
            f"machine {machine} has no {pattern.name} dataset for {library}. On that machine, "
            "run:\n" + (commands or calibration_commands(library, machine, pattern.name))
        )
    return read_dataset(path, pattern)


def timed_sets(dataset: Dataset, goal: Goal = "latency", pace: float | None = None) -> list[Timed]:
    """The usable rows, as if the reference operation had always taken `pace`, or its median."""
    samples = calmest_rows(dataset, goal)
    references = _references(samples, goal)
    known = [ms for ms in references if ms]
    usual = float(np.median(known)) if known else 1.0
    drifts = [(ms or usual) / usual for ms in references]
    # However busy the machine was, the calmest few rows are better than no model.
    most_drift = max([SPOILED_FROM, *sorted(drifts)[:LEAST_SETS]])
    sets = []
    for sample, drift in zip(samples, drifts, strict=True):
        timed = _timed(sample, goal, drift * usual / pace if pace and known else drift)
        if timed is not None and timed.ms > 0 and drift <= most_drift:
            sets.append(timed)
    return sets


def at_one_pace(datasets: Mapping[str, Dataset], goal: Goal) -> dict[str, list[Timed]]:
    """Each dataset that has enough usable rows, at the speed of the largest one's machine."""
    rows = (calmest_rows(each, "latency") for each in datasets.values())
    references = ([ms for ms in _references(each, "latency") if ms] for each in rows)
    most = max(references, key=len)
    pace = float(np.median(most)) if most else None
    every = {name: timed_sets(each, goal, pace) for name, each in datasets.items()}
    return {name: sets for name, sets in every.items() if len(sets) >= LEAST_SETS}


def calmest_rows(dataset: Dataset, goal: Goal) -> list[Sample]:
    """One row for each set: of several, the one beside which the reference ran fastest."""

    def disturbance(sample: Sample) -> tuple[float, float]:
        measured = sample.measurement
        busy = measured.busy_reference_ms if goal == "throughput" else None
        return busy or math.inf, measured.reference_ms or math.inf

    by_set: dict[object, list[Sample]] = {}
    for sample in dataset.samples:
        own = sample.parameters
        key = frozenset(own.arguments.items()), frozenset(own.values.items())
        by_set.setdefault(key, []).append(sample)
    calmest = [min(rows, key=disturbance) for rows in by_set.values()]
    # A row without a busy reference may hide a lost core, so it serves only for want of others.
    checked = [row for row in calmest if row.measurement.busy_reference_ms]
    is_enough = len(checked) >= max(LEAST_SETS, len(calmest) / 5)
    return checked if goal == "throughput" and is_enough else calmest


def _references(samples: Sequence[Sample], goal: Goal) -> list[float | None]:
    """The reference operation's time in each row, as disturbed as the goal's times were."""
    pairs = [(s.measurement.reference_ms, s.measurement.busy_reference_ms) for s in samples]
    ratios = [busy / alone for alone, busy in pairs if alone and busy]
    if goal == "latency" or not ratios:
        return [alone for alone, _ in pairs]
    # Cores that share a cache or a pipeline slow one another on a calm machine too.
    calm = float(np.quantile(ratios, 0.25))
    return [busy / calm if busy else alone for alone, busy in pairs]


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


def _timed(sample: Sample, goal: Goal, drift: float) -> Timed | None:
    circuit, measured = sample.parameters.circuit, sample.measurement
    node_ms = measured.node_ms if goal == "latency" else measured.busy_node_ms
    if not any(work_items(circuit)):
        raise InputError(f"pattern {sample.parameters.pattern.name} declares no work to price")
    if not node_ms.keys() >= circuit.nodes.keys():
        if goal != "latency":
            return None
        work = [replace(w, amount=w.amount * repeat) for repeat, w in work_items(circuit)]
        ms = measured.ms / drift
        return Timed(circuit, ms, [Observation(work, ms, ms)])
    times = {node: node_ms[name] / drift for name, node in circuit.nodes.items()}
    total = float(sum(node.repeat * ms for node, ms in times.items()))
    observations = [
        # Between the node's own time and the set's: small steps are fitted, but count for less.
        Observation(node.operator.work(), ms, math.sqrt(ms * total / node.repeat))
        for node, ms in times.items()
        if ms > 0 and node.operator.work()
    ]
    return Timed(circuit, total, observations)


def _holdouts(timed: Mapping[str, Sequence[Timed]]) -> dict[str, Holdout]:
    """Each pattern's errors, if any of its sets could be held out."""
    names = np.array([name for name, sets in timed.items() for _ in sets])
    measured = np.array([each.ms for each in _all(timed)])
    by_model, by_count = (np.abs(ms / measured - 1) for ms in held_out_ms(_all(timed), names))
    holdouts = {}
    for name in timed:
        own, counted = by_model[(names == name) & ~np.isnan(by_model)], by_count[names == name]
        if len(own):
            holdouts[name] = Holdout(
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
