"""Many runs of one program on a Dask cluster. Each worker loads the program and its key once."""

import io
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from orpheus import _native
from orpheus.errors import MeasurementError
from orpheus.machines.fleet import open_fleet
from orpheus.program.checkpoint import Evaluator
from orpheus.program.compiled import Compiled
from orpheus.storage.files import naming

#: Tasks for each machine in one round. The round waits for the slowest, so it has several.
_TASKS_A_MACHINE = 4
#: In a worker: the servers that it has loaded, by the name of their job.
_LOADED: dict[str, tuple[_native.ProgramExecutable, _native.Server]] = {}


@contextmanager
def spread(compiled: Compiled, server_key: Path, scheduler: str) -> Iterator[tuple[Evaluator, int]]:
    """What evaluates some runs there, and how many it likes at once."""
    with naming("read", server_key):
        parts = compiled.mapping.to_bytes(), compiled.executable_arguments, server_key.read_bytes()
    job = secrets.token_hex()
    with open_fleet(scheduler) as fleet:
        kinds = fleet.kinds()
        most = compiled.executable.runs_at_once(max(kind.threads for kind in kinds))

        def evaluate(runs: list[bytes]) -> Iterator[tuple[int, bytes]]:
            size = min(most, -(-len(runs) // sum(kinds.values())))
            waiting = {at: runs[at : at + size] for at in range(0, len(runs), size)}
            # A worker that lacks the key says so, and its task is sent again with the key.
            for sent in (None, parts):
                tasks = [(at, partial(_on_worker, job, sent, own)) for at, own in waiting.items()]
                for at, outcome in fleet.run({None: iter(tasks)}, alone=True):
                    if isinstance(outcome, MeasurementError):
                        raise outcome
                    if outcome is not None:
                        del waiting[at]
                        yield from enumerate(outcome, at)

        try:
            yield evaluate, most * _TASKS_A_MACHINE * sum(kinds.values())
        finally:
            fleet.everywhere(partial(_forget, job))


def _on_worker(
    job: str, parts: tuple[bytes, tuple[str, str, int], bytes] | None, runs: list[bytes]
) -> list[bytes] | None:
    if job not in _LOADED:
        if parts is None:
            return None
        executable = _native.ProgramExecutable(_native.ProgramMapping(parts[0]), *parts[1])
        _LOADED[job] = executable, executable.read_server(io.BytesIO(parts[2]), 0)
    executable, server = _LOADED[job]
    return executable.evaluate(server, runs, None)


def _forget(job: str) -> None:
    _LOADED.pop(job, None)
