"""The work that a fleet is handed."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias, TypeVar

from orpheus.errors import MeasurementError
from orpheus.machines.fingerprint import Fingerprint

Label = TypeVar("Label")
Result = TypeVar("Result")
#: Labelled tasks for each kind of machine, or for any under None. They are drawn as needed.
Queues: TypeAlias = Mapping[Fingerprint | None, Iterator[tuple[Label, Callable[[], Result]]]]


def outcome_of(work: Callable[[], Result]) -> Result | MeasurementError:
    """A task that cannot be measured costs only itself."""
    try:
        return work()
    except MeasurementError as error:
        return error
