"""A conversion's parameters, with the levels of the two keys that it ties together."""

from dataclasses import dataclass, field
from typing import Any

from orpheus.aes.levels import KeyLevels
from orpheus.generation import Generation


@dataclass(frozen=True)
class Conversion(Generation):
    """`assessment` is about the new keys alone. Converted data rest under the tfhe-rs key."""

    tfhe_key: KeyLevels = field(kw_only=True)
    engine: KeyLevels = field(kw_only=True)
    #: The tfhe-rs key's further keys, which are not judged.
    other_keys: list[str] = field(kw_only=True)

    @property
    def security_bits(self) -> float | None:
        """The weaker of the new keys and the tfhe-rs key, whose secret opens them."""
        own, theirs = self.assessment.security_bits, self.tfhe_key.security_bits
        return None if own is None or theirs is None else min(own, theirs)

    @property
    def key_warnings(self) -> list[str]:
        own = KeyLevels.of(self.parameters)
        return [
            *self.tfhe_key.security_warnings("the tfhe-rs key"),
            *own.security_warnings("the conversion key"),
            *self.engine.security_warnings("the engine's key set"),
            *own.failure_warnings("a byte"),
            *(
                f"the security of the tfhe-rs key's {kind} is not judged"
                for kind in self.other_keys
            ),
        ]

    @property
    def warnings(self) -> list[str]:
        return [*self.key_warnings, *super().warnings]

    def to_json(self) -> dict[str, Any]:
        return {
            **super().to_json(),
            "security_bits": self.security_bits,
            "tfhe_key": self.tfhe_key.to_json(),
            "engine": self.engine.to_json(),
        }
