"""Yosys, run stage by stage in a folder of its own."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from orpheus.errors import InputError
from orpheus.program.netlist import DRIVEN_TWICE, REAL, UNDRIVEN
from orpheus.program.rtlil import is_of_gates, with_nothing_open
from orpheus.program.verilog_text import NO_DIMENSION

#: What `check` warns of, and what is said instead.
_WIRE = r"\S*?\.?\\?([^\s.\\]+(?: \[\d+\])?)"
_FAULTS = {
    # A process's own wires, `$1\x`, lose their driver in a branch that is never taken.
    rf"Wire (?!\S*\.\$\d+[\\$]){_WIRE} is used but has no driver": UNDRIVEN,
    rf"multiple conflicting drivers for {_WIRE}:": DRIVEN_TWICE,
    r"Drivers conflicting with a (constant) ": "a wire has a {} and another driver: keep one",
    rf"Dimension {NO_DIMENSION} out of range in `\\?(\S+)'": "`{}` has indices below 0: start at 0",
    r":(\d+): ERROR: ?Right hand side of 3rd": "line {}: a loop's counter overflows, or its step "
    "is no constant: count with an `integer`, in constant steps",
    r"Identifier `\\(\S+\.\S+)' is implicitly": "`{}` reaches into another module: use a port",
    r"(?s)converting real value.*error in internal cell \S*?design:(\d+)": REAL,
    r"ERROR: Module `\\?(\S+)' referenced": "module `{}` is missing: add its file to the sources",
}


@dataclass(frozen=True)
class Yosys:
    folder: Path

    def start(self, stage: str, text: str, *options: str) -> tuple[str, int]:
        """Its log and its exit status. The stages are in `yosys_worker.py`."""
        (self.folder / "design").write_text(text, encoding="utf-8", errors="replace")
        worker = Path(__file__).with_name("yosys_worker.py")
        command = [sys.executable, "-P", str(worker), stage, *options]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        return (run.stdout + run.stderr).decode(errors="replace"), run.returncode

    def run(self, stage: str, text: str, *options: str) -> str:
        """Returns its log."""
        return self.checked(*self.start(stage, text, *options))

    @staticmethod
    def checked(log: str, status: int) -> str:
        for pattern, message in _FAULTS.items():
            if found := re.search(pattern, log):
                raise InputError(message.format(found[1].replace(" [", "[")))
        if status:
            raise failure(log)
        return log

    def gates(self, rtlil: str) -> str:
        """The JSON of this design in gates and flip-flops."""
        self.run("gates" if is_of_gates(rtlil) else "rtlil", with_nothing_open(rtlil))
        return self.result()

    def result(self) -> str:
        return (self.folder / "result").read_text(encoding="utf-8", errors="replace")


@contextmanager
def started() -> Iterator[Yosys]:
    if find_spec("pyosys") is None:
        raise InputError("reading it needs Yosys: install ORPHEUS with its `netlists` extra")
    with tempfile.TemporaryDirectory() as name:
        yield Yosys(Path(name))


def failure(log: str) -> InputError:
    found = re.search(r"^(?:design:(\d+): |.*?)ERROR: ?(.*)", log, re.MULTILINE)
    line = f"line {found[1]}: " if found and found[1] not in (None, "0") else ""
    return InputError(
        f"{line}{found[2]:.400}" if found else "Yosys cannot read it: check that it is complete"
    )
