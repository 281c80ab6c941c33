"""What a pattern declares, in plain terms."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from orpheus.circuit.graph import Probe
from orpheus.circuit.loader import bundled_patterns, load_pattern
from orpheus.circuit.pattern import Argument, Pattern
from orpheus.errors import InputError
from orpheus.parameters import Range
from orpheus.parameters.quantities import log2_sigma_of

#: Where neither the user nor the pattern gives a modulus, the first of these that it accepts.
_MODULI = (16, *range(2, 258))


@dataclass(frozen=True)
class KeyOutline:
    name: str
    secret: str
    log2_q: float


@dataclass(frozen=True)
class StepOutline:
    name: str
    repeat: float
    noise: list[str]
    subroutines: list[str]


@dataclass(frozen=True)
class ProbeOutline:
    name: str
    after: str
    bound: str | None


@dataclass(frozen=True)
class Outline:
    """The graph under the choices given, and the first option of each other."""

    name: str
    description: str
    arguments: dict[str, Argument]
    variables: dict[str, Range]
    choices: dict[str, tuple[Any, ...]]
    keys: list[KeyOutline]
    steps: list[StepOutline]
    probes: list[ProbeOutline]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def list_patterns() -> dict[str, str]:
    """Each bundled pattern's name, and the first paragraph of its description."""
    return {
        name: " ".join(load_pattern(name).description.partition("\n\n")[0].split())
        for name in bundled_patterns()
    }


def explain_pattern(
    pattern: str | Path | Pattern,
    arguments: Mapping[str, Argument] | None = None,
    choices: Mapping[str, int | str] | None = None,
) -> Outline:
    declared, given = load_pattern(pattern), dict(arguments or {})
    modulus = declared.parameters["p"]
    if given.get("p") is not None or modulus.default is not modulus.empty:
        return _outline(declared, given, choices or {})
    refusals = []
    for p in _MODULI:
        try:
            return _outline(declared, given | {"p": p}, choices or {})
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _outline(
    declared: Pattern, given: Mapping[str, Argument], choices: Mapping[str, int | str]
) -> Outline:
    bound = declared.bind(given)
    circuit = declared.outline(bound, choices)
    for name in sorted(choices.keys() - circuit.choices.keys()):
        raise InputError(
            f"`{name}` is not a choice here. The choices are: {', '.join(circuit.choices)}"
        )
    declared.check(bound, circuit)
    return Outline(
        declared.name,
        declared.description,
        bound,
        circuit.ranges,
        circuit.choices,
        [KeyOutline(name, key.target.name, key.log2_q) for name, key in circuit.keys.items()],
        [
            StepOutline(
                name,
                float(node.repeat),
                list(node.operator.added_noise()),
                [work.subroutine for work in node.operator.work()],
            )
            for name, node in circuit.nodes.items()
        ],
        [
            ProbeOutline(
                name, p.wire.node.name if p.wire.node else "the previous iteration", _bound(p)
            )
            for name, p in circuit.probes.items()
        ],
    )


def _bound(probe: Probe) -> str | None:
    bounds = []
    if probe.margin is not None:
        bounds.append(f"fails past 1/{1 / np.float64(probe.margin.width):g} of the torus")
    if probe.max_variance:
        bounds.append(f"σ at most 2^{log2_sigma_of(probe.max_variance):g} of q = 2^64")
    return ", ".join(bounds) or None
