"""Searching each method's own best set, and scaling its figures to 128 bits."""

import json
import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orpheus.compare.methods import METHODS, Method
from orpheus.cost import load_cost_model
from orpheus.cost.model import calibration_commands
from orpheus.errors import InputError, NegativeAnswer, OrpheusError
from orpheus.generation import Generation, parameter_generation
from orpheus.libraries import Racing, load_library
from orpheus.machines.fingerprint import Fingerprint
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.security import SecurityLevel


@dataclass(frozen=True)
class Row:
    """One method with its best set. Every figure is for 128 bits, on one thread."""

    method: Method
    generation: Generation
    #: The time of one run of the pattern, if this comparison has run it.
    measured_ms: float | None = None

    @property
    def run_whole(self) -> bool:
        """Whether `ms` is the time of a whole block that was computed and checked."""
        return self.method.in_engine and self.measured_ms is not None

    @property
    def basis(self) -> str:
        """Where the time comes from."""
        if self.run_whole:
            return "run whole"
        how = "modelled" if self.measured_ms is None else "timed"
        count = "" if self.method.in_engine else f" × {self.method.runs:,}"
        return f"{how} {self.method.pattern}{count}"

    @property
    def ms(self) -> float:
        return self.method.runs * self._pattern_ms

    @property
    def setup_ms(self) -> float:
        """Always a count times the pattern's time, even in a row that was run whole."""
        return self.method.setup_runs * self._pattern_ms

    @property
    def key_bytes(self) -> int:
        return self.generation.parameters.key_bytes

    @property
    def log2_perr_block(self) -> float:
        """At most the sum over every critical probe that 128 bits pass."""
        one_run = self.generation.assessment.log2_perr_block
        assert one_run is not None
        return min(one_run + math.log2(self.method.runs), 0.0)

    @property
    def _pattern_ms(self) -> float:
        return self.generation.predicted_ms if self.measured_ms is None else self.measured_ms

    def to_json(self) -> dict[str, Any]:
        method, assessment = self.method, self.generation.assessment
        return {
            "method": method.name,
            "title": method.title,
            "ms": round(self.ms, 3),
            "predicted_ms": round(method.runs * self.generation.predicted_ms, 3),
            "setup_ms": round(self.setup_ms, 3),
            "key_bytes": self.key_bytes,
            "log2_perr": assessment.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": assessment.security_bits,
            "run_whole": self.run_whole,
            "basis": self.basis,
            "runs": method.runs,
            "setup_runs": method.setup_runs,
            "source": method.source,
            "parameters": self.generation.to_json(),
        }


@dataclass(frozen=True)
class Comparison:
    machine: str
    log2_perr: float
    per: Per
    security: SecurityLevel
    #: Fastest first.
    rows: list[Row]
    #: Why a method has no row, by its name.
    left_out: dict[str, str]
    warnings: list[str]

    @property
    def target(self) -> str:
        return f"failure at most 2^{self.log2_perr:.4g} per {self.per}, security {self.security}"

    def to_json(self) -> dict[str, Any]:
        return {
            "format": "orpheus-comparison",
            "version": 1,
            "machine": self.machine,
            "targets": {
                "log2_perr": self.log2_perr,
                "per": self.per,
                "security": self.security.bits,
            },
            "rows": [row.to_json() for row in self.rows],
            "left_out": self.left_out,
            "warnings": self.warnings,
        }


def compare(
    library: str = "tfhe-rs",
    machine: str = "reference",
    perr: str | float = "2^-128",
    *,
    per: Per = "bootstrap",
    security: str | float = 128,
    methods: Sequence[str] = (),
    run: bool = False,
    announce: Callable[[str], None] = lambda message: None,
) -> Comparison:
    """Price the named `methods`, or all of them, each with its own fastest set for `machine`.

    Times come from the machine's cost model. With `run` they are taken here and now instead: the
    engine's methods run a whole block, and the others' patterns are timed.
    """
    chosen, log2_perr, level = _named(methods), parse_perr(perr), SecurityLevel.parse(security)
    check_per(per)
    runner = load_library(library)
    if run and not isinstance(runner, Racing):
        raise InputError(
            f"only tfhe-rs and orpheus can run the methods, not {runner.name}: drop --run"
        )
    commands = calibration_commands(library, machine, "cjp", 16)
    model = load_cost_model(runner.name, machine, "cjp", commands)
    rows, errors = [], dict[str, OrpheusError]()
    for method in chosen:
        announce(f"searching {method.title}")
        target = log2_perr - (math.log2(method.runs) if per == "block" else 0.0)
        try:
            generation = parameter_generation(
                runner,
                machine,
                method.pattern,
                target,
                method.p,
                arguments=method.arguments,
                security=security,
                per=per,
                runners_up=0,
                hints=False,
            )
        except (InputError, NegativeAnswer) as error:
            # One method that is infeasible or not calibrated should not cost the others.
            errors[method.name] = error
        else:
            rows.append(Row(method, generation))
    if not rows:
        name, first = next(iter(errors.items()))
        raise type(first)(f"no method can be priced. For {name}: {first}")
    warnings = _warnings(rows)
    if run:
        rows = _measured(rows, announce)
        if model.fingerprint != Fingerprint.of_this_machine():
            warnings.append(f"the sets are chosen for {machine}, but were timed on this machine")
    rows.sort(key=lambda row: row.ms)
    left_out = {name: str(error) for name, error in errors.items()}
    return Comparison(machine, log2_perr, per, level, rows, left_out, warnings)


def _named(names: Sequence[str]) -> list[Method]:
    known = {method.name: method for method in METHODS}
    spelled = [name.strip().lower().replace("_", "-") for name in names]
    for name in spelled:
        if name not in known:
            raise InputError(f"unknown method {name!r}: use one of {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(spelled or known)]


def _warnings(rows: list[Row]) -> list[str]:
    """Each one once, after the methods that it concerns."""
    concerned: dict[str, list[str]] = {}
    for row in rows:
        for warning in row.generation.warnings:
            concerned.setdefault(warning, []).append(row.method.name)
    return [f"{', '.join(names)}: {warning}" for warning, names in concerned.items()]


def _measured(rows: list[Row], announce: Callable[[str], None]) -> list[Row]:
    from orpheus.measure.race import race
    from orpheus.measure.retest import refuse_if_too_large

    timed = [row for row in rows if not row.method.in_engine]
    whole = [row for row in rows if row.method.in_engine]
    refuse_if_too_large(max((row.key_bytes for row in whole), default=0))
    times: list[float] = []
    if timed:
        announce(f"timing {', '.join(row.method.pattern for row in timed)}")
        times = race(
            [row.generation.parameters for row in timed], library=timed[0].generation.library
        )
    for row in whole:
        announce(f"running {row.method.title}: keys, then about {row.ms / 1e3:.0f} s for a block")
        times.append(_whole_block_ms(row.generation))
    return [replace(row, measured_ms=ms) for row, ms in zip(timed + whole, times, strict=True)]


def _whole_block_ms(generation: Generation) -> float:
    from orpheus.aes import bench

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parameters.json")
        path.write_text(json.dumps(ParameterFile.of(generation.parameters).to_json()))
        # The set has just met its targets in the search.
        return 1e3 * bench(path, mode="ctr", unchecked=True).seconds_per_block
