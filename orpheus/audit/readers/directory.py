"""The files of a source tree that may hold a set."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from orpheus.errors import InputError

MAX_FILES = 200_000

#: Other people's code, and the records of tools.
_SKIPPED = {
    "node_modules",
    ".git",
    ".hg",
    ".svn",
    ".jj",
    ".tox",
    ".ipynb_checkpoints",
    "Cargo.lock",
}
#: A folder with one of these was filled by a tool: Cargo's target or vendor, a virtualenv, CMake.
_NOT_THE_PROJECTS = {"CACHEDIR.TAG", ".cargo-checksum.json", "pyvenv.cfg", "CMakeCache.txt"}


def files_in(root: Path, exclude: Sequence[str]) -> Iterator[Path]:
    """In a fixed order. Version control and build outputs are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}. --exclude leaves it out")

    def is_wanted(path: Path) -> bool:
        names = path.name, path.relative_to(root).as_posix()
        patterns = (each.removeprefix("./").rstrip("/") for each in exclude)
        is_excluded = any(fnmatchcase(name, each) for each in patterns for name in names)
        return not (is_excluded or path.name in _SKIPPED)

    count, seen = 0, set[Path]()
    for where, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folder, real = Path(where), Path(where).resolve()
        # A link may lead back to the project, or to a folder above it.
        is_met = real in seen or real in root.resolve().parents
        if is_met or (folder != root and _NOT_THE_PROJECTS.intersection(names)):
            folders.clear()
            continue
        seen.add(real)
        built = "target" if "Cargo.toml" in names else None
        folders[:] = sorted(name for name in folders if name != built and is_wanted(folder / name))
        if (count := count + len(names)) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES} files: give a folder inside it")
        for path in (folder / name for name in sorted(names)):
            if is_wanted(path) and path.is_file():
                yield path
