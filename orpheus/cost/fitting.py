"""Non-negative coefficients that minimise relative error.

A subroutine's cost is a base plus one ramp for each doubling of its footprint. All are
non-negative, so the cost of a word can only rise as its data outgrows the caches.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LinearRegression

from orpheus.cost.model import Coefficient, Coefficients
from orpheus.parameters import Work
from orpheus.parameters.quantities import Reals

#: Residuals past this count linearly (Huber), so a row spoiled by a busy moment weighs little.
_ORDINARY_ERROR = 0.03
#: The weight of the ridge prior (equal costs, no ramps), which settles an underdetermined fit.
_PRIOR_WEIGHT = 0.01
#: A floor on each cost, as a share of the prior: a search would use a free subroutine without
#: limit.
_MIN_SHARE = 1e-4


@dataclass(frozen=True)
class Observation:
    """The time of some work, and the time that its error is relative to."""

    work: Sequence[Work]
    ms: float
    relative_to_ms: float


def fit(observations: Sequence[Observation]) -> Coefficients:
    knots = _knots(observations)
    ends = np.cumsum([len(own) for own in knots.values()])
    columns = {
        n: slice(end - len(own), end) for (n, own), end in zip(knots.items(), ends, strict=True)
    }
    design = np.zeros((len(observations), ends[-1]))
    for row, observation in zip(design, observations, strict=True):
        for work in observation.work:
            ramps = np.clip(math.log2(work.footprint) - knots[work.subroutine][:-1], 0, 1)
            row[columns[work.subroutine]] += float(work.amount) * np.append(1, ramps) * 1e-6
    scales = np.array([observation.relative_to_ms for observation in observations])
    design /= scales[:, None]
    times = np.array([observation.ms for observation in observations]) / scales
    sizes, prior = np.zeros(ends[-1]), np.zeros(ends[-1])
    for own in columns.values():
        base = design[:, own.start]
        sizes[own] = base.max() or 1.0
        # A subroutine is expected to take a fair part of the steps that it appears in.
        present = np.flatnonzero(base)
        if len(present):
            parts = np.array([len(observations[index].work) for index in present.tolist()])
            prior[own.start] = np.median(times[present] / base[present] / parts) * sizes[own.start]
    solution = (
        np.maximum(_robust_solution(design / sizes, times, prior), _MIN_SHARE * prior) / sizes
    )
    return Coefficients(
        subroutines={
            name: Coefficient(
                log2_footprint=knots[name].tolist(),
                ns=[float(f"{ns:.5g}") for ns in np.cumsum(solution[own])],
            )
            for name, own in columns.items()
        }
    )


def _knots(observations: Sequence[Observation]) -> dict[str, Reals]:
    footprints: dict[str, list[float]] = {}
    for observation in observations:
        for work in observation.work:
            footprints.setdefault(work.subroutine, []).append(math.log2(work.footprint))
    return {
        name: np.arange(math.floor(min(seen)), math.ceil(max(seen)) + 1.0)
        for name, seen in sorted(footprints.items())
    }


def _robust_solution(design: Reals, times: Reals, prior: Reals) -> Reals:
    matrix = np.vstack([design, _PRIOR_WEIGHT * np.eye(len(prior))])
    targets = np.concatenate([times, _PRIOR_WEIGHT * prior])
    weights = np.ones(len(targets))
    regression = LinearRegression(positive=True, fit_intercept=False)
    for _ in range(5):
        solution: Reals = regression.fit(matrix, targets, sample_weight=weights).coef_
        errors = np.abs(design @ solution - times)
        weights[: len(times)] = _ORDINARY_ERROR / np.maximum(errors, _ORDINARY_ERROR)
    return solution
