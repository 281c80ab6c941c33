"""Timing a few sets against each other, on blank keys."""

from collections.abc import Sequence

import numpy as np

from orpheus.circuit import ParameterSet
from orpheus.cost.model import Goal
from orpheus.libraries.interface import raced_ms
from orpheus.libraries.tfhe_rs.timing import Stopwatch

_HEATS, _ROUNDS_PER_HEAT = 5, 4


def race(sets: Sequence[ParameterSet], goal: Goal = "latency") -> list[float]:
    rounds = []
    for heat in range(_HEATS):
        # The pages that a key lands on can move its time by several percent for as long as it
        # lives, so each heat makes the keys again, in another order.
        order = np.roll(np.arange(len(sets)), heat).tolist()
        stopwatches = {index: Stopwatch(sets[index], seed=heat) for index in order}
        for _ in range(_ROUNDS_PER_HEAT):
            rounds.append([_lap(stopwatches[index], goal) for index in range(len(sets))])
        del stopwatches
    return raced_ms(rounds)


def _lap(stopwatch: Stopwatch, goal: Goal) -> float:
    # A warm-up lap, since the previous set has evicted this one from the caches.
    stopwatch.lap()
    return stopwatch.total(stopwatch.lap(busy=goal == "throughput"))
