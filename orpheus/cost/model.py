"""Time = Σ count × complexity × coefficient, over subroutines."""

import math
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Protocol, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from orpheus.circuit import Circuit, ParameterSet
from orpheus.errors import InputError
from orpheus.machines.build import Build, stated_or_portable
from orpheus.machines.fingerprint import Fingerprint
from orpheus.parameters import Number, Work
from orpheus.storage.documents import Document, Record
from orpheus.storage.places import bundled, folder_name, readable

#: The time of one run on an idle machine, or the time per run with every core busy.
Goal = Literal["latency", "throughput"]
#: Work that was never timed is guessed at this many ns a unit, several times a slow pass over
#: memory. The guess stands if it is at most this share of a run.
_UNTIMED_NS, _NEGLIGIBLE = 10.0, 0.02
#: Stored models may price these under `<name>_32` for a 32-bit rotation. Each has the factor that
#: turns such a cost into one for today's unit, which for a pass over memory is 64 bits.
_ONCE_APART_AT_32_BITS = {
    **dict.fromkeys(
        ("polynomial_call", "fft", "inverse_fft", "fourier_multiply_add", "key_read"), 1
    ),
    **dict.fromkeys(("decomposition", "accumulator_pass"), 2),
}
#: Stored models may have spread the fixed cost of a call over the words of its pass.
_ONCE_PRICED_WITHIN = {"vector_call": "vector_pass", "encryption_call": "encryption"}


class Pricing(Protocol):
    """What the search minimises."""

    def covers(self, work: Work) -> bool: ...

    def ms(self, work: Work) -> Number:
        """Never negative, and never falling as the amount or the footprint grows."""
        ...


class OperationCount:
    """Every word operation at a quarter of a nanosecond: the baseline that knows no machine."""

    def covers(self, work: Work) -> bool:
        return True

    def ms(self, work: Work) -> Number:
        return work.amount * 0.25e-6


class Coefficient(Record):
    """Nanoseconds a unit of one subroutine, piecewise linear in log2 of its footprint."""

    log2_footprint: list[float] = Field(min_length=1)
    ns: list[Annotated[float, Field(ge=0, le=1e30)]]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if len(self.ns) != len(self.log2_footprint) or any(
            a > b for values in (self.ns, self.log2_footprint) for a, b in pairwise(values)
        ):
            raise ValueError("needs one time for each footprint, neither falling")
        return self


class Coefficients(Record):
    subroutines: dict[str, Coefficient]

    @field_validator("subroutines")
    @classmethod
    def _with_current_names(cls, curves: dict[str, Coefficient]) -> dict[str, Coefficient]:
        current = {
            name: Coefficient(log2_footprint=c.log2_footprint, ns=[ns * scale for ns in c.ns])
            for name, scale in _ONCE_APART_AT_32_BITS.items()
            if (c := curves.get(f"{name}_32"))
        }
        free = Coefficient(log2_footprint=[0], ns=[0])
        current |= {call: free for call, name in _ONCE_PRICED_WITHIN.items() if name in curves}
        return curves | {name: curve for name, curve in current.items() if name not in curves}

    def covers(self, work: Work) -> bool:
        return work.subroutine in self.subroutines

    def ms(self, work: Work) -> Number:
        curve = self.subroutines[work.subroutine]
        ns = np.interp(np.log2(work.footprint), curve.log2_footprint, curve.ns)
        return work.amount * ns * 1e-6

    def known_and_guessed_ms(self, circuit: Circuit) -> tuple[float, float]:
        """The time of the work that was timed, and a high guess for the rest."""
        known = guessed = 0.0
        for repeat, work in work_items(circuit):
            if self.covers(work):
                known += float(repeat * self.ms(work))
            else:
                guessed += float(repeat * work.amount) * _UNTIMED_NS * 1e-6
        return known, guessed

    def completed(self, circuits: Iterable[Circuit]) -> "Coefficients":
        """Add a high guess for each untimed subroutine whose share stays negligible."""
        names: set[str] = set()
        for circuit in circuits:
            if missing := unpriced(circuit, self):
                known, guessed = self.known_and_guessed_ms(circuit)
                if guessed <= _NEGLIGIBLE * (known + guessed):
                    names.update(missing)
        if not names:
            return self
        guess = Coefficient(log2_footprint=[0], ns=[_UNTIMED_NS])
        return Coefficients(subroutines=self.subroutines | dict.fromkeys(sorted(names), guess))


class Holdout(Record):
    """Relative errors on sets that were left out of the fit."""

    sets: int
    mean_error: float
    worst_error: float
    operation_count_mean_error: float
    operation_count_worst_error: float


