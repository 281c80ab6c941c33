"""Maps a program in several ways, searches the parameters of each, and keeps the fastest."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from orpheus import _native
from orpheus.aes.parameters import ANY_CIPHER, engine_file
from orpheus.circuit import ParameterSet
from orpheus.circuit.declaration import KERNEL
from orpheus.circuit.pattern import Argument
from orpheus.cost import CostModel, load_cost_model
from orpheus.cost.model import total_ms, unpriced
from orpheus.errors import InputError, NegativeAnswer
from orpheus.libraries import OWN_LIBRARIES, load_library
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.program.compiled import Compiled
from orpheus.program.loader import Source, load_program
from orpheus.program.operators import Gains
from orpheus.program.pattern import NAME, program_pattern
from orpheus.program.ports import named, spelled
from orpheus.program.proof import DEFAULT_SECONDS, Proof, check_seconds, prove
from orpheus.program.resynthesis import shorter_mappings
from orpheus.program.retest import Retest, retest
from orpheus.program.source import Program
from orpheus.program.summary import Points, Summary
from orpheus.program.transciphered import AesOutput
from orpheus.progress import Progress
from orpheus.runtime import thread_count
from orpheus.runtime.files import PathLike
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search, UnpricedError
from orpheus.security import SecurityLevel
from orpheus.security.sampler import seed_warnings

METHODS = ("integers", "trees", "fields", "gadgets", "selectors", "mixed", "gates")
#: A baseline.
_ON_REQUEST = ("gates",)
#: Tall sums are slow to cut into bits, and wide tables into digits. Each heat limits the next.
_HEATS = (("integers", "mixed"), ("gadgets", "selectors", "gates"), ("trees", "fields"))


class Attempt(NamedTuple):
    method: str
    rotations: int
    #: None if no parameters make it correct and faster than the best before it.
    predicted_ms: float | None


@dataclass(frozen=True)
class Compilation:
    """The fastest mapping, and how it was chosen."""

    compiled: Compiled
    method: str
    predicted_ms: float
    threads: int
    model: CostModel = field(repr=False)
    attempts: list[Attempt] = field(default_factory=list)
    proof: Proof = field(default=Proof(0, None))
    warnings: list[str] = field(default_factory=list)
    retest: Retest | None = None

    @property
    def predicted_error(self) -> float | None:
        """The model's mean relative error. Several cores bring in that of its throughput."""
        errors = self.model.error(), self.model.error("throughput") if self.threads > 1 else None
        return max((each for each in errors if each is not None), default=None)

    @property
    def checked_inputs(self) -> int:
        return self.proof.checked_inputs

    @property
    def is_proved(self) -> bool:
        """Whether the mapping is known to equal its source on every input."""
        return self.proof.proved_by is not None

    def retested(
        self, *, seed: int | None = None, progress: Progress | None = None
    ) -> "Compilation":
        return replace(self, retest=retest(self.compiled, seed=seed, progress=progress))

    def to_json(self) -> dict[str, Any]:
        return {
            "predicted_ms": round(self.predicted_ms, 4),
            "predicted_error": self.predicted_error,
            "threads": self.threads,
            "method": self.method,
            **self.compiled.to_json(),
            "checked_inputs": self.checked_inputs,
            "is_proved": self.is_proved,
            "proved_by": self.proof.proved_by,
            "attempts": [
                attempt._asdict() | {"predicted_error": self.predicted_error}
                for attempt in self.attempts
            ],
            **({"measured": self.retest.to_json()} if self.retest else {}),
            "library": self.model.library,
            "machine": self.model.machine,
            "warnings": self.warnings,
        }

    def write(self, path: PathLike) -> None:
        self.compiled.write(path, self.to_json())


