"""The keyswitch, the modulus switch and the rotations by a bootstrap key."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench
from orpheus.circuit.bench import as_rows
from orpheus.circuit.declaration import KERNEL
from orpheus.libraries.tfhe_rs.runs import other_rotations
from orpheus.libraries.tfhe_rs.runs.dispatch import fits_its_run, run
from orpheus.libraries.tfhe_rs.runs.groups import in_groups
from orpheus.operators.blind_rotation import (
    BlindRotation,
    BootstrapKey,
    OtherBootstrapKey,
    Rotation,
)
from orpheus.operators.glwe import extract
from orpheus.operators.interleaved_rotation import InterleavedRotation
from orpheus.operators.keyswitch import Keyswitch, KeyswitchKey
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.ring_product import MAX_BASE_LOG
from orpheus.operators.tables import Table
from orpheus.operators.unrolled_rotation import UnrolledKey
from orpheus.parameters import Words
from orpheus.parameters.quantities import rounded_to, to_torus, to_words


@fits_its_run.register
def _keyswitch_fits(step: Keyswitch) -> bool:
    return _is_native(step.key)


@fits_its_run.register
def _rotation_fits(step: Rotation) -> bool:
    key = step.key
    is_other = isinstance(key, OtherBootstrapKey)
    return not is_other or (_is_native(key) and key.gadget.integers[0] <= MAX_BASE_LOG)


def _is_native(key: KeyswitchKey | BootstrapKey) -> bool:
    """Whether the modulus is a power of two that fits a word, and holds the gadget."""
    bits = math.prod(key.gadget.integers)
    return key.log2_q in range(65) and bits <= key.log2_q - (key.log2_q in (32, 64))


@run.register
def _keyswitch(step: Keyswitch, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), key = inputs, step.key
    native = bench.once(key.name, lambda: _keyswitch_key(key, bench))
    switched = in_groups(
        bench, batch.ciphertexts, key.together, lambda lwes: native.apply(lwes, bench.parallel)
    )
    return [Batch(key.target, switched, batch.expected)]


@run.register
def _modulus_switch(step: ModulusSwitch, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), bits = inputs, bench.bits(step.secret)
    rows, log2_modulus = batch.ciphertexts, int(step.degree).bit_length()
    if step.grouping > 1:
        with bench.clock():
            words = _native.grouped_phases(rows, bits, log2_modulus, step.grouping)
        return [Batch(step.secret, rows, batch.expected, as_rows(words, len(batch))[:, 0])]
    centered = step.kind == "centered"
    # The centered switch subtracts half a step by design, which is not noise.
    half_step = np.uint64(centered << (63 - log2_modulus))
    mean = step.secret.distribution.mean
    with bench.clock():
        # tfhe-rs switches to under 32 bits, and centres as for a binary secret.
        if log2_modulus < 32 and (mean == 0.5 or not centered):
            words = _native.switch_modulus(rows, len(bits), log2_modulus, centered)
            rows = as_rows(words, len(batch))
        else:
            masks = rounded_to(rows[:, :-1], log2_modulus)
            drift = to_words(centered * mean * to_torus(masks - rows[:, :-1]).sum(axis=1))
            bodies = rounded_to(rows[:, -1] + drift - half_step, log2_modulus)
            rows = np.column_stack([masks, bodies])
    phases = rows[:, -1] - rows[:, :-1] @ bits + half_step
    return [Batch(step.secret, rows, batch.expected, phases)]


@run.register
def _blind_rotation(step: BlindRotation, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    return _look_up(step, (step.table,), bench, inputs[0])


@run.register
def _interleaved_rotation(
    step: InterleavedRotation, bench: Bench, *inputs: Batch
) -> Sequence[Batch]:
    return _look_up(step, step.tables, bench, inputs[0])


def _look_up(
    step: BlindRotation | InterleavedRotation, tables: tuple[Table, ...], bench: Bench, batch: Batch
) -> list[Batch]:
    """After a coarser switch, each step of the rotation has a coefficient for each table."""
    key, degree = step.key, int(step.key.degree)
    laid_out = [table.accumulator(degree >> step.coarser, step.switch) for table in tables]
    polynomial = np.zeros((degree >> step.coarser, 1 << step.coarser), np.uint64)
    polynomial[:, : len(tables)] = np.column_stack([entries for entries, _ in laid_out])
    label = key.name, tables, step.switch, step.coarser
    accumulator = bench.once(label, lambda: key.trivial(bench, polynomial.ravel()))
    glwes, results = key.rotate(bench, batch, accumulator), []
    for place, (table, (_, constant)) in enumerate(zip(tables, laid_out, strict=True)):
        rows = extract(glwes, int(key.target.degree), place)
        rows[:, -1] += constant
        results.append(Batch(key.target, rows, table.look_up(batch.expected)))
    return results


def rotate(key: BootstrapKey, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
    """Rotate one GLWE, or one for each input, under the clock."""
    if isinstance(key, OtherBootstrapKey) and (
        key.truncates or key.source.distribution.kind != "binary" or key.log2_q not in (32, 64)
    ):
        return other_rotations.rotate(key, bench, inputs, accumulators)
    native = bench.once(key.name, lambda: _bootstrap_key(key, bench))
    glwes = accumulators.reshape(-1, int((key.target.rank + 1) * key.degree))

    def step(lwes: Words) -> bytes:
        # Copies of the inputs need copies of their accumulators.
        is_filled = 1 < len(glwes) == len(inputs) < len(lwes)
        own = np.resize(glwes, (len(lwes), glwes.shape[1])) if is_filled else glwes
        return native.rotate(lwes, own, bench.parallel)

    with _cores(key, bench):
        return in_groups(bench, inputs.ciphertexts, key.together, step)


def _keyswitch_key(key: KeyswitchKey, bench: Bench) -> _native.KeyswitchKey:
    dimensions = int(key.source.dimension), int(key.target.dimension)
    recipe = bench.recipe(key, key.source)
    return _native.KeyswitchKey(
        dimensions, key.gadget.integers, int(key.log2_q), recipe, key.backend.name == KERNEL
    )


def _bootstrap_key(key: BootstrapKey, bench: Bench) -> _native.BootstrapKey:
    shape = int(key.source.dimension), int(key.target.rank), int(key.target.degree)
    recipe = bench.recipe(key, key.source)
    return _native.BootstrapKey(
        shape,
        key.gadget.integers,
        int(key.log2_q),
        key.grouping,
        recipe,
        key.backend.name == KERNEL,
        key.native_unrolling if isinstance(key, UnrolledKey) else None,
    )


@contextmanager
def _cores(key: BootstrapKey, bench: Bench) -> Iterator[None]:
    """Hold the threads that a multi-bit rotation starts to the cores that it is offered."""
    if (
        key.grouping == 1
        or key.backend.name == KERNEL
        or bench.parallel
        or not hasattr(os, "sched_setaffinity")
    ):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[: key.threads])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
