"""The exact search: a best-first branch and bound over boxes of dimensions.

The queue is ordered by lower bounds on cost, and a set's bound is its cost. So a set that reaches
the head of the queue costs no more than anything that remains.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from orpheus.circuit import ParameterSet
from orpheus.cost.model import unpriced
from orpheus.errors import InputError
from orpheus.parameters.keys import UnjudgedKey
from orpheus.search.boxes import Box
from orpheus.search.budgets import Budgets
from orpheus.search.layout import Layout
from orpheus.search.problem import Problem
from orpheus.search.relaxation import Relaxation
from orpheus.search.screen import Screen
from orpheus.search.shares import Shares, branches
from orpheus.search.space import variants
from orpheus.security.table import MIN_TABLE_LOG2_Q

#: How many boxes are split at once for each variant: NumPy is slow on fewer.
_SPLIT_AT_ONCE = 10
#: A batch may hold this share of the boxes evaluated so far, which bounds the wasted work.
_SPLIT_SHARE = 1 / 8
#: Branching on the probes' shares solves boxes again, which pays only after this many rejections.
_REJECTIONS_PER_BRANCHING = 16


class _Entry(NamedTuple):
    cost: float
    #: Breaks ties: the earlier variant, then the later entry, so that equal bounds go depth first.
    variant: int
    order: int
    box: Box
    #: A set's gadgets, or nothing for a box that is still to be opened.
    picks: Sequence[int] | None
    #: How many of a point's cheapest solutions are already queued.
    queued: int = 0
    shares: Shares = frozenset()

    @property
    def region(self) -> object:
        """What the boxes split from one root have in common."""
        return self.variant, self.box.shapes, self.box.gadgets, self.box.levels


@dataclass
class Search:
    """One problem, prepared so that its sets can be enumerated any number of times."""

    problem: Problem

    def __post_init__(self) -> None:
        problem = self.problem
        every = variants(problem.pattern, problem.arguments, problem.space)
        missing = [unpriced(variant.outline, problem.pricing) for variant in every]
        #: The choices that were left out because the cost model has never seen their work.
        self.unpriced = [v.choices for v, names in zip(every, missing, strict=True) if names]
        if all(missing):
            raise UnpricedError(f"the cost model has no measurement of {', '.join(missing[0])}")
        self._layouts = [
            Layout(problem.pattern, problem.arguments, problem.pricing, v, problem.size_goal)
            for v, names in zip(every, missing, strict=True)
            if not names
        ]
        self._budgets = Budgets()
        self._screen: Screen | None = None
        self._order = itertools.count(0, -1)
        for each in () if problem.security.extrapolates else self._layouts:
            _refuse_a_small_modulus(each)

    def retargeted(self, **targets: Any) -> "Search":
        """For another `log2_perr`, `security` or `max_key_bytes`, with the same layouts."""
        search = copy(self)
        search.problem, search._screen = replace(self.problem, **targets), None
        return search

    def share_bounds(self, *others: "Search") -> None:
        """Share lower bounds with searches `retargeted` at another `log2_perr` or `security`."""
        screen = Screen([each.problem for each in (self, *others)], self._budgets)
        for each in (self, *others):
            each._screen = screen

    @property
    def broken_requirement(self) -> str | None:
        """Why there is nothing to search, if each variant has a requirement that nothing meets."""
        broken = [each.broken_requirement() for each in self._layouts]
        return broken[0] if all(broken) else None

    @property
    def left_out(self) -> list[str]:
        """A summary of `unpriced`, naming a single option where no searched variant has it."""
        searched = {pair for each in self._layouts for pair in each.variant.choices.items()}
        causes = (
            [pair for pair in choices.items() if pair not in searched][:1] or list(choices.items())
            for choices in self.unpriced
        )
        return list(dict.fromkeys(" ".join(f"{n}={o}" for n, o in cause) for cause in causes))

    def sets(self, slack: float = 1.0, max_ms: float = math.inf) -> Iterator[ParameterSet]:
        """The sets that meet the problem, cheapest first: the best one of each family.

        A family shares its choices, ring shapes and level counts; its other members differ only
        by a larger n or another base. With `slack`, sets need only keep each probe's variance
        within that multiple of its budget.
        """
        queue: list[_Entry] = []
        boxes = sum(len(layout.roots) for layout in self._layouts)
        for variant, layout in enumerate(self._layouts):
            self._enqueue(queue, variant, layout.roots, 0, frozenset(), slack, max_ms)
        rejections = Counter[tuple[int, Shares]]()
        while queue and queue[0].cost <= max_ms:
            if queue[0].picks is None:
                boxes += self._open_cheapest_boxes(queue, boxes * _SPLIT_SHARE, max_ms, slack)
                continue
            entry = heapq.heappop(queue)
            layout, picks = self._layouts[entry.variant], entry.picks or ()
            parameters = self.problem.parameter_set(layout.values_of(entry.box, picks))
            if slack != 1 or self.problem.is_met_by(parameters):
                yield parameters
                queue = self._without_family(queue, entry)
                continue
            rejections[entry.variant, entry.shares] += 1
            if rejections[entry.variant, entry.shares] >= _REJECTIONS_PER_BRANCHING and (
                tighter := branches(self.problem, parameters, entry.shares)
            ):
                queue = self._with_shares(queue, entry, tighter)

    def _with_shares(
        self, queue: list[_Entry], rejected: _Entry, tighter: list[Shares]
    ) -> list[_Entry]:
        """The queue with the boxes of this entry's variant and shares, once in each branch."""
        variant = rejected.variant
        kept, bounds = _take(
            [*queue, rejected],
            lambda each: (each.variant, each.shares) == (variant, rejected.shares),
        )
        kept += [
            _Entry(cost, variant, next(self._order), box, None, 0, shares)
            for shares in tighter
            for (box, _), cost in bounds.items()
        ]
        heapq.heapify(kept)
        return kept

    def _without_family(self, queue: list[_Entry], found: _Entry) -> list[_Entry]:
        """The queue without the family of the set that was found.

        Pareto pruning may have dropped the next-best families. So the rest of the set's region is
        partitioned by level counts (Lawler's method), to be solved again.
        """
        variant, region = found.variant, found.region
        kept, bounds = _take([found, *queue], lambda each: each.region == region)
        for levels in self._layouts[variant].other_families(found.box, found.picks or ()):
            kept += [
                _Entry(
                    cost, variant, next(self._order), box._replace(levels=levels), None, 0, shares
                )
                for (box, shares), cost in bounds.items()
            ]
        heapq.heapify(kept)
        return kept

    def _open_cheapest_boxes(
        self, queue: list[_Entry], max_parts: float, max_ms: float, slack: float
    ) -> int:
        """Branch on the boxes with the lowest bounds, and return the number of children."""
        opened: dict[tuple[int, int, Shares], list[Box]] = {}
        count, owed = 0, _SPLIT_AT_ONCE * len(self._layouts)
        # Stop at the first complete set: the boxes after it may never need branching.
        while queue and queue[0].picks is None and queue[0].cost <= max_ms:
            entry = heapq.heappop(queue)
            parts = self._layouts[entry.variant].parts(entry.box)
            opened.setdefault((entry.variant, entry.queued, entry.shares), []).extend(parts)
            count, owed = count + len(parts), owed - 1
            if owed <= 0 and count >= max_parts:
                break
        for (variant, queued, shares), boxes in opened.items():
            self._enqueue(queue, variant, boxes, queued, shares, slack, max_ms)
        return count

    def _enqueue(
        self,
        queue: list[_Entry],
        variant: int,
        boxes: list[Box],
        queued: int,
        shares: Shares,
        slack: float,
        max_ms: float,
    ) -> None:
        """Queue each box at its bound; for a point, its next solutions and a marker for more."""
        layout = self._layouts[variant]

        def push(cost: float, box: Box, picks: Sequence[int] | None = None, done: int = 0) -> None:
            heapq.heappush(
                queue, _Entry(cost, variant, next(self._order), box, picks, done, shares)
            )

        # In a batch with finer boxes, coarse ones are solved too: that saves a second trace.
        if self._screen and slack == 1 and all(box.spans in layout.coarse_spans for box in boxes):
            for box, cost in zip(boxes, self._screen.bounds(layout, boxes), strict=True):
                if cost <= max_ms and cost < math.inf:
                    push(cost, box)
            return
        count = max(8 * queued, 1)
        relaxation = Relaxation(self.problem, layout, self._budgets, shares=shares)
        for box, solutions in zip(
            boxes, relaxation.solve(boxes, count, slack, max_ms), strict=True
        ):
            is_point = bool(solutions) and box.is_point
            if len(solutions) == count:
                push(solutions[-1][0], box, None, count if is_point else 0)
            for cost, picks in reversed(solutions[queued:]) if is_point else ():
                push(cost, box, picks)


