"""Maps a program in several ways, searches the parameters of each, and keeps the fastest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orpheus.aes.parameters import ANY_CIPHER, engine_file
from orpheus.circuit.declaration import KERNEL
from orpheus.circuit.pattern import Argument
from orpheus.cost import CostModel, load_cost_model
from orpheus.errors import InputError, NegativeAnswer
from orpheus.libraries import OWN_LIBRARIES, load_library
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.parameters import parse_perr
from orpheus.parameters.targets import Per, check_per
from orpheus.program.compiled import Compiled
from orpheus.program.kept import Kept, refuse_conflicts
from orpheus.program.loader import Source, load_programs
from orpheus.program.netlist import NetlistProgram
from orpheus.program.pattern import NAME
from orpheus.program.ports import named, spelled
from orpheus.program.proof import DEFAULT_SECONDS, Proof, check_seconds, prove
from orpheus.program.race import Attempt, Race, Rules
from orpheus.program.retest import Retest, retest
from orpheus.program.source import Program
from orpheus.program.transciphered import AesOutput
from orpheus.program.wire import reply_bits
from orpheus.progress import Progress
from orpheus.runtime import thread_count
from orpheus.runtime.files import PathLike
from orpheus.search import Space
from orpheus.security import SecurityLevel
from orpheus.security.sampler import seed_warnings

METHODS = ("integers", "trees", "fields", "gadgets", "selectors", "mixed", "gates")
#: A baseline. It has the least noise, so it is tried under kept parameters too.
_ON_REQUEST = ("gates",)


@dataclass(frozen=True)
class Compilation:
    """The fastest mapping, and how it was chosen."""

    compiled: Compiled
    #: Each function's, in their order.
    methods: list[str]
    #: Of one call of each function.
    predicted_ms: float
    threads: int
    model: CostModel = field(repr=False)
    attempts: list[Attempt] = field(default_factory=list)
    proof: Proof = field(default=Proof(0, None))
    warnings: list[str] = field(default_factory=list)
    retest: Retest | None = None

    @property
    def method(self) -> str:
        return ", ".join(dict.fromkeys(self.methods))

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
    perr: str | float | None = None,
    per: Per | None = None,
    security: str | float | None = None,
    keep: PathLike | Compiled | None = None,
    threads: int = 1,
    methods: Sequence[str] | None = None,
    space: Space | None = None,
    aes_parameters: PathLike = "aes-cbs-128",
    proof_seconds: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Compilation:
    """The mapping and the parameters that run `source` fastest on `threads` cores of `machine`.

    The targets are 2^-128 a bootstrap and 128 bits, unless given. `per="block"` sets the first for
    one whole run. `keep` is an earlier program whose parameters, targets and encodings must stay.
    `space` fixes choices of the search, as for `parameter_generation`. Transciphered inputs come
    from the AES engine under `aes_parameters`. Raises NegativeAnswer if no mapping will do.
    """
    thread_count(threads)
    check_seconds(proof_seconds)
    if library not in OWN_LIBRARIES:
        raise InputError(f"a program is priced on {' or '.join(OWN_LIBRARIES)}, not on {library}")
    kept = (
        None if keep is None else Kept(keep if isinstance(keep, Compiled) else Compiled.read(keep))
    )
    level, targets = _targets(perr, per, security, kept)
    if kept and space and (space.choices or space.ranges):
        raise InputError("--keep fixes every parameter: leave out --choice")
    if methods is not None:
        _check_methods(methods)
    commands = f"  orpheus calibrate {machine}"
    model = load_cost_model(library, machine, NAME, commands)
    programs = load_programs(source, arguments, include=include)
    refuse_conflicts(programs)
    bits = reply_bits(targets.log2_perr)
    rules = Rules(model, level, targets, None, threads, space or Space(), bits)
    if kept:
        programs, old = _named_as_before(programs, kept.old), kept.old
        kept.check(programs)
        rules = replace(rules, aes=old.aes, reply_bits=old.summary.reply_bits, kept=kept)
    elif any(port.transciphered and port.size for own in programs for port in own.inputs):
        engine = engine_file(aes_parameters, False, ANY_CIPHER)
        rules = replace(rules, aes=AesOutput.of(ParameterFile.model_validate_json(engine)))

    races: list[Race] = []
    result = _fastest(programs, rules, methods, races, progress)
    if result is None and not kept and not any(own.states for own in programs):
        # A very wide sum has no room for the noise of a public key.
        result = _fastest(programs, replace(rules, reply_bits=None), methods, races, progress)
    unpriced = ", ".join({method: None for race in races for method in race.unpriced})
    left_out = f"machine {machine} never timed the steps of {unpriced}. There, run:\n{commands}"
    if result is None:
        raise InputError(left_out) if unpriced else _refusal(races, methods)
    warnings = [*seed_warnings(level.bits), *model.doubts(load_library(library).version)]
    warnings += [left_out] if unpriced else []
    warnings += kept.warnings(programs) if kept else []
    if library != KERNEL:
        warnings.append(
            f"the time is that of {library}'s operators, and a program runs on the kernel"
        )
    if result.compiled.summary.reply_bits is None:
        warnings.append("these parameters have no public key, and their replies are not packed")
    attempts = [attempt for race in races for attempt in race.attempts]
    return _checked(replace(result, attempts=attempts, warnings=warnings), proof_seconds)


def _targets(
    perr: str | float | None, per: Per | None, security: str | float | None, kept: Kept | None
) -> tuple[SecurityLevel, Targets]:
    usual = kept.old.targets if kept else Targets(log2_perr=-128, per="bootstrap", security=128)
    check_per(per := per or usual.per)
    level = SecurityLevel.parse(usual.security if security is None else security, None)
    log2_perr = usual.log2_perr if perr is None else parse_perr(perr)
    targets = Targets(log2_perr=log2_perr, per=per, security=level.bits)
    if kept and targets != usual:
        raise NegativeAnswer(
            f"the kept parameters are for 2^{usual.log2_perr:g} a {usual.per} at security "
            f"{usual.security}: leave out --perr, --per and --security, or compile without --keep"
        )
    return level, usual if kept else targets


def _check_methods(methods: Sequence[str]) -> None:
    if not methods or not set(methods) <= set(METHODS):
        raise InputError(f"the methods are {', '.join(METHODS)}")


def _named_as_before(programs: list[Program], old: Compiled) -> list[Program]:
    """A netlist has the name of its file, which a new version need not share."""
    if len(old.parts) == 1 and isinstance(programs[0], NetlistProgram):
        return [replace(programs[0], name=old.name)]
    return programs


def _families(programs: list[Program], rules: Rules, is_free: bool) -> Iterator[Rules]:
    """One key serves all rotations, so all functions have selectors or none has."""
    has_state = any(own.states for own in programs)
    if rules.kept:
        yield replace(rules, has_selectors=rules.kept.old.summary.has_selectors)
    elif has_state and is_free:
        # A state outlives its program, and selectors can map whatever a later version has.
        yield replace(rules, has_selectors=True, leaves_room=True)
    elif has_state or programs[1:]:
        yield from (replace(rules, has_selectors=own, leaves_room=True) for own in (True, False))
    else:
        yield replace(rules, leaves_room=any(port.public for port in programs[0].inputs))


def _fastest(
    programs: list[Program],
    rules: Rules,
    methods: Sequence[str] | None,
    races: list[Race],
    progress: Progress | None,
) -> Compilation | None:
    """Each function's best mapping, under the parameters that suit them all. It adds to `races`."""
    usual = [each for each in METHODS if rules.kept or each not in _ON_REQUEST]
    is_free, found = not (methods or any(own.methods for own in programs)), []
    for family in _families(programs, rules, is_free):
        entries = []
        for program in programs:
            _check_methods(own := methods or program.methods or usual)
            races.append(race := Race(program, family))
            race.run(own, progress)
            if race.best is None:
                break
            entries.append(race.best)
        else:
            compiled: Compiled | None = entries[0].compiled
            if entries[1:]:
                compiled = family.compiled([entry.compiled.parts[0] for entry in entries])
            if compiled and compiled.meets_its_target:
                ms = family.ms(compiled.parameters, compiled.summary.busy)
                chosen = [entry.method for entry in entries]
                penalty = sum(entry.score - entry.predicted_ms for entry in entries)
                result = Compilation(compiled, chosen, ms, rules.threads, rules.model)
                found.append((ms + penalty, result))
    return min(found, key=lambda each: each[0])[1] if found else None


