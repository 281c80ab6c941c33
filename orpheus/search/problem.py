"""What is asked of a search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from orpheus.circuit import Circuit, Limits, Margin, ParameterSet, Pattern, Probe
from orpheus.circuit.bounds import log2_perr_of
from orpheus.circuit.pattern import Argument
from orpheus.cost import Pricing
from orpheus.errors import InputError
from orpheus.parameters import BINARY, Number, Range, SecretDistribution
from orpheus.parameters.targets import Per
from orpheus.security import SecurityLevel

#: What a search may minimise in place of time.
SizeGoal = Literal["key-size", "ciphertext-size"]
#: A byte costs as much as this time, so that time only decides between sets of one size.
_MS_PER_BYTE = 2.0**20


def key_sizes(circuit: Circuit) -> list[Number]:
    return [size for key in circuit.keys.values() for size in key.size_terms]


def size_costs(circuit: Circuit, goal: SizeGoal | None) -> list[Number]:
    """The terms that the goal adds to a set's time."""
    if goal == "key-size":
        return [_MS_PER_BYTE * size for size in key_sizes(circuit)]
    return [_MS_PER_BYTE * wire.form.size_bytes for wire in circuit.sent] if goal else []


@dataclass(frozen=True)
class Space:
    """A user's changes to a pattern's search space, and the library's."""

    #: New (low, high) bounds, by variable.
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    #: Choices that are not left open, such as {"modulus_switch": "standard"}.
    choices: Mapping[str, int | str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)

    def range_of(self, name: str, declared: Range) -> Range:
        return declared.between(name, *self.ranges[name]) if name in self.ranges else declared

    def allows(self, name: str, option: Any) -> bool:
        if name in self.ranges:
            if not isinstance(option, int):
                raise InputError(f"`{name}` is a choice between words and takes no range")
            if not self.ranges[name][0] <= option <= self.ranges[name][1]:
                return False
        return str(self.choices.get(name, option)) == str(option)


@dataclass(frozen=True)
class Problem:
    pattern: Pattern
    #: As `Pattern.bind` returns them.
    arguments: Mapping[str, Argument]
    log2_perr: float
    security: SecurityLevel
    pricing: Pricing
    space: Space = field(default_factory=Space)
    per: Per = "bootstrap"
    max_key_bytes: float = math.inf
    size_goal: SizeGoal | None = None

    def secure_variance(
        self,
        key: str,
        dimension: Number,
        log2_q: float,
        secret: SecretDistribution = BINARY,
        degree: Number = 1,
    ) -> Number:
        return self.security.under(secret).variance(dimension, log2_q, degree)

    def variance_budget(self, probe: Probe) -> Number:
        """The most variance that a critical probe could have if every other were silent."""
        assert probe.margin is not None
        return self.budget_at(probe.margin, probe.count, probe.wire.noise.key_spread)

    def budget_at(self, margin: Margin, count: Number, key_spread: Number) -> Number:
        passes = np.log2(count) if self.per == "block" else 0.0
        return margin.budget(self.log2_perr - passes, key_spread)

    def parameter_set(self, values: Mapping[str, int | str]) -> ParameterSet:
        return secure_set(self.pattern, self.arguments, values, self.security)

    def is_met_by(self, parameters: ParameterSet) -> bool:
        circuit = parameters.circuit
        return (
            parameters.key_bytes <= self.max_key_bytes
            and log2_perr_of(circuit, self.per) <= self.log2_perr
            and all(
                probe.max_variance is None or probe.wire.noise.variance <= probe.max_variance
                for probe in circuit.probes.values()
            )
        )


def secure_set(
    pattern: Pattern,
    arguments: Mapping[str, Argument],
    values: Mapping[str, int | str],
    security: SecurityLevel,
) -> ParameterSet:
    """These values, with the least noise that keeps every key at the level."""
    keys = pattern.trace(pattern.bind(arguments), values, lambda *_: 0.0).keys.values()
    noise = {key.name: security.noise_of(key) for key in keys}
    return ParameterSet(pattern, arguments, values, noise)
