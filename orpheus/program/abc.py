"""ABC, the logic synthesiser that comes with Yosys, in a process of its own."""

import math
import resource
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path


def find_abc() -> Path | None:
    yosys = find_spec("pyosys")
    return Path(yosys.origin).with_name("yosys-abc") if yosys and yosys.origin else None


def run_abc(
    abc: Path, script: str, files: Mapping[str, bytes], result: str, seconds: float
) -> tuple[str | None, str]:
    """What it prints, unless its time runs out, and the file `result` if it writes one."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {result: b"", **files}.items():
            Path(folder, name).write_bytes(content)
        command, pipe = [str(abc), "-s", "-q", script], subprocess.PIPE
        with subprocess.Popen(command, cwd=folder, text=True, stdout=pipe, stderr=pipe) as process:
            try:
                # Processor time, so that a busy machine does as much as an idle one.
                resource.prlimit(process.pid, resource.RLIMIT_CPU, (math.ceil(seconds),) * 2)
                report = process.communicate()[0]
            finally:
                process.kill()
        written = Path(folder, result).read_text()
    return None if process.returncode == -signal.SIGKILL else report, written
