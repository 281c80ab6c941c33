"""What a whole process takes, for the benchmarks that time commands."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

ORPHEUS = sys.executable, Path(__file__).resolve().parent.parent / "app.py"


class Usage(NamedTuple):
    output: bytes
    seconds: float
    processor_seconds: float
    #: A child's peak starts at its parent's, so measure it while the parent is small.
    peak_mb: float


def measured(*words: object, folder: Path | None = None, statuses: Container[int] = (0,)) -> Usage:
    """Ends the benchmark with the command's own error, unless it exits with one of `statuses`."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, words)], cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{process.args!r} exited with {process.returncode}\n{errors.read().decode()}")
        processor_seconds = usage.ru_utime + usage.ru_stime
        return Usage(output.read(), seconds, processor_seconds, usage.ru_maxrss * 1024 / 1e6)
