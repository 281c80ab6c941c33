"""What an earlier set's stored ciphertexts ask of the set that follows it."""

import math
from dataclasses import dataclass, replace

from orpheus.assessment import assess
from orpheus.circuit import ParameterSet
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError, NegativeAnswer
from orpheus.operators.blind_rotation import BootstrapKey
from orpheus.parameters.quantities import log2_sigma_of
from orpheus.search import Space
from orpheus.security import SecurityLevel

#: The shapes of the secrets that stay: the encryption key's, the lists' and the public key's.
_SECRETS = "k", "N", "packing_k", "packing_N", "public_n"


@dataclass(frozen=True)
class Kept:
    old: ParameterSet

    def __post_init__(self) -> None:
        if not isinstance(self.old, ParameterSet):
            raise InputError("read the set to keep with `orpheus.audit.readers.read_configuration`")
        own = self.old.arguments
        if self.old.pattern.name not in ("cjp", "configuration") or own.get("log2_q", 64) != 64:
            raise InputError("the set to keep must be one of tfhe-rs's shortint, modulo 2^64")
        if own.get("key_order", "big") != "big":
            raise InputError(
                "the set to keep encrypts under its small key, and a configuration under the big "
                "one: search `cjp` with --arg key_order=small, and fix n, k and N with --range"
            )
        if own.get("rerandomization", "none") != "none":
            raise InputError("the set to keep re-randomizes, which is audited but not searched")

    @property
    def arguments(self) -> dict[str, Argument]:
        """Those of the pattern `configuration`."""
        own, circuit = self.old.arguments, self.old.circuit
        found = {
            "p": own["p"],
            "message_modulus": own["message_modulus"] or own["p"],
            "norm": own["norm"],
        }
        rotations = (key for key in circuit.keys.values() if isinstance(key, BootstrapKey))
        # The set may itself have followed another.
        found["kept_log2_sigma"] = _largest(own.get("kept_log2_sigma"), *map(_output, rotations))
        if own.get("public_key", "none") != "none":
            secret, variance = circuit.keys["public"].target, circuit.keys["public"].variance
            # As `PublicEncryption`, under a secret of all ones.
            encryption = log2_sigma_of(float((1.5 * secret.dimension + 1) * variance))
            found["kept_public_log2_sigma"] = _largest(
                own.get("kept_public_log2_sigma"), encryption
            )
            found["public_key"] = own["public_key"]
        if own.get("compression"):
            found |= {
                name: own[name] for name in ("compression", "storage_log_modulus", "lwe_per_glwe")
            }
        return found

    def narrowed(self, space: Space) -> Space:
        values = self.old.values
        shapes = {name: int(values[name]) for name in _SECRETS if name in values}
        # A ciphertext carries its atomic pattern, and tfhe-rs does not mix two in a list.
        choices = {"keyswitch_bits": values["keyswitch_bits"]}
        for name, value in {**shapes, **choices}.items():
            if not space.allows(name, value):
                raise InputError(
                    f"stored ciphertexts need {name} = {value}: leave that variable alone"
                )
        ranges = {name: (size, size) for name, size in shapes.items()}
        # One that was stored after its modulus switch suits only a rotation of the same groups.
        if values["grouping"] == 1 and "grouping" not in {*space.ranges, *space.choices}:
            choices["grouping"] = 1
        return replace(
            space, ranges={**space.ranges, **ranges}, choices={**space.choices, **choices}
        )

    def check_security(self, level: SecurityLevel) -> None:
        """The old server key stays in the world, and it encrypts the secrets that are kept."""
        bits = assess(self.old).security_bits
        wanted = level.nominal_bits
        if bits is None or bits < wanted:
            has = "an unknown level" if bits is None else f"{bits:.1f} bits"
            raise NegativeAnswer(
                f"the set to keep has {has} of security, and no new set can raise that of its "
                f"secrets to {wanted:g}: make new keys, and encrypt the data again"
            )

    def warnings(self, new: ParameterSet, log2_perr: float) -> list[str]:
        found, n = [], self.old.values["n"]
        if new.values["n"] != n:
            found.append(
                "ciphertexts from `compress()` or `switch_modulus_and_compress` are under the "
                "small key, which changes: decompress them under the old key, or add "
                f"--range n={n}:{n}"
            )
        elif new.values["grouping"] != self.old.values["grouping"]:
            found.append(
                "ciphertexts from `switch_modulus_and_compress` are for a rotation of other "
                "groups: decompress them under the old key"
            )
        if (was := assess(self.old).log2_perr) is not None and was > log2_perr:
            found.append(
                f"what the old set computed or compressed stays wrong with probability 2^{was:.1f}"
            )
        return found


def _output(key: BootstrapKey) -> float:
    """log2 σ of a rotation's result, if both of its secrets are heavy."""
    heavy = math.prod(
        1 + HEAVY_KEY_SCORE / math.sqrt(s.dimension) for s in (key.source, key.target)
    )
    return log2_sigma_of(heavy * float(sum(key.rotation_noise().values())))


def _largest(*log2_sigmas: Argument) -> float:
    """Rounded up, for the parameter file. `incoming` takes none below 2."""
    return (
        math.ceil(100 * max(2.0, *(float(each) for each in log2_sigmas if each is not None))) / 100
    )