def _take(
    queue: list[_Entry], is_taken: Callable[[_Entry], bool]
) -> tuple[list[_Entry], dict[tuple[Box, Shares], float]]:
    """The entries that are left, and a lower bound for each box of those that are taken."""
    kept, bounds = [], dict[tuple[Box, Shares], float]()
    for entry in queue:
        if is_taken(entry):
            place = entry.box, entry.shares
            bounds[place] = min(entry.cost, bounds.get(place, math.inf))
        else:
            kept.append(entry)
    return kept, bounds


def _refuse_a_small_modulus(layout: Layout) -> None:
    """Refuse now: the search would drop such a variant silently, or blame its ranges."""
    for key in layout.variant.outline.keys.values():
        if key.curve_log2_q < MIN_TABLE_LOG2_Q and not isinstance(key, UnjudgedKey):
            broken = layout.broken_requirement()
            raise InputError(
                f"the modulus 2^{key.log2_q} of key `{key.name}` is too small: "
                + (f"no value in range meets the requirement that {broken}, and " if broken else "")
                + f"security is only known from q = 2^{MIN_TABLE_LOG2_Q}. Ask for a larger one"
            )


class UnpricedError(InputError):
    """The cost model covers no variant of the pattern."""


def best_sets(problem: Problem, count: int = 1) -> list[ParameterSet]:
    """The cheapest set that meets the problem, then the best of the next families; maybe none."""
    return list(itertools.islice(Search(problem).sets(), count))
