"""What a secret's coefficients are drawn from, and the moments that noise formulas read."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.parameters.quantities import Number

LONGEST_BLOCK, MAX_WEIGHT = 1024, 65536
#: A narrower discrete Gaussian is mostly zero, and its variance is no longer σ².
NARROWEST_SIGMA, WIDEST_SIGMA = 0.7, 2.0**64


@dataclass(frozen=True)
class SecretDistribution:
    """Uniform on `values`. A value may be listed twice, to weigh twice.

    >>> BINARY.mean, BINARY.variance, BINARY.mean_square, BINARY.coherence
    (0.5, 0.25, 0.5, 0.5)
    """

    name: str
    values: tuple[int, ...]

    @staticmethod
    def parse(text: str) -> "SecretDistribution":
        """From `binary`, `ternary`, `gaussian:S`, `block:L` or `sparse:H`.

        >>> SecretDistribution.parse("Block: 3").mean
        0.25
        """
        kind, colon, figure = (part.strip() for part in text.lower().partition(":"))
        if not colon and kind in _PLAIN:
            return _PLAIN[kind]
        with suppress(ValueError):
            if kind == "gaussian" and NARROWEST_SIGMA <= float(figure) <= WIDEST_SIGMA:
                return GaussianSecret.of(float(figure))
            if kind == "block" and 1 <= int(figure) <= LONGEST_BLOCK:
                return BlockBinary.of(int(figure))
            if kind == "sparse" and 1 <= int(figure) <= MAX_WEIGHT:
                return SparseTernary.of(int(figure))
        raise InputError(
            f"{text!r} is not a kind of secret. Give binary, ternary, gaussian:S (a σ from "
            f"{NARROWEST_SIGMA} to 2^64, such as 3.19), block:L (at most one 1 in each L bits, up "
            f"to {LONGEST_BLOCK}) or sparse:H (ternary with H values that are not zero)"
        )

    @property
    def kind(self) -> str:
        """The name without its figure."""
        return self.name.partition(":")[0]

    @cached_property
    def mean(self) -> float:
        """E[s], for one coefficient s."""
        return fmean(self.values)

    @cached_property
    def mean_square(self) -> float:
        """E[s²]."""
        return fmean(value**2 for value in self.values)

    @cached_property
    def variance(self) -> float:
        """E[s²] − E[s]²."""
        return self.mean_square - self.mean**2

    @cached_property
    def variance_of_square(self) -> float:
        """How much ‖s‖² varies from key to key, for each coefficient."""
        return fmean(value**4 for value in self.values) - self.mean_square**2

    @cached_property
    def coherence(self) -> float:
        """The mean's share of the mean square. It acts on all coefficients of a product alike."""
        return self.mean**2 / self.mean_square

    def squared_norm(self, dimension: Number) -> Number:
        """E‖s‖²."""
        return dimension * self.mean_square

    def draw(self, dimension: int, random: np.random.Generator) -> NDArray[np.int64]:
        picks = random.integers(len(self.values), size=dimension, dtype=np.uint64)
        return np.array(self.values)[picks]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class GaussianSecret(SecretDistribution):
    """A discrete Gaussian, as OpenFHE's LMKCDEY sets have. It lists no `values`."""

    sigma: float

    @classmethod
    def of(cls, sigma: float) -> "GaussianSecret":
        return cls(f"gaussian:{sigma!r}".removesuffix(".0"), (), sigma)

    @cached_property
    def mean(self) -> float:
        return 0.0

    @cached_property
    def mean_square(self) -> float:
        return self.sigma**2

    @cached_property
    def variance_of_square(self) -> float:
        return 2 * self.sigma**4

    def draw(self, dimension: int, random: np.random.Generator) -> NDArray[np.int64]:
        # Rounding adds 1/12 to the variance.
        width = math.sqrt(self.mean_square - 1 / 12)
        return np.round(random.normal(0, width, dimension)).astype(np.int64)


@dataclass(frozen=True)
class BlockBinary(SecretDistribution):
    """Blocks of `length` bits with at most one 1, each block as likely (ePrint 2023/958)."""

    length: int

    @classmethod
    def of(cls, length: int) -> SecretDistribution:
        return BINARY if length == 1 else cls(f"block:{length}", (0,) * length + (1,), length)

    @cached_property
    def variance_of_square(self) -> float:
        return 1 / (self.length + 1) ** 2

    def draw(self, dimension: int, random: np.random.Generator) -> NDArray[np.int64]:
        ones = random.integers(self.length + 1, size=(-(-dimension // self.length), 1))
        bits: NDArray[np.int64] = (ones == np.arange(self.length)).astype(np.int64)
        return bits.ravel()[:dimension]


@dataclass(frozen=True)
class SparseTernary(SecretDistribution):
    """Exactly `weight` coefficients are ±1, and the others are zero."""

    weight: int

    @classmethod
    def of(cls, weight: int) -> "SparseTernary":
        return cls(f"sparse:{weight}", (-1, 0, 1), weight)

    @cached_property
    def mean_square(self) -> float:
        """A bound for every dimension. `squared_norm` is exact."""
        return 1.0

    @cached_property
    def variance_of_square(self) -> float:
        return 0.0

    def squared_norm(self, dimension: Number) -> Number:
        return np.minimum(dimension, float(self.weight))

    def draw(self, dimension: int, random: np.random.Generator) -> NDArray[np.int64]:
        signs = random.choice([-1, 1], size=dimension)
        return random.permutation(np.where(np.arange(dimension) < self.weight, signs, 0))


BINARY = SecretDistribution("binary", (0, 1))
TERNARY = SecretDistribution("ternary", (-1, 0, 1))
_PLAIN = {each.name: each for each in (BINARY, TERNARY)}
