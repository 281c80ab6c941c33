"""An encrypted integer with a known range, and Python's operators on it."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from numbers import Real
from types import FrameType
from typing import Any, TypeAlias

import numpy as np

from orpheus.errors import InputError
from orpheus.program.graph import MOST_ENTRIES, Graph, check_range

Operand: TypeAlias = "Value | int"
#: A longer sum becomes a node, so that a chain of additions takes linear time.
_MOST_TERMS = 1024
#: A product or a comparison with at most so many cases is one table, and else is made of bits.
SMALL_TABLE = 256


def _binary(method: Callable[["Value", "Value"], "Value"]) -> Callable[["Value", Any], "Value"]:
    """Takes a number too, and leaves an array to NumPy, which calls back for each element."""

    @functools.wraps(method)
    def taking_numbers(self: "Value", other: Any) -> "Value":
        if not isinstance(other, Value | Real | np.bool_):
            return NotImplemented  # type: ignore[no-any-return]
        return method(self, self.like(other))

    return taking_numbers


class Value:
    """An integer from `low` to `high`. It never wraps round: take `%` where you mean that.

    It stays a weighted sum until a look-up reads it, so the terms that cancel cost no noise.
    """

    __slots__ = ("_bounds", "_constant", "_node", "_terms", "graph")

    def __init__(
        self,
        graph: Graph,
        terms: dict[int, int],
        constant: int = 0,
        bounds: tuple[int, int] | None = None,
    ) -> None:
        self.graph, self._terms, self._constant = graph, terms, constant
        #: Exact bounds take a pass over the terms, so a sum starts with those of its two sides.
        self._bounds = bounds or graph.range(terms, constant)
        self._node: int | None = None
        if max(map(abs, self._bounds)) >> 59:
            check_range(*self.range)

    @property
    def range(self) -> tuple[int, int]:
        self._bounds = self.graph.range(self._terms, self._constant)
        return self._bounds

    @property
    def low(self) -> int:
        return self.range[0]

    @property
    def high(self) -> int:
        return self.range[1]

    def within(self, low: int, high: int) -> "Value":
        """The same value. Refuses the program if it can leave this range."""
        if self.low < low or self.high > high:
            raise InputError(
                f"overflow: this value goes from {self.low} to {self.high}, outside {low} to "
                f"{high}. Widen the range, or reduce the value with %, >> or a table"
            )
        return self

    def bits(self, width: int | None = None) -> list["Value"]:
        """Lowest first. With a `width`, the lowest bits of the two's complement."""
        if width is None:
            width = max(self.within(0, 2**60).high.bit_length(), 1)
        return [(self >> place) % 2 for place in range(width)]

    def like(self, other: object) -> "Value":
        """A number, or a value of the same program."""
        if not isinstance(other, Value):
            return Value(self.graph, {}, whole(other))
        if other.graph is not self.graph:
            raise InputError("these values belong to two programs: use one Builder")
        return other

    def node(self, name: str | None = None) -> int:
        if self._node is None:
            if self._constant == 0 and list(self._terms.values()) == [1]:
                (self._node,) = self._terms
            else:
                self._node = self.graph.sum(self._terms, self._constant, name or place())
        return self._node

    @_binary
    def __add__(self, other: "Value") -> "Value":
        short, long = sorted((self, other), key=lambda value: len(value._terms))
        if len(long._terms) > _MOST_TERMS:
            long = self._made(long.node())
        terms = long._terms.copy()
        for node, weight in short._terms.items():
            terms[node] = terms.get(node, 0) + weight
            if not terms[node]:
                del terms[node]
        low, high = map(operator.add, short._bounds, long._bounds)
        return Value(self.graph, terms, short._constant + long._constant, (low, high))

    @_binary
    def __sub__(self, other: "Value") -> "Value":
        return self + -other

    @_binary
    def __rsub__(self, other: "Value") -> "Value":
        return other + -self

    def __neg__(self) -> "Value":
        return self * -1

    @_binary
    def __mul__(self, other: "Value") -> "Value":
        small, large = sorted((self, other), key=lambda value: value._count)
        if small._count == 1:
            by = small.low
            terms = {node: weight * by for node, weight in large._terms.items()} if by else {}
            return Value(self.graph, terms, large._constant * by)
        if small._count * large._count <= SMALL_TABLE:
            return look_up(operator.mul, [small, large])
        rows, columns = ((value - value.low).bits() for value in (small, large))
        pairs = itertools.product(enumerate(rows), enumerate(columns))
        linear = small * large.low + large * small.low - small.low * large.low
        return sum(((a & b) << i + j for (i, a), (j, b) in pairs), linear)

    def __pow__(self, exponent: int) -> "Value":
        return look_up(lambda x: x ** _natural(exponent, "an exponent"), [self])

    def __lshift__(self, by: int) -> "Value":
        return self * (1 << min(_natural(by, "a shift"), 64))

    def __rshift__(self, by: int) -> "Value":
        by, (low, high) = min(_natural(by, "a shift"), 61), self.range
        if low >> by == high >> by:
            return self.like(low >> by)
        return self._made(self.graph.shift(self.node(), by, place())) if by else self

    def __mod__(self, modulus: int) -> "Value":
        modulus, (low, high) = _natural(modulus, "a modulus", 1), self.range
        if low // modulus == high // modulus or modulus == 1:
            return self - low // modulus * modulus if modulus > 1 else self.like(0)
        return self._made(self.graph.remainder(self.node(), modulus, place()))

    def __floordiv__(self, divisor: int) -> "Value":
        divisor = _natural(divisor, "a divisor", 1)
        if divisor.bit_count() == 1:
            return self >> divisor.bit_length() - 1
        return look_up(lambda x: x // divisor, [self])

    def __abs__(self) -> "Value":
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        if self._count <= SMALL_TABLE:
            return look_up(abs, [self])
        return (self - 2 * (self * (self < 0))).narrowed(0, max(-self.low, self.high))

    @_binary
    def __and__(self, other: "Value") -> "Value":
        return self._bitwise(other, operator.mul)

    @_binary
    def __or__(self, other: "Value") -> "Value":
        return self._bitwise(other, lambda a, b: 1 - (1 - a) * (1 - b))

    @_binary
    def __xor__(self, other: "Value") -> "Value":
        def xor(a: Value, b: Value) -> Value:
            known, other = sorted((a, b), key=lambda bit: bit._count)
            return (a + b) % 2 if known._count > 1 else ~other if known.low else other

        return self._bitwise(other, xor)

    def __invert__(self) -> "Value":
        """Of a bit."""
        return 1 - self.within(0, 1)

    @_binary
    def __ge__(self, other: "Value") -> "Value":
        difference = self - other
        low, high = difference.range
        width = max(~low, high, 0).bit_length()
        return (difference + (1 << width)) >> width

    @_binary
    def __gt__(self, other: "Value") -> "Value":
        return self >= other + 1

    @_binary
    def __le__(self, other: "Value") -> "Value":
        return other >= self

    @_binary
    def __lt__(self, other: "Value") -> "Value":
        return other > self

    @_binary
    def __eq__(self, other: "Value") -> "Value":  # type: ignore[override]
        difference = self - other
        if difference._count <= SMALL_TABLE:
            return look_up(lambda x: x == 0, [difference])
        width = max(map(abs, difference.range)).bit_length()
        return functools.reduce(operator.and_, map(operator.invert, difference.bits(width)))

    @_binary
    def __ne__(self, other: "Value") -> "Value":  # type: ignore[override]
        return ~(self == other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__
    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise InputError(
            "an encrypted value cannot steer `if`, `and`, `or`, `max` or NumPy's comparisons: use "
            "where, &, |, maximum, less or equal from orpheus.program"
        )

    def __index__(self) -> int:
        raise InputError(
            "an encrypted value cannot be a Python index or number: use table(entries, x)"
        )

    def __repr__(self) -> str:
        return f"<Value from {self.low} to {self.high}>"

    def narrowed(self, low: int, high: int) -> "Value":
        """For a value that is known to lie in this range, though its terms could leave it."""
        return (self - low) % (1 << (high - low).bit_length()) + low

    @property
    def _count(self) -> int:
        low, high = self.range
        return high - low + 1

    def _made(self, node: int) -> "Value":
        return Value(self.graph, {node: 1})

    def _bitwise(self, other: "Value", join: Callable[["Value", "Value"], "Value"]) -> "Value":
        if {self._bounds, other._bounds} <= {(0, 0), (0, 1), (1, 1)}:
            return join(self, other)
        if min(self.low, other.low) < 0:
            raise InputError("&, | and ^ take values that cannot be negative: take % 2**BITS first")
        pairs = itertools.zip_longest(self.bits(), other.bits(), fillvalue=self.like(0))
        return functools.reduce(operator.add, (join(a, b) << i for i, (a, b) in enumerate(pairs)))


def look_up(function: Callable[..., object], values: Sequence[Value]) -> Value:
    """The function of these values, as one table over the nodes that they are made of."""
    first = values[0]
    # A multiple of one node has only as many cases as that node, and a constant has one.
    forms = [
        (value._terms, value._constant) if len(value._terms) <= 1 else ({value.node(): 1}, 0)
        for value in map(first.like, values)
    ]
    graph, nodes = first.graph, list(dict.fromkeys(node for terms, _ in forms for node in terms))
    ranges = [range(graph.lows[node], graph.highs[node] + 1) for node in nodes]
    if (count := math.prod(map(len, ranges))) > MOST_ENTRIES:
        raise InputError(
            f"this table would have {count:,} entries, and the limit is {MOST_ENTRIES:,}: reduce "
            "its inputs with % or >> first"
        )
    lines = [
        next(((nodes.index(node), weight, constant) for node, weight in terms.items()), None)
        or (-1, 0, constant)
        for terms, constant in forms
    ]
    entries = tuple(
        whole(function(*(case[at] * weight + constant for at, weight, constant in lines)))
        for case in itertools.product(*ranges, [0])
    )
    if min(entries) == max(entries):
        return first.like(entries[0])
    steps = {b - a for a, b in itertools.pairwise(entries)}
    if len(nodes) == len(steps) == 1:
        return (first._made(nodes[0]) - ranges[0][0]) * steps.pop() + entries[0]
    return first._made(graph.table(nodes, entries, place()))


def whole(number: object) -> int:
    if isinstance(number, int | np.integer | np.bool_):
        return int(number)
    if isinstance(number, float | np.floating) and number.is_integer():
        return int(number)
    raise InputError(
        f"a program computes on integers, and {number!r:.40} is not one: round it first"
    )


def place() -> str:
    """The file and the line that called into this package."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(("orpheus.program.", "numpy.")):
        frame = frame.f_back
    return f"{frame.f_code.co_filename.rpartition('/')[2]}, line {frame.f_lineno}" if frame else ""


def _natural(number: object, what: str, least: int = 0) -> int:
    if isinstance(number, Value) or whole(number) < least:
        raise InputError(f"{what} is a clear integer, {least} or more: for any other, use table")
    return whole(number)
