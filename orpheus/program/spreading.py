"""An evaluation on a Dask cluster, a stage at a time. Each worker loads the key once."""

import io
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from orpheus import _native
from orpheus.errors import MeasurementError
from orpheus.machines.fleet import open_fleet
from orpheus.program.function import Function
from orpheus.storage.files import naming

#: A step has so many batches for each thread, which makes up for the wait between two stages.
_BATCHES = 8
#: How often the key is sent again, to workers that came later.
_MAX_LOADS = 4
#: In a worker: the servers that it has loaded, by the name of their job.
_LOADED: dict[str, tuple[_native.ProgramExecutable, _native.Server]] = {}


class Pace(NamedTuple):
    #: Takes an evaluation forward by a few seconds at most.
    advance: Callable[[_native.ProgramEvaluation], None]
    #: How many batches its steps should have.
    threads: int


@contextmanager
def spread(function: Function, server_key: Path, scheduler: str) -> Iterator[Pace]:
    """Each thread of each worker takes one task of a stage."""
    job = secrets.token_hex()
    with open_fleet(scheduler) as fleet:

        def load() -> None:
            with naming("read", server_key):
                key = server_key.read_bytes()
            mapping = function.mapping.to_bytes(function.version), function.version
            fleet.everywhere(partial(_load, job, mapping, function.executable_arguments, key))

        def advance(wave: _native.ProgramEvaluation) -> None:
            stage = wave.stage(fleet.threads())
            waiting, results = dict(enumerate(stage.tasks)), []
            for _ in range(_MAX_LOADS):
                tasks = [(at, partial(_perform, job, task)) for at, task in waiting.items()]
                for at, outcome in fleet.run({None: iter(tasks)}, alone=False):
                    if isinstance(outcome, MeasurementError):
                        raise outcome
                    if outcome is not None:
                        del waiting[at]
                        results.append(outcome)
                if not waiting:
                    return wave.absorb(stage, results)
                load()
            raise MeasurementError(
                "the workers cannot load the server key: give them this version of ORPHEUS, and "
                "memory for the key"
            )

        try:
            threads = fleet.threads()
            load()
            yield Pace(advance, _BATCHES * threads)
        finally:
            fleet.everywhere(partial(_forget, job))


def _load(job: str, mapping: tuple[bytes, int], arguments: tuple[Any, ...], key: bytes) -> None:
    if job not in _LOADED:
        executable = _native.ProgramExecutable(_native.ProgramMapping(*mapping), *arguments)
        _LOADED[job] = executable, executable.read_server(io.BytesIO(key), 0)


def _perform(job: str, task: bytes) -> bytes | None:
    """None if this worker lacks the key."""
    if job not in _LOADED:
        return None
    executable, server = _LOADED[job]
    return executable.perform(server, task, 1)


def _forget(job: str) -> None:
    _LOADED.pop(job, None)
