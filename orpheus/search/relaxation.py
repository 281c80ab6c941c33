"""A variant's cost and noise over boxes of dimensions, as knapsack tables.

A box is read at its smallest dimensions with the small noise of its largest. Every term rises with
dimension at a fixed σ, and σ never rises with dimension, so this is a lower bound for each set in
the box, even though noise is not monotonic in n; and it is exact for a box of one point.

Arrays have the three axes of a `Grid`, then one for each free gadget.
"""

import gc
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from orpheus import _native
from orpheus.circuit import Circuit
from orpheus.cost.model import work_items
from orpheus.parameters import Number, SecretDistribution, Work
from orpheus.parameters.quantities import Reals
from orpheus.search.boxes import Box, Grid
from orpheus.search.budgets import Budgets
from orpheus.search.layout import ANY_LEVEL, Layout, along, axes_of
from orpheus.search.problem import Problem, key_sizes, size_costs
from orpheus.search.shares import Shares
from orpheus.search.space import gadget_variables
from orpheus.security import SecurityLevel

#: Budgets are widened by this much, beyond any rounding; sets are then checked exactly.
_TOLERANCE = 1 + 1e-5
#: How many boxes are traced at once, which bounds the memory.
_SOLVED_AT_ONCE = 2048
_GRID_AXES = 3
Solution = tuple[float, list[int]]
#: Two factors that are multiplied one box at a time, as their whole product would be large.
_Product = tuple[Number, Number]


