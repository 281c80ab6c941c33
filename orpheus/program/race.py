"""The race between one function's mappings, each under its own fastest parameters."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orpheus import _native
from orpheus.circuit import ParameterSet
from orpheus.cost import CostModel
from orpheus.cost.model import total_ms, unpriced
from orpheus.errors import InputError
from orpheus.parameter_file import Targets
from orpheus.program.compiled import Compiled
from orpheus.program.kept import Kept
from orpheus.program.operators import Gains
from orpheus.program.pattern import program_pattern
from orpheus.program.resynthesis import shorter_mappings
from orpheus.program.source import Program
from orpheus.program.summary import Points, Summary
from orpheus.program.transciphered import AesOutput
from orpheus.program.wire import max_reply_bytes
from orpheus.progress import Progress
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search, UnpricedError
from orpheus.security import SecurityLevel

#: Tall sums are slow to cut into bits, and wide tables into digits. Each heat limits the next.
_HEATS = (("integers", "mixed"), ("gadgets", "selectors", "gates"), ("trees", "fields"))
#: A mapping with a large reply counts as so many times its time, and so many milliseconds more.
_LARGE_REPLY = 2, 50


class Attempt(NamedTuple):
    method: str
    rotations: int
    #: None if no parameters make it correct and faster than the best before it.
    predicted_ms: float | None


class Entry(NamedTuple):
    compiled: Compiled
    method: str
    predicted_ms: float
    #: What the race compares.
    score: float


@dataclass(frozen=True)
class Rules:
    """What holds for all functions of a program."""

    model: CostModel
    level: SecurityLevel
    targets: Targets
    aes: AesOutput | None
    threads: int
    space: Space
    #: As in `Summary`.
    reply_bits: int | None
    #: Whether the keys are for selectors, if that is settled.
    has_selectors: bool | None = None
    #: Whether the parameters should also suit later versions of the program.
    leaves_room: bool = False
    kept: Kept | None = None

    def summary(self, mappings: Sequence[_native.ProgramMapping]) -> Summary:
        summary = Summary.of(mappings, self.threads)
        if self.kept:
            return summary.under(self.kept.old.parameter_file)
        has_selectors = summary.has_selectors or bool(self.has_selectors)
        return replace(summary, has_selectors=has_selectors, reply_bits=self.reply_bits)

    def compiled(
        self,
        parts: Sequence[tuple[Program, _native.ProgramMapping]],
        most_ms: float = math.inf,
    ) -> Compiled | None:
        """These functions under the kept parameters, or else the fastest that suit them all."""
        summary = self.summary([mapping for _, mapping in parts])
        if self.kept:
            parameters: ParameterSet | None = self.kept.parameters(summary)
        else:
            has_room = self.leaves_room and summary.has_selectors
            parameters = self._cheapest(summary.with_room() if has_room else summary, most_ms)
        if parameters is None:
            return None
        aes = self.aes if "transciphered" in summary.points else None
        return Compiled(
            parts=tuple(parts),
            summary=summary,
            parameters=parameters,
            targets=self.targets,
            aes=aes,
        )

    def ms(self, parameters: ParameterSet, busy: float) -> float:
        """Cores that work at once share the memory and the caches, which slows each."""
        circuit = parameters.on(self.model.library).circuit
        alone = total_ms(circuit, self.model.pricing().completed([circuit]))
        crowded = self.model.coefficients.get("throughput")
        if crowded is None or unpriced(circuit, crowded):
            return alone
        slowed = total_ms(circuit, crowded) * self.model.fingerprint.threads
        return alone + busy * max(slowed - alone, 0)

    @cached_property
    def least_rotation_ms(self) -> float:
        """No rotation is faster than that of a noiseless bit, in a whole batch."""
        bit = Points.standing_in("rotation", 1, Gains(0, 0, 0, 0, 0))
        found = self._cheapest(Summary({"bit": bit}, batches=((16, 1),)))
        return self.ms(found, 0) if found else 0.0

    def _cheapest(self, summary: Summary, most_ms: float = math.inf) -> ParameterSet | None:
        pattern = program_pattern(summary.worst(), self.aes).on(self.model.library)
        pricing = self.model.pricing().completed([pattern.outline({}, {})])
        problem = Problem(
            pattern, {}, self.targets.log2_perr, self.level, pricing, self.space, self.targets.per
        )
        return next(Search(problem).sets(max_ms=most_ms), None)


@dataclass
class Race:
    program: Program
    rules: Rules
    best: Entry | None = None
    attempts: list[Attempt] = field(default_factory=list)
    #: The methods that have steps which the machine never timed.
    unpriced: dict[str, None] = field(default_factory=dict)
    #: The least failure probability of a mapping that missed the target.
    nearest_log2_perr: float = math.inf

    def run(self, methods: Sequence[str], progress: Progress | None) -> None:
        for heat in _HEATS:
            self._run_heat([method for method in heat if method in methods], progress)
        if self.best:
            # ABC's versions of a netlist, by the method that won on the netlist itself.
            method, rotations = self.best.method, self.best.compiled.rotations
            for program, mapping in shorter_mappings(self.program, method, rotations, self._map):
                self.program = program
                self._enter(method, mapping)

    def _map(
        self, program: Program, method: str, most: int = sys.maxsize
    ) -> list[_native.ProgramMapping]:
        kept, family = self.rules.kept, self.rules.has_selectors
        # These two may need no rotation, and then suit any keys.
        if method not in ("integers", "mixed") and family == (method != "selectors"):
            return []
        mappings = program.graph.map(
            method, most, bool(kept), kept.interface(program) if kept else None
        )
        return [own for own in mappings if family in (None, own.has_selectors) or not own.rotations]

    def _run_heat(self, methods: Sequence[str], progress: Progress | None) -> None:
        most, rules = sys.maxsize, self.rules
        if methods and self.best and rules.least_rotation_ms:
            most = int(self.best.score * rules.threads / rules.least_rotation_ms)
            # `mixed` has weighed adders already, so they get a second try only with a wide lead.
            most //= 2 if self.best.method == "mixed" else 1
        mappings = []
        for method in methods:
            # Sums alone cannot be beaten, and cutting wide ones into bits takes long.
            best = self.best
            if best and not best.compiled.rotations and best.score == best.predicted_ms:
                return
            for mapping in self._map(self.program, method, most):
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

    def _enter(self, method: str, mapping: _native.ProgramMapping) -> None:
        rules, most_ms, ms = self.rules, self.best.score if self.best else math.inf, None
        least_ms = rules.least_rotation_ms * mapping.rotations / rules.threads if self.best else 0
        if least_ms < most_ms and (compiled := self._correct(method, mapping, most_ms)):
            ms = score = rules.ms(compiled.parameters, compiled.summary.busy)
            if rules.reply_bits is not None and not _has_small_reply(compiled):
                score = _LARGE_REPLY[0] * ms + _LARGE_REPLY[1]
            if score < most_ms:
                self.best = Entry(compiled, method, ms, score)
        self.attempts.append(Attempt(method, mapping.rotations, ms))

    def _correct(
        self, method: str, mapping: _native.ProgramMapping, most_ms: float
    ) -> Compiled | None:
        try:
            compiled = self.rules.compiled([(self.program, mapping)], most_ms)
            if compiled is None or (compiled.executable and compiled.meets_its_target):
                return compiled
        except UnpricedError:
            self.unpriced[method] = None
        except InputError:
            # It needs a key or a ring that the kept parameters lack.
            if not self.rules.kept:
                raise
        else:
            self.nearest_log2_perr = min(self.nearest_log2_perr, compiled.log2_perr)
        return None


def _has_small_reply(compiled: Compiled) -> bool:
    program = compiled.program
    ranges = np.array(program.graph.output_ranges).reshape(-1, 2)
    spans = np.diff(ranges[: sum(port.size for port in program.outputs)])
    bits = np.ceil(np.log2(spans + 1.0)).sum()
    return compiled.executable.reply_bytes <= max_reply_bytes(float(bits) / 8)
