"""A variant's cost and noise over boxes of dimensions, as knapsack tables.

A variable is one of three kinds:

- a *wide* one, such as n, is searched by intervals. A box is read at its smallest dimensions
  with the small noise of its largest. Every term rises with dimension at a fixed σ, and σ never
  rises with dimension, so this is a lower bound for each set in the box, even though noise is
  not monotonic in n; and it is exact for a box of one point.
- a *free gadget* shares no term with another, so its options are one key of a knapsack.
- the rest are *listed* value by value.

The kinds are found by tracing the pattern, so they hold for anybody's operators.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orpheus import _native
from orpheus.circuit import Circuit
from orpheus.cost.model import work_items
from orpheus.errors import InputError
from orpheus.parameters import Number
from orpheus.parameters.quantities import Reals
from orpheus.search.problem import Problem
from orpheus.search.space import Variant, gadget_variables

MOST_LISTED = 500_000
_WIDE_FROM, _ANY_LEVEL = 24, 2**64 - 1
#: Budgets are widened by this much, beyond any rounding; sets are then checked exactly.
_TOLERANCE = 1 + 1e-5
Solution = tuple[float, list[int]]


class Box(NamedTuple):
    listed: tuple[int, ...]
    #: For each wide variable, the first and last index into its values.
    spans: tuple[tuple[int, int], ...]
    #: For each free gadget, the level counts allowed, as the bits of an integer.
    levels: tuple[int, ...]

    @property
    def is_point(self) -> bool:
        return all(first == last for first, last in self.spans)

    def split(self, parts: int = 8) -> Iterator["Box"]:
        axis = max(range(len(self.spans)), key=lambda i: self.spans[i][1] - self.spans[i][0])
        first, last = self.spans[axis]
        width = -(-(last - first + 1) // parts)
        for start in range(first, last + 1, width):
            span = start, min(start + width - 1, last)
            yield self._replace(spans=(*self.spans[:axis], span, *self.spans[axis + 1 :]))


@dataclass
class Relaxation:
    problem: Problem
    variant: Variant

    def __post_init__(self) -> None:
        self._values = {name: np.array(r.values, float) for name, r in self.variant.ranges.items()}
        shapes = self.variant.shape_variables
        self.wide = [n for n in shapes if len(self._values[n]) >= _WIDE_FROM and self._rises(n)]
        self.gadgets = self._free_gadgets()
        self._options = {g: np.array(self.variant.gadget_options(g), float) for g in self.gadgets}
        unlisted = {*self.wide, *(name for g in self.gadgets for name in gadget_variables(g))}
        self.listed = [name for name in self.variant.ranges if name not in unlisted]
        self._spans = tuple((0, len(self._values[name]) - 1) for name in self.wide)
        varied = self._trace({name: self._values[name][[0, -1]] for name in self.wide})
        #: Requirements on a wide variable, which say nothing of a box until it is a point.
        self._pointwise = {text for text, holds in varied.requirements.items() if np.ndim(holds)}

    def roots(self) -> list[Box]:
        """Boxes that cover the whole variant."""
        rows, requirements = self._listed_rows()
        allowed = np.all([np.ones(len(rows), bool), *requirements.values()], axis=0)
        levels = (_ANY_LEVEL,) * len(self.gadgets)
        return [Box(tuple(map(int, row)), self._spans, levels) for row in rows[allowed]]

    def broken_requirement(self) -> str | None:
        """A requirement that no value in range meets, if there is one."""
        return next(
            (text for text, holds in self._listed_rows()[1].items() if not holds.any()), None
        )

    def _listed_rows(self) -> tuple[Reals, dict[str, NDArray[np.bool_]]]:
        """Every combination of the listed variables, and the requirements on them alone."""
        count = math.prod(len(self._values[name]) for name in self.listed)
        if count > MOST_LISTED:
            raise InputError(
                f"{', '.join(self.listed)} have {count:,} combinations, over the limit of "
                f"{MOST_LISTED:,}: narrow them with --range"
            )
        rows = np.array(list(product(*(self._values[name] for name in self.listed))))
        circuit = self._trace(dict(zip(self.listed, rows.T, strict=True)))
        unlisted = {n: self._values[n][[0, -1], None] for n in self._values if n not in self.listed}
        varied = self._trace(unlisted).requirements
        return rows, {
            text: np.broadcast_to(holds, len(rows))
            for text, holds in circuit.requirements.items()
            if not np.ndim(varied[text])
        }

    def other_families(self, box: Box, picks: Sequence[int]) -> Iterator[Box]:
        """Disjoint boxes over every n, with the box's level counts but for those of `picks`."""
        taken = [
            1 << int(self._options[g][i, 1]) for g, i in zip(self.gadgets, picks[1:], strict=True)
        ]
        for axis, level in enumerate(taken):
            levels = *taken[:axis], box.levels[axis] & ~level, *box.levels[axis + 1 :]
            yield Box(box.listed, self._spans, levels)

    def solve(self, boxes: Sequence[Box], count: int, slack: float) -> list[list[Solution]]:
        """Each box's `count` cheapest choices of gadgets, with every noise budget × `slack`."""
        circuit = self._optimistic_circuit(boxes)
        is_point = self._column([box.is_point for box in boxes]).astype(bool)
        columns: list[list[Number]] = [self._cost_terms(circuit)]
        for text, holds in circuit.requirements.items():
            is_excused = ~is_point & (text in self._pointwise)
            columns[0].append(np.where(holds | is_excused, 0.0, np.inf))
        budgets: list[Number] = []
        for probe in circuit.probes.values():
            noise, limits = probe.wire.noise, []
            if probe.margin is not None:
                limits.append(self.problem.variance_budget(probe))
            if probe.most_variance is not None:
                limits.append(probe.most_variance)
            for limit in limits:
                columns.append(list(noise.terms().values()))
                budgets.append(limit * slack * _TOLERANCE)
        if math.isfinite(self.problem.most_key_bytes):
            columns.append([key.size_bytes for key in circuit.keys.values()])
            budgets.append(self.problem.most_key_bytes * _TOLERANCE)
        limits_table = np.empty((len(boxes), len(budgets)))
        for index, budget in enumerate(budgets):
            limits_table[:, index] = np.ravel(budget)
        tables = self._tables(columns, len(boxes))
        for axis, gadget in enumerate(self.gadgets):
            allowed = np.array([[box.levels[axis]] for box in boxes], np.uint64)
            is_allowed = allowed >> self._options[gadget][:, 1].astype(np.uint64) & 1
            tables[1 + axis][is_allowed == 0, 0] = np.inf
        return _native.cheapest_choices(tables, limits_table, count)

    def values(self, box: Box, picks: Sequence[int]) -> dict[str, int | str]:
        """The set that a point box and a solution stand for."""
        values: dict[str, int | str] = dict(zip(self.listed, box.listed, strict=True))
        for name, (index, _) in zip(self.wide, box.spans, strict=True):
            values[name] = int(self._values[name][index])
        for gadget, pick in zip(self.gadgets, picks[1:], strict=True):
            pair = map(int, self._options[gadget][pick])
            values.update(zip(gadget_variables(gadget), pair, strict=True))
        return {**values, **self.variant.choices}

    def _optimistic_circuit(self, boxes: Sequence[Box]) -> Circuit:
        """Boxes lie along axis 0, and each free gadget's options along an axis of their own."""
        values = {n: self._column([b.listed[i] for b in boxes]) for i, n in enumerate(self.listed)}

        def corner(end: int) -> dict[str, Reals]:
            return {
                name: self._column(self._values[name][[box.spans[i][end] for box in boxes]])
                for i, name in enumerate(self.wide)
            }

        largest = self._trace(values | corner(1), self.problem.secure_variance).keys
        for axis, gadget in enumerate(self.gadgets, 1):
            for name, column in zip(gadget_variables(gadget), self._options[gadget].T, strict=True):
                values[name] = _along(column, axis, 1 + len(self.gadgets))
        circuit = self._trace(values | corner(0), lambda key, *_: largest[key].variance)
        for key in largest.values():
            circuit.require(
                self.problem.security.protects(key), f"some noise makes `{key.name}` secure"
            )
        return circuit

    def _tables(self, columns: list[list[Number]], boxes: int) -> list[Reals]:
        """One table for the terms without a gadget, then one for each gadget."""
        sizes = [1, *(len(self._options[gadget]) for gadget in self.gadgets)]
        tables = [np.zeros((len(columns), boxes, size)) for size in sizes]
        for column, terms in enumerate(columns):
            for term in terms:
                shape = np.shape(term) or (1,)
                axis = next((i for i in range(1, len(shape)) if shape[i] > 1), 0)
                tables[axis][column] += np.reshape(term, (shape[0], -1))
        return [np.ascontiguousarray(table.transpose(1, 2, 0)) for table in tables]

    def _cost_terms(self, circuit: Circuit) -> list[Number]:
        return [repeat * self.problem.pricing.ms(work) for repeat, work in work_items(circuit)]

    def _every_term(self, circuit: Circuit) -> list[Number]:
        noises = [probe.wire.noise for probe in circuit.probes.values()]
        return [
            *self._cost_terms(circuit),
            *(key.size_bytes for key in circuit.keys.values()),
            *(term for noise in noises for term in noise.terms().values()),
            *(noise.key_spread for noise in noises),
        ]

    def _budget_terms(self, circuit: Circuit) -> list[Number]:
        """What budgets are made from, which must not vary within a knapsack."""
        return [
            term
            for probe in circuit.probes.values()
            if probe.margin is not None
            for term in (*vars(probe.margin).values(), probe.count)
        ]

    def _rises(self, name: str) -> bool:
        """Whether every term rises with this variable while the keys' noise stays the same."""
        values = self._values[name]
        circuit = self._trace({name: values[:: 1 + len(values) // 64]})
        if any(np.ndim(term) for term in self._budget_terms(circuit)):
            return False
        terms = [*self._every_term(circuit), *(s.dimension for s in circuit.secrets.values())]
        return all(np.all(np.diff(term) >= 0) for term in terms if np.ndim(term))

    def _free_gadgets(self) -> list[str]:
        """Gadgets are listed, the most entangled first, until no term depends on two."""
        free = list(self.variant.outline.gadgets)
        circuit = self._trace(
            {
                name: _along(np.ones(2), axis, len(free))
                for axis, gadget in enumerate(free)
                for name in gadget_variables(gadget)
            }
        )

        def gadgets_of(term: Any) -> set[str]:
            return {free[axis] for axis, size in enumerate(np.shape(term)) if size > 1}

        spreads = [probe.wire.noise.key_spread for probe in circuit.probes.values()]
        listed = {g for term in (*self._budget_terms(circuit), *spreads) for g in gadgets_of(term)}
        terms = [*self._every_term(circuit), *circuit.requirements.values()]
        groups = [gadgets_of(term) for term in terms]
        while clashes := Counter(
            g for group in groups if len(group - listed) > 1 for g in sorted(group - listed)
        ):
            listed.add(clashes.most_common(1)[0][0])
        return [gadget for gadget in free if gadget not in listed]

    def _trace(self, values: dict[str, Reals], variance: Any = lambda *_: 2.0**-60) -> Circuit:
        every = {**values, **self.variant.choices}
        return self.problem.pattern.trace(self.problem.arguments, every, variance)

    def _column(self, values: Any) -> Reals:
        return _along(np.asarray(values, float), 0, 1 + len(self.gadgets))


def _along(values: Reals, axis: int, axes: int) -> Reals:
    return values.reshape([-1 if index == axis else 1 for index in range(axes)])
