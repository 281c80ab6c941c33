"""A chosen set with its runners-up: its retest, and its parameter file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from orpheus.assessment import Assessment, assess
from orpheus.circuit import ParameterSet
from orpheus.circuit.bounds import unbounded_warnings
from orpheus.cost import CostModel
from orpheus.cost.model import Goal
from orpheus.cost.operations import operations, word_operations
from orpheus.libraries import Library, Racing
from orpheus.libraries.build import retest_warnings
from orpheus.machines.fleet import Fleet, open_fleet, run_alone
from orpheus.parameter_file import ParameterFile, Targets, set_as_json
from orpheus.parameters.keys import UnjudgedKey
from orpheus.progress import Progress
from orpheus.search import Problem
from orpheus.security import security_table
from orpheus.security.ceiling import Ceiling
from orpheus.security.table import table_warnings

if TYPE_CHECKING:
    from orpheus.generation.watched import RunTimes
    from orpheus.measure.retest import Retest

#: A retest races up to this many sets, of those predicted within this factor of the best.
RACED, _RACED_WITHIN = 5, 1.15


@dataclass(frozen=True)
class Candidate:
    parameters: ParameterSet
    predicted_ms: float
    #: Its time in a race on this machine, if it ran in one.
    raced_ms: float | None = None
    #: The mean relative error of `predicted_ms`.
    predicted_error: float | None = None

    def to_json(self, is_timed: bool = True) -> dict[str, Any]:
        raced = {} if self.raced_ms is None else {"raced_ms": round(self.raced_ms, 4)}
        figures = {
            "predicted_ms": round(self.predicted_ms, 4) if is_timed else None,
            "predicted_error": self.predicted_error,
            **raced,
            "word_operations": round(word_operations(self.parameters.circuit)),
            "ciphertext_bytes": self.parameters.ciphertext_bytes,
        }
        return {**set_as_json(self.parameters), **figures, "key_bytes": self.parameters.key_bytes}


@dataclass(frozen=True)
class Generation:
    """A chosen set, and all that is known about it."""

    chosen: Candidate
    problem: Problem
    model: CostModel
    library: Library
    #: Which time is predicted. `problem.size_goal` is what was minimised before it, if anything.
    goal: Goal
    runners_up: list[Candidate]
    #: Time against key size, if it was asked for.
    front: list[Candidate]
    hints: list[str]
    #: Doubts that do not depend on which set is chosen.
    model_warnings: list[str] = field(repr=False)
    retest: "Retest | None" = None
    #: Of the watched run that it was searched for.
    run: "RunTimes | None" = None

    @property
    def parameters(self) -> ParameterSet:
        return self.chosen.parameters

    @property
    def predicted_ms(self) -> float:
        return self.chosen.predicted_ms

    @property
    def predicted_error(self) -> float | None:
        return self.chosen.predicted_error

    @property
    def assessment(self) -> Assessment:
        return assess(self.parameters, ceilings=self.problem.security.extrapolates)

    @property
    def operations(self) -> dict[str, float]:
        """One run's transforms, products and key bytes, and then each subroutine's amount."""
        return operations(self.parameters.circuit)

    @property
    def unjudged(self) -> list[str]:
        """A sentence for each key whose security is not known."""
        keys = self.parameters.circuit.keys.values()
        # Any other key got its noise from a table.
        if not (
            self.problem.security.extrapolates or any(isinstance(k, UnjudgedKey) for k in keys)
        ):
            return []
        return [
            f"the security of key `{key.name}` was not judged, as {key.security.reason}"
            for key in self.assessment.keys
            if isinstance(key.security, Ceiling)
        ]

    @property
    def warnings(self) -> list[str]:
        unbounded = unbounded_warnings(self.parameters.circuit)
        caveats = self.model.caveats(self.parameters)
        builds = retest_warnings(self.model) if self.retest else []
        doubts = [*self.unjudged, *unbounded, *self.model_warnings, *caveats, *builds]
        return [*table_warnings(), *doubts]

    def retested(
        self,
        *,
        n_tests: int | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
        announce: Callable[[str], None] = lambda message: None,
        progress: Progress = lambda done, total: None,
    ) -> "Generation":
        """On the model's machine, keep the winner of a race; then run it on real ciphertexts."""
        from orpheus.measure.retest import retest

        result, target = self, self.model.fingerprint
        with open_fleet(scheduler) as fleet:
            if target not in fleet.kinds():
                announce(f"retest: this is not {self.model.machine}, so there is no race")
            elif self._is_raced:
                result = self._raced(fleet)
        outcome = retest(
            result.parameters,
            self.problem.log2_perr,
            library=self.library,
            per=self.problem.per,
            n_tests=n_tests,
            seed=seed,
            scheduler=scheduler,
            prefer=target,
            announce=announce,
            progress=progress,
        )
        return replace(result, retest=outcome)

    def to_json(self) -> dict[str, Any]:
        """The parameter file."""
        problem, model, assessment = self.problem, self.model, self.assessment
        targets = Targets(
            log2_perr=problem.log2_perr, per=problem.per, security=problem.security.bits
        )
        optional = {
            "measured": self.retest and self.retest.to_json(),
            "front": [candidate.to_json(model.IS_TIMED) for candidate in self.front],
        }
        return {
            **ParameterFile.of(self.parameters, targets).to_json(),
            **self.chosen.to_json(model.IS_TIMED),
            "operations": self.operations,
            **assessment.to_json(),
            **{name: part for name, part in optional.items() if part},
            **(vars(self.run) if self.run else {}),
            "goal": problem.size_goal or self.goal,
            "runners_up": [candidate.to_json(model.IS_TIMED) for candidate in self.runners_up],
            "hints": self.hints,
            "warnings": self.warnings,
            "library": model.library,
            "library_version": model.library_version,
            "build": model.build,
            "machine": model.machine,
            "fingerprint": model.fingerprint.model_dump(),
            "estimator_commit": security_table().estimator_commit,
        }

    @property
    def _is_raced(self) -> bool:
        """A race needs time as the goal, and a run of every step."""
        sets = [each.parameters for each in (self.chosen, *self.runners_up)]
        if not self.model.IS_TIMED or self.problem.size_goal:
            return False
        return isinstance(self.library, Racing) and not any(map(self.library.injected_steps, sets))

    def _raced(self, fleet: Fleet) -> "Generation":
        from orpheus.measure.race import race

        close = [c for c in self.runners_up if c.predicted_ms <= _RACED_WITHIN * self.predicted_ms]
        entrants = [self.chosen, *close[: RACED - 1]]
        if len(entrants) == 1:
            return self
        sets = [candidate.parameters for candidate in entrants]
        (times,) = run_alone(
            fleet, self.model.fingerprint, [partial(race, sets, self.goal, self.library)]
        )
        timed = [replace(c, raced_ms=ms) for c, ms in zip(entrants, times, strict=True)]
        winner = timed.pop(times.index(min(times)))
        return replace(self, chosen=winner, runners_up=timed + self.runners_up[len(timed) :])