def _refusal(races: list[Race], methods: Sequence[str] | None) -> NegativeAnswer:
    race = next((own for own in races[::-1] if own.best is None), races[-1])
    name, rules = race.program.name, race.rules
    target = f"2^{rules.targets.log2_perr:g}"
    if rules.kept:
        cause = f"{name} needs keys or encodings that they lack"
        if race.best:
            cause = f"all functions together would miss the target of {target}"
        elif race.nearest_log2_perr <= 0:
            cause = (
                f"{name} would fail at 2^{race.nearest_log2_perr:.1f}, and the target is {target}"
            )
        return NegativeAnswer(
            f"the old parameters cannot be kept: {cause}. Compile without --keep, and make new keys"
        )
    tried = ", ".join(methods or race.program.methods) or "any method"
    return NegativeAnswer(
        f"no mapping of {name} by {tried} fails at most "
        f"{target} at {rules.level}: allow all methods, or loosen the target"
    )


def _checked(result: Compilation, seconds: float) -> Compilation:
    """Its proof is the weakest of its functions'."""
    proofs, doubts = [], []
    for (program, mapping), method in zip(result.compiled.parts, result.methods, strict=True):
        proofs.append(proof := prove(mapping, seconds / len(result.methods)))
        if (wrong := proof.counterexample) is not None:
            given = " ".join(f"{n}={spelled(v)}" for n, v in named(program.inputs, wrong).items())
            raise NegativeAnswer(
                f"the mapping by {method} differs from the source at {given:.2000}. That is a "
                "fault in ORPHEUS: report it, and choose another --method"
            )
        if proof.why_unproved:
            subject = f"the mapping{f' of {program.name}' if result.methods[1:] else ''}"
            doubts.append(
                f"{subject} was checked on a sample of inputs only, since {proof.why_unproved}"
            )
    weakest = min(proofs, key=lambda own: (None, "abc", "exhaustion").index(own.proved_by))
    return replace(result, proof=weakest, warnings=result.warnings + doubts)