def compile_program(
    source: Source,
    *,
    arguments: Mapping[str, Argument] | None = None,
    include: Sequence[str | Path] = (),
    library: str = KERNEL,
    machine: str = "reference",
    perr: str | float = "2^-128",
    per: Per = "bootstrap",
    security: str | float = 128,
    threads: int = 1,
    methods: Sequence[str] | None = None,
    space: Space | None = None,
    aes_parameters: PathLike = "aes-cbs-128",
    proof_seconds: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Compilation:
    """The mapping and the parameters that run `source` fastest on `threads` cores of `machine`.

    `per="block"` sets the target for one whole run. `space` fixes choices of the search, as for
    `parameter_generation`. Transciphered inputs come from the AES engine
    under `aes_parameters`. Raises NegativeAnswer if no mapping meets the target.
    """
    check_per(per)
    thread_count(threads)
    check_seconds(proof_seconds)
    if library not in OWN_LIBRARIES:
        raise InputError(f"a program is priced on {' or '.join(OWN_LIBRARIES)}, not on {library}")
    level = SecurityLevel.parse(security, None)
    targets = Targets(log2_perr=parse_perr(perr), per=per, security=level.bits)
    commands = f"  orpheus calibrate {machine}"
    model = load_cost_model(library, machine, NAME, commands)
    program = load_program(source, arguments, include=include)
    if methods is None:
        methods = program.methods or [each for each in METHODS if each not in _ON_REQUEST]
    if not methods or not set(methods) <= set(METHODS):
        raise InputError(f"the methods are {', '.join(METHODS)}")
    aes = None
    if program.graph.transciphered:
        engine = engine_file(aes_parameters, False, ANY_CIPHER)
        aes = AesOutput.of(ParameterFile.model_validate_json(engine))
    race = _Race(program, model, level, targets, aes, threads, space or Space())
    for heat in _HEATS:
        race.run([method for method in heat if method in methods], progress)
    left_out = f"machine {machine} never timed the steps of {', '.join(race.unpriced)}. There, run:"
    if race.best is None:
        if race.unpriced:
            raise InputError(f"{left_out}\n{commands}")
        raise NegativeAnswer(
            f"no mapping of {program.name} by {', '.join(methods)} fails at most "
            f"2^{targets.log2_perr:g} at {level}: allow all methods, or loosen the target"
        )
    race.run_resynthesised(race.best.method, race.best.compiled.rotations)
    warnings = [*seed_warnings(level.bits), *model.doubts(load_library(library).version)]
    warnings += [f"{left_out}\n{commands}"] if race.unpriced else []
    if library != KERNEL:
        warnings.append(
            f"the time is that of {library}'s operators, and a program runs on the kernel"
        )
    return _checked(replace(race.best, attempts=race.attempts, warnings=warnings), proof_seconds)


@dataclass
class _Race:
    program: Program
    model: CostModel
    level: SecurityLevel
    targets: Targets
    aes: AesOutput | None
    threads: int
    space: Space
    best: Compilation | None = None
    attempts: list[Attempt] = field(default_factory=list)
    unpriced: dict[str, None] = field(default_factory=dict)
    _least_ms: float | None = None

    def run(self, methods: Sequence[str], progress: Progress | None) -> None:
        most = sys.maxsize
        if methods and self.best and self._least_rotation_ms():
            most = int(self.best.predicted_ms * self.threads / self._least_rotation_ms())
        mappings = []
        for method in methods:
            # Sums alone cannot be beaten, and cutting wide ones into bits takes long.
            if self.best and not self.best.compiled.rotations:
                return
            for mapping in self.program.graph.map(method, most):
                if mapping.rotations:
                    mappings.append((method, mapping))
                else:
                    self._enter(method, mapping)
        total = len(self.attempts) + len(mappings)
        # The fewest rotations are likeliest to win, and a fast start prunes the other searches.
        for method, mapping in sorted(mappings, key=lambda each: each[1].rotations):
            self._enter(method, mapping)
            if progress:
                progress(len(self.attempts), total)

    def run_resynthesised(self, method: str, rotations: int) -> None:
        """ABC's versions of a netlist, by the method that won on the netlist itself."""
        for program, mapping in shorter_mappings(self.program, method, rotations):
            self.program = program
            self._enter(method, mapping)

    def _enter(self, method: str, mapping: _native.ProgramMapping) -> None:
        most_ms, ms = self.best.predicted_ms if self.best else math.inf, None
        if not self.best or self._least_rotation_ms() * mapping.rotations / self.threads < most_ms:
            summary = Summary.of(mapping, self.threads)
            try:
                parameters = self._cheapest(summary, most_ms)
            except UnpricedError:
                self.unpriced[method], parameters = None, None
            if parameters is not None:
                aes = self.aes if "transciphered" in summary.points else None
                compiled = Compiled(
                    program=self.program,
                    mapping=mapping,
                    summary=summary,
                    parameters=parameters,
                    targets=self.targets,
                    aes=aes,
                )
                ms = self._ms(parameters, summary.busy) if compiled.meets_its_target else None
                if ms is not None and ms < most_ms:
                    self.best = Compilation(compiled, method, ms, self.threads, self.model)
        self.attempts.append(Attempt(method, mapping.rotations, ms))

    def _cheapest(self, summary: Summary, most_ms: float = math.inf) -> ParameterSet | None:
        pattern = program_pattern(summary.worst(), self.aes).on(self.model.library)
        pricing = self.model.pricing().completed([pattern.outline({}, {})])
        problem = Problem(
            pattern, {}, self.targets.log2_perr, self.level, pricing, self.space, self.targets.per
        )
        return next(Search(problem).sets(max_ms=most_ms), None)

    def _ms(self, parameters: ParameterSet, busy: float) -> float:
        """Cores that work at once share the memory and the caches, which slows each."""
        circuit = parameters.circuit
        alone = total_ms(circuit, self.model.pricing().completed([circuit]))
        crowded = self.model.coefficients.get("throughput")
        if crowded is None or unpriced(circuit, crowded):
            return alone
        slowed = total_ms(circuit, crowded) * self.model.fingerprint.threads
        return alone + busy * max(slowed - alone, 0)

    def _least_rotation_ms(self) -> float:
        """No rotation is faster than that of a noiseless bit, in a whole batch."""
        if self._least_ms is None:
            none = np.zeros(1, np.int64)
            bit = Points("rotation", 1, Gains(0, 0, 0, 0, 0), 0, 0, 1, none, none)
            found = self._cheapest(Summary({"bit": bit}, batches=((16, 1),)))
            self._least_ms = self._ms(found, 0) if found else 0.0
        return self._least_ms


def _checked(result: Compilation, seconds: float) -> Compilation:
    program, proof = result.compiled.program, prove(result.compiled.mapping, seconds)
    if (wrong := proof.counterexample) is not None:
        given = " ".join(f"{n}={spelled(v)}" for n, v in named(program.inputs, wrong).items())
        raise NegativeAnswer(
            f"the mapping by {result.method} differs from the source at {given:.2000}. That is a "
            "fault in ORPHEUS: report it, and choose another --method"
        )
    doubts = []
    if proof.why_unproved:
        doubts = [f"the mapping was checked on a sample of inputs only, since {proof.why_unproved}"]
    return replace(result, proof=proof, warnings=result.warnings + doubts)
