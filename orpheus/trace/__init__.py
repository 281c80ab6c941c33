"""The noise inside any program, from the trace that its probes write (docs/tfhe-programs.md)."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from orpheus.errors import InputError
from orpheus.parameters import parse_perr
from orpheus.progress import Progress
from orpheus.trace.diagnosis import DEFAULT_LOG2_PERR, ProbeReport, TraceReport, Verdict, diagnose
from orpheus.trace.prediction import with_prediction
from orpheus.trace.profile import Profile
from orpheus.trace.program import keep_trace, private_folder, run_probed
from orpheus.trace.tally import Tally, tally_file

__all__ = [
    "ProbeReport",
    "Profile",
    "TraceReport",
    "Verdict",
    "probe_program",
    "read_trace",
    "with_prediction",
]
_STANDARD_ERROR = 2


def read_trace(
    path: str | os.PathLike[str],
    perr: str | float = DEFAULT_LOG2_PERR,
    progress: Progress | None = None,
) -> TraceReport:
    """Read a trace in one pass and judge each probe against the failure probability given."""
    log2_perr = parse_perr(perr)
    return _judge(tally_file(Path(path), progress), log2_perr)


def probe_program(
    command: Sequence[str],
    perr: str | float = DEFAULT_LOG2_PERR,
    keep: str | os.PathLike[str] | None = None,
    timeout_s: float | None = None,
    progress: Progress | None = None,
) -> TraceReport:
    """Run a program and read its trace, which is deleted unless `keep` names a file for it.

    The program's output goes to standard error. If it fails, what it wrote is still read.
    """
    log2_perr = parse_perr(perr)
    with private_folder(None if keep is None else Path(keep)) as folder:
        trace = folder / "trace"
        failure = run_probed(command, trace, _STANDARD_ERROR, timeout_s)
        if not trace.exists() or not trace.stat().st_size:
            ask = "If its own message does not say why: are" if failure else "Are"
            raise InputError(
                f"{command[0]} {failure or 'ran'} and wrote no trace. "
                f"{ask} its probes compiled in? "
                "Rust needs orpheus-probe's feature `enabled`, C++ needs -DORPHEUS_PROBES. "
                "If it calls `watch`, give the file that it wrote"
            )
        if keep is not None:
            trace = keep_trace(trace, Path(keep))
        tally = tally_file(trace, progress, None if keep else f"the trace of {command[0]}")
    if failure:
        tally.warnings.insert(0, f"{command[0]} {failure}")
    return dataclasses.replace(_judge(tally, log2_perr), program_failure=failure)


def _judge(tally: Tally, log2_perr: float) -> TraceReport:
    if not tally.probes:
        missing = (
            "bootstrap: did the program use the watched key?" if tally.watched else "ciphertext"
        )
        raise InputError("; ".join([f"the trace holds no {missing}", *tally.warnings]))
    report = diagnose(tally, log2_perr)
    watched = report.profile and report.profile.parameters
    has_row = any(probe.name == "before rotation" for probe in report.probes)
    return with_prediction(report, parameters=watched) if watched and has_row else report
