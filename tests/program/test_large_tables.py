"""Tables of 4 to 12 bits: by a decomposition over F_p, by a tree, or by CMuxes."""

import numpy as np
import pytest

from orpheus.ciphers.rijndael import SBOX
from orpheus.program import Builder, compile_program, run_program, split, table


def on_digits(entries, digit_bits):
    """The table, from digits of so many bits to digits of as many."""
    b, base = Builder(), 2**digit_bits
    count = (len(entries) - 1).bit_length() // digit_bits
    digits, cube = b.integer("x", 0, base - 1, count), np.reshape(entries, [base] * count)
    b.output("y", [table(cube // base**at % base, *digits) for at in range(count)])
    return b.build()


def drawn(bits):
    return np.random.default_rng(bits).integers(2**bits, size=2**bits)


def fewest(program, method):
    return min(program.graph.map(method), key=lambda mapping: mapping.rotations)


@pytest.mark.parametrize(("digit_bits", "most"), [(1, 98), (2, 75), (4, 58)])
def test_the_sbox_takes_no_more_rotations_than_the_working_shapes(digit_bits, most):
    mapping = fewest(on_digits(SBOX, digit_bits), "fields")
    assert mapping.rotations <= most
    assert mapping.check() == (256, True, None)


@pytest.mark.parametrize(("bits", "digit_bits"), [(4, 1), (5, 1), (6, 2), (9, 3), (10, 2), (12, 4)])
def test_a_random_table_is_decomposed_exactly(bits, digit_bits):
    assert fewest(on_digits(drawn(bits), digit_bits), "fields").check() == (2**bits, True, None)


def test_the_compiler_picks_the_fastest_of_the_three():
    program, options = on_digits(drawn(6), 2), {"perr": "2^-30", "security": 80}
    alone = {
        method: compile_program(program, methods=[method], **options)
        for method in ("trees", "fields", "selectors")
    }
    for result in alone.values():
        assert run_program(result.compiled, insecure_seed=0).is_correct
    fastest = min(result.predicted_ms for result in alone.values())
    assert compile_program(program, methods=list(alone), **options).predicted_ms == fastest
    assert compile_program(program, **options).predicted_ms <= fastest


def test_a_table_of_one_wide_integer_is_decomposed_too():
    b = Builder()
    b.output_bits("y", split(table(drawn(6), b.integer("x", 0, 63)), 6))
    assert fewest(b.build(), "fields").check() == (64, True, None)
