"""Weighted sums of a graph's nodes, with weights of any size.

A node of the graph has at most 60 bits, and a range that follows from its operands'. An *alias*
lifts both limits: it names a sum of nodes, with the range that the sum is known to keep to. It has
a negative number, and never reaches the graph.
"""

import sys
from collections.abc import Hashable, Iterable
from types import FrameType
from typing import Any, TypeAlias

from orpheus.errors import InputError
from orpheus.program.graph import LARGEST, Graph

Range: TypeAlias = tuple[int, int]
#: Room for products of 256-bit integers.
MAX_BITS = 1024
#: A longer sum becomes one term, so that a chain of additions takes linear time.
_MAX_TERMS = 1024


class Tracing(Graph):
    """A graph while a function writes it, with what is known of its nodes."""

    def __init__(self) -> None:
        super().__init__()
        self.aliases: list[tuple[Form, Range]] = []
        #: What a bit implies, and how an alias came about. See `ranges.py`.
        self.guards: dict[Hashable, Any] = {}
        self.rules: dict[int, Any] = {}
        #: Results that are worked out once.
        self.memo: dict[Hashable, Any] = {}
        #: Each divisor that can be 0, with its line, and which of them each node depends on.
        self.divisors: list[tuple[Form, str]] = []
        self.doubts: dict[int, frozenset[int]] = {}

    def constant(self, number: int) -> "Form":
        return Form(self, {}, number)

    def result(self, node: int, operands: Iterable[int] = ()) -> "Form":
        """A node that was just made of these."""
        if self.doubts and (doubts := self.doubts_of(operands)):
            self.doubts[node] = doubts
        low, high = self.lows[node], self.highs[node]
        return Form(self, {node: 1}) if low < high else self.constant(low)

    def doubts_of(self, nodes: Iterable[int]) -> frozenset[int]:
        return frozenset().union(*(self.doubts.get(node, ()) for node in nodes))


class Form:
    """It stays a sum until a look-up reads it, so the terms that cancel cost no noise."""

    __slots__ = ("_flat", "_node", "_range", "_size", "constant", "graph", "terms")

    def __init__(self, graph: Tracing, terms: dict[int, int], constant: int = 0) -> None:
        self.graph, self.terms, self.constant = graph, terms, constant
        self._flat: Form | None = None
        self._node: int | None = None
        self._range: Range | None = None
        self._size: int | None = None

    @property
    def range(self) -> Range:
        """From the range of each term. That of `flat` is the one that the graph works out."""
        if self._range is None:
            graph, low, high = self.graph, self.constant, self.constant
            for node, weight in self.terms.items():
                a, b = (
                    graph.aliases[~node][1] if node < 0 else (graph.lows[node], graph.highs[node])
                )
                low += weight * (a if weight > 0 else b)
                high += weight * (b if weight > 0 else a)
            self._range = low, high
        return self._range

    @property
    def size(self) -> int:
        """At least its absolute value. A sum has this without a pass over its terms."""
        return max(map(abs, self.range)) if self._size is None else self._size

    @property
    def is_narrow(self) -> bool:
        low, high = self.range
        return low >= 0 and high <= 1

    @property
    def key(self) -> Hashable:
        return frozenset(self.terms.items()), self.constant

    @property
    def flat(self) -> "Form":
        """The same, with no alias."""
        if self._flat is None:
            if min(self.terms, default=0) >= 0:
                return self
            parts = (
                (self.graph.aliases[~node][0] if node < 0 else Form(self.graph, {node: 1}), weight)
                for node, weight in self.terms.items()
            )
            self._flat = weighted(self.graph, parts, self.constant)
        return self._flat

    @property
    def fits(self) -> bool:
        """Whether it can be one node."""
        return fits(*self.flat.range) and abs(self.flat.constant) < 4 * LARGEST

    def node(self, name: str | None = None) -> int:
        flat = self.flat
        if flat._node is None:
            if flat.constant == 0 and list(flat.terms.values()) == [1]:
                (flat._node,) = flat.terms
            else:
                flat._node = self.graph.sum(flat.terms, flat.constant, name or place())
                self.graph.result(flat._node, flat.terms)
        return flat._node

    def known(self, low: int, high: int, rule: object = None) -> "Form":
        """The same, for a caller who knows that it lies in this range."""
        own = self.range
        if rule is None and low <= own[0] and own[1] <= high:
            return self
        low, high = max(low, own[0]), min(high, own[1])
        if low >= high:
            return self.graph.constant(low)
        return self._aliased((low, high), rule)

    def named(self) -> "Form":
        """The same as one term, which keeps the sums that hold it short."""
        return self._aliased(self.range, None) if len(self.terms) > 1 else self

    def _aliased(self, ends: Range, rule: object) -> "Form":
        alias = ~len(self.graph.aliases)
        self.graph.aliases.append((self.flat, ends))
        if rule is not None:
            self.graph.rules[alias] = rule
        return Form(self.graph, {alias: 1})

    def __add__(self, other: "Form | int") -> "Form":
        if isinstance(other, int):
            other = self.graph.constant(other)
        short, long = (self, other) if len(self.terms) <= len(other.terms) else (other, self)
        if len(long.terms) > _MAX_TERMS and short.terms and long.fits:
            long = self.graph.result(long.node()).known(*long.range)
        terms = long.terms.copy()
        for node, weight in short.terms.items():
            terms[node] = terms.get(node, 0) + weight
            if not terms[node]:
                del terms[node]
        total = Form(self.graph, terms, short.constant + long.constant)
        total._size = short.size + long.size
        return total

    def __mul__(self, by: int) -> "Form":
        terms = {node: weight * by for node, weight in self.terms.items()} if by else {}
        return Form(self.graph, terms, self.constant * by)

    def __neg__(self) -> "Form":
        return self * -1

    def __sub__(self, other: "Form | int") -> "Form":
        return self + -other

    def __rsub__(self, other: int) -> "Form":
        return -self + other


def weighted(graph: Tracing, parts: Iterable[tuple[Form, int]], constant: int = 0) -> Form:
    terms: dict[int, int] = {}
    for form, by in parts:
        constant += form.constant * by
        for node, weight in form.terms.items():
            terms[node] = terms.get(node, 0) + weight * by
    return Form(graph, {node: weight for node, weight in terms.items() if weight}, constant)


def fits(low: int, high: int) -> bool:
    return max(-low, high, high - low) < LARGEST


def check_bits(count: float) -> None:
    if count > MAX_BITS:
        shown = f"{count:,.0f}" if count < 10**15 else "over 10^15"
        raise InputError(
            f"overflow: this value could have {shown} bits, and the limit is {MAX_BITS:,}. Reduce "
            "it sooner, with %, minimum or pow(x, e, modulus), or work on arrays of bits"
        )


def place() -> str:
    """The file and the line that called into this package."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(("orpheus.program.", "numpy.")):
        frame = frame.f_back
    return f"{frame.f_code.co_filename.rpartition('/')[2]}, line {frame.f_lineno}" if frame else ""
