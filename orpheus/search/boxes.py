"""Boxes, the nodes of the branch and bound, and their layout in arrays for one vectorised trace."""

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
#: The most variables that one branching splits, since the number of children multiplies.
_MAX_CUT = 2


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
    """Split geometrically, because a lower bound is loose by about the ratio of a span's ends."""
    logs = [
        np.log1p(np.subtract(each[first : last + 1], min(each[0], 0)))
        for each, (first, last) in zip(values, spans, strict=True)
    ]
    parts = [[span] for span in spans]
    for axis in sorted(range(len(spans)), key=lambda i: logs[i][0] - logs[i][-1])[:_MAX_CUT]:
        (first, last), own = spans[axis], logs[axis]
        marks = np.linspace(own[0], own[-1], _PARTS, endpoint=False)
        cuts = np.unique(np.searchsorted(own, own if len(own) <= _FEW_POINTS else marks))
        starts = (first + cuts).tolist()
        parts[axis] = [(a, b - 1) for a, b in zip(starts, [*starts[1:], last + 1], strict=True)]
    return list(product(*parts))


class Grid:
    """Boxes in blocks that share their shapes and their level counts.

    A block's rows differ in the first wide variable, and its places in the other variables. Few
    terms depend on both, so broadcasting computes most of them once for many boxes.
    """

    def __init__(self, boxes: Sequence[Box]) -> None:
        groups: dict[object, tuple[int, dict[Any, int], dict[Any, int]]] = {}
        spots = []
        for shapes, gadgets, spans, levels in boxes:
            group, rows, places = groups.setdefault((shapes, levels), (len(groups), {}, {}))
            row = rows.setdefault(spans[:1], len(rows))
            spots.append((group, row, places.setdefault((spans[1:], gadgets), len(places))))
        # Larger groups take several blocks, so that the smaller ones need little padding.
        height = -(-sum(len(rows) for _, rows, _ in groups.values()) // len(groups))
        width = -(-sum(len(places) for _, _, places in groups.values()) // len(groups))
        blocks: dict[tuple[int, int, int], int] = {}
        #: Each box's block, row and place.
        self.cells = [
            (blocks.setdefault((g, r // height, p // width), len(blocks)), r % height, p % width)
            for g, r, p in spots
        ]
        self.shape = len(blocks), height, width
        # A representative box for each row and each place. Padding repeats one, so formulas stay
        # finite.
        (block, row_of, place_of), numbers = np.transpose(self.cells), np.arange(len(boxes))
        heads = np.empty((len(blocks), 1, 1), np.intp)
        heads[block, 0, 0] = numbers
        by_row, by_place = heads.repeat(height, axis=1), heads.repeat(width, axis=2)
        by_row[block, row_of, 0] = by_place[block, 0, place_of] = numbers
        all_shapes, all_gadgets, all_spans, all_levels = zip(*boxes, strict=True)
        #: Each has the grid's three axes, then one for the variables.
        self.shapes, self.gadgets = _array(all_shapes)[heads], _array(all_gadgets)[by_place]
        self.levels = _array(all_levels, np.uint64)[heads]
        ends = _array(all_spans, int)
        #: For each wide variable: the grid's three axes, then the span's two ends.
        self.spans = [ends[by_place if i else by_row, i] for i in range(ends.shape[1])]


def _array(tuples: Sequence[tuple[object, ...]], dtype: type = float) -> NDArray[Any]:
    """`np.array(tuples)`, converting each distinct tuple once: NumPy is slow to read tuples."""
    kinds = {each: kind for kind, each in enumerate(dict.fromkeys(tuples))}
    return np.array(list(kinds), dtype)[np.fromiter(map(kinds.__getitem__, tuples), np.intp)]
