"""Runs a probed program and collects its trace."""

import contextlib
import math
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from orpheus.errors import InputError
from orpheus.storage.files import MIB
from orpheus.trace.format import MAGIC

_POLL_S = 0.05
_DISK_RESERVE = 256 * MIB


class CannotStart(InputError):
    """The program is missing or not executable."""


@contextlib.contextmanager
def private_folder(keep: Path | None = None) -> Iterator[Path]:
    """A folder that only its owner can enter, deleted afterwards with the trace in it.

    If a trace is to be kept, the folder is beside it, so that keeping it copies nothing.
    """
    try:
        if keep is not None and keep.exists() and not may_be_trace(keep):
            raise InputError(f"{keep} exists and is not a trace: choose another name")
        made = tempfile.TemporaryDirectory(prefix=".orpheus-", dir=keep.parent if keep else None)
    except OSError as error:
        raise InputError(f"cannot write {keep or 'a trace'}: {error.strerror}") from error
    with made as folder:
        yield Path(folder)


def may_be_trace(path: Path) -> bool:
    """Whether the file starts as a trace does, as far as it goes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MAGIC.startswith(file.read(len(MAGIC)))


def keep_trace(trace: Path, destination: Path) -> Path:
    try:
        trace.chmod(0o600 & (destination.stat().st_mode if destination.exists() else 0o600))
        return trace.replace(destination)
    except OSError as error:
        raise InputError(f"cannot write {destination}: {error.strerror}") from error


def run_probed(
    command: Sequence[str],
    trace: Path,
    output: IO[bytes] | int,
    timeout_s: float | None = None,
    max_bytes: float = math.inf,
) -> str | None:
    """Run `command`, which adds to `trace`. Returns how it went wrong, or None if it did not.

    `max_bytes` bounds everything in the trace's folder.
    """
    settings = {"ORPHEUS_TRACE": str(trace.absolute()), "ORPHEUS_TRACE_APPEND": "1"}
    # Created here, so that it is private whatever the program's umask.
    trace.touch(0o600)
    try:
        # Its own session, so that whatever it starts can be stopped with it.
        process = subprocess.Popen(
            command,
            env=os.environ | settings,
            stdin=None if timeout_s is None else subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    except OSError as error:
        raise CannotStart(f"cannot start {shlex.quote(command[0])}: {error.strerror}") from error
    started = time.monotonic()
    try:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return _describe(process.wait(_POLL_S))
            if timeout_s is not None and time.monotonic() - started > timeout_s:
                return f"was stopped after {timeout_s:g} s"
            if _size(trace.parent) > max_bytes:
                return f"was stopped after writing {max_bytes / MIB:g} MiB"
            if shutil.disk_usage(trace.parent).free < _DISK_RESERVE:
                return f"was stopped because the disk that holds {trace.parent} is nearly full"
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _size(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.iterdir())
    except FileNotFoundError:
        return 0


def _describe(status: int) -> str | None:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else None
