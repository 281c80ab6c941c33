"""Why this set: where its time goes, what else there was, and what it gains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orpheus.assessment import Assessment, assess
from orpheus.audit.causes import LABEL_ROUNDING
from orpheus.audit.readers import Hints, read_file
from orpheus.audit.stated import StatedSet
from orpheus.circuit import ParameterSet
from orpheus.cost import CostModel, load_cost_model
from orpheus.cost.model import ratio_error
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import parameter_generation
from orpheus.libraries import made_for
from orpheus.parameter_file import set_as_json
from orpheus.parameters.targets import LOOSEST_LOG2_PERR, TIGHTEST_LOG2_PERR
from orpheus.progress import Progress
from orpheus.search import Space
from orpheus.security import SecurityLevel
from orpheus.security.levels import DEFAULT_BITS, HIGHEST_BITS, LOWEST_BITS
from orpheus.security.table import table_origin

#: The ring shapes that are tried have from half to twice the set's k·N, and at most this k.
_MAX_RANK, _MIN_DEGREE = 8, 256
#: A set within this factor of the best is as fast, for all that a cost model can tell.
_AS_FAST = 1.005


@dataclass(frozen=True)
class Timed:
    """One set on one machine."""

    name: str
    machine: str
    parameters: ParameterSet
    #: Milliseconds in one run of the pattern, by step.
    steps: dict[str, float]
    #: The mean relative error of the whole time.
    error: float | None
    assessment: Assessment

    @classmethod
    def of(
        cls, name: str, parameters: ParameterSet, model: CostModel, plain: bool = False
    ) -> "Timed":
        model.predicted_ms(parameters)  # Refuses a set with a step that was never timed.
        circuit = parameters.on(model.library).circuit
        pricing = model.pricing().completed([circuit])
        steps = {
            node.name: float(node.repeat * sum(map(pricing.ms, node.operator.work())))
            for node in circuit.nodes.values()
        }
        steps = {step: ms for step, ms in steps.items() if ms}
        judged = assess(parameters, plain=plain)
        return cls(
            name, model.machine, parameters, steps, model.error("latency", parameters), judged
        )

    @property
    def ms(self) -> float:
        return sum(self.steps.values())

    def largest_slowdown(self, other: "Timed") -> tuple[str, float]:
        """The step on which it loses most, and by how many milliseconds."""
        losses = {name: ms - other.steps.get(name, 0.0) for name, ms in self.steps.items()}
        return max(losses.items(), key=lambda each: each[1])

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "machine": self.machine,
            "predicted_ms": round(self.ms, 4),
            "predicted_error": self.error,
            "steps": self.steps,
            "log2_perr": self.assessment.log2_perr,
            "security_bits": self.assessment.security_bits,
            "ring_security_bits": self.assessment.ring_security_bits,
            **set_as_json(self.parameters),
        }


@dataclass(frozen=True)
class _Targets:
    """What a competing set must meet: this set's real levels, or its claims if those are higher."""

    level: SecurityLevel
    log2_perr: float
    #: Whether the set meets them itself.
    are_met: bool

    @classmethod
    def of(cls, stated: StatedSet, judged: Assessment) -> "_Targets":
        kinds = {noise.name for noise in stated.parameters.noise.values()}
        noise = "tuniform" if kinds == {"tuniform"} else "gaussian"
        claim = stated.claimed_security
        claimed_bits = DEFAULT_BITS if claim is None or claim == "tfhe-rs" else claim
        least = min(max(claimed_bits, LOWEST_BITS), HIGHEST_BITS)
        bits, ring_bits = judged.security_bits or 0, judged.ring_security_bits or 0
        level = SecurityLevel.parse(least, noise)
        if bits >= least:
            level = SecurityLevel.matching(min(bits, HIGHEST_BITS), ring_bits, noise)
        failure = judged.log2_perr_per(stated.per)
        own = TIGHTEST_LOG2_PERR if failure is None else failure
        log2_perr = min(own, stated.claimed_log2_perr or LOOSEST_LOG2_PERR)
        # A published claim is rounded.
        are_met = bits >= least and own <= log2_perr + LABEL_ROUNDING
        return cls(level, max(log2_perr, TIGHTEST_LOG2_PERR), are_met)


@dataclass(frozen=True)
class Shape:
    """The fastest set with this ring that is no weaker, and why it is not the best."""

    k: int
    degree: int
    best: Timed | None
    reason: str

    def to_json(self) -> dict[str, Any]:
        best = self.best and self.best.to_json()
        return {"k": self.k, "N": self.degree, "best": best, "reason": self.reason}


