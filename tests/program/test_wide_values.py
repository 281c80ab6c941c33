"""Random programs on integers of any width against Python's, and the ranges that they claim."""

import operator
import random

import numpy as np
import pytest

from orpheus.program import METHODS, Builder, Value, array, maximum, minimum, table, where

COMPARISONS = operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne


def chosen(condition, a, b):
    """Python evaluates one side only, and a program both."""
    if not isinstance(condition, Value):
        return (b, a)[condition]()
    return where(condition, a(), b()) if condition.low < condition.high else (b, a)[condition.low]()


def stored(items, at, value):
    cells = array(items) if isinstance(at, Value) else list(items)
    cells[at] = value
    return cells[0] - cells[2]


def inverted(x):
    is_narrow = isinstance(x, Value) and x.form.is_narrow
    return -1 - x if is_narrow else ~x


#: Of three values, a clear number and a comparison.
STEPS = [
    lambda x, y, z, k, c: x + k * y - z,
    lambda x, y, z, k, c: x * (y % 1000 - 300),
    lambda x, y, z, k, c: (x >> 3) * (x >> 3) if k % 4 == 0 else x - y,
    lambda x, y, z, k, c: x // (k or 3),
    lambda x, y, z, k, c: x % (k or 4),
    lambda x, y, z, k, c: x % 2 ** (abs(k) % 80),
    lambda x, y, z, k, c: sum(divmod(x, y % 5000 + 1)),
    lambda x, y, z, k, c: chosen(y != 0, lambda: x // y, lambda: z),
    lambda x, y, z, k, c: chosen(y == 0, lambda: k, lambda: x % y),
    lambda x, y, z, k, c: x << y % 11,
    lambda x, y, z, k, c: x >> abs(y),
    lambda x, y, z, k, c: x >> abs(k) % 90,
    lambda x, y, z, k, c: x & inverted(y - 2),
    lambda x, y, z, k, c: (x | k) ^ y,
    lambda x, y, z, k, c: x & k,
    lambda x, y, z, k, c: abs(x - y),
    lambda x, y, z, k, c: x.bit_count() - y.bit_length(),
    lambda x, y, z, k, c: (x % 300 - 20) ** (y % 4),
    lambda x, y, z, k, c: maximum(x + y, z),
    lambda x, y, z, k, c: x - minimum(x, y),
    lambda x, y, z, k, c: minimum(maximum(x, -abs(k)), abs(k)),
    lambda x, y, z, k, c: where(c(x, y), x - y, z),
    lambda x, y, z, k, c: where(c(2 * x, k) & c(y, z), 3 * x + y, y - z),
    lambda x, y, z, k, c: where(c(x, k) | c(y, 1), k - x, x >> 1),
    lambda x, y, z, k, c: x - y * c(y, x),
    lambda x, y, z, k, c: table([x, k, y], z % 3),
    lambda x, y, z, k, c: table(lambda u: u**3 - k, minimum(abs(x), 40)),
    lambda x, y, z, k, c: stored([x, y, k], z % 3, y + 1),
    lambda x, y, z, k, c: np.sort(array([x, y, z]))[1] + array([x, y, k, z]).argmin(),
]


def ends(draw, widths):
    top = 2 ** draw.choice(widths)
    low = draw.choice([0, 0, -top // 2, draw.randint(-top, top)])
    return low, low + draw.choice([top - 1, draw.randint(1, top)])


def follow(plan, values):
    values = list(values)
    for step, places, k, comparison in plan:
        values.append(step(*(values[at % len(values)] for at in places), k, comparison) + 0)
    return values[3:]


def check(seed, widths, length):
    draw, b = random.Random(seed), Builder()
    ranges = [ends(draw, widths) for _ in "xyz"]
    plan = [
        (
            draw.choice(STEPS),
            [draw.randrange(60) for _ in range(3)],
            draw.randint(-(top := 2 ** draw.choice(widths)), top),
            draw.choice(COMPARISONS),
        )
        for _ in range(length)
    ]
    results = follow(plan, [b.integer(name, *own) for name, own in zip("xyz", ranges, strict=True)])
    for at, result in enumerate(results):
        b.output(str(at), result)
    program = b.build()
    claims = [x.range if isinstance(x, Value) else (x, x) for x in results]
    for _ in range(25):
        near = draw.choice([0, plan[0][2], draw.randint(*ranges[0])]) + draw.randint(-1, 1)
        values = [
            draw.choice([low, high, min(max(near, low), high), draw.randint(low, high)])
            for low, high in ranges
        ]
        expected = follow(plan, values)
        outputs = program.evaluate(dict(zip("xyz", values, strict=True)))
        assert list(outputs.values()) == expected, (seed, values)
        assert all(a <= x <= b for x, (a, b) in zip(expected, claims, strict=True)), seed
    return program


@pytest.mark.parametrize(
    ("widths", "count"), [((1, 2, 3, 5), 150), ((4, 9, 17, 20), 40), ((3, 59, 60, 61, 70), 15)]
)
def test_random_programs_equal_pythons_integers(widths, count):
    for seed in range(count):
        check(seed, widths, 4)


@pytest.mark.long
def test_random_programs_of_256_bits_equal_pythons_integers():
    for seed in range(14):
        check(seed, (8, 128, 256), 2)


@pytest.mark.long
@pytest.mark.parametrize(
    ("widths", "count", "methods"), [((2, 3), 40, METHODS), ((5, 64), 8, ["selectors"])]
)
def test_each_mapping_of_a_random_program_equals_it(widths, count, methods):
    programs = [check(seed, widths, 2) for seed in range(count)]
    small = [program for program in programs if program.graph.nodes < 600]
    mappings = [x for program in small for method in methods for x in program.graph.map(method)[:1]]
    assert len(mappings) >= count // 3
    assert all(mapping.check()[2] is None for mapping in mappings)


@pytest.mark.parametrize("top", [15, 255, 2**64 - 1])
@pytest.mark.parametrize(
    "expression",
    [
        lambda s, a, top: minimum(s + a, top),
        lambda s, a, top: maximum(s - a, 0),
        lambda s, a, top: np.clip(3 * s - a, 0, top),
        lambda s, a, top: where(a <= s, s - a, s),
        lambda s, a, top: where(a > s, a - s, s - a),
        lambda s, a, top: where(~(s < a), s - a, 0),
        lambda s, a, top: where(s + a > top, top, s + a),
        lambda s, a, top: where(a <= top - s, s + a, s),
        lambda s, a, top: where(s == top, 0, s + 1),
        lambda s, a, top: where(s != 0, s - 1, top),
        lambda s, a, top: np.where(s, s - 1, top),
        lambda s, a, top: where((s >= a) & (a > 0), s - a, s),
        lambda s, a, top: where((s < a) | (a == 0), s, s - a),
        lambda s, a, top: where(2 * s < a, 0, where(2 * s - a > top, top, 2 * s - a)),
        lambda s, a, top: where(2 * s - a < 0, 0, minimum(2 * s - a, top)),
        lambda s, a, top: where(s + a <= top, (2 * s + 2 * a) >> 1, 0),
        lambda s, a, top: where(s * 3 % 7 * a <= top, s * 3 % 7 * a, 0),
        lambda s, a, top: s - minimum(s, a),
        lambda s, a, top: s - where(a <= s, a, 0),
        lambda s, a, top: s - a * (a <= s),
        lambda s, a, top: s + minimum(a, top - s),
        lambda s, a, top: maximum(s, a) - minimum(s, a),
        lambda s, a, top: abs(s - a),
        lambda s, a, top: s // maximum(a, 1),
        lambda s, a, top: s & ~a,
    ],
)
def test_a_range_follows_its_guard(expression, top):
    b = Builder()
    value = expression(b.integer("s", 0, top), b.integer("a", 0, top), top)
    assert value.range == (0, top)
    b.output("y", value.within(0, top))
    program = b.build()
    for s, a in [(0, 0), (top, top), (top, 0), (0, top), (9, 4), (4, 9), (top - 3, 3)]:
        clear = np.array(s, dtype=object), np.array(a, dtype=object)
        expected = expression(*map(array, clear), top)
        assert program.evaluate({"s": s, "a": a})["y"] == expected


@pytest.mark.parametrize(
    "guarded",
    [
        lambda x, y: where(y > 0, x // y, 0) + where(y < 0, x // y, 0),
        lambda x, y: (y != 0) * (x // y),
        lambda x, y: np.where(y, x // y, 0),
        lambda x, y: where((y == 0) | (x == 0), 0, x // y),
        lambda x, y: x // where(y == 0, 1, abs(y)) * 0 + where(y != 0, (x - x % y) // y, 0),
    ],
)
def test_a_guard_excuses_a_divisor_of_zero(guarded):
    b = Builder()
    b.output("z", guarded(b.integer("x", -9, 9), b.integer("y", -3, 3)))
    program = b.build()
    for x, y in np.ndindex(19, 7):
        assert program.evaluate({"x": x - 9, "y": y - 3})["z"] == (y != 3 and (x - 9) // (y - 3))


def test_a_divisor_of_two_values_is_guarded_too():
    b = Builder()
    x, y = b.integer("x", 0, 9), b.integer("y", -1, 0)
    b.output("z", where(y != 0, x // y, 7))
    assert [b.build().evaluate({"x": 3, "y": y})["z"] for y in (-1, 0)] == [-3, 7]


def test_a_client_works_out_wide_values():
    b = Builder()
    x = b.integer("x", -(2**70), 2**70)
    b.output("y", b.by_client(x * x // 3) - 1 > 2**130)
    program = b.build()
    assert [program.evaluate({"x": x})["y"] for x in (-(2**66), 2**65)] == [1, 0]
    assert min(mapping.rotations for mapping in program.graph.map("selectors")) <= 140