class CostModel(Document):
    """A machine's cost for each subroutine, with the evidence that `pattern`'s dataset gives."""

    FORMAT: ClassVar[str] = "orpheus-cost-model"
    #: Whether its times are a machine's, and so may be shown.
    IS_TIMED: ClassVar[bool] = True

    library: str
    library_version: str
    build: Build | None = Field(default=None, validate_default=True)
    machine: str
    fingerprint: Fingerprint
    pattern: str
    #: The least and greatest measured value of each variable.
    measured_ranges: dict[str, tuple[int, int]]
    holdout: dict[Goal, Holdout]
    #: The same for multi-bit sets, whose threads make their times less sure.
    multi_bit_holdout: dict[Goal, Holdout] = Field(default_factory=dict)
    #: What the reference operation, by its name, takes at the speed that the costs are for.
    pace_ms: dict[str, Annotated[float, Field(gt=0, le=1e30)]] = Field(default_factory=dict)
    coefficients: dict[Goal, Coefficients]

    @field_validator("build")
    @classmethod
    def _stated_or_portable(cls, stated: Build | None, info: ValidationInfo) -> Build | None:
        return stated_or_portable(info.data.get("library", ""), stated)

    @field_validator("coefficients")
    @classmethod
    def _tell_sets_apart(cls, by_goal: dict[Goal, Coefficients]) -> dict[Goal, Coefficients]:
        for goal, each in by_goal.items():
            if not any(any(curve.ns) for curve in each.subroutines.values()):
                raise ValueError(f"every {goal} cost is zero: run training_cost_model again")
        return by_goal

    @property
    def library_text(self) -> str:
        return f"{self.library} {self.library_version}" + (f" ({self.build})" if self.build else "")

    def pricing(self, goal: Goal = "latency") -> Coefficients:
        if goal not in self.coefficients:
            raise InputError(f"the model of machine {self.machine} has no {goal} measurements")
        return self.coefficients[goal]

    def error(self, goal: Goal = "latency", parameters: ParameterSet | None = None) -> float | None:
        """A predicted time's mean relative error, on held-out sets of the kind of `parameters`."""
        is_apart = parameters is not None and is_multi_bit(parameters.circuit)
        holdout = self.holdout | (self.multi_bit_holdout if is_apart else {})
        return holdout[goal].mean_error if goal in holdout else None

    def shares_origin(self, other: "CostModel") -> bool:
        return (self.fingerprint, self.build) == (other.fingerprint, other.build)

    def slowness(self, other: "CostModel") -> float:
        """How much slower the machine ran for this model's measurements than for the other's."""
        shared = self.pace_ms.keys() & other.pace_ms.keys() if self.shares_origin(other) else ()
        return next((self.pace_ms[name] / other.pace_ms[name] for name in shared), 1.0)

    def predicted_ms(self, parameters: ParameterSet, goal: Goal = "latency") -> float:
        """The time of one run of the pattern."""
        parameters = parameters.on(self.library)
        pricing = self.pricing(goal).completed([parameters.circuit])
        if missing := unpriced(parameters.circuit, pricing):
            raise InputError(
                f"machine {self.machine} has no measurement of {', '.join(missing)}:\n"
                + calibration_commands(
                    self.library, self.machine, parameters.pattern.name, parameters.arguments["p"]
                )
            )
        return total_ms(parameters.circuit, pricing)

    def doubts(self, library_version: str) -> list[str]:
        """How this machine, with that version of the library, differs from what was measured."""
        doubts = []
        if self.fingerprint != Fingerprint.of_this_machine():
            doubts.append(
                f"times are for machine {self.machine} [{self.fingerprint}], not for this one"
            )
        # A version that does not name the kernel asks about the library's own release alone.
        if library_version not in (self.library_version, self.library_version.partition("+")[0]):
            doubts.append(
                f"the model was measured on {self.library} {self.library_version}, and this is "
                f"{library_version}: measure again for exact times"
            )
        return doubts

    def guesses(self, parameters: ParameterSet, goal: Goal) -> list[str]:
        """The work of this set that was never timed, if its guess shows in the prediction."""
        parameters, measured = parameters.on(self.library), self.pricing(goal)
        known, guessed = measured.known_and_guessed_ms(parameters.circuit)
        if guessed < 1e-4 * known:
            return []
        names = ", ".join(unpriced(parameters.circuit, measured))
        return [f"{names} was never timed on {self.machine}: its small cost is a guess"]

    def caveats(self, parameters: ParameterSet) -> list[str]:
        """Where a prediction for this set leaves what was measured."""
        return [
            f"{name} = {value} is outside the measured range {low} to {high}, so the predicted "
            "time is an extrapolation"
            for name, (low, high) in self.measured_ranges.items()
            if isinstance(value := parameters.values.get(name), int) and not low <= value <= high
        ]


