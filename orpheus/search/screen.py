"""Bounds on the widest boxes that hold for several targets, so that their searches share them.

Such a box's bound is loose anyway, and a step in failure probability or security adds little.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orpheus.search.boxes import Box
from orpheus.search.budgets import Budgets
from orpheus.search.layout import Layout
from orpheus.search.problem import Problem
from orpheus.search.relaxation import Relaxation


@dataclass
class Screen:
    #: They differ only in `log2_perr` and `security`.
    problems: Sequence[Problem]
    budgets: Budgets
    _bounds: dict[int, dict[Box, float]] = field(default_factory=dict)

    def bounds(self, layout: Layout, boxes: Sequence[Box]) -> list[float]:
        """A lower bound on cost for each box, valid for all of the problems."""
        known = self._bounds.setdefault(id(layout), {})
        if new := [box for box in boxes if box not in known]:
            first, *others = self.problems
            loosest = replace(first, log2_perr=max(each.log2_perr for each in self.problems))
            levels = [each.security for each in others if each.security != first.security]
            solved = Relaxation(loosest, layout, self.budgets, levels).solve(new, 1, 1.0, math.inf)
            known.update(zip(new, (s[0][0] if s else math.inf for s in solved), strict=True))
        return [known[box] for box in boxes]
