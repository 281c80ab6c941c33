"""The steps of a tree bootstrap: many tables for one rotation, packing, and rotating the result."""

from collections.abc import Sequence

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench
from orpheus.circuit.bench import as_rows
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.libraries.tfhe_rs.runs.ring import ring_key
from orpheus.operators.accumulator_rotation import AccumulatorRotation, Tables
from orpheus.operators.automorphism_packing import AutomorphismPacking
from orpheus.operators.glwe import extract, first_phases
from orpheus.operators.multi_value import ConstantRotation, Extraction
from orpheus.operators.packing import Packing, PackingKey


@run.register
def _constant_rotation(step: ConstantRotation, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), key = inputs, step.key
    half_step = np.uint64(2**63 // step.target.period)
    constant = np.full(int(key.target.degree), half_step)
    accumulator = bench.once((key.name, step.target), lambda: key.trivial(bench, constant))
    glwes = key.rotate(bench, batch, accumulator)
    # Every coefficient is ± half a step. The extraction's outputs check the signs.
    phases = first_phases(bench, key.target, glwes)
    errors = phases - np.where(phases < 2**63, half_step, -constant[:1])
    return [Batch(key.target, glwes, batch.expected, batch.expected + errors)]


@run.register
def _extraction(step: Extraction, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), p = inputs, step.source.p
    layout = p, int(step.secret.degree), step.switch == "centered"
    native = _native.MultiValue(layout, step.tables, step.target.period)
    with bench.clock():
        words = native.extract(batch.ciphertexts, int(step.secret.rank))
    rows = as_rows(words, len(batch)).reshape(len(batch), len(step.tables), -1)
    messages = step.source.decode(batch.expected)
    values = (np.pad(table, (0, p - len(table)))[messages] for table in step.tables)
    return [
        Batch(step.secret, rows[:, index].copy(), step.target.encode(value))
        for index, value in enumerate(values)
    ]


@run.register
def _packing(step: Packing | AutomorphismPacking, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    key, count, counts = step.key, len(inputs[0]), (step.tables, step.entries)
    native = _packing_key(key, bench) if isinstance(key, PackingKey) else ring_key(key, bench)
    layout = step.index.p, int(key.target.degree), step.switch == "centered"
    rows = np.stack([batch.ciphertexts for batch in inputs], axis=1)
    with bench.clock():
        words = native.pack(layout, rows, *counts, bench.parallel)
    glwes = as_rows(words, count).reshape(count, step.tables, -1)
    entries = np.zeros((count, step.tables, step.index.p), np.uint64)
    expected = np.stack([batch.expected for batch in inputs], axis=1)
    entries[..., : step.entries] = expected.reshape(count, *counts)
    outputs = []
    for table in range(step.tables):
        packed, plain = glwes[:, table].copy(), entries[:, table]
        phases = first_phases(bench, key.target, packed)
        outputs.append(Tables(key.target, packed, plain[:, 0], phases, entries=plain))
    return outputs


@run.register
def _accumulator_rotation(
    step: AccumulatorRotation, bench: Bench, *inputs: Batch
) -> Sequence[Batch]:
    (selector, tables), target = inputs, step.key.target
    assert isinstance(tables, Tables)
    rotated = step.key.rotate(bench, selector, tables.ciphertexts)
    chosen = tables.entries[np.arange(len(tables)), step.index.decode(selector.expected)]
    return [Batch(target, extract(rotated, int(target.degree)), chosen)]


def _packing_key(key: PackingKey, bench: Bench) -> _native.PackingKey:
    def generate() -> _native.PackingKey:
        shape = int(key.source.dimension), int(key.target.rank), int(key.target.degree)
        return _native.PackingKey(shape, key.gadget.integers, bench.recipe(key, key.source))

    return bench.once(key.name, generate)
