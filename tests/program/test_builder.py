"""A Value computes what Python's integers do, and every mapping computes what its source does."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus.errors import InputError
from orpheus.program import (
    METHODS,
    Builder,
    equal,
    join,
    less,
    load_program,
    maximum,
    minimum,
    split,
    table,
    where,
)

STEPS = {
    "add": lambda x, y, k: x + y,
    "weigh": lambda x, y, k: k * x - y + 2,
    "multiply": lambda x, y, k: (x % 23) * (y % 19 - 4),
    "remainder": lambda x, y, k: x % (abs(k) + 2),
    "shift": lambda x, y, k: x >> abs(k) % 3,
    "divide": lambda x, y, k: (x % 64 - 9) // (abs(k) + 1),
    "absolute": lambda x, y, k: abs(x * k),
    "at_least": lambda x, y, k: (x >= y) * 1,
    "below": lambda x, y, k: (x < k) * 1,
    "equal": lambda x, y, k: (x * 40 == y * 40) * 1,
    "xor": lambda x, y, k: (x % 4) ^ (y % 8),
    "and_or": lambda x, y, k: (x % 8) & (y % 4) | abs(k),
    "maximum": lambda x, y, k: maximum(9 * x, 7 * y),
    "minimum": lambda x, y, k: minimum(x, k),
    "where": lambda x, y, k: where(x % 2, 30 * y, x),
    "table": lambda x, y, k: table(lambda u, v: (u * u + k * v) % 5, x % 3, y % 4),
}
PLANS = st.lists(
    st.tuples(st.sampled_from(list(STEPS)), *[st.integers(0, 9)] * 2, st.integers(-4, 4)),
    min_size=1,
    max_size=5,
)
RANGES = st.lists(st.tuples(st.integers(-5, 3), st.integers(1, 7)), min_size=2, max_size=2)


def follow(plan, values):
    values = list(values)
    for step, a, b, k in plan:
        values.append(STEPS[step](values[a % len(values)], values[b % len(values)], k))
    return values[-2:]


def mappings(program):
    return [each for method in METHODS for each in program.graph.map(method)]


@given(PLANS, RANGES)
@settings(max_examples=150)
def test_any_program_equals_python_and_each_of_its_mappings(plan, ranges):
    b = Builder()
    results = follow(
        plan, [b.integer(n, lo, lo + w) for n, (lo, w) in zip("xy", ranges, strict=True)]
    )
    b.output("z", results)
    program = b.build()
    for x, y in itertools.product(*(range(low, low + width + 1) for low, width in ranges)):
        expected = follow(plan, [x, y])
        assert program.evaluate({"x": x, "y": y}) == {"z": expected}
        for result, value in zip(results, expected, strict=True):
            assert isinstance(result, int) or result.low <= value <= result.high
    varies = any(low < high for low, high in program.graph.output_ranges)
    assert program.graph.map("selectors" if varies else "integers")
    for mapping in mappings(program):
        assert mapping.check()[1:] == (True, None)


@given(st.lists(st.tuples(st.integers(0, 255), *[st.integers(0, 11)] * 3), min_size=5, max_size=80))
def test_any_logic_equals_each_of_its_mappings(gates):
    b = Builder()
    bits = list(b.bit("x", 8))
    for truth, *back in gates:
        operands = [bits[-1 - each % len(bits)] for each in back]
        bits.append(table(np.reshape([truth >> i & 1 for i in range(8)], (2, 2, 2)), *operands))
    b.output_bits("y", bits[-6:])
    found = mappings(b.build())
    assert len(found) >= 3
    assert all(mapping.check()[1:] == (True, None) for mapping in found)


def rotations(declare, method):
    b = Builder()
    b.output("y", declare(b))
    return min(mapping.rotations for mapping in b.build().graph.map(method))


def adder(b):
    return split(join(b.bits("a", 16)) + join(b.bits("b", 16)), 17)


def shifter(b):
    word = b.bits("word", 16)
    for place, bit in enumerate(b.bits("by", 4)):
        word = where(bit, np.roll(word, 1 << place), word)
    return word


SBOX = np.random.default_rng(0).permutation(256)


@pytest.mark.parametrize(
    ("declare", "method", "expected"),
    [
        (adder, "gadgets", 16),
        (adder, "selectors", 16),
        (shifter, "selectors", 4),
        (lambda b: table(SBOX, b.integer("x", 0, 255)), "selectors", 8),
        (lambda b: np.bitwise_xor.reduce(b.bit("x", 40)), "gadgets", 0),
        (lambda b: np.array([[3, -2], [1, 5]]) @ b.integer("x", 0, 9, 2), "integers", 0),
        (lambda b: (7 * b.integer("x", 0, 999) % 17) ** 3 % 17, "integers", 1),
        (lambda b: [(x := b.integer("x", 0, 7)) ** 2 % 8, x**3 % 8], "integers", 2),
        (lambda b: [table([0, 1, 1, 0], x := b.integer("x", 0, 3)), x >= 3], "integers", 1),
        (lambda b: np.where((x := b.integer("x", -9, 9)) > 0, x, 0), "integers", 1),
        (lambda b: b.integer("x", 0, 99, 16)[b.integer("i", 0, 15)], "selectors", 4),
        (lambda b: b.integer("x", 0, 2**32 - 1) >> b.integer("by", 0, 31), "selectors", 5),
        (lambda b: b.integer("x", 0, 2**32 - 1) // 100, "selectors", 45),
        (lambda b: b.integer("x", 0, 2**128 - 1, 2).sum(), "selectors", 128),
        (lambda b: table(SBOX.reshape(16, 16) % 16, *b.integer("x", 0, 15, 2)), "trees", 2),
    ],
)
def test_each_method_finds_what_it_is_for(declare, method, expected):
    assert rotations(declare, method) <= expected


def test_a_sign_needs_no_padding_bit():
    b = Builder()
    b.output("y", b.integer("x", -8, 7) >= 0)
    (mapping,) = b.build().graph.map("integers")
    assert [risk[1] for risk in mapping.risks() if risk[0] == "rotation"] == [8]


def test_arrays_compare_and_broadcast():
    b = Builder()
    x, y = b.integer("x", -3, 3, (2, 2)), b.integer("y", 0, 2, 2)
    b.output("z", [less(x, y), equal(x, 1), maximum(x, y), x * y[0] + np.eye(2)])
    xs, ys = np.array([[1, -3], [0, 3]]), np.array([2, 0])
    expected = np.array([xs < ys, xs == 1, np.maximum(xs, ys), 2 * xs + np.eye(2)], int)
    assert b.build().evaluate({"x": xs, "y": ys}) == {"z": expected.tolist()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("table([1, 2, 3], x)", "overflow: this value goes from 0 to 15, outside 0 to 2"),
        ("(x + x).within(0, 15)", "overflow: this value goes from 0 to 30"),
        ("x * 2**1021", "the limit is 1,024"),
        ("b.output_bits('z', [x])", "outside 0 to 1"),
        ("1 if x > 3 else 0", "cannot steer `if`"),
        ("[1, 2][x]", "use table"),
        ("x * 0.5", "round it first"),
        ("b.output('z', 9 % x)", "can be 0"),
        ("1 << x - 1", "can be negative"),
        ("table(lambda u: u % 3, b.integer('w', 0, 10**6))", "1,000,001 entries"),
        ("b.bit('x')", "`x` is declared twice"),
        ("x + Builder().bit('x')", "two programs"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, line, cause):
    head = "from orpheus.program import *\n@program\ndef f(b):\n    x = b.integer('x', 0, 15)\n"
    (path := tmp_path / "f.py").write_text(f"{head}    y = {line}\n    b.output('y', y)\n")
    with pytest.raises(InputError, match=r"f\.py, line 5") as refusal:
        load_program(path)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"x": 16}, "from 0 to 15, not 16"),
        ({"x": "1e3"}, "is not an integer"),
        ({"word": 256}, "has 8 bits"),
        ({"word": -1}, "has 8 bits"),
        ({"data": "abc"}, "give 4 hex digits"),
        ({"x": "1,2"}, "takes 3 integers, not 2"),
        ({"other": 1}, "no input `other`"),
    ],
)
def test_an_input_that_does_not_fit_is_refused(values, cause):
    b = Builder()
    b.output("x", b.integer("x", 0, 15, 3))
    b.output_bits("word", b.bits("word", 8))
    b.output_bytes("data", b.bytes("data", 2))
    program, good = b.build(), {"x": "1, 0x2,03", "word": "0x81", "data": "01FE"}
    assert program.evaluate(good) == {"x": [1, 2, 3], "word": 129, "data": b"\x01\xfe"}
    with pytest.raises(InputError, match=cause):
        program.evaluate(good | values)


def test_a_long_sum_takes_linear_space():
    b = Builder()
    sums = list(itertools.accumulate(b.bit("x", 5000), operator.add))
    b.output("y", sums[-1])
    assert max(len(each.form.terms) for each in sums) <= 1025
    assert b.build().evaluate({"x": 1}) == {"y": 5000}