@dataclass
class Relaxation:
    problem: Problem
    layout: Layout
    budgets: Budgets
    #: Further security levels that the bounds must hold for. Each key takes the least noise of any.
    other_levels: Sequence[SecurityLevel] = ()
    shares: Shares = frozenset()

    def solve(
        self, boxes: Sequence[Box], count: int, slack: float, max_ms: float
    ) -> list[list[Solution]]:
        """Each box's `count` cheapest choices of gadgets, with every noise budget × `slack`."""
        solved = []
        for start in range(0, len(boxes), _SOLVED_AT_ONCE):
            solved += self._solve(
                Grid(boxes[start : start + _SOLVED_AT_ONCE]), count, slack, max_ms
            )
            # A circuit is a cycle of references, so its large arrays would linger.
            gc.collect(0)
        return solved

    def _solve(self, grid: Grid, count: int, slack: float, max_ms: float) -> list[list[Solution]]:
        layout = self.layout
        corners = self._corners(grid)
        # A first trace, over few gadgets, gives the costs and the noise of the largest keys.
        few = self._gadget_values(options for options, _ in layout.priced_options.values())
        priced = layout.trace(corners | few, self._min_variance)
        smallest = {name: self._end(value, 0) for name, value in corners.items()}
        circuit = layout.trace(
            smallest | self._gadget_values(layout.options.values()),
            lambda key, *_: self._end(priced.keys[key].variance, 1),
        )
        for key in priced.keys.values():
            each = (level.protects(key) for level in (self.problem.security, *self.other_levels))
            is_secure = self._end(reduce(np.logical_or, each), 1)
            circuit.require(is_secure, f"some noise makes `{key.name}` secure")
        costs = [*self._costs(priced), *self._exclusions(circuit, grid)]
        columns: list[list[_Product]] = [[(1.0, cost) for cost in costs]]
        limits: list[Number] = [max_ms]
        shares = dict(self.shares)
        for name, probe in circuit.probes.items():
            # A share s of a block's target is the whole target for 1/s times as many passes.
            capped = replace(probe, count=probe.count / shares[name]) if name in shares else probe
            budgets = [] if probe.margin is None else [self.budgets.of(self.problem, capped)]
            budgets += [] if probe.max_variance is None else [probe.max_variance]
            for budget in budgets:
                gains = probe.wire.noise.gains()
                columns.append([(gain, source.variance) for source, gain in gains.items()])
                limits.append(budget * slack)
        if math.isfinite(self.problem.max_key_bytes):
            columns.append([(1.0, size) for size in key_sizes(circuit)])
            limits.append(self.problem.max_key_bytes)
        table = np.empty((*grid.shape, len(limits)))
        for column, limit in enumerate(limits):
            table[..., column : column + 1] = _factor(limit * _TOLERANCE)
        terms = [
            (_key_of(*product), column, _factor(product[0]), _factor(product[1]))
            for column, products in enumerate(columns)
            for product in products
        ]
        sizes = [1, *map(len, layout.options.values())]
        return _native.cheapest_choices_in_grid(sizes, terms, table, grid.cells, count)

    def _min_variance(
        self, key: str, dimension: Number, log2_q: float, secret: SecretDistribution, degree: Number
    ) -> Number:
        levels = self.problem.security, *self.other_levels
        return reduce(
            np.minimum, (each.under(secret).variance(dimension, log2_q, degree) for each in levels)
        )

    def _corners(self, grid: Grid) -> dict[str, Reals]:
        """Every variable but the free gadgets. Wide ones have both ends, on a new first axis."""
        layout = self.layout
        values = {n: self._cells(grid.shapes[..., i]) for i, n in enumerate(layout.listed_shapes)}
        values |= {
            n: self._cells(grid.gadgets[..., i]) for i, n in enumerate(layout.listed_gadgets)
        }
        for name, spans in zip(layout.wide, grid.spans, strict=True):
            values[name] = self._cells(layout.values[name][np.moveaxis(spans, -1, 0)])
        return values

    def _end(self, value: Any, end: int) -> Any:
        """Something made from `_corners`, at the smallest dimensions (0) or the largest (1)."""
        return (
            value[end]
            if getattr(value, "ndim", 0) > _GRID_AXES + len(self.layout.gadgets)
            else value
        )

    def _costs(self, priced_circuit: Circuit) -> Iterator[Number]:
        """The cost that depends on no free gadget, then each free gadget's."""
        priced = self.layout.priced_options.values()
        sums: list[Number] = [0.0] * (1 + len(priced))
        terms = [self._end(size, 0) for size in size_costs(priced_circuit, self.problem.size_goal)]
        for repeat, work in work_items(priced_circuit):
            amount, footprint = self._end(work.amount, 0), self._end(work.footprint, 0)
            ms = self.problem.pricing.ms(Work(work.subroutine, amount, footprint))
            terms.append(self._end(repeat, 0) * ms)
        for term in terms:
            key = _key_of(term)
            sums[key] = sums[key] + term
        yield sums[0]
        for axis, (total, (_, kind_of)) in enumerate(
            zip(sums[1:], priced, strict=True), _GRID_AXES
        ):
            yield np.take(total, kind_of, axis) if np.ndim(total) else total

    def _exclusions(self, circuit: Circuit, grid: Grid) -> Iterator[Reals]:
        """Infinite costs, for what breaks a requirement or has a level count outside its box."""
        is_wide = reduce(
            np.logical_or, (self._cells(s[..., 0] != s[..., 1]) for s in grid.spans), False
        )
        for text, holds in circuit.requirements.items():
            if np.count_nonzero(holds) < np.size(holds):
                is_excused = is_wide if text in self.layout.pointwise else False
                yield np.where(holds | is_excused, 0.0, np.inf)
        for i, options in enumerate(self.layout.options.values()):
            allowed = self._cells(grid.levels[..., i])
            if allowed.min() != ANY_LEVEL:
                levels = self._along(options[:, 1].astype(np.uint64), _GRID_AXES + i)
                yield np.where(allowed >> levels & 1, 0.0, np.inf)

    def _gadget_values(self, options: Iterable[Reals]) -> dict[str, Reals]:
        return {
            name: self._along(column, axis)
            for axis, (gadget, rows) in enumerate(
                zip(self.layout.gadgets, options, strict=True), _GRID_AXES
            )
            for name, column in zip(gadget_variables(gadget), rows.T, strict=True)
        }

    def _cells(self, values: Any) -> Any:
        """An array whose last axes are the grid's, given the gadgets' axes too."""
        return np.ascontiguousarray(values).reshape(*values.shape, *[1] * len(self.layout.gadgets))

    def _along(self, values: Any, axis: int) -> Any:
        return along(values, axis, _GRID_AXES + len(self.layout.gadgets))


def _key_of(*factors: Number) -> int:
    """A term's class in the knapsack: 0 if it depends on no free gadget, else that gadget's."""
    return max([0, *(axis + 1 - _GRID_AXES for factor in factors for axis in axes_of(factor))])


def _factor(value: Number) -> Reals:
    """With the grid's axes, then one for a gadget's options."""
    array = np.ascontiguousarray(value, float)
    return (
        array.reshape(*array.shape[:_GRID_AXES], -1)
        if array.ndim > 1
        else array.reshape(1, 1, 1, 1)
    )
