"""A dataset's times corrected for the machine's drift, without the rows measured under load."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from orpheus.circuit import Circuit
from orpheus.cost.fitting import Observation
from orpheus.cost.model import (
    Goal,
    work_items,
)
from orpheus.errors import InputError
from orpheus.measure.dataset import Dataset, Sample

MIN_SETS = 4
#: A row is dropped if the reference operation beside it was this much slower than usual.
MAX_DRIFT = 1.25


@dataclass(frozen=True)
class Timed:
    """A set's times, with the machine's drift taken out."""

    circuit: Circuit
    ms: float
    observations: list[Observation]


def timed_sets(dataset: Dataset, goal: Goal = "latency", pace: float | None = None) -> list[Timed]:
    """The usable rows, as if the reference operation had always taken `pace`, or its calm time."""
    samples = least_disturbed_rows(_on_one_scale({"": dataset})[""], goal)
    references = _references(samples, goal)
    known = [ms for ms in references if ms]
    usual = float(np.median(known)) if known else 1.0
    drifts = [(ms or usual) / usual for ms in references]
    # However busy the machine was, the least disturbed rows are better than no model.
    max_drift = max([MAX_DRIFT, *sorted(drifts)[:MIN_SETS]])
    scale = usual / (pace or _calm(known)) if known else 1.0
    sets = []
    for sample, drift in zip(samples, drifts, strict=True):
        timed = _timed(sample, goal, drift * scale)
        if timed is not None and timed.ms > 0 and drift <= max_drift:
            sets.append(timed)
    return sets


def at_one_pace(datasets: Mapping[str, Dataset], goal: Goal) -> dict[str, list[Timed]]:
    """Each dataset that has enough usable rows, at the speed of the largest one's machine."""
    datasets = _on_one_scale(datasets)
    pace = _pace(datasets)
    every = {name: timed_sets(each, goal, pace) for name, each in datasets.items()}
    return {name: sets for name, sets in every.items() if len(sets) >= MIN_SETS}


def pace_ms(datasets: Mapping[str, Dataset]) -> dict[str, float]:
    """The reference operation's time at that speed, by its name, if all rows have the same one."""
    names = {s.measurement.reference for each in datasets.values() for s in each.samples}
    pace = _pace(datasets)
    return {names.pop(): round(pace, 4)} if pace and len(names) == 1 else {}


def _pace(datasets: Mapping[str, Dataset]) -> float | None:
    rows = (least_disturbed_rows(each, "latency") for each in datasets.values())
    references = ([ms for ms in _references(each, "latency") if ms] for each in rows)
    largest = max(references, key=len)
    return _calm(largest) if largest else None


def least_disturbed_rows(dataset: Dataset, goal: Goal) -> list[Sample]:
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
    least_disturbed = [min(rows, key=disturbance) for rows in by_set.values()]
    # A row without an all-core reference may hide a preempted core, so it is only a fallback.
    checked = [row for row in least_disturbed if row.measurement.busy_reference_ms]
    is_enough = len(checked) >= max(MIN_SETS, len(least_disturbed) / 5)
    return checked if goal == "throughput" and is_enough else least_disturbed


def _calm(references: Sequence[float]) -> float:
    """A model is of the idle machine, also if it was measured on a busy one."""
    return float(np.quantile(references, 0.25))


def _on_one_scale(datasets: Mapping[str, Dataset]) -> Mapping[str, Dataset]:
    """Where rows have different reference operations, their medians are taken to be one pace."""
    by_operation: dict[str, list[float]] = {}
    for measured in (s.measurement for each in datasets.values() for s in each.samples):
        if measured.reference_ms:
            by_operation.setdefault(measured.reference, []).append(measured.reference_ms)
    if len(by_operation) < 2:
        return datasets
    usual = {name: float(np.median(times)) for name, times in by_operation.items()}

    def scaled(sample: Sample) -> Sample:
        own, unit = sample.measurement, usual.get(sample.measurement.reference, 1.0)
        alone, busy = (ms and ms / unit for ms in (own.reference_ms, own.busy_reference_ms))
        measured = replace(own, reference="", reference_ms=alone, busy_reference_ms=busy)
        return replace(sample, measurement=measured)

    return {name: replace(d, samples=list(map(scaled, d.samples))) for name, d in datasets.items()}


def _references(samples: Sequence[Sample], goal: Goal) -> list[float | None]:
    """The reference operation's time in each row, as disturbed as the goal's times were."""
    pairs = [(s.measurement.reference_ms, s.measurement.busy_reference_ms) for s in samples]
    ratios = [busy / alone for alone, busy in pairs if alone and busy]
    if goal == "latency" or not ratios:
        return [alone for alone, _ in pairs]
    # Cores that share a cache or a pipeline slow one another even without outside load.
    calm = float(np.quantile(ratios, 0.25))
    return [busy / calm if busy else alone for alone, busy in pairs]


def _timed(sample: Sample, goal: Goal, drift: float) -> Timed | None:
    circuit, measured = sample.parameters.circuit, sample.measurement
    node_ms = measured.node_ms if goal == "latency" else measured.busy_node_ms
    if not any(work_items(circuit)):
        raise InputError(
            f"pattern {sample.parameters.pattern.name} declares no work, so no time can be fitted"
        )
    if not node_ms.keys() >= circuit.nodes.keys():
        if goal != "latency":
            return None
        work = [replace(w, amount=w.amount * repeat) for repeat, w in work_items(circuit)]
        ms = measured.ms / drift
        return Timed(circuit, ms, [Observation(work, ms, ms)])
    times = {node: node_ms[name] / drift for name, node in circuit.nodes.items()}
    total = float(sum(node.repeat * ms for node, ms in times.items()))
    observations = [
        # The error is relative to the geometric mean of the node's time and the set's, so small
        # steps weigh less.
        Observation(node.operator.work(), ms, math.sqrt(ms * total / node.repeat))
        for node, ms in times.items()
        if ms > 0 and node.operator.work()
    ]
    return Timed(circuit, total, observations)
