"""Secrets, gadget decompositions, and the evaluation keys that are encrypted under a secret."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.parameters.distributions import Distribution, Gaussian
from orpheus.parameters.quantities import Number, plainly
from orpheus.parameters.secret_distributions import BINARY, SecretDistribution


@dataclass(frozen=True, eq=False)
class Secret:
    """`rank` polynomials of `degree` independent coefficients, or plain LWE at degree 1."""

    name: str
    #: n, or k·N.
    dimension: Number
    #: N, or 1 for plain LWE.
    degree: Number = 1
    #: Set when these are another secret's bits, seen over a subring.
    parent: "Secret | None" = None
    #: Whether each value occurs equally often, as in a stand-in for a long secret.
    balanced: bool = False
    #: What its coefficients are drawn from.
    distribution: SecretDistribution = BINARY

    @property
    def squared_norm(self) -> Number:
        """E‖s‖²: what multiplies the variance of an error in each element of a mask."""
        return self.distribution.squared_norm(self.dimension)

    @property
    def rank(self) -> Number:
        """k, the number of its polynomials."""
        return self.dimension / self.degree

    @property
    def ring_degree(self) -> Number:
        """Its largest ring's. A plain view of a ring secret is attacked through that ring."""
        if self.parent is None:
            return self.degree
        return np.maximum(self.degree, self.parent.ring_degree)

    def parent_positions(self) -> NDArray[np.intp]:
        """Where each bit sits in the parent: polynomial j takes every r-th coefficient from j."""
        assert self.parent is not None
        ratio = int(self.parent.degree // self.degree)
        positions = np.arange(int(self.dimension)).reshape(-1, int(self.degree), ratio)
        return positions.transpose(0, 2, 1).ravel()

    def stand_in(self, dimension: int) -> "Secret":
        """A short secret of average weight, to measure an operator that is linear in this one."""
        return Secret(
            f"{self.name}[:{dimension}]", dimension, balanced=True, distribution=self.distribution
        )


class Gadget(NamedTuple):
    """A decomposition into `level` signed digits in `base`."""

    #: B.
    base: Number
    #: l, the number of digits.
    level: Number

    @property
    def base_log(self) -> Number:
        """log2 B.

        >>> Gadget(2.0**23, 1).base_log
        23
        """
        exponent: Number = np.log2(self.base)
        return exponent if np.ndim(exponent) else plainly(float(exponent))

    @property
    def digit_variance(self) -> Number:
        """(B² + 2)/12, a bound: real digits have 0.68, 0.88 and 0.97 of it in bases 2, 4 and 8."""
        return (self.base**2 + 2) / 12

    @property
    def real_digit_share(self) -> Number:
        """How much of `digit_variance` tfhe-rs's digits have: it breaks ties towards zeros."""
        saved = (1 - 1 / self.level) * self.base / (4 * (self.base + 1))
        return 1 - saved / self.digit_variance

    def rounding_variance(self, log2_q: float = 64) -> Number:
        """(B^−2l − q^−2)/12: the variance of what the digits leave out of a uniform element."""
        left_out: Number = self.base ** (-2.0 * self.level) - 4.0**-log2_q
        return np.maximum(left_out, 0) / 12

    @property
    def integers(self) -> tuple[int, int]:
        """(base_log, level), as libraries take them."""
        return int(self.base).bit_length() - 1, int(self.level)


@dataclass(frozen=True, eq=False)
class Key:
    """Public encryptions under `target`. Each is an LWE instance whose security is checked."""

    name: str
    #: The secret that it is encrypted under.
    target: Secret
    #: log2 of its modulus.
    log2_q: float
    #: The variance of its noise on the torus, (σ/q)².
    variance: Number
    #: Its size, if its class has no formula for that.
    stated_bytes: Number | None = field(default=None, kw_only=True)

    @property
    def size_bytes(self) -> Number:
        """What the server holds in memory."""
        if self.stated_bytes is None:
            raise InputError(
                f"key `{self.name}` must state its size: give `c.key` the bytes that the server "
                "holds, as `size_bytes=`, or 0 if it stands for ciphertexts from a client"
            )
        return self.stated_bytes

    @property
    def size_terms(self) -> list[Number]:
        """Its size, in parts that depend on one gadget each."""
        return [self.size_bytes]

    @property
    def curve_log2_q(self) -> float:
        """The modulus at which a level of security is asked for this key's noise."""
        return self.log2_q

    def noise_from(self, secure: Distribution) -> Distribution:
        """Its own noise, given the least that is secure at `curve_log2_q`."""
        return secure


@dataclass(frozen=True, eq=False)
class UnjudgedKey(Key):
    """A key that rests on another problem than LWE, so its pattern gives its noise."""

    noise: Gaussian
    problem: str


@dataclass(frozen=True, eq=False)
class FixedNoiseKey(Key):
    """A key whose absolute σ is given, as in OpenFHE, so that security bounds its modulus."""

    #: Only q/σ counts. At this modulus no floor on σ and no flaw of a sampler interferes.
    CURVE_LOG2_Q: ClassVar[int] = 50
    sigma: float

    @property
    def curve_log2_q(self) -> float:
        return self.CURVE_LOG2_Q

    def noise_from(self, secure: Distribution) -> Distribution:
        if not isinstance(secure, Gaussian):
            raise InputError(f"key `{self.name}` has Gaussian noise, not {secure.name}")
        limit = min(round(2**self.log2_q), math.floor(self.sigma / math.sqrt(secure.variance)))
        return Gaussian(math.log2(self.sigma), plainly(math.log2(self.modulus_up_to(limit))))

    def modulus_up_to(self, limit: int) -> int:
        return limit
