"""A table over several digits, by the tree method of Guimarães, Borin and Aranha."""

import numpy as np

from orpheus.circuit import Circuit, Form, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    accumulator_rotation,
    bootstrap_key,
    dot_product,
    keyswitch,
    keyswitch_key,
    modulus_switch,
    multi_value,
    packing,
    packing_key,
)
from orpheus.operators.blind_rotation import rotation_input
from orpheus.parameters import Range

DEGREES = Range(256, 16384, powers_of_two=True, usual=(512, 4096), limits=(32, 65536))
MAX_ENTRIES = 2**24


@pattern
def tree_lut(c: Circuit, p: int, digits: int = 2, outputs: int = 1, norm: float = 1.0) -> None:
    """Any table of several digits modulo p: one multi-value rotation, then packed accumulators.

    digits: how many digits the table reads.
    outputs: how many digits it gives.
    norm: the largest 2-norm of the weights between two tables.
    """
    if not (p <= 256 and 2 <= digits <= 24 and outputs >= 1 and outputs * p**digits <= MAX_ENTRIES):
        raise InputError(
            "tree_lut takes P up to 256, 2 digits or more, 1 output or more, and at most 2^24 "
            "entries in all"
        )
    log2_q = c.choice("keyswitch_bits", (32, 64))
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe", degrees=DEGREES)
    ks = keyswitch_key(c, "ks", ring, short, log2_q=log2_q)
    pbs = bootstrap_key(c, "pbs", short, ring)
    # The tables' factors multiply the first rotation's noise, so it has a key of its own.
    tree_pbs = bootstrap_key(c, "tree_pbs", short, ring)
    packer = packing_key(c, "packing", ring, ring)
    c.soft_constraints.append(ring.dimension <= 4096)
    digit = Encoding(p)

    x = start = c.loop(Form(ring), digit.plaintexts)
    with c.repeat(digits):
        x = modulus_switch(keyswitch(dot_product(x, norm), ks), pbs)
        rotation_input(x, pbs, digit, "before_rotation")
    # A run looks up random tables; the declared noise holds for every table.
    examples = np.random.default_rng(0).permuted(np.tile(range(p), (p, 1)), axis=1).tolist()
    groups = outputs * p ** (digits - 2)
    entries = multi_value(x, tree_pbs, examples, digit, digit, any_table=True, times=groups)
    for depth in range(digits - 1):
        with c.repeat(groups // p**depth):
            (table,) = packing([entries], packer, digit, x.form.switch)
            entries = (accumulator_rotation(x, table, pbs),) * p
    c.close(start, c.probe("after_table", entries[0]))
