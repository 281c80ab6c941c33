"""Which release of tfhe-rs a Rust file is for. A constant's name changes its meaning with it."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from orpheus.errors import InputError
from orpheus.storage.files import MIB, read_text

_MENTION = re.compile(r"\btfhe(?:[-_]rs)?\b(?!::)[^\n\d]{0,30}?(\d\.\d+(?:\.\d+)?)", re.IGNORECASE)


def other_release(text: str, path: Path, linked: str) -> str | None:
    """Evidence, in words, that the file is for another release than the linked one."""
    stated = [(version, "the file") for version in _MENTION.findall(text)] + _of_the_crate(path)
    for version, witness in stated:
        numbers = re.findall(r"\d+", version)[:2]
        if numbers != linked.split(".")[: len(numbers)]:
            return f"{witness} says tfhe {version}"
    if "modular_std_dev" in text:
        return "the file has fields that went in tfhe 0.6"
    return None


def _of_the_crate(path: Path) -> list[tuple[str, str]]:
    """The nearest lock file's versions, or else the nearest manifest's that names one."""
    folders = path.absolute().parents
    for lock in (folder / "Cargo.lock" for folder in folders):
        if versions := [p.get("version") for p in _tables(_toml(lock)) if p.get("name") == "tfhe"]:
            return [(str(version), str(lock)) for version in versions]
    for manifest in (folder / "Cargo.toml" for folder in folders):
        wanted = [table["tfhe"] for table in _tables(_toml(manifest)) if "tfhe" in table]
        versions = [each.get("version") if isinstance(each, dict) else each for each in wanted]
        if found := [(each, str(manifest)) for each in versions if isinstance(each, str)]:
            return found
    return []


def _toml(path: Path) -> dict[str, Any]:
    with suppress(InputError, ValueError):
        return tomllib.loads(read_text(path, 16 * MIB))
    return {}


def _tables(node: object) -> list[dict[str, Any]]:
    if isinstance(node, dict):
        return [node, *_tables(list(node.values()))]
    return [table for item in node for table in _tables(item)] if isinstance(node, list) else []
