"""The exact search: best first over boxes of dimensions.

The queue is ordered by lower bounds on cost, and a set's bound is its cost. So a set that
reaches the head of the queue is no dearer than anything that remains.
"""

import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from orpheus.circuit import ParameterSet
from orpheus.cost.model import unpriced
from orpheus.errors import InputError
from orpheus.search.problem import Problem
from orpheus.search.relaxation import Box, Relaxation
from orpheus.search.space import variants
from orpheus.security.table import SMALLEST_LOG2_Q

#: How many boxes are split at once for each variant, and evaluated at once: NumPy is slow on fewer.
_SPLIT_AT_ONCE, _SOLVED_AT_ONCE = 6, 512
#: A long walk splits this share of its boxes so far at once, which wastes no more than that.
_SPLIT_SHARE = 1 / 4


class _Entry(NamedTuple):
    cost: float
    #: Settles ties: the earlier variant, then the later entry, so the walk goes deep.
    variant: int
    order: int
    box: Box
    #: A set's gadgets, or nothing for a box that is still to be opened.
    picks: Sequence[int] | None
    #: How many of a point's cheapest solutions are already queued.
    queued: int = 0

    @property
    def region(self) -> object:
        """What the boxes split from one root have in common."""
        return self.variant, self.box.listed, self.box.levels


@dataclass
class Search:
    """One problem, prepared for any number of walks."""

    problem: Problem

    def __post_init__(self) -> None:
        problem = self.problem
        every = variants(problem.pattern, problem.arguments, problem.space)
        missing = [unpriced(variant.outline, problem.pricing) for variant in every]
        #: The choices that were left out because the cost model has never seen their work.
        self.unpriced = [v.choices for v, names in zip(every, missing, strict=True) if names]
        if all(missing):
            raise UnpricedError(f"the cost model has no measurement of {', '.join(missing[0])}")
        self._relaxations = [
            Relaxation(problem, v) for v, names in zip(every, missing, strict=True) if not names
        ]
        self._order = itertools.count(0, -1)
        for each in self._relaxations:
            _refuse_a_small_modulus(each)

    @property
    def broken_requirement(self) -> str | None:
        """Why there is nothing to search, if each variant has a requirement that nothing meets."""
        broken = [each.broken_requirement() for each in self._relaxations]
        return broken[0] if all(broken) else None

    @property
    def left_out(self) -> list[str]:
        """`unpriced` in few words: by one option wherever no searched variant has it."""
        searched = {pair for each in self._relaxations for pair in each.variant.choices.items()}
        causes = (
            [pair for pair in choices.items() if pair not in searched][:1] or list(choices.items())
            for choices in self.unpriced
        )
        return list(dict.fromkeys(" ".join(f"{n}={o}" for n, o in cause) for cause in causes))

    def sets(self, slack: float = 1.0, most_ms: float = math.inf) -> Iterator[ParameterSet]:
        """The sets that meet the problem, cheapest first: the best one of each family.

        A family shares its choices, ring shapes and level counts; its other members differ only
        by a larger n or another base. With `slack`, sets need only keep each probe's variance
        within that multiple of its budget.
        """
        queue: list[_Entry] = []
        split = 0
        for variant, relaxation in enumerate(self._relaxations):
            self._enqueue(queue, variant, relaxation.roots(), 0, slack)
        while queue and queue[0].cost <= most_ms:
            if queue[0].picks is None:
                most = max(_SPLIT_AT_ONCE * len(self._relaxations), int(split * _SPLIT_SHARE))
                split += self._open_cheapest_boxes(queue, most, most_ms, slack)
                continue
            entry = heapq.heappop(queue)
            relaxation, picks = self._relaxations[entry.variant], entry.picks or ()
            parameters = self.problem.parameter_set(relaxation.values(entry.box, picks))
            if slack != 1 or self.problem.is_met_by(parameters):
                yield parameters
                # A front may have hidden the next families behind this one, so their part of the
                # space is searched afresh (Lawler's partition).
                queue = [other for other in queue if other.region != entry.region]
                heapq.heapify(queue)
                others = list(relaxation.other_families(entry.box, picks))
                self._enqueue(queue, entry.variant, others, 0, slack)

    def _open_cheapest_boxes(
        self, queue: list[_Entry], most: int, most_ms: float, slack: float
    ) -> int:
        """Returns how many were opened."""
        opened: dict[tuple[int, int], list[Box]] = {}
        count = 0
        # Boxes behind a set may never matter, so they wait.
        while count < most and queue and queue[0].picks is None and queue[0].cost <= most_ms:
            entry, count = heapq.heappop(queue), count + 1
            parts = [entry.box] if entry.box.is_point else entry.box.split()
            opened.setdefault((entry.variant, entry.queued), []).extend(parts)
        for (variant, queued), boxes in opened.items():
            self._enqueue(queue, variant, boxes, queued, slack)
        return count

    def _enqueue(
        self, queue: list[_Entry], variant: int, boxes: list[Box], queued: int, slack: float
    ) -> None:
        """Queue each box at its bound; for a point, its next solutions and a marker for more."""
        count = max(8 * queued, 1)
        for start in range(0, len(boxes), _SOLVED_AT_ONCE):
            part = boxes[start : start + _SOLVED_AT_ONCE]
            solved = self._relaxations[variant].solve(part, count, slack)
            for box, solutions in zip(part, solved, strict=True):
                if len(solutions) == count:
                    done = count if box.is_point else 0
                    more = _Entry(solutions[-1][0], variant, next(self._order), box, None, done)
                    heapq.heappush(queue, more)
                for cost, picks in reversed(solutions[queued:]) if box.is_point else ():
                    heapq.heappush(queue, _Entry(cost, variant, next(self._order), box, picks))


def _refuse_a_small_modulus(relaxation: Relaxation) -> None:
    """Left to the walk, such a variant could be dropped in silence, or blamed on its ranges."""
    for key in relaxation.variant.outline.keys.values():
        if key.log2_q < SMALLEST_LOG2_Q:
            broken = relaxation.broken_requirement()
            raise InputError(
                f"the modulus 2^{key.log2_q} of key `{key.name}` is too small: "
                + (f"no value in range meets the requirement that {broken}, and " if broken else "")
                + f"security is only known from q = 2^{SMALLEST_LOG2_Q}. Ask for a larger one"
            )


class UnpricedError(InputError):
    """The cost model covers no variant of the pattern."""


def best_sets(problem: Problem, count: int = 1) -> list[ParameterSet]:
    """The cheapest set that meets the problem, then the best of the next families; maybe none."""
    return list(itertools.islice(Search(problem).sets(), count))
