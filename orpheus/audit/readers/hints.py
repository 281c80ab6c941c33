"""What the user says of a file beyond its text."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from orpheus.audit.readers.fields import normalized
from orpheus.audit.readers.noise import SigmaUnit
from orpheus.circuit import Pattern


class KeyOrder(StrEnum):
    """The key that ciphertexts rest under. Under the small one, the keyswitch comes last."""

    big = "big"
    small = "small"


@dataclass(frozen=True)
class Hints:
    """A hint wins over the file."""

    p: int | None = None
    norm: float | None = None
    sigma: SigmaUnit | None = None
    modulus_switch: str | None = None
    #: The declaration of a pattern that does not ship with ORPHEUS.
    pattern: str | Path | Pattern | None = None
    #: The names that `--ignore` gives: what the user accepts unjudged.
    ignore: tuple[str, ...] = ()
    #: One of `KeyOrder`.
    key_order: str | None = None
    #: The release of tfhe-rs whose constants the file names.
    tfhe_version: str | None = None
    #: Patterns for the files and folders of a source tree that are not read.
    exclude: tuple[str, ...] = ()
    #: The modulus of the sets that give none.
    log2_q: int | None = None

    def ignores(self, *names: str) -> bool:
        """In any case and punctuation. A section's name stands for everything in it."""
        if not self.ignore:
            return False
        known = {normalized(part) for name in names for part in (name, *name.split("."))}
        return any(normalized(name) in known for name in self.ignore)
