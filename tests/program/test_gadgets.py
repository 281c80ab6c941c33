"""The search for p-encodings, against the thesis's moduli and against trying every weight."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.program import find_gadgets

ASCON = [4, 11, 31, 20, 26, 21, 9, 2, 27, 5, 8, 18, 29, 3, 6, 28]
ASCON += [30, 19, 7, 14, 0, 13, 17, 24, 16, 12, 1, 25, 22, 10, 15, 23]


def rows(table):
    return np.arange(len(table))[:, None] >> np.arange(len(table).bit_length() - 1) & 1


def separates(table, weights, modulus):
    """No sum has both values. At an even modulus, opposite sums all add up to the same."""
    pairs = set(zip(rows(table) @ weights % modulus, table, strict=True))
    values, half = dict(pairs), modulus / 2
    totals = {value + values[at + half] for at, value in values.items() if at + half in values}
    return len(values) == len(pairs) and len(totals) <= 1


def test_ascons_sbox_has_the_moduli_of_table_4_2():
    found = [find_gadgets([value >> 4 - bit & 1 for value in ASCON]) for bit in range(5)]
    assert [each.odd.modulus for each in found] == [17, 7, 7, 15, 11]


def test_each_further_xor_raises_the_odd_modulus_by_two_and_not_the_even_one():
    found = find_gadgets(lambda a, b, c, d, e, f: a & b ^ c ^ d ^ e ^ f)
    assert (found.odd.modulus, found.negacyclic.modulus) == (11, 4)


@given(
    table=st.sampled_from([4, 8, 16]).flatmap(
        lambda size: st.lists(st.integers(0, 1), min_size=size, max_size=size)
    ),
    modulus=st.integers(2, 9),
)
def test_it_finds_weights_exactly_when_there_are_some(table, modulus):
    every = product(range(modulus), repeat=len(table).bit_length() - 1)
    found = find_gadgets(table, [modulus])
    gadget = found.odd or found.negacyclic
    assert not found.undecided
    assert (gadget is not None) == any(separates(table, each, modulus) for each in every)
    if gadget:
        assert separates(table, gadget.weights, modulus)
        assert [gadget.table[at] for at in rows(table) @ gadget.weights % modulus] == table


def test_the_command(orpheus):
    result = orpheus("gadget", "a & b ^ c ^ d ^ e", "--format", "json").json
    assert (result["odd"]["modulus"], result["inputs"]) == (9, list("abcde"))
    assert "mod 3 gives 1 at" in orpheus("gadget", "0001").out
    run = orpheus("gadget", "a & b ^ c ^ d ^ e", "--modulus", 7)
    assert (run.status, "no weights exist modulo 7" in run.err) == (1, True)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("a + b", "no Boolean function"),
        ("open('made', 'w')", "no Boolean function"),
        ("a &", "no Boolean function"),
        ("011", "2, 4, 8"),
        ("", "2, 4, 8"),
        (" ^ ".join("abcdefghijklm"), "1 to 12 inputs"),
    ],
)
def test_a_mistake_is_named(orpheus, function, cause):
    run = orpheus("gadget", function)
    assert (run.status, cause in run.err) == (2, True), run.err
