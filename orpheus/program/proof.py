"""Proving that a mapping equals its source on every input, by ABC's equivalence check."""

import math
import re
import resource
import signal
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from orpheus import _native
from orpheus.errors import InputError, MeasurementError

DEFAULT_SECONDS, MAX_SECONDS = 10, 10**6
#: As in ABC's `cec`, SAT sweeping merges each mapped node with its gate of the source. That leaves
#: the solver little to do.
_SCRIPT = "&read miter.aig; &fraig -y -C 2000; &put; iprove; write_cex counterexample"


class Proof(NamedTuple):
    #: How many inputs were evaluated, one by one.
    checked_inputs: int
    #: "exhaustion" or "abc", or else None and the reason.
    proved_by: str | None
    why_unproved: str | None = None
    #: Inputs on which the two differ.
    counterexample: list[int] | None = None


def check_seconds(seconds: float) -> None:
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"a proof takes from 0 to {MAX_SECONDS:,} seconds, not {seconds}")


def prove(mapping: _native.ProgramMapping, seconds: float = DEFAULT_SECONDS) -> Proof:
    """By all inputs if they are few, and else by a sample and so much of ABC's processor time."""
    inputs, is_exhaustive, wrong = mapping.check()
    if wrong is not None:
        return Proof(inputs, None, counterexample=wrong)
    if is_exhaustive:
        return Proof(inputs, "exhaustion")
    yosys = find_spec("pyosys")
    if yosys is None or yosys.origin is None:
        return Proof(inputs, None, "a proof needs ABC: install ORPHEUS with its `netlists` extra")
    out_of_time = f"the proof ran out of its {seconds:g} s: give it more with --proof-seconds"
    if not seconds:
        return Proof(inputs, None, out_of_time)
    miter = mapping.miter()
    if miter is None:
        return Proof(inputs, None, "its integers are too wide, or its nodes too many, for a proof")
    report, bits = _run(Path(yosys.origin).with_name("yosys-abc"), miter, seconds)
    if report is None:
        return Proof(inputs, None, out_of_time)
    if re.search("^UNSATISFIABLE", report, re.MULTILINE):
        return Proof(inputs, "abc")
    if not re.search("^SATISFIABLE", report, re.MULTILINE):
        return Proof(inputs, None, "ABC gave up on the proof")
    wrong = mapping.counterexample(bits)
    if wrong is None:
        raise MeasurementError("ABC refutes the mapping on an input where it is right: report this")
    return Proof(inputs, None, counterexample=wrong)


def _run(abc: Path, miter: bytes, seconds: float) -> tuple[str | None, list[bool]]:
    """What ABC prints, unless its time runs out, and the bits of its counterexample."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "miter.aig").write_bytes(miter)
        (found := Path(name) / "counterexample").touch()
        command, pipe = [str(abc), "-s", "-q", _SCRIPT], subprocess.PIPE
        with subprocess.Popen(command, cwd=name, text=True, stdout=pipe, stderr=pipe) as process:
            try:
                # Processor time, so that a busy machine proves as much as an idle one.
                resource.prlimit(process.pid, resource.RLIMIT_CPU, (math.ceil(seconds),) * 2)
                report = process.communicate()[0]
            finally:
                process.kill()
        bits = [bit == "1" for bit in found.read_text().partition("#")[0].strip()]
    return None if process.returncode == -signal.SIGKILL else report, bits
