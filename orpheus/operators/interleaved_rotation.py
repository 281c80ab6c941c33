"""Several tables for one rotation, in adjacent coefficients (Chillotti et al., ePrint 2021/729)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Form, Noise, Wire
from orpheus.circuit.noise import Draw
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.blind_rotation import (
    BootstrapKey,
    Rotation,
    require_own_ring,
    rotation_input,
)
from orpheus.operators.tables import Table
from orpheus.parameters import Number

MAX_TABLES = 64


@dataclass(frozen=True)
class InterleavedRotation(Rotation):
    has_exact_noise: ClassVar[bool] = True
    tables: tuple[Table, ...]
    switch: str | None
    coarser: int

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [*super().outputs(*inputs)] * len(self.tables)

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [self._coefficient(added, place) for place in range(len(self.tables))]

    def _coefficient(self, added: Noise, place: int) -> Noise:
        """`added.shifted(place / N)` for an array of N, as a sum of independent draws.

        The coherent share is a sum of N steps, and the first `place` of them have changed sign.
        """
        degree, steps = self.key.target.degree, len(self.tables) - 1
        weights: dict[Draw, Number] = {}
        for draw, weight in added.weights.items():
            coherence = draw.source.coherence if draw.source.correlated else 0.0
            factors: dict[object, Number] = {("own", place): np.sqrt(1 - coherence)}
            if coherence:
                factors["shared"] = np.sqrt(coherence * np.maximum(1 - steps / degree, 0))
                step = np.sqrt(coherence / degree)
                factors |= {("step", i): -step if i < place else step for i in range(steps)}
            weights |= {draw._replace(copy=(label,)): weight * f for label, f in factors.items()}
        return Noise(weights)

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        for table in self.tables:
            table.check()
        return [table.clear_run(inputs[0]) for table in self.tables]


def interleaved_rotation(
    x: Wire,
    key: BootstrapKey,
    tables: Sequence[Table],
    *,
    name: str = "interleaved_rotation",
    probe: str | None = None,
) -> tuple[Wire, ...]:
    """Look `x` up in every table, by one rotation. Its input is a critical probe.

    After `modulus_switch(..., coarser=θ)` there is room for 2^θ tables.
    """
    if not 1 <= len(tables) <= MAX_TABLES or not all(isinstance(each, Table) for each in tables):
        raise InputError(f"`{name}` takes a list of 1 to {MAX_TABLES} Tables")
    if len({table.source for table in tables}) > 1:
        raise InputError(f"the tables of `{name}` must read one encoding")
    if (needed := (len(tables) - 1).bit_length()) > x.form.coarser:
        raise InputError(f"{len(tables)} tables need `modulus_switch(..., coarser={needed})`")
    require_own_ring(x.circuit, key)
    rotation = InterleavedRotation(key, tuple(tables), x.form.switch, x.form.coarser)
    results = x.circuit.apply(rotation, x, name=name)
    assert results[0].node is not None
    rotation_input(x, key, tables[0].source, probe or f"before_{results[0].node.name}")
    return results
