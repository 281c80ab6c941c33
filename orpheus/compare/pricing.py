"""Searching each method's own best set, and scaling its figures to 128 bits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orpheus.assessment import Assessment
from orpheus.compare.methods import METHODS, Method
from orpheus.compare.whole_runs import block_ms
from orpheus.cost import load_cost_model
from orpheus.cost.model import calibration_commands
from orpheus.errors import InputError, NegativeAnswer, OrpheusError
from orpheus.generation import Generation, parameter_generation
from orpheus.libraries import Racing, load_library
from orpheus.machines.fingerprint import Fingerprint
from orpheus.operators.blind_rotation import Rotation
from orpheus.operators.many_table_rotation import ManyTableRotation
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.program import Compilation, Compiled, compile_program
from orpheus.security import SecurityLevel


@dataclass(frozen=True)
class Row:
    """One method with its best set. Every figure is for 128 bits, on one thread."""

    method: Method
    #: The set of the method's pattern.
    generation: Generation
    #: The time of one run of the pattern, if this comparison has run it.
    measured_ms: float | None = None
    #: If the method is a program, it has a set of its own, and the figures are that one's.
    compilation: Compilation | None = None

    @property
    def run_whole(self) -> bool:
        """Whether `ms` is the time of a whole block that was computed and checked."""
        return self.measured_ms is not None

    @property
    def basis(self) -> str:
        """Where the time comes from."""
        name = self.method.program.name if self.method.program else self.method.pattern
        return "run whole" if self.run_whole else f"modelled {name}"

    @property
    def rotations(self) -> int:
        if self.compilation:
            return self.compilation.compiled.rotations
        nodes = self.generation.parameters.circuit.nodes.values()
        return sum(
            int(n.repeat) for n in nodes if isinstance(n.operator, Rotation | ManyTableRotation)
        )

    @property
    def runs(self) -> float:
        """Runs of the pattern for 128 bits."""
        program = self.method.program
        return self.rotations // program.rotations_per_run if program else 1

    @property
    def setup_runs(self) -> float:
        return (self.method.program or self.method).setup_runs

    @property
    def predicted_ms(self) -> float:
        if self.compilation:
            return self.compilation.predicted_ms
        return self.runs * self.generation.predicted_ms

    @property
    def predicted_error(self) -> float | None:
        """The mean relative error of `predicted_ms`."""
        return (self.compilation or self.generation).predicted_error

    @property
    def ms(self) -> float:
        return self.predicted_ms if self.measured_ms is None else self.runs * self.measured_ms

    @property
    def setup_ms(self) -> float:
        """Always scaled from the block's time, even in a row that was run whole."""
        return self.ms * self.setup_runs / self.runs

    @property
    def key_bytes(self) -> int:
        if self.compilation:
            return self.compilation.compiled.key_bytes
        return self.generation.parameters.key_bytes

    @property
    def log2_perr_block(self) -> float:
        """At most the sum over every critical probe that 128 bits pass."""
        one_run = self._judged.log2_perr_block
        assert one_run is not None
        return one_run if self.compilation else min(one_run + math.log2(self.runs), 0.0)

    @property
    def _judged(self) -> Compiled | Assessment:
        return self.compilation.compiled if self.compilation else self.generation.assessment

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method.name,
            "title": self.method.title,
            "ms": round(self.ms, 3),
            "predicted_ms": round(self.predicted_ms, 3),
            "predicted_error": self.predicted_error,
            "setup_ms": round(self.setup_ms, 3),
            "key_bytes": self.key_bytes,
            "log2_perr": self._judged.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self._judged.security_bits,
            "run_whole": self.run_whole,
            "basis": self.basis,
            "rotations": self.rotations,
            "runs": self.runs,
            "setup_runs": self.setup_runs,
            "source": self.method.source,
            "parameters": self.generation.to_json(),
            "program": self.compilation and self.compilation.to_json(),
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

    Times come from the machine's cost model. With `run`, each method computes 128 bits here and
    now instead, on the kernel, and the result is checked.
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

    def priced(method: Method) -> Row:
        generation = parameter_generation(
            runner,
            machine,
            method.pattern,
            log2_perr,
            method.p,
            arguments=method.arguments,
            security=security,
            per=per,
            runners_up=0,
            hints=False,
        )
        if method.program is None:
            return Row(method, generation)
        compilation = compile_program(
            method.program.name,
            arguments=method.program.arguments,
            library=runner.name,
            machine=machine,
            perr=log2_perr,
            per=per,
            security=security,
            # It is only priced, and a whole cipher's proof would run out of time.
            proof_seconds=0,
        )
        return Row(method, generation, compilation=compilation)

    for method in chosen:
        announce(f"searching {method.title}")
        try:
            rows.append(priced(method))
        except (InputError, NegativeAnswer) as error:
            # One method that is infeasible or not calibrated should not cost the others.
            errors[method.name] = error
    if not rows:
        name, first = next(iter(errors.items()))
        raise type(first)(f"no method has a predicted time. For {name}: {first}")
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
    from orpheus.measure.retest import refuse_if_too_large

    refuse_if_too_large(max(row.key_bytes for row in rows))
    measured = []
    for number, row in enumerate(rows, 1):
        # `row.ms` is for the model's machine and library, and leaves out the keys and the set-up.
        announce(f"running {row.method.title} under new keys ({number} of {len(rows)})")
        ms = block_ms(row.compilation.compiled if row.compilation else row.generation.parameters)
        measured.append(replace(row, measured_ms=ms / row.runs))
    return measured
