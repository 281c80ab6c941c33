"""The keyswitch, the modulus switch and the rotations by a bootstrap key."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench
from orpheus.circuit.bench import as_rows
from orpheus.circuit.declaration import KERNEL
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.libraries.tfhe_rs.runs.groups import in_groups
from orpheus.operators.blind_rotation import BlindRotation, BootstrapKey
from orpheus.operators.glwe import extract
from orpheus.operators.keyswitch import Keyswitch, KeyswitchKey
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.parameters import Words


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
    with bench.clock():
        words = _native.switch_modulus(rows, len(bits), log2_modulus, centered)
    rows = as_rows(words, len(batch))
    # The centered switch subtracts half a step by design, which is not noise.
    half_step = np.uint64(centered << (63 - log2_modulus))
    phases = rows[:, -1] - rows[:, :-1] @ bits + half_step
    return [Batch(step.secret, rows, batch.expected, phases)]


@run.register
def _blind_rotation(step: BlindRotation, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), key, degree = inputs, step.key, int(step.key.target.degree)
    polynomial, constant = step.table.accumulator(degree, step.switch)
    accumulator = bench.once((key.name, step.table), lambda: key.trivial(bench, polynomial))
    rows = extract(key.rotate(bench, batch, accumulator), degree)
    rows[:, -1] += constant
    return [Batch(key.target, rows, step.table.look_up(batch.expected))]


def rotate(key: BootstrapKey, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
    """Rotate one GLWE, or one for each input, under the clock."""
    native = bench.once(key.name, lambda: _bootstrap_key(key, bench))
    glwes = accumulators.reshape(-1, int(key.target.dimension + key.target.degree))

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
    )


@contextmanager
def _cores(key: BootstrapKey, bench: Bench) -> Iterator[None]:
    """Hold the threads that a multi-bit rotation starts to the cores that it is offered."""
    if key.grouping == 1 or bench.parallel or not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[: key.threads])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
