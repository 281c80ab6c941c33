"""Clear values among encrypted ones, against Python's integers."""

import operator
import random
import re
from decimal import Decimal

import numpy as np
import pytest

from orpheus.errors import InputError
from orpheus.program import (
    METHODS,
    Builder,
    equal,
    join,
    less,
    maximum,
    minimum,
    split,
    table,
    where,
)

SCALARS = int, np.uint8, np.int8, np.uint16, np.int32, np.int64, np.uint64, float, np.float32


def values_of(expression):
    """For x from 0 to 7."""
    b = Builder()
    b.output("y", expression(b.integer("x", 0, 7)))
    program = b.build()
    return [program.evaluate({"x": x})["y"] for x in range(8)]


def assigned(bits):
    bits[1] = 0
    return bits


@pytest.mark.parametrize(
    ("expression", "python"),
    [
        (lambda x: join(~np.pad(split(x, 3), (0, 1))), lambda x: 15 - x),
        (lambda x: (~np.pad(split(x, 3), (1, 1))).sum(), lambda x: 5 - x.bit_count()),
        (lambda x: ~np.pad(split(x, 3), (0, 1))[3] + x, lambda x: 1 + x),
        (lambda x: join(~np.concatenate([split(x, 3), [1, 0]])), lambda x: 23 - x),
        (lambda x: join(~np.append(split(x, 3), np.uint8(1))), lambda x: 7 - x),
        (lambda x: join(~np.array([*split(x, 3), 0, 1])), lambda x: 15 - x),
        (lambda x: (~assigned(split(x, 3))).sum(), lambda x: 3 - (x & 5).bit_count()),
        (lambda x: (~np.zeros_like(split(x, 3))).sum() * x, lambda x: 3 * x),
        (lambda x: join(~split(5, 3)) * x, lambda x: 2 * x),
        (lambda x: where(~less(np.arange(3), 1), x, 0), lambda x: [0, x, x]),
        (lambda x: where(~equal([x, 1, 2], 2), 5, x), lambda x: [5 if x != 2 else x, 5, x]),
        (lambda x: where(~np.array([x > 1, True]), 9, x), lambda x: [x if x > 1 else 9, x]),
        (lambda x: (less(0, 1) + less(0, 2)) * x, lambda x: 2 * x),
        (lambda x: minimum(x, np.uint8(3)), lambda x: min(x, 3)),
        (lambda x: minimum([x, np.int8(-128)], 3) * 2, lambda x: [2 * min(x, 3), -256]),
        (lambda x: where(0, x, np.uint8(200)) * 2 + x, lambda x: 400 + x),
        (lambda x: join([np.uint8(1)] * 9) + x, lambda x: 511 + x),
        (lambda x: x == [5, 6], lambda x: [x == 5, x == 6]),
        (lambda x: x != (5, 6), lambda x: [x != 5, x != 6]),
        (lambda x: x == range(2), lambda x: [x == 0, x == 1]),
        (lambda x: x == Decimal(5), lambda x: x == 5),
        (lambda x: np.uint8(3) < x, lambda x: x > 3),
        (lambda x: np.array([5, 6]) == x, lambda x: [x == 5, x == 6]),
        (lambda x: split(x, 2) == 1, lambda x: [x & 1, x >> 1 & 1]),
        (lambda x: ~(x > 2) + ~(x == 0), lambda x: (x <= 2) + (x != 0)),
        (lambda x: x & ~(x & 1), lambda x: x & ~(x & 1)),
        (lambda x: np.logical_and(2, x), lambda x: x != 0),
        (lambda x: split(x, 1).any(), lambda x: x & 1),
        # Both readings of `~` agree on these, or a bit is asked for.
        (lambda x: ~(x & 1) & (x > 2), lambda x: ~(x & 1) & (x > 2)),
        (lambda x: where(~(x % 2), x, 9), lambda x: 9 if x % 2 else x),
        (lambda x: ~~(x >> 2) + 1, lambda x: (x >> 2) + 1),
    ],
)
def test_an_expression_has_its_value(expression, python):
    assert values_of(expression) == [python(x) for x in range(8)]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (lambda x: x | ~(x > 3), "two readings"),
        (lambda x: ~(x >> 2) + 8, "two readings"),
        (lambda x: ~(x % 2) % 4, "two readings"),
        (lambda x: ~(x % 2) ^ (x > 1), "two readings"),
        (lambda x: ~(x >> 3), "two readings"),
        (lambda x: ~np.array([x > 1, 0]), "`~` of a clear bit"),
        (lambda x: where(~np.arange(2), x, 0), "a bit is 0 or 1, not -1"),
        (lambda x: x == "5", "is not one"),
        (lambda x: x + 2.0**53, "may have been rounded"),
        (lambda x: x + np.float32(2**24), "may have been rounded"),
        (lambda x: np.array([x, x]).any(), "cannot steer"),
    ],
)
def test_what_has_no_one_value_is_refused(expression, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        values_of(expression)


class Expressions:
    """Draws each step once, and applies it to the builder's arrays and to lists of integers.

    A term is an array of three, with its values for every input. Truth values are kept apart, since
    `~` flips them and complements an integer.
    """

    def __init__(self, seed):
        self.random, self.b = random.Random(seed), Builder()
        low = self.random.randint(-4, 1)
        self.inputs = [(x, y) for x in range(low, low + 6) for y in range(4)]
        self.x, self.y = self.b.integer("x", low, low + 5), self.b.integer("y", 0, 3)

    def scalar(self, low=-9, high=9):
        kind = self.random.choice(SCALARS)
        number = self.random.randint(max(low, 0) if "uint" in kind.__name__ else low, high)
        return kind(number), number

    def leaf(self):
        given, number = self.scalar(high=self.random.choice([3, 100]))
        pair = np.stack([self.x * np.ones(1, int), self.y * np.ones(1, int)]).ravel()
        return self.random.choice(
            [
                (np.append(pair, given), [[x, y, number] for x, y in self.inputs]),
                (np.pad(pair, (1, 0)), [[0, x, y] for x, y in self.inputs]),
                (
                    maximum([self.y, given, 2], given),
                    [[max(v, number) for v in (y, number, 2)] for _, y in self.inputs],
                ),
            ]
        )

    def integers(self, depth):
        if not depth:
            return self.leaf()
        a, (given, k) = self.integers(depth - 1), self.scalar()
        by, n = self.scalar(1, 4)
        clear = given, [[k] * 3] * len(self.inputs)
        other = self.random.choice([lambda: clear, lambda: self.integers(depth - 1)])()
        left, right = self.random.sample([a, other], 2)

        def low_bits(term):
            return applied(lambda v: minimum(v, 99) % 8, lambda v: min(v, 99) % 8, term)

        def same(function, *terms):
            return applied(function, function, *terms)

        steps = [
            lambda: same(self.random.choice([operator.add, operator.sub]), left, right),
            lambda: same(operator.mul, a, clear),
            lambda: same(operator.mul, low_bits(left), right),
            lambda: same(self.bitwise(), low_bits(left), low_bits(right)),
            lambda: same(lambda v: abs(v) - v % n + (v >> n), a),
            lambda: applied(lambda v: v % int(by) + v // int(by), lambda v: v % n + v // n, a),
            lambda: applied(minimum, min, left, right),
            lambda: applied(maximum, max, left, right),
            lambda: applied(
                where, lambda c, u, v: u if c else v, self.bits(depth - 1), left, right
            ),
            lambda: same(lambda c, v: c + c + v, self.bits(depth - 1), a),
            lambda: applied(
                lambda v: table(np.arange(8, dtype=np.uint8) * 30, v) * 3,
                lambda v: 90 * v,
                low_bits(a),
            ),
            lambda: applied(
                lambda v: join(~np.pad(split(v, 3), ((0, 0), (0, 1)))), lambda v: 15 - v % 8, a
            ),
        ]
        return self.random.choice(steps)()

    def bits(self, depth):
        a, (given, k) = self.integers(max(depth - 1, 0)), self.scalar()
        compare = self.random.choice([operator.lt, operator.ge, operator.eq, operator.ne])
        steps = [
            lambda: applied(lambda v: less(given, v), lambda v: k < v, a),
            lambda: applied(equal, operator.eq, a, self.leaf()),
            lambda: applied(compare, compare, self.leaf(), a),
            lambda: applied(lambda v: split(v, 2)[:, 1], lambda v: v >> 1 & 1, a),
        ]
        if depth:
            bitwise = self.bitwise()
            steps = [
                lambda: applied(operator.invert, operator.not_, self.bits(depth - 1)),
                lambda: applied(bitwise, bitwise, self.bits(depth - 1), self.bits(depth - 1)),
                self.random.choice(steps),
            ]
        return self.random.choice(steps)()

    def bitwise(self):
        return self.random.choice([operator.and_, operator.or_, operator.xor])


def applied(built, python, *terms):
    runs = zip(*(values for _, values in terms), strict=True)
    return built(*(array for array, _ in terms)), [list(map(python, *run)) for run in runs]


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_expressions_equal_pythons_integers_under_every_method(first):
    mapped = set()
    for seed in range(first, first + 50):
        drawn = Expressions(seed)
        array, expected = drawn.bits(3) if seed % 4 == 0 else drawn.integers(1 + seed % 3)
        drawn.b.output("z", array)
        program = drawn.b.build()
        assert [program.evaluate({"x": x, "y": y})["z"] for x, y in drawn.inputs] == expected, seed
        for method in METHODS:
            for mapping in program.graph.map(method):
                assert mapping.check() == (len(drawn.inputs), True, None), (seed, method)
                mapped.add(method)
    assert mapped == set(METHODS)
