"""A set is timed in several visits, some seconds apart and each on new keys, until it is steady.

Laps in a row share the pages that their keys landed on, and whatever else the host is doing. Each
of these moves a time by several percent, which only another visit averages out.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError, MeasurementError
from orpheus.libraries import Measurement
from orpheus.machines.fingerprint import Fingerprint
from orpheus.machines.fleet import Fleet
from orpheus.measure.dataset import Sample, read_arguments, read_sample, time_cells
from orpheus.progress import Progress
from orpheus.storage.rows import RowLog, row_refusal

#: A visit weighs its reference time to the power of minus this. So one that was slowed by a third
#: counts for a sixth: dividing by the reference undoes most of a disturbance, but not all.
_POWER = 6
#: The quantile of a dataset's reference times that is taken for the calm machine's.
_CALM = 0.1
#: On a machine that is never calm, a set gets this many times the visits that were asked for.
_PATIENCE = 3
#: Each save writes the whole file, so visits are saved this often, and when the run ends.
_SAVE_EVERY_S = 5
Task = Callable[[], Measurement]


class Revisits:
    """The rows of one dataset that a call may time again, by their places in the file."""

    def __init__(
        self, log: RowLog, pattern: Pattern, arguments: Mapping[str, Argument], sets: int
    ) -> None:
        self.log, self.saved_at = log, time.monotonic()
        self.samples: dict[int, Sample] = {}
        self.unsaved: set[int] = set()
        for place, row in enumerate(log.rows):
            try:
                is_asked = row.get("visits") and read_arguments(row, pattern) == arguments
                if is_asked and int(row["sample"]) < sets:
                    self.samples[place] = _whole(read_sample(row, pattern))
            except (KeyError, ValueError, InputError) as error:
                raise row_refusal(log.path, place + 1, error) from error

    def lacking(self, wanted: int) -> dict[int, int]:
        counts = lacking([each.measurement for each in self.samples.values()], wanted)
        return {place: count for place, count in zip(self.samples, counts, strict=True) if count}

    def add(self, place: int, visit: Measurement) -> None:
        sample = self.samples[place]
        self.samples[place] = replace(sample, measurement=pooled(sample.measurement, visit))
        self.unsaved.add(place)
        if time.monotonic() > self.saved_at + _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        if self.unsaved:
            self.log.update({p: time_cells(self.samples[p].measurement) for p in self.unsaved})
        self.unsaved, self.saved_at = set(), time.monotonic()


def revisit(
    datasets: Mapping[Fingerprint, Revisits],
    task: Callable[[ParameterSet, int], Task],
    fleet: Fleet,
    wanted: int,
    deadline: float,
    progress: Progress,
) -> int:
    """Go round the rows that are not steady. Returns how many still are not at the deadline."""

    def tasks(kind: Fingerprint) -> Iterator[tuple[tuple[Fingerprint, int], Task]]:
        for place in lacks[kind]:
            if time.monotonic() < deadline:
                sample = datasets[kind].samples[place]
                yield (kind, place), task(sample.parameters, sample.measurement.visits)

    done = 0
    try:
        while True:
            lacks = {kind: rows.lacking(wanted) for kind, rows in datasets.items()}
            total = done + sum(sum(each.values()) for each in lacks.values())
            if total == done or time.monotonic() >= deadline:
                progress(done, total)
                return sum(map(len, lacks.values()))
            for (kind, place), visit in fleet.run({k: tasks(k) for k in lacks}, alone=True):
                if isinstance(visit, MeasurementError):
                    # Such as too little memory at this moment. The row stays as it is.
                    datasets[kind].save()
                    del datasets[kind].samples[place]
                else:
                    datasets[kind].add(place, visit)
                # Another round may follow, so this one does not report the end.
                progress(done := done + 1, max(total, done + 1))
    finally:
        for rows in datasets.values():
            rows.save()


def _whole(sample: Sample) -> Sample:
    measured, nodes = sample.measurement, sample.parameters.circuit.nodes.keys()
    has_nodes = measured.node_ms.keys() == nodes == measured.busy_node_ms.keys()
    if not (has_nodes and measured.reference_ms and measured.busy_reference_ms):
        raise ValueError("it has `visits`, but lacks a step's time or a reference time")
    return sample


def pooled(first: Measurement, second: Measurement) -> Measurement:
    """The weighted mean of the times, each relative to its reference. The rest is the first's."""
    both, visits = (first, second), first.visits + second.visits

    def mean(
        times: Sequence[Mapping[str, float]], references: Sequence[float | None]
    ) -> tuple[dict[str, float], float]:
        units = np.array(references, float)
        weights = np.array([each.visits for each in both]) * units**-_POWER
        # This mean keeps the sum of the weights, so the order of pooling does not matter.
        unit = float((weights.sum() / visits) ** (-1 / _POWER))
        shares = weights / weights.sum() * unit / units
        return {name: float(shares @ [t[name] for t in times]) for name in times[0]}, unit

    alone = [each.reference_ms for each in both]
    node_ms, reference = mean([each.node_ms for each in both], alone)
    busy_node_ms, busy_reference = mean(
        [each.busy_node_ms for each in both], [each.busy_reference_ms for each in both]
    )
    return replace(
        first,
        ms=mean([{"ms": each.ms} for each in both], alone)[0]["ms"],
        node_ms=node_ms,
        busy_node_ms=busy_node_ms,
        reference_ms=reference,
        busy_reference_ms=busy_reference,
        visits=visits,
    )


def lacking(measurements: Sequence[Measurement], wanted: int) -> list[int]:
    """How many more visits each needs, to weigh as much as `wanted` visits on the calm machine."""
    if not measurements:
        return []
    references = np.array([(m.reference_ms, m.busy_reference_ms) for m in measurements], float)
    slowdowns = (references / np.quantile(references, _CALM, axis=0)).max(axis=1)
    return [
        max(min(math.ceil(wanted - 0.5 - weight), _PATIENCE * wanted - each.visits), 0)
        for each, slowdown in zip(measurements, slowdowns, strict=True)
        for weight in [each.visits * max(slowdown, 1) ** -_POWER]
    ]
