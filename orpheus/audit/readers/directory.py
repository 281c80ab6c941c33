"""The files of a source tree that may hold a set."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from orpheus.audit.readers.source import BY_SUFFIX
from orpheus.errors import InputError

MOST_FILES = 200_000

_SUFFIXES = {f".{each}" for each in (*BY_SUFFIX, "toml", "json", "csv", "tsv", "md", "tex")}
#: A folder with one of these was filled by a tool: Cargo's target or vendor, a virtualenv, CMake.
_NOT_THE_PROJECTS = {"CACHEDIR.TAG", ".cargo-checksum.json", "pyvenv.cfg", "CMakeCache.txt"}


def files_in(root: Path, exclude: Sequence[str]) -> Iterator[Path]:
    """In a fixed order. Hidden folders, links to folders and build outputs are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}. --exclude leaves it out")

    def is_wanted(path: Path) -> bool:
        names = path.name, path.relative_to(root).as_posix()
        patterns = (each.removeprefix("./").rstrip("/") for each in exclude)
        is_excluded = any(fnmatchcase(name, each) for each in patterns for name in names)
        return not (is_excluded or path.name.startswith(".") or path.name == "node_modules")

    count = 0
    for where, folders, names in os.walk(root, onerror=refuse):
        folder = Path(where)
        if folder != root and _NOT_THE_PROJECTS.intersection(names):
            folders.clear()
            continue
        built = "target" if "Cargo.toml" in names else None
        folders[:] = sorted(name for name in folders if name != built and is_wanted(folder / name))
        if (count := count + len(names)) > MOST_FILES:
            raise InputError(f"{root} holds over {MOST_FILES} files: give a folder inside it")
        for path in (folder / name for name in sorted(names) if name != "Cargo.toml"):
            if path.suffix.lower() in _SUFFIXES and is_wanted(path) and path.is_file():
                yield path
