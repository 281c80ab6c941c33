"""Secrets own dimensions; keys own a modulus, a noise level and usually a gadget."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orpheus.parameters.quantities import Number
from orpheus.parameters.secret_distributions import BINARY, SecretDistribution


@dataclass(frozen=True, eq=False)
class Secret:
    """`rank` polynomials of `degree` independent coefficients, or plain LWE at degree 1."""

    name: str
    dimension: Number
    degree: Number = 1
    #: Set when these are another secret's bits, seen over a subring.
    parent: "Secret | None" = None
    #: Set on a stand-in for a long secret: it has each value equally often.
    balanced: bool = False
    distribution: SecretDistribution = BINARY

    @property
    def squared_norm(self) -> Number:
        """E‖s‖²: what multiplies the variance of an error in each element of a mask."""
        return self.distribution.squared_norm(self.dimension)

    @property
    def rank(self) -> Number:
        return self.dimension / self.degree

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

    base: Number
    level: Number

    @property
    def digit_variance(self) -> Number:
        """A bound: the real decomposer gives 0.68, 0.88 and 0.97 of it in bases 2, 4 and 8."""
        return (self.base**2 + 2) / 12

    def rounding_variance(self, log2_q: int = 64) -> Number:
        """What the digits leave out of one uniform element modulo q."""
        return np.maximum(self.base ** (-2.0 * self.level) - 4.0**-log2_q, 0) / 12

    @property
    def integers(self) -> tuple[int, int]:
        """(base_log, level), as libraries take them."""
        return int(self.base).bit_length() - 1, int(self.level)


@dataclass(frozen=True, eq=False)
class Key:
    """Public encryptions under `target`. Each is an LWE instance whose security is checked."""

    name: str
    target: Secret
    log2_q: int
    variance: Number

    @property
    def size_bytes(self) -> Number:
        """What the server holds in memory."""
        return 0
