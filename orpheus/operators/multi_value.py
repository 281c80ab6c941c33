"""The multi-value bootstrap: several tables of one input for one rotation.

A table's polynomial is a constant polynomial times a factor, the table's jumps at the windows'
edges. One node rotates the constant; a second applies each factor, which multiplies the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, pairwise
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Form, Noise, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.accumulator_rotation import enter_once
from orpheus.operators.blind_rotation import BootstrapKey, Rotation
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.tables import Encoding, window_messages
from orpheus.parameters import BINARY, Secret, Work

#: Each table's values, by message. Entries past a table's end are zero.
Rows = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class ConstantRotation(Rotation):
    """Its output is a whole GLWE. `expected` stays the input's plaintext, for the extraction."""

    keeps_messages: ClassVar[bool] = True
    target: Encoding


@dataclass(frozen=True)
class Extraction(Operator):
    secret: Secret
    source: Encoding
    target: Encoding
    switch: str | None
    tables: Rows
    #: Whether the noise is bounded for any table, of which `tables` are only examples.
    any_table: bool

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.secret)] * len(self.tables)

    def features(self) -> tuple[str, ...]:
        return ("multi_value",)

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        rotated, p = inputs[0].noise, self.source.p
        if self.any_table:
            plain, correlated = gain_bounds(
                self.source, self.target, self.secret.distribution.coherence
            )
            bound = {
                draw: weight * math.sqrt(correlated if draw.source.correlated else plain)
                for draw, weight in rotated.weights.items()
            }
            return [Noise(bound)] * len(self.tables)
        edges = [(edge + 0.5) / p for edge in range(p)]
        return [
            rotated.convolved(tuple(compress(zip(edges, jumps, strict=True), jumps)))
            for jumps in factors(self.tables, self.source, self.target)
        ]

    def work(self) -> Sequence[Work]:
        samples = self.source.p * self.secret.dimension
        return [Work("multi_value_sum", (len(self.tables) + 1) * samples)]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        if inputs[0] is None:
            return []
        tables = np.array([table + (0,) * (self.source.p - len(table)) for table in self.tables])
        return list(self.target.encode(tables[:, self.source.index(inputs[0])]))

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        half_steps = np.full(
            (count, int(self.secret.degree)), 2**63 // self.target.period, np.uint64
        )
        zeros = np.zeros(count, np.uint64)
        return [Batch(self.secret, noiseless_glwes(bench, self.secret, half_steps), zeros, zeros)]


@lru_cache(maxsize=16)
def factors(tables: Rows, source: Encoding, target: Encoding) -> list[list[int]]:
    """Each table's factor: the differences of adjacent entries, centred, as a library must apply
    them.

    >>> factors(((0, 1, 2),), Encoding(3), Encoding(3))
    [[1, 0, -1]]
    """
    runs, period, every = window_messages(source.p), target.period, []
    for table in tables:
        heights = [sign * table[m] if m < len(table) else 0 for m, sign in runs]
        jumps, total = [], 0
        for low, high in pairwise(heights):
            up = (high - low) % period
            # Neighbours' errors are correlated, so a tie goes against the running sum.
            jumps.append(up - period if (2 * up, total) > (period, 0) else up)
            total += jumps[-1]
        every.append(jumps)
    return every


def gain_bounds(
    source: Encoding, target: Encoding, coherence: float = BINARY.coherence
) -> tuple[float, float]:
    """The most that any table multiplies a variance by: ‖v‖², and vᵀCv for correlated noise.

    For the coherent share, vᵀCv is four times the mean square of the heights that the jumps climb.
    """
    p, jump = source.p, target.period // 2
    if p % 2 == 0 and target.period == 2 * target.p:
        # With padding on both sides, only the last jump wraps, so the heights stay within one jump.
        plain, climbed = (p - 1) * (jump - 1) ** 2 + jump**2, 4.0 * jump**2
    else:
        # The steepest staircase.
        plain, climbed = p * jump**2, jump**2 * (p**2 + 2) / 3
    return plain, (1 - coherence) * plain + coherence * climbed


def multi_value(
    x: Wire,
    key: BootstrapKey,
    tables: Sequence[Sequence[int]],
    source: Encoding,
    target: Encoding,
    *,
    any_table: bool = False,
    times: int = 1,
    name: str = "multi_value",
    probe: str | None = None,
) -> tuple[Wire, ...]:
    """Look `x` up in every table. Its input is a critical probe, unless it is one already.

    With `any_table` the noise is a bound for whichever tables take these ones' place, and `times`
    counts that many such groups of tables for the one rotation.
    """
    rows = tuple(tuple(int(value) % target.p for value in table) for table in tables)
    if not rows or not all(1 <= len(row) <= source.p for row in rows):
        raise InputError(f"a multi-value bootstrap takes tables of 1 to p = {source.p} entries")
    if source.is_negacyclic or key.log2_q != 64 or target.period >= 2**32:
        raise InputError(
            "a multi-value bootstrap needs an odd p or a padding bit, a key modulo 2^64, and "
            "outputs of under 32 bits"
        )
    circuit = x.circuit
    circuit.require(key.target.degree >= 2 * source.p, "a window has two coefficients or more")
    (rotated,) = circuit.apply(ConstantRotation(key, target), x, name=name)
    assert rotated.node is not None
    enter_once(x, key, source, probe, rotated.node.name)
    extraction = Extraction(key.target, source, target, x.form.switch, rows, any_table)
    with circuit.repeat(times):
        return circuit.apply(extraction, rotated, name=f"{rotated.node.name}_extraction")
