"""How each variable of a variant is searched, which is the same for every target.

A variable is one of three kinds:

- a *wide* one, such as n, is searched by intervals. Every term rises with it at a fixed σ.
- a *free gadget* shares no term with another, so its options are one key of a knapsack.
- the rest are *listed* value by value.

The kinds are found by tracing the pattern, so they hold for anybody's operators.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus.circuit import Circuit, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost import Pricing
from orpheus.cost.model import work_items
from orpheus.errors import InputError
from orpheus.parameters import Number
from orpheus.parameters.quantities import Reals
from orpheus.search.boxes import Box, split
from orpheus.search.problem import SizeGoal, key_sizes, size_costs
from orpheus.search.space import Variant, gadget_variables

MAX_LISTED = 500_000
ANY_LEVEL = 2**64 - 1
_WIDE_FROM = 24


@dataclass
class Layout:
    pattern: Pattern
    arguments: Mapping[str, Argument]
    pricing: Pricing
    variant: Variant
    size_goal: SizeGoal | None = None

    def __post_init__(self) -> None:
        ranges, shapes = self.variant.ranges, self.variant.shape_variables
        self.values = {name: np.array(each.values, float) for name, each in ranges.items()}
        self.wide = [n for n in shapes if len(self.values[n]) >= _WIDE_FROM and self._rises(n)]
        self.gadgets = self._free_gadgets()
        #: Each free gadget's rows of (base_log, level).
        self.options = {g: np.array(self.variant.gadget_options(g), float) for g in self.gadgets}
        free = {name for gadget in self.gadgets for name in gadget_variables(gadget)}
        self.listed_shapes = [name for name in shapes if name not in self.wide]
        self.listed_gadgets = [name for name in ranges if name not in {*shapes, *free}]
        self._listed = [*self.listed_shapes, *self.listed_gadgets]
        self._wide_values = tuple(_hashable(ranges[name].values) for name in self.wide)
        self._spans = tuple((0, len(values) - 1) for values in self._wide_values)
        widest = self._spans, *split(self._spans, self._wide_values)
        #: The spans of the roots and of their children, except single points.
        self.coarse_spans = {spans for spans in widest if any(a != b for a, b in spans)}
        varied = self.trace({name: self.values[name][[0, -1]] for name in self.wide})
        #: Requirements on a wide variable, which can be checked only once a box is a point.
        self.pointwise = {text for text, holds in varied.requirements.items() if np.ndim(holds)}

    @cached_property
    def roots(self) -> list[Box]:
        """Boxes that cover the whole variant."""
        rows, requirements = self._listed_rows
        allowed = rows[np.all([np.ones(len(rows), bool), *requirements.values()], axis=0)]
        cut, levels = len(self.listed_shapes), (ANY_LEVEL,) * len(self.gadgets)
        shapes, gadgets = (
            map(tuple, part.astype(int).tolist()) for part in np.hsplit(allowed, [cut])
        )
        return [Box(s, g, self._spans, levels) for s, g in zip(shapes, gadgets, strict=True)]

    @cached_property
    def priced_options(self) -> dict[str, tuple[Reals, NDArray[np.intp]]]:
        """For each free gadget, one option of each cost, and which of these each option costs.

        Most gadgets cost the same in every base.
        """
        bases = self.trace(_on_own_axes([gadget_variables(g)[:1] for g in self.gadgets]))
        priced = {axis for term in self._cost_terms(bases) for axis in axes_of(term)}
        found = {}
        for axis, (gadget, options) in enumerate(self.options.items()):
            kinds = np.arange(len(options)) if axis in priced else options[:, 1]
            _, firsts, kind_of = np.unique(kinds, return_index=True, return_inverse=True)
            found[gadget] = options[firsts], kind_of
        return found

    def broken_requirement(self) -> str | None:
        """A requirement that no value in range meets, if there is one."""
        return next((text for text, holds in self._listed_rows[1].items() if not holds.any()), None)

    def parts(self, box: Box) -> list[Box]:
        """Smaller boxes that cover this one; a point is its own part."""
        shapes, gadgets, spans, levels = box
        return [Box(shapes, gadgets, part, levels) for part in split(spans, self._wide_values)]

    def other_families(self, box: Box, picks: Sequence[int]) -> Iterator[tuple[int, ...]]:
        """Disjoint `Box.levels`, with the box's level counts but for those of `picks`."""
        taken = [
            1 << int(self.options[g][i, 1]) for g, i in zip(self.gadgets, picks[1:], strict=True)
        ]
        for axis, level in enumerate(taken):
            yield (*taken[:axis], box.levels[axis] & ~level, *box.levels[axis + 1 :])

    def values_of(self, box: Box, picks: Sequence[int]) -> dict[str, int | str]:
        """The set that a point box and a solution stand for."""
        listed = dict(zip(self._listed, (*box.shapes, *box.gadgets), strict=True))
        values = {name: listed[name] for name in self.variant.ranges if name in listed}
        for name, (index, _) in zip(self.wide, box.spans, strict=True):
            values[name] = int(self.values[name][index])
        for gadget, pick in zip(self.gadgets, picks[1:], strict=True):
            pair = map(int, self.options[gadget][pick])
            values.update(zip(gadget_variables(gadget), pair, strict=True))
        return {**values, **self.variant.choices}

    def trace(self, values: dict[str, Reals], variance: Any = lambda *_: 2.0**-128) -> Circuit:
        return self.pattern.trace(self.arguments, {**values, **self.variant.choices}, variance)

    def _cost_terms(self, circuit: Circuit) -> list[Number]:
        times = [repeat * self.pricing.ms(work) for repeat, work in work_items(circuit)]
        return times + size_costs(circuit, self.size_goal)

    @cached_property
    def _listed_rows(self) -> tuple[Reals, dict[str, NDArray[np.bool_]]]:
        """Every combination of the listed variables, and the requirements on them alone."""
        count = math.prod(len(self.values[name]) for name in self._listed)
        if count > MAX_LISTED:
            raise InputError(
                f"{', '.join(self._listed)} have {count:,} combinations, over the limit of "
                f"{MAX_LISTED:,}: narrow them with --range"
            )
        columns = np.meshgrid(*(self.values[name] for name in self._listed), indexing="ij")
        rows = np.reshape(columns, (len(self._listed), count)).T
        circuit = self.trace(dict(zip(self._listed, rows.T, strict=True)))
        unlisted = {n: v[[0, -1], None] for n, v in self.values.items() if n not in self._listed}
        varied = self.trace(unlisted).requirements
        return rows, {
            text: np.broadcast_to(holds, count)
            for text, holds in circuit.requirements.items()
            if not np.ndim(varied[text])
        }

    def _every_term(self, circuit: Circuit) -> list[Number]:
        noises = [probe.wire.noise for probe in circuit.probes.values()]
        return [
            *self._cost_terms(circuit),
            *key_sizes(circuit),
            *(term for noise in noises for term in noise.terms().values()),
            *(noise.key_spread for noise in noises),
        ]

    def _budget_terms(self, circuit: Circuit) -> list[Number]:
        """What budgets are made from, which must not vary within a knapsack."""
        terms: list[Number] = []
        for probe in circuit.probes.values():
            if probe.margin is not None:
                terms += [*vars(probe.margin).values(), probe.count]
            if probe.max_variance is not None:
                terms.append(probe.max_variance)
        return terms

    def _rises(self, name: str) -> bool:
        """Whether every term rises with this variable while the keys' noise stays the same."""
        values = self.values[name]
        circuit = self.trace({name: values[:: 1 + len(values) // 64]})
        if any(np.ndim(term) for term in self._budget_terms(circuit)):
            return False
        terms = [*self._every_term(circuit), *(s.dimension for s in circuit.secrets.values())]
        varying = np.array([term for term in terms if np.ndim(term)])
        # A term that is constant in theory may wobble in its last bit.
        return bool(np.all(np.diff(varying) >= -1e-12 * varying[..., 1:]))

    def _free_gadgets(self) -> list[str]:
        """The gadgets that are separable. The others are enumerated, most coupled first."""
        free = list(self.variant.outline.gadgets)
        circuit = self.trace(_on_own_axes([gadget_variables(gadget) for gadget in free]))

        def gadgets_of(term: Any) -> set[str]:
            return {free[axis] for axis in axes_of(term)}

        spreads = [probe.wire.noise.key_spread for probe in circuit.probes.values()]
        dimensions = [secret.dimension for secret in circuit.secrets.values()]
        settled_first = *self._budget_terms(circuit), *spreads, *dimensions
        listed = {g for term in settled_first for g in gadgets_of(term)}
        terms = [*self._every_term(circuit), *circuit.requirements.values()]
        groups = [gadgets_of(term) for term in terms]
        while clashes := Counter(
            g for group in groups if len(group - listed) > 1 for g in sorted(group - listed)
        ):
            listed.add(clashes.most_common(1)[0][0])
        return [gadget for gadget in free if gadget not in listed]


def along(values: Reals, axis: int, axes: int) -> Reals:
    return values.reshape([-1 if index == axis else 1 for index in range(axes)])


def axes_of(term: Any) -> list[int]:
    """The axes along which a term varies."""
    return [axis for axis, size in enumerate(getattr(term, "shape", ())) if size > 1]


def _on_own_axes(groups: Sequence[Iterable[str]]) -> dict[str, Reals]:
    """Each group of variables on its own array axis, so that a term's shape shows what it depends
    on.
    """
    return {
        name: along(np.ones(2), axis, len(groups))
        for axis, group in enumerate(groups)
        for name in group
    }


def _hashable(values: Sequence[int]) -> Sequence[int]:
    return values if isinstance(values, range) else tuple(values)
