"""The security of one key."""

from dataclasses import dataclass, replace

from orpheus.parameters import Distribution, Key
from orpheus.security import LweInstance, Security, security_of
from orpheus.security.grid import LARGEST_DIMENSION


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


def instance_of(key: Key, noise: Distribution) -> LweInstance:
    return LweInstance.with_noise(int(key.target.dimension), noise, key.target.distribution)


def assess_key(key: Key, noise: Distribution) -> KeyAssessment:
    instance, secret = instance_of(key, noise), key.target
    # A longer secret is no weaker than its first bits.
    covered = replace(instance, n=min(instance.n, LARGEST_DIMENSION))
    security = security_of(covered, int(secret.degree))
    size = int(key.size_bytes)
    return KeyAssessment(
        key.name, secret.name, instance.n, int(secret.degree), noise, security, size
    )
