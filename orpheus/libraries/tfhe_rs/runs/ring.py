"""The steps of circuit bootstrapping, the lookup by CMuxes that follows them, and dense packing."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench, Form
from orpheus.circuit.bench import as_rows
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.libraries.tfhe_rs.runs.groups import in_groups
from orpheus.operators.cmux_lookup import CmuxLookup
from orpheus.operators.dense_packing import DensePacking
from orpheus.operators.glwe import extract, glwe_batch, noiseless_glwes
from orpheus.operators.many_table_rotation import ManyTableRotation, signed_levels
from orpheus.operators.ring_keyswitch import RingKeyswitch
from orpheus.operators.ring_product import RingKey
from orpheus.operators.scheme_switch import SchemeSwitch, ggsw_plaintexts
from orpheus.operators.trace import Trace, level_plaintexts
from orpheus.operators.unrolled_rotation import UnrolledKey
from orpheus.parameters import Words


@run.register
def _ring_keyswitch(step: RingKeyswitch, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), native = inputs, ring_key(step.key, bench)
    with bench.clock():
        words = native.apply(batch.ciphertexts, bench.parallel)
    return [Batch(step.key.target, as_rows(words, len(batch)), batch.expected)]


@run.register
def _many_table_rotation(step: ManyTableRotation, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), key, ring = inputs, step.key, step.key.target
    if isinstance(key, UnrolledKey):
        table = bench.once(step, lambda: key.trivial(bench, _level_table(step)))
        glwes = replace(key, together=step.together).rotate(bench, batch, table)
    else:
        native, gadget = ring_key(key, bench), step.selector.integers
        # With a zero mask the first CMux adds no noise, which would bias a stand-in's few steps.
        zero = noiseless_glwes(bench, ring, 1) if key.source.balanced else None

        def rotate(lwes: Words) -> bytes:
            return native.apply(lwes, bench.parallel, gadget, step.together, zero)

        glwes = in_groups(bench, batch.ciphertexts, step.together, rotate)
    expected = signed_levels(batch.expected >> np.uint64(63), step.selector)
    return [glwe_batch(bench, ring, glwes, expected)]


def _level_table(step: ManyTableRotation) -> Words:
    """The levels for the bit 0 in turn, and from a quarter turn on those for the bit 1."""
    levels = signed_levels(np.arange(2, dtype=np.uint64), step.selector)
    slots = 1 << (levels.shape[1] - 1).bit_length()
    padded = np.pad(levels, ((0, 0), (0, slots - levels.shape[1])))
    return np.tile(padded, int(step.key.target.degree) // 2 // slots).ravel()


@run.register
def _trace(step: Trace, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), ring, native = inputs, step.key.target, ring_key(step.key, bench)
    with bench.clock():
        words = native.apply(batch.ciphertexts, bench.parallel, step.selector.integers)
    bits = (batch.expected[:, 0].view(np.int64) > 0).astype(np.uint64)
    expected = level_plaintexts(bits, ring, step.selector)
    return [glwe_batch(bench, ring, as_rows(words, len(batch)), expected)]


@run.register
def _scheme_switch(step: SchemeSwitch, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), ring, native = inputs, step.key.target, ring_key(step.key, bench)
    with bench.clock():
        words = native.apply(batch.ciphertexts, bench.parallel, step.selector.integers)
    bits = (batch.expected[:, 0] != 0).astype(np.uint64)
    expected = ggsw_plaintexts(bench, bits, ring, step.selector)
    return [glwe_batch(bench, ring, as_rows(words, len(batch)), expected)]


@run.register
def _cmux_lookup(step: CmuxLookup, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), ring = inputs, step.ring
    tables = bench.once(
        (step.bits, step.tables, step.value_bits), lambda: _worst_tables(step, bench)
    )
    # An index takes its bits from anywhere in the batch. The first table's entry is probed.
    count = max(len(batch), bench.batch_size)
    indices = bench.random.integers(len(batch), size=(count, step.bits), dtype=np.uint64)
    shape = int(ring.rank), int(ring.degree), step.bits
    with bench.clock():
        words = _native.cmux_look_up(
            shape, step.selector.integers, batch.ciphertexts, indices, tables, bench.parallel
        )
    bits = batch.expected[:, -int(ring.degree)] != 0
    entries = bits[indices] @ (1 << np.arange(step.bits))
    rows = as_rows(words, count)[:, : int(ring.dimension) + 1].copy()
    return [Batch(ring, rows, tables[0, entries])]


@run.register
def _dense_packing(step: DensePacking, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), ring, native = inputs, step.key.target, ring_key(step.key, bench)
    # Only full GLWEs are packed, and the clock counts the batch's share of them.
    degree = int(ring.degree)
    count = math.ceil(len(batch) / degree)
    others = bench.noiseless(Form(ring), np.zeros(count * degree - len(batch), np.uint64))
    lwes, before = np.concatenate([batch.ciphertexts, others.ciphertexts]), bench.seconds
    with bench.clock():
        words = native.pack_densely(lwes, bench.parallel)
    bench.seconds = before + (bench.seconds - before) * len(batch) / len(lwes)
    # Each coefficient is sample-extracted to an LWE ciphertext.
    glwes = as_rows(words, count)
    rows = np.stack([extract(glwes, degree, i) for i in range(min(degree, len(batch)))], axis=1)
    return [Batch(ring, rows.reshape(-1, lwes.shape[1])[: len(batch)], batch.expected)]


def ring_key(key: RingKey, bench: Bench) -> _native.RingKey:
    def generate() -> _native.RingKey:
        shape = int(key.source.dimension), int(key.target.rank), int(key.target.degree)
        recipe = bench.recipe(key, key.source)
        return _native.RingKey(key.purpose, shape, key.gadget.integers, recipe)

    return bench.once(key.name, generate)


def _worst_tables(step: CmuxLookup, bench: Bench) -> Words:
    """Random, except that the bit of the first CMux flips every entry's top bit."""
    first_bit = min(step.bits - 1, int(step.ring.degree).bit_length() - 1)
    shape = step.tables, 2 ** (step.bits - 1 - first_bit), 1, 2**first_bit
    half = bench.random.integers(2, size=shape, dtype=np.uint64)
    tables = np.concatenate([half, np.uint64(1) - half], axis=2)
    tables = tables.reshape(step.tables, -1) << np.uint64(63)
    lower = bench.random.integers(2 ** (step.value_bits - 1), size=tables.shape, dtype=np.uint64)
    return tables | lower << np.uint64(64 - step.value_bits)
