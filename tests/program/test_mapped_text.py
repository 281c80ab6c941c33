"""What each method makes of a small source, as the graph's text."""

import textwrap

import pytest

from orpheus.program import Builder, table, where


def text_of(declare, method):
    """Of the mapping with the fewest rotations."""
    b = Builder()
    b.output("y", declare(b))
    return str(min(b.build().graph.map(method), key=lambda mapping: mapping.rotations))


def weighted_sum(b):
    x = b.integer("x", 0, 3, 2)
    return 2 * x[0] - x[1]


def sign(b):
    return b.integer("x", -2, 1) >= 0


def odd_modulus(b):
    return (b.integer("x", 0, 999) % 5) ** 2 % 5


def two_tables(b):
    x = b.integer("x", 0, 3)
    return [table([0, 1, 1, 0], x), x >= 3]


def tree(b):
    return table([[0, 1, 2], [2, 2, 0], [1, 0, 0]], *b.integer("x", 0, 2, 2))


def full_adder(b):
    x, y, carry = b.bit("x", 3)
    return [x ^ y ^ carry, (x & y) | ((x ^ y) & carry)]


def multiplexer(b):
    return where(b.bit("control"), *b.bit("x", (2, 2)))


CASES = {
    (weighted_sum, "integers"): """
        %0 = input 0[0:2]/10
        %1 = input 1[0:2]/10
        %2 = 2*%0 - %1 + 3/10
        output 0[0:4]/10 = %2
    """,
    (sign, "integers"): """
        %0 = input 0[0:2]/4
        %1 = lookup %0 [0 0 | 1 1]/2
        output 0[0:1]/2 = %1
    """,
    (odd_modulus, "integers"): """
        %0 = input 0[0:10]/5
        %1 = lookup %0 [0 2 1 0 4 | 1 4 0 1 2]/5
        output 0[0:3]/5 = %1
    """,
    (two_tables, "integers"): """
        %0 = input 0[0:2]/6
        %1 = blind_rotate %0 [3 × 1/4]
        %2 = sample_extract %1 0
        %3 = sample_extract %1 2
        %4 = %2 - %3
        %5 = %3 + 1/4
        output 0[0:1]/2 = %4
        output 1[0:1]/2 = %5
    """,
    (tree, "trees"): """
        %0 = input 0[0:2]/6
        %1 = input 1[0:2]/6
        %2 = blind_rotate %1 [3 × 1/6]
        %3 = sample_extract %2 0
        %4 = sample_extract %2 1
        %5 = %3 + %4 + 1/3
        %6 = %4 + 5/6
        %7 = -%3 + 1/6
        %8 = pack %5 %6 %7
        %9 = lookup %0 %8
        output 0[0:2]/3 = %9
    """,
    (full_adder, "gates"): """
        %0 = input 0[0:1]/4
        %1 = input 1[0:1]/4
        %2 = input 2[0:1]/4
        %3 = %0 + %1
        %4 = lookup %3 [0 1 | 0 3]/4
        %5 = lookup %3 [0 0 | 1 1]/4
        %6 = %2 + %4
        %7 = lookup %6 [0 1 | 0 3]/4
        %8 = lookup %6 [0 0 | 1 1]/4
        %9 = %5 + %8
        %10 = lookup %9 [1 0 | 0 1]/4
        %11 = -%10 + 1/4
        output 0[0:1]/4 = %7
        output 1[0:1]/4 = %11
    """,
    (full_adder, "gadgets"): """
        %0 = input 0[0:1]/2
        %1 = input 0[0:1]/4
        %2 = input 1[0:1]/2
        %3 = input 1[0:1]/4
        %4 = input 2[0:1]/2
        %5 = input 2[0:1]/4
        %6 = %1 + %3 + %5
        %7 = lookup %6 [1 1 | 0 0]/2
        %8 = %0 + %2 + %4
        %9 = %7 + 1/2
        output 0[0:1]/2 = %8
        output 1[0:1]/2 = %9
    """,
    (full_adder, "selectors"): """
        %0 = input 0[0:1]/2
        %1 = input 1[0:1]/2
        %2 = input 2[0:1]/2
        %3 = %0 + %2
        %4 = circuit_bootstrap %3
        %5 = cmux %4 %0 %1
        %6 = %0 + %1 + %2
        output 0[0:1]/2 = %6
        output 1[0:1]/2 = %5
    """,
    (multiplexer, "selectors"): """
        %0 = input 0[0:1]/2
        %1 = circuit_bootstrap %0
        %2 = input 1[0:1]/2
        %3 = input 2[0:1]/2
        %4 = input 3[0:1]/2
        %5 = input 4[0:1]/2
        %6 = cmux %1 %4 %2
        %7 = cmux %1 %5 %3
        output 0[0:1]/2 = %6
        output 1[0:1]/2 = %7
    """,
}


@pytest.mark.parametrize(("declare", "method"), CASES)
def test_a_mapping(declare, method):
    assert text_of(declare, method) == textwrap.dedent(CASES[declare, method]).lstrip()
