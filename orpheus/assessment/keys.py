"""The security of one key."""

from dataclasses import dataclass, replace

from orpheus.errors import InputError
from orpheus.parameters import BINARY, Distribution, Key, SecretDistribution
from orpheus.parameters.keys import UnjudgedKey
from orpheus.security import LweInstance, Security
from orpheus.security.ceiling import Ceiling, Unknown, ceiling_of
from orpheus.security.grid import MAX_DIMENSION
from orpheus.security.judge import as_sampled, lattice_security, with_exact_noise
from orpheus.security.ring import in_ring


@dataclass(frozen=True)
class KeyAssessment:
    name: str
    secret: str
    dimension: int
    #: Above 1 the secret is used in a ring.
    degree: int
    noise: Distribution
    #: With a ring secret taken for plain LWE, as the estimator and others' claims take it.
    security: Security
    size_bytes: int
    distribution: SecretDistribution = BINARY
    #: With the attacks on the ring too. None for plain LWE, and for a key that is not judged.
    ring_security: Security | None = None

    @property
    def is_ceiling(self) -> bool:
        """Whether `security` is only an upper bound."""
        return isinstance(self.security, Ceiling)


def instance_of(key: Key, noise: Distribution) -> LweInstance:
    return LweInstance.with_noise(int(key.target.dimension), noise, key.target.distribution)


def assess_key(
    key: Key, noise: Distribution, *, ceilings: bool = False, exact_noise: bool = False
) -> KeyAssessment:
    """The keywords are those of `assess`."""
    instance, secret = instance_of(key, noise), key.target
    # A longer secret is no weaker than its first bits.
    covered = replace(instance, n=min(instance.n, MAX_DIMENSION))
    degree, size = int(secret.degree), int(key.size_bytes)
    kind, ring = secret.distribution, None
    if isinstance(key, UnjudgedKey):
        reason = f"it rests on {key.problem}, and the security tables are for LWE"
        unknown = Unknown(instance.n * key.log2_q, attack="unknown", reason=reason)
        return KeyAssessment(key.name, secret.name, instance.n, degree, noise, unknown, size, kind)

    def with_other_attacks(lattice: Security) -> Security:
        exact = with_exact_noise(covered, lattice)
        return exact if exact_noise else as_sampled(exact, covered, degree)

    try:
        lattice = lattice_security(covered)
    except InputError as error:
        if not ceilings:
            raise
        security: Security = ceiling_of(instance, str(error))
    else:
        security = with_other_attacks(lattice)
        if secret.ring_degree > 1:
            ring = with_other_attacks(in_ring(lattice, kind))
    return KeyAssessment(
        key.name, secret.name, instance.n, degree, noise, security, size, kind, ring
    )
