"""An encrypted integer with a known range, and Python's operators on it."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from numbers import Number
from types import FrameType
from typing import Any, TypeAlias

import numpy as np

from orpheus.errors import InputError
from orpheus.program.arrays import NO_TRUTH, Element, each, whole
from orpheus.program.graph import MAX_ENTRIES, Graph, check_range

Operand: TypeAlias = "Value | int"
#: A longer sum becomes a node, so that a chain of additions takes linear time.
_MAX_TERMS = 1024
#: A product or a comparison with at most so many cases is one table, and else is made of bits.
SMALL_TABLE = 256
_TWO_READINGS = (
    "`~` has two readings here: write `1 - v` for the opposite bit, `-v - 1` for Python's "
    "complement of an integer, or `v ^ MASK` to flip some of its bits"
)


def _binary(method: Callable[["Value", "Value"], "Value"]) -> Callable[["Value", Any], "Value"]:
    """Takes a number too, and leaves an array to NumPy, which calls back for each element."""

    @functools.wraps(method)
    def taking_numbers(self: "Value", other: Any) -> "Value":
        if not isinstance(other, Value | Number | np.bool_):
            return NotImplemented  # type: ignore[no-any-return]
        return method(self.like(self), self.like(other))

    return taking_numbers


def _comparison(method: Callable[["Value", "Value"], "Value"]) -> Callable[["Value", Any], Any]:
    """Never declines an operand, since Python would then answer `==` with a clear False."""

    @functools.wraps(method)
    def taking_arrays(self: "Value", other: Any) -> Any:
        def compare(item: Any) -> Value:
            return method(self.like(self), self.like(item)).as_bit()

        return compare(other) if isinstance(other, Value | int) else each(compare, other)

    return taking_arrays


class Value(Element):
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
        self.is_bit = self.is_complement = False
        if max(map(abs, self._bounds)) >> 59:
            check_range(*self.range)

    @property
    def range(self) -> tuple[int, int]:
        self._bounds = self.like(self).graph.range(self._terms, self._constant)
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
        return [((self >> place) % 2).as_bit() for place in range(width)]

    def as_bit(self) -> "Value":
        """The same value as a truth value. Refuses the program if it can be other than 0 or 1."""
        if self.is_bit and not self.is_complement:
            return self
        return self._typed().within(0, 1)._typed(is_bit=True)

    def like(self, other: object) -> "Value":
        """A number, or a value of the same program."""
        if not isinstance(other, Value):
            constant = Value(self.graph, {}, whole(other))
            constant.is_bit = constant._constant in (0, 1)
            return constant
        if other.graph is not self.graph:
            raise InputError("these values belong to two programs: use one Builder")
        if other.is_complement and not other.is_bit:
            raise InputError(_TWO_READINGS)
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
        if len(long._terms) > _MAX_TERMS:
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
            return Value(self.graph, {}, low >> by)
        return self._made(self.graph.shift(self.node(), by, place())) if by else self._typed()

    def __mod__(self, modulus: int) -> "Value":
        modulus, (low, high) = _natural(modulus, "a modulus", 1), self.range
        if low // modulus == high // modulus or modulus == 1:
            return self - low // modulus * modulus if modulus > 1 else self * 0
        return self._made(self.graph.remainder(self.node(), modulus, place()))

    def __floordiv__(self, divisor: int) -> "Value":
        divisor = _natural(divisor, "a divisor", 1)
        if divisor.bit_count() == 1:
            return self >> divisor.bit_length() - 1
        return look_up(lambda x: x // divisor, [self])

    def __abs__(self) -> "Value":
        if self.low >= 0 or self.high <= 0:
            return self._typed() if self.low >= 0 else -self
        if self._count <= SMALL_TABLE:
            return look_up(abs, [self])
        is_negative: Value = self < 0
        return (self - 2 * (self * is_negative)).narrowed(0, max(-self.low, self.high))

    def __and__(self, other: Any) -> "Value":
        return self._bitwise(other, operator.and_, operator.mul)

    def __or__(self, other: Any) -> "Value":
        return self._bitwise(other, operator.or_, lambda a, b: 1 - (1 - a) * (1 - b))

    def __xor__(self, other: Any) -> "Value":
        def xor(a: Value, b: Value) -> Value:
            known, other = sorted((a, b), key=lambda bit: bit._count)
            return (a + b) % 2 if known._count > 1 else 1 - other if known.low else other

        return self._bitwise(other, operator.xor, xor)

    def __invert__(self) -> "Value":
        """The opposite bit.

        Of an integer that is 0 or 1, Python gives 2 less than that. Such a result is taken only
        where a bit belongs, or where both readings agree.
        """
        plain = self._typed()
        if not plain._is_narrow:
            raise InputError(_TWO_READINGS)
        return (1 - plain)._typed(self.is_bit, not self.is_complement)

    @_comparison
    def __ge__(self, other: "Value") -> "Value":
        return _at_least(self, other)

    @_comparison
    def __gt__(self, other: "Value") -> "Value":
        return _at_least(self, other + 1)

    @_comparison
    def __le__(self, other: "Value") -> "Value":
        return _at_least(other, self)

    @_comparison
    def __lt__(self, other: "Value") -> "Value":
        return _at_least(other, self + 1)

    @_comparison
    def __eq__(self, other: "Value") -> "Value":
        return _is_zero(self - other)

    @_comparison
    def __ne__(self, other: "Value") -> "Value":
        return 1 - _is_zero(self - other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__
    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> bool:
        raise InputError(NO_TRUTH)

    def __index__(self) -> int:
        raise InputError(
            "an encrypted value cannot be a Python index or number: use table(entries, x)"
        )

    def __repr__(self) -> str:
        return "<Value from {} to {}>".format(*self._typed().range)

    def narrowed(self, low: int, high: int) -> "Value":
        """For a value that is known to lie in this range, though its terms could leave it."""
        return (self - low) % (1 << (high - low).bit_length()) + low

    @property
    def _count(self) -> int:
        low, high = self.range
        return high - low + 1

    def _made(self, node: int) -> "Value":
        return Value(self.graph, {node: 1})

    @property
    def _is_narrow(self) -> bool:
        low, high = self.range
        return low >= 0 and high <= 1

    def _typed(self, is_bit: bool = False, is_complement: bool = False) -> "Value":
        value = Value(self.graph, self._terms, self._constant, self._bounds)
        value._node, value.is_bit, value.is_complement = self._node, is_bit, is_complement
        return value

    def _bitwise(
        self,
        other: Any,
        clear: Callable[[bool, bool], bool],
        gate: Callable[["Value", "Value"], "Value"],
    ) -> "Value":
        if not isinstance(other, Value | Number | np.bool_):
            return NotImplemented  # type: ignore[no-any-return]
        other = other if isinstance(other, Value) else self.like(other)
        a, b = (self.like(v._typed() if v.is_complement else v) for v in (self, other))
        if a._is_narrow and b._is_narrow:
            is_complement = clear(self.is_complement, other.is_complement)
            return gate(a, b)._typed(self.is_bit and other.is_bit, is_complement)
        if self.is_complement or other.is_complement:
            raise InputError(_TWO_READINGS)
        if min(a.low, b.low) < 0:
            raise InputError("&, | and ^ take values that cannot be negative: take % 2**BITS first")
        pairs = itertools.zip_longest(a.bits(), b.bits(), fillvalue=self.like(0))
        return functools.reduce(operator.add, (gate(x, y) << i for i, (x, y) in enumerate(pairs)))


def _at_least(a: Value, b: Value) -> Value:
    difference = a - b
    low, high = difference.range
    width = max(~low, high, 0).bit_length()
    return (difference + (1 << width)) >> width


def _is_zero(value: Value) -> Value:
    if value._count <= SMALL_TABLE:
        return look_up(lambda x: x == 0, [value])
    width = max(map(abs, value.range)).bit_length()
    return functools.reduce(operator.mul, (1 - bit for bit in value.bits(width)))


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
    if (count := math.prod(map(len, ranges))) > MAX_ENTRIES:
        raise InputError(
            f"this table would have {count:,} entries, and the limit is {MAX_ENTRIES:,}: reduce "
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
        return Value(graph, {}, entries[0])
    steps = {b - a for a, b in itertools.pairwise(entries)}
    if len(nodes) == len(steps) == 1:
        return (first._made(nodes[0]) - ranges[0][0]) * steps.pop() + entries[0]
    return first._made(graph.table(nodes, entries, place()))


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
