"""One pass over a watched run's bootstraps, in memory that does not grow with their number."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus.trace.format import (
    NO_SITE,
    ON_THE_KERNEL,
    STORED,
    UNKNOWN,
    Call,
    Fault,
    Watch,
)
from orpheus.trace.reader import Bootstraps
from orpheus.trace.statistics import NoiseStatistics

WORST_KEPT = 5
#: Larger noise levels are rounded up to this many bits, so that there are few of them.
_LEVEL_BITS = 6


@dataclass(frozen=True)
class Site:
    """One call, or those that were under way at once. They are listed for a wrong bootstrap."""

    calls: tuple[Call, ...] = ()
    is_shared: bool = False

    def __str__(self) -> str:
        if self.calls:
            return " or ".join(map(str, self.calls))
        return "several calls at once" if self.is_shared else "an unknown place"


@dataclass(frozen=True)
class Bootstrap:
    #: From 0, in the order in which they ended.
    index: int
    site: Site
    #: On the torus, as the rotation saw it.
    error: float
    level: int | None
    fault: Fault
    #: Only if the trace was asked to hold secrets.
    message: int | None


@dataclass
class SiteTally:
    seconds: float = 0.0
    wrong: int = 0
    #: Its bootstraps, by noise level.
    levels: Counter[int] = field(default_factory=Counter)


@dataclass
class LevelTally:
    input: NoiseStatistics = field(default_factory=NoiseStatistics)
    rotation: NoiseStatistics = field(default_factory=NoiseStatistics)


@dataclass
class WatchTally:
    key: Watch
    count: int = 0
    on_the_kernel: int = 0
    #: How long at least one bootstrap was running.
    busy_s: float = 0.0
    sites: dict[Site, SiteTally] = field(default_factory=dict)
    levels: dict[int, LevelTally] = field(default_factory=dict)
    #: Bootstraps, by the width of their batch.
    widths: Counter[int] = field(default_factory=Counter)
    worst: list[Bootstrap] = field(default_factory=list)
    first_wrong: Bootstrap | None = None
    #: Tells apart the keys of joined traces.
    run: bytes = b""
    _runs: int = 0
    _busy_until: float = 0.0

    def start_run(self) -> None:
        self._runs += 1
        self.run, self._busy_until = f"run {self._runs}".encode(), 0.0

    def add(self, batch: Bootstraps) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Count them. Returns those that are samples of their own, with their ranks."""
        records, levels = batch.records, _rounded_up(batch.records["level"])
        for number, own in _groups(records["site"]):
            site = _site(batch, number)
            site = Site(is_shared=True) if site.is_shared else site
            tally = self.sites.setdefault(site, SiteTally())
            tally.seconds += float(np.sum(records["seconds"][own] / records["width"][own]))
            tally.wrong += int(np.count_nonzero(records["fault"][own]))
            tally.levels.update(levels[own].tolist())
        self.widths.update(records["width"][records["flags"] & STORED == 0].tolist())
        self.on_the_kernel += int(np.count_nonzero(records["flags"] & ON_THE_KERNEL))
        self._add_time(records)
        # A ciphertext that meets two tables has the same errors twice.
        errors = np.stack([records["input_error"], records["rotation_error"]], axis=1)
        distinct = np.sort(np.unique(errors.view("<u8"), return_index=True)[1])
        for level, own in _groups(levels[distinct]):
            seen = self.levels.setdefault(level, LevelTally())
            for column, statistics in enumerate((seen.input, seen.rotation)):
                statistics.add(errors[distinct[own], column, None].astype(np.float64), self.run)
        largest = distinct[np.argsort(-np.abs(errors[distinct, 1]), kind="stable")[:WORST_KEPT]]
        self.worst += [self._bootstrap(batch, at) for at in largest.tolist()]
        self.worst = sorted(self.worst, key=lambda each: -abs(each.error))[:WORST_KEPT]
        if self.first_wrong is None and records["fault"].any():
            self.first_wrong = self._bootstrap(batch, int(np.flatnonzero(records["fault"])[0]))
        self.count += len(records)
        return records[distinct], batch.ranks[distinct]

    def _add_time(self, records: NDArray[Any]) -> None:
        order = np.argsort(records["start"])
        starts = records["start"][order]
        ends = np.maximum.accumulate(
            np.append(self._busy_until, starts + records["seconds"][order])
        )
        self.busy_s += float(np.sum(ends[1:] - np.clip(starts, ends[:-1], ends[1:])))
        self._busy_until = float(ends[-1])

    def _bootstrap(self, batch: Bootstraps, at: int) -> Bootstrap:
        record = batch.records[at]
        level, message = (None if x == UNKNOWN else int(x) for x in record[["level", "message"]])
        site, error = _site(batch, int(record["site"])), float(record["rotation_error"])
        return Bootstrap(self.count + at, site, error, level, Fault(record["fault"]), message)


def _site(batch: Bootstraps, number: int) -> Site:
    calls = batch.sites.get(number, ())
    return Site(calls, is_shared=number != NO_SITE and len(calls) != 1)


def _groups(values: NDArray[Any]) -> list[tuple[int, NDArray[np.intp]]]:
    """Each value, with the places that have it."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))


def _rounded_up(levels: NDArray[np.uint32]) -> NDArray[np.int64]:
    step = 2 ** np.maximum(np.frexp(levels)[1].astype(np.int64) - _LEVEL_BITS, 0)
    return np.asarray(np.minimum(-(-levels.astype(np.int64) // step) * step, UNKNOWN))
