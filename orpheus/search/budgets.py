"""Probes' noise budgets, each found once: variants and boxes ask for the same few."""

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
        if not known.keys() >= set(cases):
            budgets = np.broadcast_to(problem.variance_budget(probe), shape)
            known.update(zip(cases, budgets.ravel().tolist(), strict=True))
        return np.reshape([known[case] for case in cases], shape)
