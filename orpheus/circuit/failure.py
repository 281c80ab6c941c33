"""From a variance to a failure probability and back, in logarithms: erfc underflows."""

import math
from dataclasses import dataclass

import numpy as np

from orpheus.parameters import Number, special

#: A quadrature over the z-score of the secret's Hamming weight, with log weights. Failures come
#: mostly from heavy keys, so the grid reaches further upward.
_SCORES = np.arange(-6.0, 15.0)
_LOG_SHARES = -(_SCORES**2) / 2 - math.log(np.exp(-(_SCORES**2) / 2).sum())
#: A user keeps one key, so a claim also covers every key but the heaviest one in a million.
HEAVY_KEY_SCORE = 4.75
#: Noiseless wires are given this variance, so that every logarithm stays finite.
_MIN_VARIANCE = 2.0**-200


@dataclass(frozen=True)
class Margin:
    """How far the noise may stray, on the torus, before the result is wrong."""

    #: t, as papers and libraries state it.
    width: Number
    #: How much the narrowest window shrinks on each side when its edges are rounded to
    #: coefficients.
    narrowing: Number = 0.0
    #: How far off the window's centre the noise sits.
    offset: Number = 0.0

    def log2_perr(self, variance: Number, key_spread: Number = 0.0) -> Number:
        """The Gaussian tails beyond both edges under a heavy key, or their average if worse."""
        average = self.average_log2_perr(variance, key_spread)
        if not np.any(key_spread):
            return average
        heavy = self._log_tails(variance + HEAVY_KEY_SCORE * key_spread) / math.log(2)
        return np.maximum(average, heavy)

    def average_log2_perr(self, variance: Number, key_spread: Number = 0.0) -> Number:
        """The same tails, averaged over the secret key's weight: what many keys would count."""
        if not np.any(key_spread):
            return self._log_tails(variance) / math.log(2)
        axes = max(map(np.ndim, (variance, key_spread, self.width, self.narrowing, self.offset)))
        scores, shares = (grid.reshape(-1, *[1] * axes) for grid in (_SCORES, _LOG_SHARES))
        by_key = shares + self._log_tails(variance + scores * key_spread)
        average: Number = np.logaddexp.reduce(by_key, axis=0) / math.log(2)
        return average

    def plain_log2_perr(self, variance: Number) -> Number:
        """erfc(t/√(2V)): the formula behind published claims.

        >>> round(float(Margin(1 / 64).plain_log2_perr(1.415e-6)), 1)
        -128.5
        """
        return Margin(self.width).log2_perr(variance)

    def budget(self, log2_perr: Number, key_spread: Number = 0.0) -> Number:
        """The variance at which `log2_perr` is reached, to a few parts in a million."""
        wanted = _score(log2_perr)
        variance: Number = (np.maximum(self.width - self.narrowing, 1e-30) / wanted) ** 2
        if np.any(key_spread) or np.any(self.offset):
            # The score is all but proportional to 1/σ, so this iteration converges at once.
            for _ in range(40):
                ratio = (_score(self.log2_perr(variance, key_spread)) / wanted) ** 2
                variance = variance * np.sqrt(ratio) if np.any(ratio > 4) else variance * ratio
                if np.all((np.abs(ratio - 1) < 1e-6) | (variance < key_spread * 4)):
                    break
        return variance

    def _log_tails(self, variance: Number) -> Number:
        sigma = np.sqrt(np.maximum(variance, _MIN_VARIANCE))
        edge = self.width - self.narrowing
        near, far = (
            special.log_ndtr((self.offset - edge) / sigma),
            special.log_ndtr((-self.offset - edge) / sigma),
        )
        tails: Number = np.minimum(np.logaddexp(near, far), 0.0)
        return tails


def _score(log2_perr: Number) -> Number:
    """t/σ at which two Gaussian tails hold this probability."""
    score: Number = -special.ndtri_exp((log2_perr - 1) * math.log(2))
    return score
