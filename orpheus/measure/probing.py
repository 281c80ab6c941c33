"""A pattern's probes on real ciphertexts, reported as a trace's are."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from orpheus.circuit import ParameterSet, Pattern, Probe
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs import injection, whole_runs
from orpheus.measure.retest import MAX_RUNS, refuse_if_too_large
from orpheus.parameter_file import read_parameters
from orpheus.parameters import parse_perr
from orpheus.progress import Progress
from orpheus.trace import TraceReport, with_prediction
from orpheus.trace.decrypt import Decrypted
from orpheus.trace.diagnosis import DEFAULT_LOG2_PERR, diagnose
from orpheus.trace.format import Layout
from orpheus.trace.tally import ProbeTally, Tally

DEFAULT_RUNS = 256


def probe_pattern(
    parameters: ParameterSet | str | os.PathLike[str],
    pattern: str | Path | Pattern | None = None,
    perr: str | float = DEFAULT_LOG2_PERR,
    *,
    arguments: Mapping[str, Argument] | None = None,
    n_tests: int | None = None,
    seed: int | None = None,
    progress: Progress = lambda done, total: None,
) -> TraceReport:
    """Run a set's pattern `n_tests` times under several keys, and report each probe's noise.

    `parameters` may be a parameter file, and `pattern` is then needed unless it is a bundled one.
    """
    log2_perr, runs = parse_perr(perr), DEFAULT_RUNS if n_tests is None else n_tests
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"n_tests must be from 1 to {MAX_RUNS:,}, not {runs}")
    if not isinstance(parameters, ParameterSet):
        parameters = read_parameters(Path(parameters), pattern)
    parameters = replace(parameters, arguments={**parameters.arguments, **(arguments or {})})
    circuit, seed = parameters.circuit, secrets.randbits(32) if seed is None else seed
    injection.require_a_real_step(circuit)
    refuse_if_too_large(parameters.key_bytes)
    tally = Tally(notes={"pattern": parameters.pattern.name, "seed": str(seed)})
    for key, (_, by_probe) in enumerate(whole_runs.errors_by_key(parameters, runs, seed)):
        for name, errors in by_probe.items():
            if not errors.size:
                # Every run had failed before this probe.
                continue
            layout = _layout(circuit.probes[name])
            identity = name, layout.modulus, layout.slots, layout.margin
            rows = errors.reshape(len(errors), -1)
            ranks = tally.ciphertexts + np.arange(len(rows))
            # A run stops at its first failure, so a wrong message is always the noise's doing.
            seen = Decrypted(noise=rows, residue=rows, trivial=np.zeros(len(rows), bool))
            tally.probes.setdefault(identity, ProbeTally(layout)).add(seen, ranks, bytes([key]))
            tally.ciphertexts += len(rows)
        progress(key + 1, whole_runs.KEYS)
    if injected := injection.injected_steps(circuit):
        tally.notes["injected_steps"] = names = ", ".join(injected)
        tally.warnings.append(f"not measured, but given the noise that it declares: {names}")
    return with_prediction(diagnose(tally, log2_perr), parameters=parameters)


def _layout(probe: Probe) -> Layout:
    """A probe that cannot fail has half of the torus as its margin."""
    form, margin = probe.wire.form, float(probe.margin.width) if probe.margin else 0.5
    return Layout(
        probe=probe.name,
        key=form.secret.name,
        dimension=int(form.secret.dimension),
        polynomial_size=1,
        modulus=round(2 ** float(form.log2_q)),
        slots=max(round(0.5 / margin), 1),
        margin=margin,
        offset=0.0,
        word_bytes=8,
        has_expected=True,
    )
