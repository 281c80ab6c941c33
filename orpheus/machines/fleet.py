"""The machines that a long job may use: this one, or the workers of a Dask scheduler."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Protocol

from orpheus.errors import InputError, MeasurementError
from orpheus.machines.fingerprint import Fingerprint
from orpheus.machines.tasks import Label, Queues, Result, outcome_of


class Fleet(Protocol):
    def kinds(self) -> dict[Fingerprint, int]:
        """How many machines there are of each kind."""
        ...

    def threads(self) -> int:
        """How many tasks can run at once, if none needs a machine to itself."""
        ...

    def run(
        self, queues: Queues[Label, Result], *, alone: bool
    ) -> Iterator[tuple[Label, Result | MeasurementError]]:
        """Each task's outcome, exactly once. With `alone`, a task has its machine to itself."""
        ...

    def everywhere(self, action: Callable[[], None]) -> None:
        """Run `action` in every process that may have run a task."""
        ...


class ThisMachine:
    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs

    def kinds(self) -> dict[Fingerprint, int]:
        return {Fingerprint.of_this_machine(): 1}

    def threads(self) -> int:
        return self.jobs

    def run(
        self, queues: Queues[Label, Result], *, alone: bool
    ) -> Iterator[tuple[Label, Result | MeasurementError]]:
        tasks = (task for queue in queues.values() for task in queue)
        if alone or self.jobs == 1:
            yield from ((label, outcome_of(work)) for label, work in tasks)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            running = {pool.submit(outcome_of, work): label for label, work in tasks}
            yield from ((running[future], future.result()) for future in as_completed(running))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def everywhere(self, action: Callable[[], None]) -> None:
        action()


def run_alone(
    fleet: Fleet, kind: Fingerprint, work: Sequence[Callable[[], Result]]
) -> list[Result]:
    """Each task's result, in order, each from an idle machine of that kind."""
    results = {}
    for index, outcome in fleet.run({kind: enumerate(work)}, alone=True):
        if isinstance(outcome, MeasurementError):
            raise outcome
        results[index] = outcome
    return [results[index] for index in range(len(work))]


@contextmanager
def open_fleet(scheduler: str | None = None, jobs: int = 1) -> Iterator[Fleet]:
    """The workers of the Dask scheduler at that address, or else `jobs` threads here."""
    if scheduler is None:
        yield ThisMachine(jobs)
        return
    try:
        from orpheus.machines.cluster import connect
    except ImportError as error:
        raise InputError(
            f"a scheduler needs Dask ({error}): install ORPHEUS with its `cluster` extra"
        ) from error
    with connect(scheduler) as cluster:
        yield cluster
