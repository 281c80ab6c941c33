"""Proving that a mapping equals its source on every input, by ABC's equivalence check."""

import re
from typing import NamedTuple

from orpheus import _native
from orpheus.errors import InputError, MeasurementError
from orpheus.program.abc import find_abc, run_abc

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
    if (abc := find_abc()) is None:
        return Proof(inputs, None, "a proof needs ABC: install ORPHEUS with its `netlists` extra")
    out_of_time = f"the proof ran out of its {seconds:g} s: give it more with --proof-seconds"
    if not seconds:
        return Proof(inputs, None, out_of_time)
    miter = mapping.miter()
    if miter is None:
        return Proof(inputs, None, "its integers are too wide, or its nodes too many, for a proof")
    report, found = run_abc(abc, _SCRIPT, {"miter.aig": miter}, "counterexample", seconds)
    if report is None:
        return Proof(inputs, None, out_of_time)
    if re.search("^UNSATISFIABLE", report, re.MULTILINE):
        return Proof(inputs, "abc")
    if not re.search("^SATISFIABLE", report, re.MULTILINE):
        return Proof(inputs, None, "ABC gave up on the proof")
    wrong = mapping.counterexample([bit == "1" for bit in found.partition("#")[0].strip()])
    if wrong is None:
        raise MeasurementError("ABC refutes the mapping on an input where it is right: report this")
    return Proof(inputs, None, counterexample=wrong)
