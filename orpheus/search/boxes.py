"""Boxes of a variant's space, and how several are laid out to be traced at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: The first and last index into a wide variable's values.
Span = tuple[int, int]
#: A span is cut into this many parts, or into points if it has no more than `_FEW_POINTS`.
_PARTS, _FEW_POINTS = 4, 8
#: No more wide variables are cut at once, as the parts multiply.
_MOST_CUT = 2


class Box(NamedTuple):
    #: The listed variables that belong to no gadget, such as the rings' shapes.
    shapes: tuple[int, ...]
    #: The bases and level counts of the listed gadgets.
    gadgets: tuple[int, ...]
    #: One for each wide variable.
    spans: tuple[Span, ...]
    #: For each free gadget, the level counts allowed, as the bits of an integer.
    levels: tuple[int, ...]

    @property
    def is_point(self) -> bool:
        return all(first == last for first, last in self.spans)


@lru_cache(maxsize=4096)
def split(spans: tuple[Span, ...], values: tuple[Sequence[int], ...]) -> list[tuple[Span, ...]]:
    """Parts whose ends are in equal ratios, because a bound is loose by about that ratio."""
    logs = [
        np.log1p(np.subtract(each[first : last + 1], min(each[0], 0)))
        for each, (first, last) in zip(values, spans, strict=True)
    ]
    parts = [[span] for span in spans]
    for axis in sorted(range(len(spans)), key=lambda i: logs[i][0] - logs[i][-1])[:_MOST_CUT]:
        (first, last), own = spans[axis], logs[axis]
        marks = np.linspace(own[0], own[-1], _PARTS, endpoint=False)
        cuts = np.unique(np.searchsorted(own, own if len(own) <= _FEW_POINTS else marks))
        starts = (first + cuts).tolist()
        parts[axis] = [(a, b - 1) for a, b in zip(starts, [*starts[1:], last + 1], strict=True)]
    return list(product(*parts))


class Grid:
    """Boxes in rows that share their shapes, their level counts and the first wide variable.

    Most terms depend on nothing else, so broadcasting computes them once for a row.
    """

    def __init__(self, boxes: Sequence[Box]) -> None:
        alike: dict[object, list[int]] = {}
        for number, (shapes, _, spans, levels) in enumerate(boxes):
            alike.setdefault((shapes, spans[:1], levels), []).append(number)
        width = -(-len(boxes) // len(alike))
        rows = [each[i : i + width] for each in alike.values() for i in range(0, len(each), width)]
        self.shape = len(rows), width
        #: Each box's row, and its place in that row.
        self.cells = [(0, 0)] * len(boxes)
        for index, row in enumerate(rows):
            for place, number in enumerate(row):
                self.cells[number] = index, place
        # Spare places repeat their row's first box, so that every formula stays finite.
        numbers = np.array([row + row[:1] * (width - len(row)) for row in rows])
        all_shapes, all_gadgets, all_spans, all_levels = zip(*boxes, strict=True)
        #: Rows × places × variables, and for spans × their two ends.
        self.shapes, self.gadgets = _array(all_shapes, numbers[:, :1]), _array(all_gadgets, numbers)
        self.spans = _array(all_spans, numbers, int).reshape(*self.shape, len(all_spans[0]), 2)
        self.levels = _array(all_levels, numbers[:, :1], np.uint64)


def _array(
    tuples: Sequence[tuple[object, ...]], numbers: NDArray[np.intp], dtype: type = float
) -> NDArray[Any]:
    """`np.array(tuples)[numbers]`. Few of the tuples differ, and NumPy is slow to read each."""
    kinds = {each: kind for kind, each in enumerate(dict.fromkeys(tuples))}
    kind_of = np.fromiter(map(kinds.__getitem__, tuples), np.intp)
    return np.array(list(kinds), dtype)[kind_of[numbers]]
