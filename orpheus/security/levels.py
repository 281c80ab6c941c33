"""A level of security as a rule: the least noise that a key of each dimension may have."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from orpheus.errors import InputError
from orpheus.parameters import Distribution, Gaussian, Number, TUniform
from orpheus.parameters.distributions import tuniform_variance
from orpheus.parameters.quantities import Reals
from orpheus.security.grid import SMALLEST_DIMENSION
from orpheus.security.table import SMALLEST_LOG2_Q, security_table

LOWEST_BITS, DEFAULT_BITS, HIGHEST_BITS = 80, 128, 256
#: Added to the level asked for. The estimator's coarse search overstates a point of the table by
#: up to 0.43 bit, and the rest covers interpolation.
MARGIN_BITS = 0.75
#: Below these, algebraic attacks that the table leaves out begin to matter.
LEAST_LOG2_SIGMA, LEAST_BOUND_LOG2 = 2.0, 3


@dataclass(frozen=True)
class SecurityLevel:
    """Bits by the lattice-estimator, or the curve that tfhe-rs uses, with a kind of noise."""

    bits: float | Literal["tfhe-rs"] = DEFAULT_BITS
    distribution: Literal["gaussian", "tuniform"] = "gaussian"

    @classmethod
    def parse(cls, level: str | float, distribution: str | None = None) -> "SecurityLevel":
        """With no `distribution`, Gaussian: TUniform only rounds σ up, so it never wins."""
        if distribution not in (None, "gaussian", "tuniform"):
            raise InputError(f"the noise is gaussian or tuniform, not {distribution!r}")
        kind: Literal["gaussian", "tuniform"]
        kind = "tuniform" if distribution == "tuniform" else "gaussian"
        if str(level).strip().lower().replace("_", "-") == "tfhe-rs":
            return cls("tfhe-rs", kind)
        try:
            bits = float(level)
        except ValueError:
            bits = math.nan
        if not LOWEST_BITS <= bits <= HIGHEST_BITS:
            raise InputError(
                f"security is a number of bits from {LOWEST_BITS} to {HIGHEST_BITS}, or "
                f"tfhe-rs for that library's curve; {str(level).strip()!r} is neither"
            )
        return cls(int(bits) if bits.is_integer() else bits, kind)

    def variance(self, dimension: Number, log2_q: int) -> Number:
        """Never rises with the dimension. It is 1, a useless key, where no noise is enough."""
        exponent = self._exponent(dimension, log2_q)
        if self.distribution == "tuniform":
            variance = tuniform_variance(np.minimum(exponent, log2_q), log2_q)
        else:
            variance = 4.0 ** (exponent - log2_q)
        return np.where(exponent <= log2_q - 3, variance, 1.0)

    def noise(self, dimension: int, log2_q: int) -> Distribution:
        """The distribution whose variance `variance` gives."""
        exponent = float(self._exponent(dimension, log2_q))
        if exponent > log2_q - 3:
            raise InputError(f"no noise gives {self} at n = {dimension}, q = 2^{log2_q}")
        if self.distribution == "tuniform":
            return TUniform(int(exponent), log2_q)
        return Gaussian(exponent, log2_q)

    def affine_curve(self, log2_q: int = 64) -> tuple[float, float, int, int]:
        """(a, b, first n, last n): log2 σ = b + a·n is nowhere below the level between them."""
        dimensions = np.arange(SMALLEST_DIMENSION, 8193.0)
        exponents = SecurityLevel(self.bits)._exponent(dimensions, log2_q)
        sloped = (exponents > LEAST_LOG2_SIGMA) & (exponents <= log2_q - 8)
        dimensions, exponents = dimensions[sloped], exponents[sloped]
        slope = round(float(np.polyfit(dimensions, exponents, 1)[0]), 6)
        # A least-squares line dips below the curve, so it is lifted until it nowhere does.
        intercept = math.ceil((exponents - slope * dimensions).max() * 1000) / 1000
        return slope, intercept, int(dimensions[0]), int(dimensions[-1])

    @cached_property
    def _curve(self) -> tuple[Reals, Reals]:
        return security_table().level_curve(float(self.bits) + MARGIN_BITS)

    def _exponent(self, dimension: Number, log2_q: int) -> Reals:
        """log2 σ to three decimals, or `bound_log2`; rounded up either way."""
        if log2_q < SMALLEST_LOG2_Q:
            raise InputError(f"security is known from q = 2^{SMALLEST_LOG2_Q}, not 2^{log2_q}")
        if self.bits != "tfhe-rs":
            gap = np.interp(dimension, *self._curve, left=-np.inf)
            log2_sigma = np.where(np.less(dimension, SMALLEST_DIMENSION), np.inf, log2_q - gap)
            # TUniform(b) has σ just over 2^b/√3.
            bound = log2_sigma + math.log2(3) / 2
        else:
            # tfhe 1.8.2, `noise_formulas::secure_noise`. Its curves are fitted from n = 450.
            curve = 2 ** (5.31469187675068 - 0.0497829131652661 * dimension)
            unfitted = np.where(np.less(dimension, 450), np.inf, 0.0)
            log2_sigma = np.log2(16 + curve * 4.0**log2_q) / 2 + unfitted
            bound = log2_q + 4.10067100000001 - 0.025167785 * dimension + unfitted
        if self.distribution == "tuniform":
            return np.asarray(np.maximum(np.ceil(bound), LEAST_BOUND_LOG2))
        return np.asarray(np.maximum(np.ceil(log2_sigma * 1000) / 1000, LEAST_LOG2_SIGMA))

    def __str__(self) -> str:
        return "tfhe-rs's curve" if self.bits == "tfhe-rs" else f"{self.bits:g} bits"
