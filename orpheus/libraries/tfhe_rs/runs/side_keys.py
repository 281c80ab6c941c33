"""Public-key encryption and the packing of lists, on tfhe-rs under either library."""

from collections.abc import Sequence

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench
from orpheus.circuit.bench import as_rows
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.operators.keyswitch import KeyswitchKey
from orpheus.operators.list_packing import ListPacking
from orpheus.operators.public_key import PublicEncryption


@run.register
def _public_encryption(step: PublicEncryption, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    key, messages = step.key, bench.random.choice(step.encoding.plaintexts, bench.batch_size)
    secret, sampler = bench.bits(key.target), bench.noise[key.name].sampler
    key_seed = bench.once(key.name, bench.seed)
    # The slots of one list share their randomness, so each message has a list of its own. This
    # makes the key anew each time, and stays off the clock.
    lists = [
        _native.encrypt_with_public_key(secret, sampler, each, (key_seed, bench.seed()))
        for each in messages[:, None]
    ]
    return [Batch(key.target, as_rows(b"".join(lists), len(lists)), messages)]


@run.register
def _list_packing(step: ListPacking, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), key, count = inputs, step.key, int(step.count)
    native, outputs = list_packing_key(key, bench), []
    for lwes in np.array_split(batch.ciphertexts, -(-len(batch) // count)):
        # Copies fill the GLWE: each adds other coefficients of the key's noise to a slot.
        filled = lwes if bench.blank else np.resize(lwes, (count, lwes.shape[1]))
        before = bench.seconds
        with bench.clock():
            words = native.apply(filled, bench.parallel)
        bench.seconds = before + (bench.seconds - before) * len(lwes) / len(filled)
        outputs.append(as_rows(words, len(filled))[: len(lwes)])
    return [Batch(key.target, np.concatenate(outputs), batch.expected)]


def list_packing_key(key: KeyswitchKey, bench: Bench) -> _native.ListPackingKey:
    shape = int(key.source.dimension), int(key.target.rank), int(key.target.degree)
    return bench.once(
        key.name,
        lambda: _native.ListPackingKey(shape, key.gadget.integers, bench.recipe(key, key.source)),
    )
