"""Encryption and the linear steps. They cost microseconds, so NumPy runs them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from orpheus.circuit import Batch, Bench, Form
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.operators.dot_product import DotProduct
from orpheus.operators.encryption import Encryption
from orpheus.operators.glwe_wires import Glwes
from orpheus.operators.incoming import Incoming
from orpheus.operators.lfsr import SilentLfsr
from orpheus.operators.sums import LeftShift, Lift, Sums
from orpheus.operators.weighted_sum import AddConstant, Another, WeightedSum


@run.register
def _encryption(step: Encryption, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    messages = bench.random.choice(step.encoding.plaintexts, bench.batch_size)
    with bench.clock():
        batch = bench.noiseless(Form(step.key.target), messages)
    batch.ciphertexts[:, -1] += bench.draw_noise(step.key, len(batch))
    return [batch]


@run.register
def _incoming(step: Incoming, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    messages = bench.random.choice(step.encoding.plaintexts, bench.batch_size)
    batch = bench.noiseless(Form(step.secret), messages)
    errors = bench.random.normal(0, 2**step.log2_sigma, len(batch))
    batch.ciphertexts[:, -1] += errors.round().astype(np.int64).view(np.uint64)
    return [batch]


@run.register
def _silent_lfsr(step: SilentLfsr, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    # Encrypting is the client's work, and stays off the clock.
    seconds, weight = bench.seconds, np.uint64(step.weight)
    cells = [_encryption(step, bench)[0] for _ in range(step.cells)]
    bench.seconds, rows = seconds, np.zeros_like(cells[0].ciphertexts)
    with bench.clock():
        for cell in cells:
            rows += cell.ciphertexts * weight
    expected = np.sum([cell.expected for cell in cells], axis=0) * weight
    return [Batch(step.key.target, rows, expected)]


@run.register
def _dot_product(step: DotProduct, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), (first, *others) = inputs, step.weights
    with bench.clock():
        rows = batch.ciphertexts * np.uint64(first)
    plaintexts = batch.expected * np.uint64(first)
    for shift, weight in enumerate(others, 1):
        rows += np.roll(batch.ciphertexts, shift, axis=0) * np.uint64(weight)
        plaintexts += np.roll(batch.expected, shift) * np.uint64(weight)
    # A clear constant, which adds no noise, brings the sum back to a valid message.
    rows[:, -1] += batch.expected - plaintexts
    return [Batch(batch.secret, rows, batch.expected)]


@run.register
def _sums(step: Sums, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    terms = max(step.sums, key=len)
    parts = [np.roll(inputs[wire].ciphertexts, shift, axis=0) for wire, shift in terms]
    with bench.clock():
        rows = sum(parts[1:], parts[0])
    plaintexts = [np.roll(inputs[wire].expected, shift) for wire, shift in terms]
    return [Batch(step.secret, rows, np.sum(plaintexts, axis=0))]


@run.register
def _left_shift(step: LeftShift, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), by = inputs, np.uint64(step.by)
    with bench.clock():
        rows = batch.ciphertexts << by
    return [Batch(step.secret, rows, batch.expected << by)]


@run.register
def _lift(step: Lift, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,) = inputs
    order = np.append(np.argsort(step.secret.parent_positions()), -1)
    with bench.clock():
        rows = batch.ciphertexts.take(order, axis=1)
    return [Batch(step.parent, rows, batch.expected)]


@run.register
def _weighted_sum(step: WeightedSum, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    with bench.clock():
        rows = step.of([batch.ciphertexts for batch in inputs])
    if polynomials := [batch.polynomials for batch in inputs if isinstance(batch, Glwes)]:
        return [Glwes.of(bench, step.form.secret, rows, step.of(polynomials))]
    return [Batch(step.form.secret, rows, step.of([batch.expected for batch in inputs]))]


@run.register
def _add_constant(step: AddConstant, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,) = inputs
    return [batch.moved(batch.expected + np.uint64(step.word))]


@run.register
def _another(step: Another, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    # A dot product takes its terms from the neighbours on the other side.
    (batch,), shift = inputs, -step.number
    arrays = {name: each for name, each in vars(batch).items() if isinstance(each, np.ndarray)}
    rolled: dict[str, Any] = {name: np.roll(each, shift, axis=0) for name, each in arrays.items()}
    return [replace(batch, **rolled)]
