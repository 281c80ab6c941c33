"""The security of one key."""

from dataclasses import dataclass, replace

from orpheus.errors import InputError
from orpheus.parameters import BINARY, Distribution, Key, SecretDistribution
from orpheus.security import LweInstance, Security, security_of
from orpheus.security.ceiling import Ceiling, ceiling_of
from orpheus.security.grid import LARGEST_DIMENSION
from orpheus.security.judge import with_exact_noise


@dataclass(frozen=True)
class KeyAssessment:
    name: str
    secret: str
    dimension: int
    #: Above 1 the secret is used in a ring, and is estimated as plain LWE all the same.
    degree: int
    noise: Distribution
    security: Security
    size_bytes: int
    distribution: SecretDistribution = BINARY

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
    covered = replace(instance, n=min(instance.n, LARGEST_DIMENSION))
    degree, size = int(secret.degree), int(key.size_bytes)
    try:
        security = with_exact_noise(covered) if exact_noise else security_of(covered, degree)
    except InputError as error:
        if not ceilings:
            raise
        security = ceiling_of(instance, str(error))
    return KeyAssessment(
        key.name, secret.name, instance.n, degree, noise, security, size, secret.distribution
    )
