"""What a secret's coefficients are drawn from, and the moments that noise formulas read."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean


@dataclass(frozen=True)
class SecretDistribution:
    """Uniform on `values`. A value may be listed twice, to weigh twice.

    >>> BINARY.mean, BINARY.variance, BINARY.mean_square, BINARY.coherence
    (0.5, 0.25, 0.5, 0.5)
    """

    name: str
    values: tuple[int, ...]

    @cached_property
    def mean(self) -> float:
        return fmean(self.values)

    @cached_property
    def mean_square(self) -> float:
        return fmean(value**2 for value in self.values)

    @cached_property
    def variance(self) -> float:
        return self.mean_square - self.mean**2

    @cached_property
    def variance_of_square(self) -> float:
        return fmean(value**4 for value in self.values) - self.mean_square**2

    @cached_property
    def coherence(self) -> float:
        """The mean's share of the mean square. It acts on all coefficients of a product alike."""
        return self.mean**2 / self.mean_square


BINARY = SecretDistribution("binary", (0, 1))
TERNARY = SecretDistribution("ternary", (-1, 0, 1))
