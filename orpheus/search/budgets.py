"""A cache of the probes' variance budgets, of which variants and boxes need only a few."""

from copy import copy

import numpy as np

from orpheus.circuit import Probe
from orpheus.parameters import Number
from orpheus.search.problem import Problem


class Budgets:
    def __init__(self) -> None:
        self._known: dict[object, dict[tuple[float, ...], float]] = {}

    def of(self, problem: Problem, probe: Probe) -> Number:
        """`problem.variance_budget(probe)`."""
        assert probe.margin is not None
        inputs = [*vars(probe.margin).values(), probe.count, probe.wire.noise.key_spread]
        arrays = np.broadcast_arrays(*(each for each in inputs if isinstance(each, np.ndarray)))
        scalars = [None if isinstance(each, np.ndarray) else repr(each) for each in inputs]
        kind = problem.log2_perr, problem.per, type(probe.margin), *scalars
        known = self._known.setdefault(kind, {})
        cases = list(zip(*(array.ravel().tolist() for array in arrays), strict=True)) or [()]
        shape = arrays[0].shape if arrays else ()
        if new := [case for case in dict.fromkeys(cases) if case not in known]:
            columns = iter(np.transpose(new))
            *fields, count, spread = (
                next(columns) if isinstance(each, np.ndarray) else each for each in inputs
            )
            margin = copy(probe.margin)
            vars(margin).update(zip(list(vars(margin)), fields, strict=True))
            budgets = np.broadcast_to(problem.budget_at(margin, count, spread), len(new))
            known.update(zip(new, budgets.tolist(), strict=True))
        return np.reshape([known[case] for case in cases], shape)
