"""The LWE problem that one key poses to an attacker."""

import math
from dataclasses import dataclass

from orpheus.errors import InputError
from orpheus.parameters import BINARY, Distribution, SecretDistribution, TUniform
from orpheus.parameters.secret_distributions import SparseTernary


class NotJudged(InputError):
    """There is no sound estimate of this instance's security here."""

    @classmethod
    def secret(cls, secret: SecretDistribution) -> "NotJudged":
        if secret.kind == "sparse":
            why = (
                "the hybrid attacks on it depend on its weight, so no table holds them. Ask the "
                f"estimator itself, with `orpheus security --exact --secret {secret}`"
            )
        elif secret.kind == "gaussian":
            why = "the tables start at σ = 1. Ask the estimator, with `orpheus security --exact`"
        else:
            why = (
                "the lattice-estimator has no model of it, and a uniform binary secret's figure "
                "would overstate it"
            )
        return cls(f"the security of a {secret} secret is not judged: {why}")


@dataclass(frozen=True, order=True)
class LweInstance:
    """LWE with unlimited samples; σ is absolute, out of q.

    A GLWE key of shape (k, N) is the instance with n = k·N.
    """

    n: int
    log2_sigma: float
    log2_q: float = 64
    #: Set when the noise is TUniform, whose σ `log2_sigma` then is. Otherwise it is Gaussian.
    bound_log2: int | None = None
    secret: SecretDistribution = BINARY

    def __post_init__(self) -> None:
        if self.n < 1:
            raise InputError(f"the dimension must be positive, not {self.n}")
        if not (math.isfinite(self.log2_sigma) and math.isfinite(self.log2_q)):
            raise InputError("log2 σ and log2 q must be finite numbers")
        if self.log2_sigma >= self.log2_q:
            raise InputError(
                f"σ = 2^{self.log2_sigma:g} is not below q = 2^{self.log2_q:g}: "
                "give log2 of the absolute σ"
            )
        if isinstance(self.secret, SparseTernary) and self.secret.weight > self.n:
            raise InputError(f"a secret of {self.n} values cannot be {self.secret}")

    @classmethod
    def from_variance(cls, n: int, variance: float, log2_q: float = 64) -> "LweInstance":
        """The instance whose noise has this variance on the torus."""
        return cls(n, log2_q + math.log2(variance) / 2, log2_q)

    @classmethod
    def with_noise(
        cls, n: int, noise: Distribution, secret: SecretDistribution = BINARY
    ) -> "LweInstance":
        bound = noise.bound_log2 if isinstance(noise, TUniform) else None
        return cls(n, noise.log2_sigma, noise.log2_q, bound, secret)

    @property
    def noise_gap(self) -> float:
        """log2(q/σ). Beside n and the secret, it is all that the lattice attacks depend on."""
        return self.log2_q - self.log2_sigma

    def to_json(self) -> dict[str, float | str | None]:
        return {**vars(self), "secret": self.secret.name}

    def __str__(self) -> str:
        secret = "" if self.secret == BINARY else f", a {self.secret} secret"
        bounded = "" if self.bound_log2 is None else f"TUniform({self.bound_log2}), "
        noise = f"{bounded}σ = 2^{self.log2_sigma:.2f}, q = 2^{self.log2_q:g}"
        return f"n = {self.n}, {noise}{secret}"


@dataclass(frozen=True)
class Estimate:
    """The estimator's verdict on one instance: the cheapest of the attacks that were run."""

    instance: LweInstance
    bits: float
    attack: str
