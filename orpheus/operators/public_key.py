"""Encryption under tfhe-rs's compact public key (Joye, ePrint 2023/603)."""

from dataclasses import dataclass

from orpheus.circuit import Circuit, Wire
from orpheus.circuit.names import register
from orpheus.operators.encryption import Encryption
from orpheus.operators.tables import Encoding
from orpheus.parameters import Key, Range, Secret, Terms

DIMENSIONS = Range(1024, 4096, powers_of_two=True, usual=(1024, 2048), limits=(256, 65536))


@dataclass(frozen=True)
class PublicEncryption(Encryption):
    """The key and a ciphertext are each one ring sample, of one dimension and one noise."""

    def added_noise(self) -> Terms:
        # The key's error is multiplied by the encryptor's binary polynomial, and the mask's error
        # by the secret.
        secret = self.key.target
        return Terms(fresh=(secret.dimension / 2 + secret.squared_norm + 1) * self.key.variance)


def public_secret(c: Circuit, name: str, n: str, *, values: Range = DIMENSIONS) -> Secret:
    """One polynomial, whose degree is the variable `n`."""
    size = c.integer(n, values)
    return register(c.secrets, name, Secret(name, size, size), "secret")


def public_encryption(c: Circuit, key: Key, encoding: Encoding, *, name: str = "public") -> Wire:
    return c.apply(PublicEncryption(key, encoding), name=name)[0]
