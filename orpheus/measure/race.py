"""Timing a few sets against each other on this machine."""

from collections.abc import Sequence

import numpy as np

from orpheus.circuit import ParameterSet
from orpheus.cost.model import Goal
from orpheus.libraries.tfhe_rs.timing import Stopwatch

_SECONDS_A_SET, _LEAST_ROUNDS, _MOST_ROUNDS = 1.0, 8, 60


def race(sets: Sequence[ParameterSet], goal: Goal = "latency") -> list[float]:
    """Each set's time in ms on tfhe-rs. They take turns, so drift slows all of them alike."""
    stopwatches = [Stopwatch(parameters, seed=0) for parameters in sets]
    rounds: list[list[float]] = []
    seconds = 0.0
    while len(rounds) < _MOST_ROUNDS and (
        len(rounds) < _LEAST_ROUNDS or seconds < _SECONDS_A_SET * len(sets)
    ):
        rounds.append([])
        for stopwatch in stopwatches:
            # An untimed lap first, to take the caches back from the previous set.
            stopwatch.lap()
            rounds[-1].append(stopwatch.total(stopwatch.lap(busy=goal == "throughput")))
        seconds += sum(rounds[-1]) / 1e3
    times = np.array(rounds)
    pace = times.mean(axis=1, keepdims=True)
    return [float(ms) for ms in np.median(times / pace, axis=0) * np.quantile(pace, 0.25)]
