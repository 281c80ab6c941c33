"""What data generation and the retest ask of a library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from orpheus.circuit import ParameterSet
from orpheus.progress import Progress

_BASE_MEMORY = 300 << 20


@dataclass(frozen=True)
class NoiseEstimate:
    """A measured mean square error on the torus, with its uncertainty over samples and keys."""

    variance: float
    standard_error: float
    degrees_of_freedom: float
    samples: int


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
    #: The same with every core busy: wall time over executions.
    busy_node_ms: Mapping[str, float] = field(default_factory=dict)
    #: A fixed operation timed between the others, which shows the machine's drift.
    reference_ms: float | None = None


@dataclass(frozen=True)
class RetestPlan:
    seconds: float
    memory_bytes: int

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
    @property
    def name(self) -> str:
        """The folder that its datasets and models are filed under."""
        ...

    @property
    def version(self) -> str: ...

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        """Time and probe one set. Raises MeasurementError if just this set cannot be run."""
        ...

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        """What `retest` will take. Without `runs`, the library chooses how many."""
        ...

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence: ...