def plus_or_minus(error: float | None) -> str:
    """A relative error, to stand after its figure.

    >>> plus_or_minus(0.341), plus_or_minus(0.002), plus_or_minus(None)
    ('± 34 %', '± 1 %', '± an unknown error')
    """
    return "± an unknown error" if error is None else f"± {max(100 * error, 1):.0f} %"


def ratio_error(first: float | None, second: float | None) -> float | None:
    """The relative error of one predicted time over another."""
    return None if first is None or second is None else math.hypot(first, second)


def work_items(circuit: Circuit) -> Iterator[tuple[Number, Work]]:
    """Each subroutine call of one run of the pattern, with how often it is repeated."""
    for node in circuit.nodes.values():
        for work in node.operator.work():
            yield node.repeat, work


def is_multi_bit(circuit: Circuit) -> bool:
    return any(getattr(key, "grouping", 1) > 1 for key in circuit.keys.values())


def total_ms(circuit: Circuit, pricing: Pricing) -> float:
    return float(sum(repeat * pricing.ms(work) for repeat, work in work_items(circuit)))


def unpriced(circuit: Circuit, pricing: Pricing) -> list[str]:
    return sorted({work.subroutine for _, work in work_items(circuit) if not pricing.covers(work)})


def model_path(library: str, machine: str, pattern: str) -> Path:
    """Where training saves a model, under the working directory."""
    folders = folder_name("library", library), folder_name("machine", machine)
    return Path("models", *folders, f"{pattern}.json")


def load_cost_model(library: str, machine: str, pattern: str, commands: str = "") -> CostModel:
    """The machine's model, with this pattern's held-out errors and ranges if it was measured.

    Training gives each pattern's file the same costs. Files that were trained apart complete one
    another, and the pattern's own comes first.
    `commands` are what the user is told to run if the machine is unknown.
    """
    wanted = model_path(library, machine, pattern)
    paths = sorted(readable(*wanted.parent.parts).glob("*.json"))
    if not paths:
        roots = Path("models"), bundled("models")
        folder = wanted.parent.parent.name
        known = sorted({p.parent.name for root in roots for p in (root / folder).glob("*/*.json")})
        raise InputError(
            f"machine {machine} has no cost model for {library} (known: "
            f"{', '.join(known) or 'none'}). On that machine, run:\n"
            + (commands or calibration_commands(library, machine, pattern))
        )
    models = [CostModel.read(path) for path in paths]
    # Training one of a bundled machine's models again must not hide the others.
    for path in sorted(bundled(*wanted.parent.parts).glob("*.json")):
        if path.name not in {own.name for own in paths}:
            shipped = CostModel.read(path)
            models += [shipped] if shipped.shares_origin(models[0]) else []
    first, *others = sorted(
        models,
        key=lambda model: (model.pattern != pattern, -sum(h.sets for h in model.holdout.values())),
    )
    others = [model for model in others if model.shares_origin(first)]
    coefficients = {}
    for goal, own in first.coefficients.items():
        subroutines: dict[str, Coefficient] = {}
        for model in reversed(others):
            if goal in model.coefficients:
                subroutines |= model.coefficients[goal].subroutines
        coefficients[goal] = Coefficients(subroutines=subroutines | own.subroutines)
    holdout = dict(first.holdout)
    if first.pattern != pattern:
        # A pattern that was never measured is predicted no better than the worst that was.
        for model in others:
            for goal, other in model.holdout.items():
                holdout[goal] = max(holdout.get(goal, other), other, key=lambda h: h.mean_error)
    # Multi-bit rotations are the same in every pattern, so one's sets speak for all.
    multi_bit = next((m.multi_bit_holdout for m in (first, *others) if m.multi_bit_holdout), {})
    merged = {"coefficients": coefficients, "holdout": holdout, "multi_bit_holdout": multi_bit}
    # A bundled machine may have another name than the one in its files.
    name = first.machine if wanted.parent.exists() else wanted.parent.name
    return first.model_copy(update={**merged, "machine": name})


def calibration_commands(
    library: object, machine: str, pattern: object, p: object = "MODULUS"
) -> str:
    """What to type. A library or a pattern appears as it was given: by path, or else by name."""
    library, pattern = (
        shlex.quote(str(each if isinstance(each, str | Path) else getattr(each, "name", each)))
        for each in (library, pattern)
    )
    return (
        f"  orpheus data_generation {library} {machine} {pattern} {p}\n"
        f"  orpheus training_cost_model {library} {machine} {pattern}"
    )
