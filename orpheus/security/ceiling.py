"""The most security that a key can have, for a key whose level the tables do not give."""

import math
from contextlib import suppress
from dataclasses import dataclass

from orpheus.errors import InputError
from orpheus.parameters import SecretDistribution
from orpheus.parameters.secret_distributions import BlockBinary, SparseTernary
from orpheus.security.grid import MAX_DIMENSION, MIN_DIMENSION
from orpheus.security.instance import LweInstance
from orpheus.security.judge import lattice_security
from orpheus.security.table import MAX_LOG2_Q, MIN_TABLE_LOG2_Q, MIN_TABLE_LOG2_SIGMA, Security

#: A secret that is drawn from a part of another's values is no harder to find.
_RICHER = {"block": "binary", "sparse": "ternary"}


@dataclass(frozen=True)
class Ceiling(Security):
    """The key has at most `bits`. That can refute a claim, and can never confirm one."""

    #: Why the level itself is not known.
    reason: str = ""

    def __str__(self) -> str:
        return f"≤ {self.bits:.1f} bits"


@dataclass(frozen=True)
class Unknown(Ceiling):
    """For a key that is no LWE instance. `bits` is only the cost of trying every secret."""

    def __str__(self) -> str:
        return "not judged"


def ceiling_of(instance: LweInstance, reason: str) -> Ceiling:
    """The least of four attacks that are sure to work.

    >>> print(ceiling_of(LweInstance(800, -30), "no noise"))
    ≤ 0.0 bits
    """
    costs = {"linear algebra": _error_free_bits(instance)}
    if instance.secret.values:
        costs["search"] = _log2_secrets(instance.secret, instance.n)
        costs["meet-in-the-middle"] = _meet_in_the_middle_bits(instance)
    with suppress(InputError):
        harder = lattice_security(_nearest_harder(instance))
        if not harder.is_lower_bound and instance.n <= MAX_DIMENSION:
            costs["lattice"] = harder.bits
    attack = min(costs, key=costs.__getitem__)
    return Ceiling(round(costs[attack], 2), attack=attack, reason=reason)


def _log2_secrets(secret: SecretDistribution, n: int) -> float:
    """log2 of the number of secrets. A sparse one counts its signs, which bounds a binary one too.

    >>> round(_log2_secrets(SecretDistribution.parse("sparse:12"), 860) - 12)
    88
    """
    if isinstance(secret, SparseTernary):
        return math.log2(math.comb(n, secret.weight)) + secret.weight
    if isinstance(secret, BlockBinary):
        return math.ceil(n / secret.length) * math.log2(secret.length + 1)
    return n * math.log2(len(set(secret.values)))


def _meet_in_the_middle_bits(instance: LweInstance) -> float:
    """Odlyzko's meet-in-the-middle attack: match the top bits of A·s₁ and b − A·s₂, the halves of
    s.

    A sparse secret is shuffled until its weight splits evenly, which multiplies the cost of the
    longer list by the ratio of all secrets to the pairs that are listed.
    """
    secret, half = instance.secret, math.ceil(instance.n / 2)
    if isinstance(secret, SparseTernary):
        longer = _log2_secrets(SparseTernary.of(math.ceil(secret.weight / 2)), half)
        shorter = _log2_secrets(SparseTernary.of(secret.weight // 2), instance.n - half)
        bits = _log2_secrets(secret, instance.n) - shorter
    else:
        bits = longer = _log2_secrets(secret, half)
    # One sample is matched for each bit of the list. Its error flips its top bit with this chance.
    flip = min(2 * math.sqrt(2 / math.pi) * 2.0**-instance.noise_gap, 0.5)
    return bits - longer * math.log2(1 - flip) + math.log2(max(longer, 1))


def _error_free_bits(instance: LweInstance) -> float:
    """Solve for the secret from n samples, and try others until all n errors were zero."""
    zero = math.erf(0.5 / (2 ** min(instance.log2_sigma, 500) * math.sqrt(2)))
    return 0.0 if zero == 1 else 3 * math.log2(instance.n) - instance.n * math.log2(zero)


def _nearest_harder(instance: LweInstance) -> LweInstance:
    """The nearest harder instance in the table. More dimension or noise never helps an attacker."""
    log2_q = min(max(instance.log2_q, MIN_TABLE_LOG2_Q), MAX_LOG2_Q)
    secret = instance.secret
    if secret.kind in _RICHER:
        secret = SecretDistribution.parse(_RICHER[secret.kind])
    log2_sigma = max(log2_q - instance.noise_gap, MIN_TABLE_LOG2_SIGMA)
    n = min(max(instance.n, MIN_DIMENSION), MAX_DIMENSION)
    return LweInstance(n, log2_sigma, log2_q, secret=secret)
