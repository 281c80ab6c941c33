"""A Dask cluster as a fleet.

Dask would happily run two timings side by side, so tasks are placed from here, each pinned to a
worker. Workers only return results: this process alone writes files, so no row can be doubled.
"""

import logging
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker
from distributed.comm.addressing import get_address_host

from orpheus.errors import InputError, MeasurementError, NegativeAnswer, OrpheusError
from orpheus.machines.fingerprint import Fingerprint
from orpheus.machines.tasks import Label, Queues, Result, outcome_of

CONNECT_LIMIT_S = 10
#: How long to wait for a first worker, or for a replacement: a batch queue may take a while.
WORKER_LIMIT_S = 600
#: A task that has lost this many workers is taken to be what kills them.
_MAX_ATTEMPTS = 3
_POLL_S = 0.05


@dataclass
class _Task:
    label: Any
    work: Callable[[], Any]
    kind: Fingerprint | None
    attempts: int = 0
    worker: str = ""


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._fingerprints: dict[str, Fingerprint] = {}

    def kinds(self) -> dict[Fingerprint, int]:
        machines = {(get_address_host(w), self._fingerprints[w]) for w in self._some_workers()}
        return dict(sorted(Counter(kind for _, kind in machines).items(), key=str))

    def threads(self) -> int:
        return sum(self._some_workers().values())

    def run(
        self, queues: Queues[Label, Result], *, alone: bool
    ) -> Iterator[tuple[Label, Result | MeasurementError]]:
        _send_patterns_by_value()
        # One task of each queue is drawn ahead, which tells whether any work is left.
        waiting = deque(task for kind in queues for task in _next_task(queues, kind))
        running: dict[Any, _Task] = {}
        busy_at = time.monotonic()
        try:
            while waiting or running:
                workers = self._workers()
                for future, task in list(running.items()):
                    outcome = self._outcome(future, task, is_lost=task.worker not in workers)
                    if outcome is not None:
                        del running[future]
                        future.cancel()
                        if outcome:
                            yield task.label, outcome[0]
                        else:
                            waiting.append(task)
                for task in list(waiting):
                    if worker := self._place(task, workers, list(running.values()), alone):
                        waiting.remove(task)
                        if not task.attempts:
                            waiting.extend(_next_task(queues, task.kind))
                        task.worker, task.attempts = worker, task.attempts + 1
                        running[self._submit(task)] = task
                busy_at = time.monotonic() if running else busy_at
                if waiting or running:
                    self._wait_for_a_worker(busy_at)
        finally:
            # The scheduler may be what has failed.
            with suppress(Exception):
                self._client.cancel(list(running))

    def everywhere(self, action: Callable[[], None]) -> None:
        with suppress(Exception):
            self._client.run(action, on_error="ignore")

    def _submit(self, task: _Task) -> Any:
        """The work goes as data, which the scheduler passes on unread. It may be 100 MB."""
        work, place = cloudpickle.dumps(task.work), [task.worker]
        # If the worker has just died, the task is sent all the same, and is then found lost.
        with suppress(OSError, KeyError):
            work = self._client.scatter(work, workers=place, hash=False)
        return self._client.submit(_outcome_of_pickled, work, workers=place, pure=False)

    def _some_workers(self) -> dict[str, int]:
        since = time.monotonic()
        while not (workers := self._workers()):
            self._wait_for_a_worker(since)
        return workers

    def _workers(self) -> dict[str, int]:
        """The threads of each worker that is alive now."""
        if self._client.status != "running" or (threads := self._client.nthreads()) is None:
            raise OSError("the connection was closed")
        if new := [worker for worker in threads if worker not in self._fingerprints]:
            found = self._client.run(Fingerprint.of_this_machine, workers=new, on_error="return")
            for worker, answer in found.items():
                if isinstance(answer, Fingerprint):
                    self._fingerprints[worker] = answer
                elif not isinstance(answer, OSError):
                    raise InputError(f"worker {worker} cannot run ORPHEUS ({answer!r}): install it")
        return {worker: count for worker, count in threads.items() if worker in self._fingerprints}

    def _place(
        self, task: _Task, workers: dict[str, int], running: list[_Task], alone: bool
    ) -> str | None:
        taken = Counter(other.worker for other in running)
        hosts = {get_address_host(worker) for worker in taken}
        for worker, threads in workers.items():
            is_free = get_address_host(worker) not in hosts if alone else taken[worker] < threads
            if is_free and task.kind in (None, self._fingerprints[worker]):
                return worker
        return None

    @staticmethod
    def _outcome(future: Any, task: _Task, is_lost: bool) -> list[Any] | None:
        """None while it runs; then its one outcome, or none if it is to be run again."""
        if future.done() and not is_lost:
            try:
                return [future.result(timeout=CONNECT_LIMIT_S)]
            except (KilledWorker, CancelledError, TimeoutError):
                is_lost = True
        if not is_lost:
            return None
        if task.attempts < _MAX_ATTEMPTS:
            return []
        return [MeasurementError(f"{_MAX_ATTEMPTS} workers died while running it")]

    @staticmethod
    def _wait_for_a_worker(since: float) -> None:
        if time.monotonic() - since > WORKER_LIMIT_S:
            raise NegativeAnswer(
                f"the scheduler has had no suitable worker for {WORKER_LIMIT_S} s. Finished work "
                "is saved: start workers, and run the same command again"
            )
        time.sleep(_POLL_S)


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    with _dask_silenced(), _connected(scheduler) as cluster:
        yield cluster


@contextmanager
def _dask_silenced() -> Iterator[None]:
    """Its client logs a traceback for each fault that is reported here in a sentence."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def _connected(scheduler: str) -> Iterator[Cluster]:
    try:
        client = Client(scheduler, timeout=CONNECT_LIMIT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler!r} ({error}): give tcp://HOST:PORT"
        ) from error
    try:
        yield Cluster(client)
    except OrpheusError:
        raise
    except Exception as error:
        # Dask has no one error for this: a closed connection, a cancelled task, a bare Exception.
        if _answers(client):
            raise
        raise NegativeAnswer(
            f"lost the scheduler at {scheduler}. Finished work is saved: start it, and run the "
            "same command again"
        ) from error
    finally:
        client.close()  # type: ignore[no-untyped-call]


def _answers(client: Any) -> bool:
    with suppress(Exception):
        return bool(client.status == "running" and client.nthreads() is not None)
    return False


def _outcome_of_pickled(work: bytes) -> Any:
    return outcome_of(cloudpickle.loads(work))


def _next_task(queues: Queues[Label, Result], kind: Fingerprint | None) -> list[_Task]:
    drawn = next(queues[kind], None)
    return [] if drawn is None else [_Task(*drawn, kind)]


def _send_patterns_by_value() -> None:
    """A pattern's file is not importable, and need not exist on the workers."""
    for name, module in list(sys.modules.items()):
        if name.startswith("orpheus_pattern_"):
            cloudpickle.register_pickle_by_value(module)
