"""From a dataset to a saved cost model, with its error on sets held out from the fit."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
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
from orpheus.measure.dataset import DATASET_VERSION, Dataset, Sample, dataset_path, read_dataset
from orpheus.parameters.quantities import Reals
from orpheus.storage.places import readable
from orpheus.storage.rows import read_rows

LEAST_SETS, FOLDS = 4, 10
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
    """Fit the machine's dataset for this pattern, all moduli pooled, and save the model."""
    declared = load_pattern(pattern)
    name = load_library(library, declared).name
    dataset = load_dataset(name, machine, declared, calibration_commands(library, machine, pattern))
    goals: tuple[Goal, ...] = ("latency", "throughput")
    pace = _machines_pace(readable(*dataset_path(name, machine, declared.name).parts).parent)
    every = {goal: timed_sets(dataset, goal, pace) for goal in goals}
    timed = {goal: sets for goal, sets in every.items() if len(sets) >= LEAST_SETS}
    if "latency" not in timed:
        raise InputError(
            f"training needs at least {LEAST_SETS} usable sets, and machine {machine} has fewer: "
            "run data_generation with a larger --max_n_sets"
        )
    model = CostModel(
        library=name,
        library_version=dataset.library_version,
        machine=machine,
        fingerprint=dataset.fingerprint,
        pattern=declared.name,
        measured_ranges=_measured_ranges(dataset.samples),
        holdout={goal: _holdout(sets) for goal, sets in timed.items()},
        coefficients={goal: fit(observations_of(sets)) for goal, sets in timed.items()},
    )
    model.write(path := model_path(name, machine, declared.name))
    used = len(timed["latency"])
    return Training(model, path, used, len(dataset.samples) - used)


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
    references = [ms for s in dataset.samples if (ms := s.measurement.reference_ms)]
    usual = float(np.median(references)) if references else 1.0
    drifts = [(sample.measurement.reference_ms or usual) / usual for sample in dataset.samples]
    # However busy the machine was, the calmest few rows are better than no model.
    most_drift = max([SPOILED_FROM, *sorted(drifts)[:LEAST_SETS]])
    sets = []
    for sample, drift in zip(dataset.samples, drifts, strict=True):
        timed = _timed(sample, goal, drift * usual / pace if pace and references else drift)
        if timed is not None and timed.ms > 0 and drift <= most_drift:
            sets.append(timed)
    return sets


def _machines_pace(folder: Path) -> float | None:
    """The reference operation's usual time in the machine's largest dataset.

    A machine's models complete one another and are compared, so all are brought to one speed.
    """
    most: list[float] = []
    for path in sorted(folder.glob("*.csv")):
        # A damaged dataset is reported when its own pattern is trained.
        with suppress(InputError, ValueError):
            cells = (row.get("reference_ms") for row in read_rows(path, DATASET_VERSION))
            times = [ms for cell in cells if cell and 0 < (ms := float(cell)) < math.inf]
            most = max(most, times, key=len)
    return float(np.median(most)) if most else None


def observations_of(sets: Sequence[Timed]) -> list[Observation]:
    return [observation for timed in sets for observation in timed.observations]


def held_out_ms(sets: Sequence[Timed]) -> tuple[Reals, Reals]:
    """Each set's time by a model, and by a scaled operation count, that never saw it.

    The model's is NaN where no other fold has one of the set's subroutines.
    """
    measured = np.array([timed.ms for timed in sets])
    counted = np.array([total_ms(timed.circuit, OperationCount()) for timed in sets])
    by_model, by_count = np.full(len(sets), np.nan), np.zeros(len(sets))
    for seen, unseen in KFold(min(FOLDS, len(sets)), shuffle=True, random_state=0).split(measured):
        coefficients = fit(observations_of([sets[index] for index in seen]))
        by_count[unseen] = counted[unseen] * np.median(measured[seen] / counted[seen])
        for index in unseen:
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


def _holdout(sets: Sequence[Timed]) -> Holdout:
    measured = np.array([timed.ms for timed in sets])
    by_model, by_count = (np.abs(ms / measured - 1) for ms in held_out_ms(sets))
    by_model = by_model[~np.isnan(by_model)]
    if not len(by_model):
        raise InputError("too few sets to hold any out: run data_generation with more --max_n_sets")
    return Holdout(
        sets=len(by_model),
        mean_error=round(float(by_model.mean()), 5),
        worst_error=round(float(by_model.max()), 5),
        operation_count_mean_error=round(float(by_count.mean()), 5),
        operation_count_worst_error=round(float(by_count.max()), 5),
    )


def _measured_ranges(samples: Sequence[Sample]) -> dict[str, tuple[int, int]]:
    seen: dict[str, list[int]] = {}
    for sample in samples:
        for name in sample.parameters.circuit.ranges:
            seen.setdefault(name, []).append(int(sample.parameters.values[name]))
    return {name: (min(values), max(values)) for name, values in seen.items()}
