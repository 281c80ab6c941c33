"""Tables of 4 to 12 bits: by a decomposition over F_p, by a tree, or by CMuxes."""

import numpy as np
import pytest

from orpheus.ciphers.rijndael import SBOX
from orpheus.program import Builder, compile_program, run_program, split, table


def lookup(entries):
    b = Builder()
    b.output("y", table(entries, b.integer("x", 0, len(entries) - 1)))
    return b.build()


def drawn(bits):
    return np.random.default_rng(bits).integers(2**bits, size=2**bits)


def test_the_sbox_takes_no_more_rotations_than_the_working_shapes_of_each_field():
    for mapping, most in zip(lookup(SBOX).graph.map("fields"), (98, 75, 58), strict=True):
        assert mapping.rotations <= most
        assert mapping.check() == (256, True, None)


@pytest.mark.parametrize("bits", [4, 5, 7, 10])
def test_a_random_table_is_decomposed_exactly(bits):
    checks = [mapping.check() for mapping in lookup(drawn(bits)).graph.map("fields")]
    assert checks in (2 * [(2**bits, True, None)], 3 * [(2**bits, True, None)])


def test_the_compiler_picks_the_fastest_of_the_three():
    program, options = lookup(drawn(6)), {"perr": "2^-30", "security": 80}
    alone = {
        method: compile_program(program, methods=[method], **options)
        for method in ("trees", "fields", "selectors")
    }
    for result in alone.values():
        assert run_program(result.compiled, insecure_seed=0).is_correct
    fastest = min(result.predicted_ms for result in alone.values())
    assert compile_program(program, methods=list(alone), **options).predicted_ms == fastest
    assert compile_program(program, **options).predicted_ms <= fastest


def test_a_value_stays_in_digits_from_one_table_to_the_next():
    b = Builder()
    b.output_bits("y", split(table(drawn(6), table(drawn(6), b.integer("x", 0, 63))), 6))
    assert {each.check() for each in b.build().graph.map("fields")} == {(64, True, None)}
