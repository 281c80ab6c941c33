"""A pattern's formula beside what the probes of the same names saw."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orpheus.assessment import failure_at
from orpheus.circuit import Margin, ParameterSet, Pattern, Probe, load_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameter_file import read_parameters
from orpheus.parameter_file.words import from_words
from orpheus.trace.diagnosis import Prediction, ProbeReport, TraceReport
from orpheus.trace.profile import TOLERANCE


def with_prediction(
    report: TraceReport,
    pattern: str | Path | Pattern | None = None,
    parameters: ParameterSet | str | os.PathLike[str] | None = None,
    arguments: Mapping[str, Argument] | None = None,
) -> TraceReport:
    """Add the prediction for `parameters`, or else for the set that the trace's notes give."""
    chosen = _parameter_set(report, pattern, parameters, arguments or {})
    declared = chosen.circuit.probes
    probes = tuple(
        _predicted(probe, declared.get(probe.name.replace(" ", "_"))) for probe in report.probes
    )
    warnings = [
        f"σ at {probe.name!r} is {probe.sigma / probe.predicted.sigma:.3g} times the prediction"
        for probe in probes
        if probe.predicted and probe.predicted.sigma and probe.sigma and probe.sigma_interval
        if probe.sigma_interval[0] > TOLERANCE * probe.predicted.sigma
    ]
    if not any(probe.predicted for probe in probes):
        warnings.append(
            f"nothing is predicted, as no probe is named like one of {chosen.pattern.name}'s: "
            + ", ".join(declared)
        )
    return replace(
        report, probes=probes, warnings=tuple(dict.fromkeys((*report.warnings, *warnings)))
    )


def _parameter_set(
    report: TraceReport,
    pattern: str | Path | Pattern | None,
    parameters: ParameterSet | str | os.PathLike[str] | None,
    arguments: Mapping[str, Argument],
) -> ParameterSet:
    if parameters is not None:
        if not isinstance(parameters, ParameterSet):
            parameters = read_parameters(Path(parameters), pattern)
        return replace(parameters, arguments={**parameters.arguments, **arguments})
    if pattern is None:
        raise InputError("a prediction needs a pattern or a parameter file")
    declared = load_pattern(pattern)
    try:
        return from_words(report.notes, declared, arguments)
    except InputError as error:
        raise InputError(
            f"the trace's notes do not give one set of {declared.name} ({error}): "
            "name the parameter file with --parameters"
        ) from error


def _predicted(seen: ProbeReport, declared: Probe | None) -> ProbeReport:
    if declared is None:
        return seen
    variance = float(declared.wire.noise.variance)
    if declared.margin is None:
        log2_perr = float(Margin(seen.margin).log2_perr(variance))
    else:
        log2_perr = failure_at(declared, variance)
    return replace(seen, predicted=Prediction(math.sqrt(variance), log2_perr))
