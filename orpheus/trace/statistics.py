"""Statistics of a stream of noise values, in memory that does not grow with their number."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

KEPT_SAMPLES = 8192
NORMALITY_SAMPLES = 50
_OPEN_KEYS = 16
# A trace may have thousands of probes, so a single one must rarely be flagged by chance.
_NORMALITY_LEVEL = 1e-4


class NoiseStatistics:
    """Mean, σ and its interval over every value; the shape from a uniform sample of them."""

    def __init__(self) -> None:
        self.count = 0
        self.lowest, self.highest = math.inf, -math.inf
        self.kept: NDArray[np.float64] = np.empty(0)
        self._keep_rate = 1.0
        self._random = np.random.default_rng(0)
        # Sums are of (value − origin)/unit: no cancellation under a large bias, and no underflow.
        self._origin, self._unit = 0.0, 2.0**-1000
        # (count, Σx, Σx²) in all and by key, and the sums of that vector's outer square over
        # ciphertexts and over keys no longer in use.
        self._total = np.zeros(3)
        self._by_key: dict[bytes, NDArray[np.float64]] = {}
        self._ciphertext_squares, self._key_squares = np.zeros((3, 3)), np.zeros((3, 3))
        self._ciphertexts = self._closed_keys = 0

    def add(self, noise: NDArray[np.float64], key: bytes) -> None:
        """Count `noise`, which has a row for each ciphertext."""
        if not noise.size:
            return
        if not self.count:
            self._origin = float(noise[0, 0])
        self.count += noise.size
        self._ciphertexts += len(noise)
        self.lowest = min(self.lowest, float(noise.min()))
        self.highest = max(self.highest, float(noise.max()))
        self._widen_unit(self.highest - self.lowest)
        x = (noise - self._origin) / self._unit
        sums = np.stack([np.full(len(x), x.shape[1]), x.sum(axis=1), (x * x).sum(axis=1)])
        self._ciphertext_squares += sums @ sums.T
        self._total += sums.sum(axis=1)
        self._by_key[key] = self._by_key.pop(key, 0) + sums.sum(axis=1)
        if len(self._by_key) > _OPEN_KEYS:
            oldest = self._by_key.pop(next(iter(self._by_key)))
            self._key_squares += np.outer(oldest, oldest)
            self._closed_keys += 1
        self._keep(noise.ravel())

    @property
    def keys(self) -> int:
        return self._closed_keys + len(self._by_key)

    @property
    def largest(self) -> float:
        return max(self.highest, -self.lowest, 0.0)

    @property
    def mean(self) -> float:
        return self._origin + self._moments()[0] * self._unit if self.count else 0.0

    @property
    def sigma(self) -> float:
        """Zero until two values differ."""
        if self.count < 2:
            return 0.0
        return math.sqrt(self._moments()[1] * self.count / (self.count - 1)) * self._unit

    @property
    def degrees_of_freedom(self) -> float:
        """Of the χ² law that the variance follows.

        Fewer than count − 1 when the variance scatters more between ciphertexts (heavy tails,
        correlated coefficients) or between keys than independent Gaussians would make it.
        """
        mean, variance = self._moments()
        influence = np.array([mean**2 - variance, -2 * mean, 1])
        key_squares = self._key_squares + sum(np.outer(s, s) for s in self._by_key.values())
        degrees = self.count - 1.0
        for squares, groups in (
            (self._ciphertext_squares, self._ciphertexts),
            (key_squares, self.keys),
        ):
            scatter = float(influence @ squares @ influence)
            if groups > 1 and scatter > 0:
                scatter *= groups / (groups - 1)
                degrees = min(degrees, 2 * (variance * self.count) ** 2 / scatter)
        return max(degrees, 1.0)

    def sigma_interval(self) -> tuple[float, float]:
        """The 95 % interval."""
        if not self.sigma:
            return 0.0, 0.0
        degrees = self.degrees_of_freedom
        low, high = self.sigma * np.sqrt(degrees / special.chdtri(degrees, [0.025, 0.975]))
        return float(low), float(high)

    @property
    def extreme(self) -> float:
        """The largest distance of any value from the mean."""
        return max(self.highest - self.mean, self.mean - self.lowest)

    def has_outliers(self) -> bool:
        """Whether some value lies further out than a Gaussian of this σ would put one."""
        if not self.sigma:
            return False
        return bool(2 * self.count * special.ndtr(-self.extreme / self.sigma) < _NORMALITY_LEVEL)

    def is_gaussian(self) -> bool | None:
        """D'Agostino and Pearson's test, and a test of the extremes. None with too few values."""
        if self.count < NORMALITY_SAMPLES or not self.sigma:
            return None
        # The kept sample would miss a rare outlier, which is what breaks a Gaussian estimate.
        if self.has_outliers() or not np.ptp(self.kept):
            return False
        from scipy.stats import normaltest  # Slow to import, and only reports need it.

        return bool(normaltest((self.kept - self.mean) / self.sigma).pvalue >= _NORMALITY_LEVEL)

    def _moments(self) -> tuple[float, float]:
        mean, square = self._total[1:] / self.count
        return float(mean), max(float(square - mean**2), 0.0)

    def _widen_unit(self, spread: float) -> None:
        if spread > self._unit:
            shrink = (self._unit / spread) ** np.arange(3)
            self._unit = spread
            for sums in (self._total, *self._by_key.values()):
                sums *= shrink
            for squares in (self._ciphertext_squares, self._key_squares):
                squares *= np.outer(shrink, shrink)

    def _keep(self, values: NDArray[np.float64]) -> None:
        chosen = values[self._random.random(len(values)) < self._keep_rate]
        self.kept = np.concatenate([self.kept, chosen])
        while len(self.kept) > KEPT_SAMPLES:
            self._keep_rate /= 2
            self.kept = self.kept[self._random.random(len(self.kept)) < 0.5]
