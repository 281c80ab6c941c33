"""The most security that a key can have, for a key whose level the tables do not give."""

import math
from contextlib import suppress
from dataclasses import dataclass

from orpheus.errors import InputError
from orpheus.parameters import SecretDistribution
from orpheus.security.grid import LARGEST_DIMENSION, SMALLEST_DIMENSION
from orpheus.security.instance import LweInstance
from orpheus.security.judge import lattice_security
from orpheus.security.table import LARGEST_LOG2_Q, SMALLEST_LOG2_Q, SMALLEST_LOG2_SIGMA, Security

#: A secret that is drawn from a part of another's values is no harder to find.
_RICHER = {"block": "binary", "sparse": "ternary"}


@dataclass(frozen=True)
class Ceiling(Security):
    """The key has at most `bits`. That can refute a claim, and can never confirm one."""

    #: Why the level itself is not known.
    reason: str = ""

    def __str__(self) -> str:
        return f"≤ {self.bits:.1f} bits"


def ceiling_of(instance: LweInstance, reason: str) -> Ceiling:
    """The least of three attacks that are sure to work.

    >>> print(ceiling_of(LweInstance(800, -30), "no noise"))
    ≤ 0.0 bits
    """
    costs = {"linear algebra": _error_free_bits(instance)}
    if instance.secret.values:
        costs["search"] = instance.n * math.log2(len(set(instance.secret.values)))
    with suppress(InputError):
        harder = lattice_security(_nearest_harder(instance))
        if not harder.is_lower_bound and instance.n <= LARGEST_DIMENSION:
            costs["lattice"] = harder.bits
    attack = min(costs, key=costs.__getitem__)
    return Ceiling(round(costs[attack], 2), attack=attack, reason=reason)


def _error_free_bits(instance: LweInstance) -> float:
    """Solve for the secret from n samples, and try others until all n errors were zero."""
    zero = math.erf(0.5 / (2 ** min(instance.log2_sigma, 500) * math.sqrt(2)))
    return 0.0 if zero == 1 else 3 * math.log2(instance.n) - instance.n * math.log2(zero)


def _nearest_harder(instance: LweInstance) -> LweInstance:
    """Inside the table. More dimension or more noise never helps an attacker, who can scale q."""
    log2_q = min(max(instance.log2_q, SMALLEST_LOG2_Q), LARGEST_LOG2_Q)
    secret = instance.secret
    if secret.kind in _RICHER:
        secret = SecretDistribution.parse(_RICHER[secret.kind])
    log2_sigma = max(log2_q - instance.noise_gap, SMALLEST_LOG2_SIGMA)
    n = min(max(instance.n, SMALLEST_DIMENSION), LARGEST_DIMENSION)
    return LweInstance(n, log2_sigma, log2_q, secret=secret)
