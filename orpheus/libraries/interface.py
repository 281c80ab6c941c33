"""What data generation and the retest ask of a library."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from orpheus.circuit import Limits, ParameterSet, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import CostModel, Goal, load_cost_model
from orpheus.machines.build import Build
from orpheus.parameters.quantities import Reals
from orpheus.progress import Progress
from orpheus.storage.places import folder_name

_BASE_MEMORY = 300 << 20


@dataclass(frozen=True)
class NoiseEstimate:
    """A measured mean square error on the torus, with its uncertainty over samples and keys."""

    variance: float
    standard_error: float
    degrees_of_freedom: float
    samples: int

    @classmethod
    def of_errors(cls, errors: Reals) -> "NoiseEstimate":
        """From independent errors under one key. Tails heavier than Gaussian widen its error."""
        variance = float(np.mean(errors**2))
        spread = max(variance * math.sqrt(2), float(np.std(errors**2)))
        return cls(variance, spread / math.sqrt(errors.size), errors.size, errors.size)

    @classmethod
    def mean(cls, parts: Sequence["NoiseEstimate"]) -> "NoiseEstimate":
        """Independent estimates of one variance, of equal size."""
        return cls(
            sum(each.variance for each in parts) / len(parts),
            math.hypot(*(each.standard_error for each in parts)) / len(parts),
            sum(each.degrees_of_freedom for each in parts),
            sum(each.samples for each in parts),
        )

    @classmethod
    def across_keys(cls, by_key: Sequence["NoiseEstimate"]) -> "NoiseEstimate":
        """The mean of estimates under one key each. Keys may differ more than samples explain."""
        mean, count = cls.mean(by_key), len(by_key)
        between = float(np.std([each.variance for each in by_key], ddof=1)) / math.sqrt(count)
        if between <= mean.standard_error:
            return mean
        return replace(mean, standard_error=between, degrees_of_freedom=count - 1)


@dataclass(frozen=True)
class Measurement:
    """One row of a dataset."""

    #: One run of the whole pattern, alone on the machine.
    ms: float
    #: The variance at each probe.
    noise: Mapping[str, float]
    #: How the set was measured, in a few words.
    method: str
    #: One execution of each node, if the library can time them apart.
    node_ms: Mapping[str, float] = field(default_factory=dict)
    #: The same with every core busy: the time of all executions over their number.
    busy_node_ms: Mapping[str, float] = field(default_factory=dict)
    #: A fixed operation timed between the others, which shows the machine's drift.
    reference_ms: float | None = None
    #: The same operation on every core at once.
    busy_reference_ms: float | None = None
    #: Names that operation, since only times of the same one compare.
    reference: str = ""
    #: How many timings on new keys were pooled, if the library is `Retiming`.
    visits: int = 0


@dataclass(frozen=True)
class RetestPlan:
    seconds: float
    memory_bytes: int
    #: The seconds of each step that the retest reports, if the steps are not alike.
    steps: tuple[float, ...] = ()

    @classmethod
    def holding_keys(cls, parameters: ParameterSet, seconds: float) -> "RetestPlan":
        """For a run that keeps one draw of the set's keys in memory."""
        return cls(seconds, int(1.1 * parameters.key_bytes) + _BASE_MEMORY)


@dataclass(frozen=True)
class Evidence:
    """What a retest saw."""

    ms: float
    keys: int
    decryptions: int
    wrong_decryptions: int
    #: The best estimate at each probe.
    noise: Mapping[str, NoiseEstimate]
    #: A cruder one from whole runs, where `noise` was put together from stages.
    whole_run_noise: Mapping[str, NoiseEstimate] = field(default_factory=dict)


class Library(Protocol):
    """Subclass it for the defaults."""

    #: Whether it ships with ORPHEUS. The limits of any other are saved beside its models.
    is_built_in: bool = False

    @property
    def name(self) -> str:
        """The folder that its datasets and models are filed under."""
        ...

    @property
    def version(self) -> str: ...

    @property
    def build(self) -> Build | None:
        """How it was compiled, if it is part of ORPHEUS's extension."""
        return None

    @property
    def limits(self) -> Limits:
        """What it cannot do."""
        return Limits()

    def version_for(self, pattern: Pattern, arguments: Mapping[str, Argument]) -> str:
        """The version of all the code that this pattern's times depend on."""
        return self.version

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        """Time and probe one set. Raises MeasurementError if just this set cannot be run."""
        ...

    def cost_model(self, machine: str, pattern: str, commands: str) -> CostModel:
        """What prices a search. `commands` are what the user must run if there is none."""
        return load_cost_model(self.name, machine, pattern, commands)

    def injected_steps(self, parameters: ParameterSet) -> list[str]:
        """The steps that it cannot run. A retest takes their noise as it is declared."""
        return []

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        """What `retest` will take. Without `runs`, the library chooses how many."""
        ...

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence: ...


@runtime_checkable
class Retiming(Protocol):
    """A library that can time a set again, without its noise."""

    def retime(self, parameters: ParameterSet, seed: int) -> Measurement:
        """One visit, with each node's times and both reference times."""
        ...


@runtime_checkable
class Racing(Protocol):
    """A library that can also time sets against each other."""

    def race(self, sets: Sequence[ParameterSet], goal: Goal) -> list[float]:
        """Each set's time in ms. The runs are interleaved, so drift slows all sets alike."""
        ...


def raced_ms(rounds: Sequence[Sequence[float]]) -> list[float]:
    """Each set's time from a race's rounds, with the drift between rounds taken out.

    >>> raced_ms([[1, 3], [1, 3], [2, 6]])
    [1.0, 3.0]
    """
    times = np.array(rounds)
    pace = times.mean(axis=1, keepdims=True)
    return [float(ms) for ms in np.median(times / pace, axis=0) * np.quantile(pace, 0.25)]


def limits_path(library: str) -> Path:
    """Where calibration keeps a program's limits, for searches that have only its name."""
    return Path("models", folder_name("library", library), "limits.json")
