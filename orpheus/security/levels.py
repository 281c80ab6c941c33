"""A level of security as a rule: the least noise that a key of each dimension may have."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.parameters import (
    BINARY,
    TERNARY,
    Distribution,
    Gaussian,
    Key,
    Number,
    SecretDistribution,
    TUniform,
)
from orpheus.parameters.distributions import tuniform_variance
from orpheus.parameters.keys import UnjudgedKey
from orpheus.parameters.quantities import Reals
from orpheus.security.grid import GAUSSIAN_SECRETS, MIN_DIMENSION, TABULATED_SECRETS
from orpheus.security.instance import NotJudged
from orpheus.security.other_attacks import BKW_BELOW_GAP, arora_gb_bits, bkw_bits
from orpheus.security.ring import RING_LOSS_BITS
from orpheus.security.sampler import ANY_RING, parity_attack_bits
from orpheus.security.table import MIN_TABLE_LOG2_Q, security_table, table_origin

Level: TypeAlias = float | Literal["tfhe-rs"]
LOWEST_BITS, DEFAULT_BITS, HIGHEST_BITS = 80, 128, 256
#: About what the estimator gives tfhe-rs's own curve.
TFHE_RS_BITS = 132
#: Added to the level asked for. The estimator's coarse search overstates a point of the table by
#: up to 0.43 bit, and the rest covers interpolation.
MARGIN_BITS = 0.75
#: Below these, algebraic attacks that the table leaves out begin to matter.
MIN_LOG2_SIGMA, MIN_BOUND_LOG2 = 2.0, 3
#: TUniform(b) has σ just over 2^b/√3.
_TUNIFORM_BOUND_OVER_SIGMA = math.log2(3) / 2
#: Past this dimension, every level's noise is at its least.
_DIMENSIONS = np.arange(MIN_DIMENSION, 8193.0)


@dataclass(frozen=True)
class SecurityLevel:
    """Bits by the lattice-estimator, or the curve that tfhe-rs uses, with a kind of noise."""

    bits: Level = DEFAULT_BITS
    distribution: Literal["gaussian", "tuniform"] = "gaussian"
    #: The secret that `variance` and `noise` are for. See `under`.
    secret: SecretDistribution = BINARY
    #: What a key under a ring secret gets beyond `bits`. tfhe-rs's curve is the same for both.
    ring_margin: float = RING_LOSS_BITS
    #: Whether a secret or a modulus that no table covers gets the noise of the nearest that one
    #: does. Such a key is then reported as not judged.
    extrapolates: bool = False

    @classmethod
    def parse(cls, level: str | float, distribution: str | None = None) -> "SecurityLevel":
        """With no `distribution`, Gaussian: TUniform rounds σ up to a power of two."""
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

    @classmethod
    def matching(
        cls, bits: float, ring_bits: float, distribution: str | None = None
    ) -> "SecurityLevel":
        """For a set that is no weaker than a given one, and no stronger than it has to be.

        `bits` and `ring_bits` are that set's levels without and with the attacks on rings.
        """
        # The given set has no margin, so ours needs only enough to survive rounding down.
        level = bits - MARGIN_BITS + 1e-4
        ring_margin = min(max(ring_bits + RING_LOSS_BITS - bits, 0), RING_LOSS_BITS)
        return replace(cls.parse(DEFAULT_BITS, distribution), bits=level, ring_margin=ring_margin)

    @property
    def nominal_bits(self) -> float:
        """The level as a number, for tfhe-rs's curve too."""
        return TFHE_RS_BITS if self.bits == "tfhe-rs" else self.bits

    def under(self, secret: SecretDistribution) -> "SecurityLevel":
        """This level, for the keys under such a secret."""
        return self if secret == self.secret else _under(self, secret, table_origin())

    def variance(self, dimension: Number, log2_q: float, degree: Number = 1) -> Number:
        """Never rises with the dimension. It is 1, a useless key, where no noise is safe.

        `degree` is that of the secret's ring, or 1 for plain LWE.
        """
        exponent = self._exponent(dimension, log2_q, degree)
        if self.distribution == "tuniform":
            variance = tuniform_variance(np.minimum(exponent, log2_q), log2_q)
        else:
            variance = 4.0 ** (exponent - log2_q)
        return np.where(exponent <= log2_q - 3, variance, 1.0)

    def noise(self, dimension: int, log2_q: float, degree: int = 1) -> Distribution:
        """The distribution whose variance `variance` gives."""
        exponent = float(self._exponent(dimension, log2_q, degree))
        if exponent > log2_q - 3:
            raise InputError(f"no noise gives {self} at n = {dimension}, q = 2^{log2_q:g}")
        if self.distribution == "tuniform":
            return TUniform(int(exponent), log2_q)
        return Gaussian(exponent, log2_q)

    def noise_of(self, key: Key) -> Distribution:
        """The least noise that gives this key the level."""
        if isinstance(key, UnjudgedKey):
            return key.noise
        secret = key.target
        rule = self.under(secret.distribution)
        return key.noise_from(
            rule.noise(int(secret.dimension), key.curve_log2_q, int(secret.ring_degree))
        )

    def protects(self, key: Key) -> bool | NDArray[np.bool_]:
        """Whether some noise gives this key the level. An unjudged key is its pattern's affair."""
        if isinstance(key, UnjudgedKey):
            return True
        secret = key.target
        rule = self.under(secret.distribution)
        return rule.variance(secret.dimension, key.curve_log2_q, secret.ring_degree) < 1

    def affine_curve(self, log2_q: float = 64, degree: int = 1) -> tuple[float, float, int, int]:
        """(a, b, first n, last n): log2 σ = b + a·n has the level between them, and past them.

        Below the first n, the line's noise may be too large for tfhe-rs's sampler, or for BKW.
        """
        gaussian = replace(self._in_ring if degree > 1 else self, distribution="gaussian")
        exponents = gaussian._min_exponent(_DIMENSIONS, log2_q)
        sloped = (exponents > MIN_LOG2_SIGMA) & (exponents <= log2_q - 8)
        dimensions, exponents = _DIMENSIONS[sloped], exponents[sloped]
        slope = round(float(np.polyfit(dimensions, exponents, 1)[0]), 6)
        # A least-squares line dips below the curve, so it is lifted until it nowhere does.
        intercept = math.ceil((exponents - slope * dimensions).max() * 1000) / 1000
        first = gaussian._first_safe(dimensions, intercept + slope * dimensions, log2_q, ANY_RING)
        return slope, intercept, int(first), int(dimensions[-1])

    @cached_property
    def _curve(self) -> tuple[Reals, Reals]:
        return security_table(self.secret).level_curve(self._aim)

    @cached_property
    def _in_ring(self) -> "SecurityLevel":
        """The level that a key under a ring secret must have as plain LWE."""
        if self.bits == "tfhe-rs":
            return self
        return replace(self, bits=self.bits + self.ring_margin, ring_margin=0)

    @cached_property
    def _first_dimensions(self) -> dict[tuple[float, int], float]:
        """By log2 q and ring degree, the least dimension that is safe with its noise."""
        return {}

    @property
    def _aim(self) -> float:
        return TFHE_RS_BITS if self.bits == "tfhe-rs" else self.bits + MARGIN_BITS

    def _first_safe(
        self, dimensions: Reals, log2_sigmas: Reals, log2_q: float, degree: int
    ) -> float:
        """Shorter secrets need so much noise that BKW or the sampler's low bits break them."""
        gaps = log2_q - log2_sigmas
        bkw = bkw_bits(dimensions, np.maximum(gaps, 4), self.secret)
        is_weak = (gaps < BKW_BELOW_GAP) & (bkw < self._aim)
        if self.distribution == "gaussian":
            # Under 2^48 the bias is below 2^-700.
            wide = log2_sigmas > 48
            bits = parity_attack_bits(dimensions[wide], log2_sigmas[wide], degree)
            is_weak[wide] |= bits < self._aim
        return float(np.max(dimensions[is_weak] + 1, initial=dimensions[0]))

    def _exponent(self, dimension: Number, log2_q: float, degree: Number) -> Reals:
        is_ring = np.greater(degree, 1)
        if not is_ring.any():
            return self._safe_exponent(dimension, log2_q, 1)
        in_ring = self._in_ring._safe_exponent(dimension, log2_q, ANY_RING)
        if is_ring.all():
            return in_ring
        return np.where(is_ring, in_ring, self._safe_exponent(dimension, log2_q, 1))

    def _safe_exponent(self, dimension: Number, log2_q: float, degree: int) -> Reals:
        """`_min_exponent`, or infinity where the dimension is too small to be safe with it."""
        if (log2_q, degree) not in self._first_dimensions:
            log2_sigmas = self._min_exponent(_DIMENSIONS, log2_q)
            if self.distribution == "tuniform":
                log2_sigmas = log2_sigmas - _TUNIFORM_BOUND_OVER_SIGMA
            first = self._first_safe(_DIMENSIONS, log2_sigmas, log2_q, degree)
            self._first_dimensions[log2_q, degree] = first
        is_short = np.less(dimension, self._first_dimensions[log2_q, degree])
        return np.where(is_short, np.inf, self._min_exponent(dimension, log2_q))

    def _min_exponent(self, dimension: Number, log2_q: float) -> Reals:
        """log2 σ to three decimals, or `bound_log2`; rounded up either way."""
        if log2_q < MIN_TABLE_LOG2_Q and not self.extrapolates:
            raise InputError(
                f"a key modulo 2^{log2_q:g} cannot be judged, as the security table starts at "
                f"q = 2^{MIN_TABLE_LOG2_Q}: ask for a modulus of {MIN_TABLE_LOG2_Q} bits or more"
            )
        if self.bits != "tfhe-rs":
            gap = np.interp(dimension, *self._curve, left=-np.inf)
            log2_sigma = np.where(np.less(dimension, MIN_DIMENSION), np.inf, log2_q - gap)
            bound = log2_sigma + _TUNIFORM_BOUND_OVER_SIGMA
        else:
            # tfhe 1.8.2, `noise_formulas::secure_noise`. Its curves are fitted from n = 450.
            curve = 2 ** (5.31469187675068 - 0.0497829131652661 * dimension)
            unfitted = np.where(np.less(dimension, 450), np.inf, 0.0)
            log2_sigma = np.log2(16 + curve * 4.0**log2_q) / 2 + unfitted
            bound = log2_q + 4.10067100000001 - 0.025167785 * dimension + unfitted
        if self.distribution == "tuniform":
            return np.asarray(np.maximum(np.ceil(bound), self._min_bound(log2_q)))
        return np.asarray(np.maximum(np.ceil(log2_sigma * 1000) / 1000, MIN_LOG2_SIGMA))

    def _min_bound(self, log2_q: float) -> int:
        """The narrowest TUniform that Arora-GB leaves at the level, where the curve reaches it."""
        if self.bits == "tfhe-rs":
            return MIN_BOUND_LOG2
        dimensions, gaps = self._curve
        first = np.interp(log2_q - MIN_BOUND_LOG2 + _TUNIFORM_BOUND_OVER_SIGMA, gaps, dimensions)
        # One more bit doubles the polynomials' degree, which puts the attack past 300 bits.
        return MIN_BOUND_LOG2 + (arora_gb_bits(int(first), MIN_BOUND_LOG2) < self._aim)

    def __str__(self) -> str:
        return "tfhe-rs's curve" if self.bits == "tfhe-rs" else f"{self.bits:g} bits"


@cache
def _under(level: SecurityLevel, secret: SecretDistribution, tables: str) -> SecurityLevel:
    """A level caches its curve, so `tables` is part of this cache's key."""
    if secret.kind == "gaussian":
        # A wider secret is no weaker, but it counts only as far as the least noise is wide.
        most = min(secret.variance, 4**MIN_LOG2_SIGMA)
        secret = next((each for each in GAUSSIAN_SECRETS[::-1] if each.variance <= most), secret)
    if secret not in TABULATED_SECRETS:
        if not level.extrapolates:
            raise NotJudged.secret(secret)
        secret = TERNARY if secret.kind == "sparse" else BINARY
    return replace(level, secret=secret)
