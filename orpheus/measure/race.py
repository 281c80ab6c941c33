"""Timing a few sets against each other on this machine."""

from collections.abc import Sequence

from orpheus.circuit import ParameterSet
from orpheus.cost.model import Goal
from orpheus.errors import InputError
from orpheus.libraries import BUILT_IN, Library, Racing, load_library


def race(
    sets: Sequence[ParameterSet], goal: Goal = "latency", library: str | Library = BUILT_IN
) -> list[float]:
    """Each set's time in ms. The runs are interleaved, so drift slows all sets alike."""
    runner = load_library(library)
    if not isinstance(runner, Racing):
        raise InputError(
            f"library {runner.name} cannot time sets side by side: it has no `race` method"
        )
    return runner.race(sets, goal)
