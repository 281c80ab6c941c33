"""The noise that a key is encrypted with."""

import math
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from orpheus.errors import InputError
from orpheus.parameters.quantities import Number


@dataclass(frozen=True)
class Gaussian:
    """A rounded Gaussian of absolute σ = 2^log2_sigma, out of q = 2^log2_q.

    >>> Gaussian(45.1)
    Gaussian(log2_sigma=45.1, log2_q=64)
    >>> print(Gaussian(13.1, 32))
    Gaussian, σ = 2^13.10 of q = 2^32
    """

    name: ClassVar[str] = "gaussian"
    log2_sigma: float
    log2_q: float = 64

    def __post_init__(self) -> None:
        if not -64 < self.log2_sigma < self.log2_q:
            raise InputError(f"σ = 2^{self.log2_sigma:g} does not fit q = 2^{self.log2_q:g}")

    @property
    def variance(self) -> float:
        return float(4.0 ** (self.log2_sigma - self.log2_q))

    @property
    def sampler(self) -> tuple[str, float]:
        """What tfhe-rs samples from: the standard deviation on the torus."""
        return self.name, math.sqrt(self.variance)

    def __str__(self) -> str:
        return f"Gaussian, σ = 2^{self.log2_sigma:.2f} of q = 2^{self.log2_q:g}"


@dataclass(frozen=True)
class TUniform:
    """Uniform on [−2^bound_log2, 2^bound_log2] with half weight at the ends, out of q."""

    name: ClassVar[str] = "tuniform"
    bound_log2: int
    log2_q: float = 64

    def __post_init__(self) -> None:
        if not 0 <= self.bound_log2 <= self.log2_q - 2:
            raise InputError(f"TUniform({self.bound_log2}) does not fit q = 2^{self.log2_q:g}")

    @property
    def variance(self) -> float:
        return float(tuniform_variance(self.bound_log2, self.log2_q))

    @property
    def log2_sigma(self) -> float:
        return self.log2_q + math.log2(self.variance) / 2

    @property
    def sampler(self) -> tuple[str, float]:
        return self.name, self.bound_log2

    def __str__(self) -> str:
        return f"TUniform({self.bound_log2}), σ = 2^{self.log2_sigma:.2f} of q = 2^{self.log2_q:g}"


Distribution: TypeAlias = Gaussian | TUniform


def tuniform_variance(bound_log2: Number, log2_q: float) -> Number:
    variance: Number = (2.0 ** (2 * bound_log2 + 1) + 1) / (6 * 4.0**log2_q)
    return variance
