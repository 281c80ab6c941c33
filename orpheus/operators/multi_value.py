"""The multi-value bootstrap: several tables of one input for one rotation.

A table's polynomial is a constant polynomial times a factor, the table's jumps at the windows'
edges. One node rotates the constant; a second applies each factor, which multiplies the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench, Form, Noise, Operator, Wire
from orpheus.circuit.bench import as_rows
from orpheus.errors import InputError
from orpheus.operators.accumulator_rotation import enter_once
from orpheus.operators.blind_rotation import BootstrapKey, Rotation
from orpheus.operators.glwe import first_phases, noiseless_glwes
from orpheus.operators.tables import Encoding
from orpheus.parameters import Secret, Work

#: Each table's values, by message. Entries past a table's end are zero.
Rows = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class ConstantRotation(Rotation):
    """Its output is a whole GLWE. `expected` stays the input's plaintext, for the extraction."""

    target: Encoding

    def run(self, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
        (batch,), key = inputs, self.key
        half_step = np.uint64(2**63 // self.target.period)
        constant = np.full(int(key.target.degree), half_step)
        accumulator = bench.once((key.name, self.target), lambda: key.trivial(bench, constant))
        glwes = key.rotate(bench, batch, accumulator)
        # Every coefficient is ± half a step. The extraction's outputs check the signs.
        phases = first_phases(bench, key.target, glwes)
        errors = phases - np.where(phases < 2**63, half_step, -constant[:1])
        return [Batch(key.target, glwes, batch.expected, batch.expected + errors)]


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

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        rotated, p = inputs[0].noise, self.source.p
        if self.any_table:
            plain, correlated = gain_bounds(self.source, self.target)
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

    def run(self, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
        (batch,), p = inputs, self.source.p
        layout = p, int(self.secret.degree), self.switch == "centered"
        native = _native.MultiValue(layout, self.tables, self.target.period)
        with bench.clock():
            words = native.extract(batch.ciphertexts, int(self.secret.rank))
        rows = as_rows(words, len(batch)).reshape(len(batch), len(self.tables), -1)
        messages = self.source.decode(batch.expected)
        values = (np.pad(table, (0, p - len(table)))[messages] for table in self.tables)
        return [
            Batch(self.secret, rows[:, index].copy(), self.target.encode(value))
            for index, value in enumerate(values)
        ]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        half_steps = np.full(
            (count, int(self.secret.degree)), 2**63 // self.target.period, np.uint64
        )
        zeros = np.zeros(count, np.uint64)
        return [Batch(self.secret, noiseless_glwes(bench, self.secret, half_steps), zeros, zeros)]


@lru_cache(maxsize=16)
def factors(tables: Rows, source: Encoding, target: Encoding) -> list[list[int]]:
    """Each table's jumps, nearest to zero, exactly as the library applies them.

    >>> factors(((0, 1, 2),), Encoding(3), Encoding(3))
    [[1, 0, -1]]
    """
    return _native.MultiValue((source.p, 2 * source.p, True), tables, target.period).factors


def gain_bounds(source: Encoding, target: Encoding) -> tuple[float, float]:
    """The most that any table multiplies a variance by: ‖v‖², and vᵀCv for correlated noise.

    vᵀCv is ‖v‖²/2 plus twice the mean square of the heights that the jumps climb through.
    """
    p, jump = source.p, target.period // 2
    if p % 2 == 0 and target.period == 2 * target.p:
        # With padding on both sides, only the last jump wraps, so the heights stay within one jump.
        plain = (p - 1) * (jump - 1) ** 2 + jump**2
        return plain, plain / 2 + 2 * jump**2
    # The steepest staircase.
    return p * jump**2, jump**2 * (p / 2 + (p**2 + 2) / 6)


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