@dataclass(frozen=True)
class Explanation:
    stated: StatedSet
    assessment: Assessment
    #: On each machine: the set, the fastest that is no weaker, and the one to compare it with.
    own: list[Timed]
    fastest: list[Timed]
    against: list[Timed]
    against_assessment: Assessment | None
    #: On the first machine, the fastest first.
    shapes: list[Shape]

    def to_json(self) -> dict[str, Any]:
        first, machines = self.own[0], []
        for at, (own, fastest) in enumerate(zip(self.own, self.fastest, strict=True)):
            entry = own.to_json() | {"gain_over_first_machine": first.ms / own.ms}
            losses = fastest.assessment.losses_beside(own.assessment)
            entry["fastest"] = fastest.to_json() | {"losses": losses}
            if self.against:
                entry |= {
                    "against": self.against[at].to_json(),
                    "gain": self.against[at].ms / own.ms,
                    "gain_error": ratio_error(own.error, self.against[at].error),
                    "losses": own.assessment.losses_beside(self.against[at].assessment),
                }
            machines.append(entry)
        return {
            "format": "orpheus-explanation",
            "version": 1,
            **machines[0],
            "security_table": table_origin(),
            "shapes": [shape.to_json() for shape in self.shapes],
            "machines": machines,
        }


def explain(
    source: str | Path,
    *,
    against: str | Path | None = None,
    machines: Sequence[str] = ("reference",),
    pattern: str | Path | None = None,
    progress: Progress = lambda done, total: None,
) -> Explanation:
    """For one set in any form that the audit reads. Every time is a cost model's."""
    stated, other = (each and _one_set(each, pattern) for each in (source, against))
    assert isinstance(stated, StatedSet)
    parameters, plain = stated.parameters, stated.plain
    judged = assess(parameters, plain=plain)
    targets = _Targets.of(stated, judged)

    def timed(each: StatedSet, machine: str) -> Timed:
        kind = made_for(each.parameters), machine, each.parameters.pattern.name
        # Failure probabilities compare only if one formula gives them all.
        return Timed.of(each.name, each.parameters, load_cost_model(*kind), plain)

    def best(machine: str, ring: dict[str, int]) -> Timed:
        """The set itself takes part, since a search rounds to the safe side and may miss it."""
        takes_part = targets.are_met and ring.items() <= parameters.values.items()
        entrants = [timed(stated, machine)] if takes_part else []
        try:
            found = parameter_generation(
                made_for(parameters),
                machine,
                parameters.pattern,
                targets.log2_perr,
                int(parameters.arguments.get("p") or 2),
                arguments=parameters.arguments,
                security=targets.level,
                space=Space(ranges={name: (size, size) for name, size in ring.items()}),
                per=stated.per,
                runners_up=0,
                hints=False,
            )
            entrants.append(Timed.of("the fastest", found.parameters, found.model, plain))
        except NegativeAnswer:
            if not entrants:
                raise
        return min(entrants, key=lambda each: each.ms)

    machines = list(dict.fromkeys(machines or ["reference"]))
    own = [timed(stated, machine) for machine in machines]
    rivals, rivals_judged = [], None
    if isinstance(other, StatedSet):
        rivals = [timed(other, machine) for machine in machines]
        rivals_judged = rivals[0].assessment
    fastest, rings, shapes = [best(each, {}) for each in machines], list(_rings(parameters)), []
    for k, degree in rings:
        try:
            found = best(machines[0], {"k": k, "N": degree})
            shapes.append(Shape(k, degree, found, _why_slower(found, fastest[0])))
        except (InputError, NegativeAnswer) as error:
            shapes.append(Shape(k, degree, None, _limit(str(error))))
        progress(len(shapes), len(rings))
    shapes.sort(key=lambda shape: shape.best.ms if shape.best else float("inf"))
    return Explanation(stated, judged, own, fastest, rivals, rivals_judged, shapes)


def _one_set(source: str | Path, pattern: str | Path | None) -> StatedSet:
    """Of a configuration, the whole: its compute set is a part of that."""
    sets, _ = read_file(source, Hints(pattern=pattern))
    whole = [each for each in sets if each.parameters.pattern.name == "configuration"]
    if len(whole or sets) != 1:
        raise InputError(f"{source} holds {len(whole or sets)} sets: give a file with one")
    (stated,) = whole or sets
    if not stated.has_library:
        why = stated.no_formula or f"{stated.place}: no library here runs this kind of set"
        raise InputError(f"{why}. So it has no time to explain: `orpheus audit` judges it")
    return stated


def _rings(parameters: ParameterSet) -> Iterator[tuple[int, int]]:
    if {"k", "N"} <= parameters.circuit.ranges.keys():
        bits = int(parameters.values["k"]) * int(parameters.values["N"])
        for degree in parameters.circuit.ranges["N"].values:
            ranks = range(1, _MAX_RANK + 1) if degree >= _MIN_DEGREE else ()
            yield from ((k, degree) for k in ranks if bits <= 2 * k * degree <= 4 * bits)


def _why_slower(found: Timed, fastest: Timed) -> str:
    if found.ms <= fastest.ms * _AS_FAST:
        return "the fastest shape"
    step, loss = found.largest_slowdown(fastest)
    return f"{found.ms / fastest.ms:.2f} times as slow: {step} takes {loss:.3g} ms more"


def _limit(refusal: str) -> str:
    """The sentence that names what stands in the way, without the set and the advice."""
    sentences = refusal.split(". ")
    return f"no set: {sentences[len(sentences) > 1].partition(' in the quietest')[0]}"
