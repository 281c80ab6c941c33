"""Which release of tfhe-rs a Rust file is for. A constant's name changes its meaning with it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orpheus.audit.readers.cargo import Crates
from orpheus.audit.readers.parts import unwrapped
from orpheus.audit.stated import ignore_options
from orpheus.errors import InputError
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_formats import shipped_parts, shipped_set
from orpheus.libraries.tfhe_formats.releases import known_releases, released_structs

_VERSION = r"(\d\.\d{1,3}(?:\.\d{1,3})?)"
_DEPENDENCY = re.compile(rf'\btfhe ?= ?(?:{{[^\n}}]{{0,200}}?version ?= ?)?"[=^~]?{_VERSION}')
_MENTION = re.compile(rf"\btfhe(?:[-_]rs)?\b(?!::)[^\n\d]{{0,30}}?{_VERSION}", re.IGNORECASE)
#: Such a name has one meaning in every release that has it.
_VERSIONED = re.compile(r"V\d+_\d+_")
_BEFORE_0_6 = ("0.2", "0.3", "0.4", "0.5")


@dataclass(frozen=True)
class Release:
    """The versions that a file may be for. Without any, it is taken for the linked one."""

    versions: tuple[str, ...] = ()
    #: Who says so, as a sentence: "Cargo.lock says tfhe 0.5.4".
    evidence: str = ""

    @property
    def is_linked(self) -> bool:
        series = _numbers(linked_version())[:2]
        return all(_numbers(each)[:2] in (series, series[:1]) for each in self.versions)

    def constant(self, name: str, is_ignored: bool = False) -> tuple[Any, str | None]:
        """The struct of this name, or None, and what was assumed to find it.

        Raises InputError if it depends on the release, and the release is not known.
        """
        if not name.isupper():
            return None, None
        linked, earlier = (
            shipped_set(name) or unwrapped(shipped_parts().get(name)),
            released_structs(name),
        )
        if linked and _VERSIONED.match(name) and not earlier:
            return linked, None
        if linked and self.is_linked:
            caveat = f"as {self.evidence}" if self.versions else "and other releases differ"
            return linked, f"{name} is as tfhe {linked_version()} has it, {caveat}"
        if not (linked or earlier):
            return None, None
        possible = [each for version in self.versions for each in _releases_of(version)]
        found = [each for each in earlier if each in possible or not self.versions]
        # A version that the table lacks, or the linked one among others, may mean anything.
        is_covered = not self.versions or all(map(_releases_of, self.versions))
        if found and is_covered and all(earlier[each] == earlier[found[0]] for each in found):
            span = found[0] if len(found) == 1 else f"{found[0]} to {found[-1]}"
            caveat = f"as {self.evidence}" if self.versions else "and no other release has it"
            return earlier[found[0]], f"{name} is as tfhe {span} has it, {caveat}"
        if linked and is_ignored:
            return linked, f"{name} is as tfhe {linked_version()} has it, as asked"
        why = f"{name} differs between tfhe {found[0]} and {found[-1]}" if found[1:] else ""
        raise InputError(
            (f"{self.evidence}, and " if self.versions else "")
            + (why or f"the figures of {name} in that release are not known")
            + ". Give the release with --tfhe-version, or paste the constant's value"
            + (f"; {ignore_options(name)} takes {linked_version()}'s" if linked else "")
        )


def linked_version() -> str:
    return load_library("tfhe-rs").version.partition("+")[0]


def asked_release(version: str | None) -> Release:
    if version is None:
        return Release()
    if not re.fullmatch(rf"v?{_VERSION}(?:-[\w.]+)?", version):
        raise InputError(f"a version of tfhe is written as 0.5.4 or 1.2, not {version!r:.40}")
    return Release((version,), f"--tfhe-version says tfhe {version}")


def release_of(text: str, path: Path, asked: str | None, crates: Crates | None = None) -> Release:
    """By the best evidence. `crates` is given for a source tree, where the lock file rules.

    A lone file may have been copied under another project, so its own dependency line comes first.
    """
    if asked is not None:
        return asked_release(asked)
    own = _said(_DEPENDENCY, text)
    if own and crates is None:
        return _release(*own)
    crates = crates or Crates()
    if stated := crates.locked(path) or crates.required(path) or own or _said(_MENTION, text):
        return _release(*stated)
    if "modular_std_dev" in text:
        return Release(_BEFORE_0_6, "the file has fields that went in tfhe 0.6")
    return Release()


def _said(pattern: re.Pattern[str], text: str) -> tuple[list[str], str] | None:
    versions = list(dict.fromkeys(pattern.findall(text)))
    return (versions, "the file") if versions else None


def _release(versions: list[str], witness: str) -> Release:
    return Release(tuple(versions), f"{witness} says tfhe {' and '.join(versions[:4]):.60}")


def _numbers(version: str) -> list[str]:
    """None of a range such as `>=0.5, <0.8` or `*`, which names no one release."""
    plain = re.fullmatch(r"[v=^~ ]*(\d+(?:\.\d+){0,2})(?:\.\*|[-+].*)?", version)
    return plain[1].split(".") if plain else ["any"]


def _releases_of(version: str) -> list[str]:
    """The release itself, or else all those of its series."""
    numbers = _numbers(version)
    if version.lstrip("v=^~ ") in known_releases():
        return [".".join(numbers)]
    return [each for each in known_releases() if each.split(".")[: len(numbers[:2])] == numbers[:2]]
