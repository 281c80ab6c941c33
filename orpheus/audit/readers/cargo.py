"""Which versions of the tfhe crate a Rust file is built with, by the Cargo files above it."""

import tomllib
from pathlib import Path
from typing import Any

from orpheus.errors import InputError
from orpheus.storage.files import MIB, read_text

Tables = list[dict[str, Any]]


class Crates:
    """Each lock file and manifest is read once."""

    def __init__(self) -> None:
        self._read: dict[Path, Tables] = {}

    def locked(self, path: Path) -> tuple[list[str], str] | None:
        """The nearest lock file's versions, and the words for where they are from."""
        for lock in _above(path, "Cargo.lock"):
            if found := [each for each in self._tables(lock) if each.get("name") == "tfhe"]:
                versions = [str(each.get("version")) for each in found]
                own = self._dependencies(path, lock)
                is_stock = all(str(each.get("source")).startswith("registry") for each in found)
                witness = str(lock) if is_stock else f"{lock}, whose copy may have been changed,"
                if any(str(each.get("source")).startswith("git") for each in found):
                    # A fork keeps the version's number, whatever it does to the constants.
                    return ["from git"], str(lock)
                return [each for each in versions if f"tfhe {each}" in own] or versions, witness
        return None

    def required(self, path: Path) -> tuple[list[str], str] | None:
        """The same from the nearest manifest that names a version."""
        for manifest in _above(path, "Cargo.toml"):
            wanted = [table["tfhe"] for table in self._tables(manifest) if "tfhe" in table]
            if found := [*filter(None, (self._version(each, manifest) for each in wanted))]:
                return list(dict.fromkeys(found)), str(manifest)
        return None

    def _version(self, dependency: object, manifest: Path) -> str | None:
        """None for one that the workspace's manifest gives."""
        match dependency:
            case str(version) | {"version": str(version)}:
                return version
            case {"path": str(folder)} if "\0" not in folder:
                own = self._tables(manifest.parent / folder / "Cargo.toml")
                named = [each.get("version") for each in own if each.get("name") == "tfhe"]
                return str(named[0]) if named else "from a folder"
            case {"git": _}:
                return "from git"
        return None

    def _dependencies(self, path: Path, lock: Path) -> list[object]:
        """Those of the file's own crate. They carry a version if the lock holds several."""
        packages = (
            table["package"]
            for manifest in _above(path, "Cargo.toml")
            for table in self._tables(manifest)[:1]
            if isinstance(table.get("package"), dict)
        )
        name = next((package.get("name") for package in packages), None)
        lists = [
            each.get("dependencies") for each in self._tables(lock) if each.get("name") == name
        ]
        return [item for each in lists if isinstance(each, list) for item in each]

    def _tables(self, path: Path) -> Tables:
        if path not in self._read:
            self._read[path] = []
            if path.is_file():
                try:
                    self._read[path] = _tables(tomllib.loads(read_text(path, 16 * MIB)))
                except ValueError as error:
                    del self._read[path]
                    raise InputError(
                        f"{path} is not valid TOML ({error}): correct it, or give --tfhe-version"
                    ) from error
        return self._read[path]


def _above(path: Path, name: str) -> list[Path]:
    return [folder / name for folder in path.resolve().parents]


def _tables(node: object) -> Tables:
    if isinstance(node, dict):
        return [node, *_tables(list(node.values()))]
    return [table for item in node for table in _tables(item)] if isinstance(node, list) else []
