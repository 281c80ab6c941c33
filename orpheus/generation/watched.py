"""What a watched run asks of a set, and how long it would take under one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from orpheus.circuit import ParameterSet
from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost import load_cost_model
from orpheus.cost.model import CostModel, Goal, ratio_error
from orpheus.errors import InputError
from orpheus.trace import Profile, read_trace
from orpheus.trace.format import Fault


@dataclass(frozen=True)
class RunTimes:
    """The run's bootstraps as they were, and under the new set."""

    watched_s: float
    predicted_s: float
    predicted_s_error: float | None


@dataclass(frozen=True)
class WatchedRun:
    profile: Profile
    parameters: ParameterSet
    notes: Mapping[str, str]

    @classmethod
    def read(cls, trace: str | os.PathLike[str]) -> Self:
        report = read_trace(trace)
        if report.profile is None or not report.profile.batch_widths:
            raise InputError(
                f"{trace} has no watched bootstrap: write one with `orpheus_probe::watch`"
            )
        if report.profile.parameters is None:
            raise InputError(f"{trace}: {report.profile.warnings[0]}")
        return cls(report.profile, report.profile.parameters, report.notes)

    @property
    def arguments(self) -> dict[str, Argument]:
        """Those of the pattern `configuration`."""
        own, widths = self.parameters.arguments, self.profile.batch_widths
        # Code that this run did not reach may use all of the old set's budget.
        levels = [
            self.profile.max_noise_level,
            *(each.level or 0 for each in self.profile.noise_levels),
        ]
        batches = sum(count / width for width, count in widths.items())
        found = {name: own[name] for name in ("p", "message_modulus")}
        found |= {"norm": float(max(levels)), "together": round(sum(widths.values()) / batches)}
        if self.notes.get("has_public_key") == "true":
            found["public_key"] = "small"
        if self.notes.get("has_compression") == "true":
            found["compression"] = True
        return found

    @property
    def warnings(self) -> list[str]:
        found, first = [], self.profile.first_wrong
        if first and first.fault is Fault.OVERFLOW:
            found.append(f"a carry overflowed at {first.site}, and no other parameters mend that")
        if any(each.level is None for each in self.profile.noise_levels):
            found.append("some inputs had no noise level, and the claim does not cover those")
        return found

    def times(self, new: ParameterSet, model: CostModel) -> RunTimes:
        """The watched time, scaled by the models' ratio: so the host's speed of the day cancels."""
        before = load_cost_model(self.profile.library, model.machine, "cjp")
        is_busy = self.profile.processor_s > 1.5 * self.profile.watched_s
        has_both = all("throughput" in each.coefficients for each in (before, model))
        goal: Goal = "throughput" if is_busy and has_both else "latency"
        ratio = self._ms(new, model, goal) / self._ms(self.parameters, before, goal)
        ratio /= model.slowness(before)
        after = load_cost_model(model.library, model.machine, "cjp")
        error = ratio_error(before.error(goal), after.error(goal))
        return RunTimes(self.profile.watched_s, ratio * self.profile.watched_s, error)

    def _ms(self, parameters: ParameterSet, model: CostModel, goal: Goal) -> float:
        widths = self.profile.batch_widths.items()
        return sum(
            n * model.predicted_ms(_bootstrap(parameters, width), goal) for width, n in widths
        )


def _bootstrap(parameters: ParameterSet, together: int) -> ParameterSet:
    """One bootstrap of its compute set, in a batch."""
    pattern, values, noise = bundled_pattern("configuration"), parameters.values, parameters.noise
    arguments = {
        name: parameters.arguments[name]
        for name in ("p", "message_modulus", "threads", "ks32_log2_q")
    }
    arguments |= {"public_key": "none", "compression": False, "bootstraps": 1, "together": together}
    outline = pattern.outline(pattern.bind(arguments), values)
    own = {name: values[name] for name in (*outline.ranges, *outline.choices)}
    keys = {"pbs": noise["pbs"], "ks": noise["ks"], "oprf": noise["pbs"]}
    return ParameterSet(pattern, arguments, own, keys)
