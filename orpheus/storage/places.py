"""The user's folders, under the working directory, and those that ship with ORPHEUS."""

import re
from pathlib import Path

from orpheus.errors import InputError

_PACKAGE = Path(__file__).resolve().parent.parent
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
#: Further names of tfhe-rs's bundled machines.
_ALIASES = {"zen5": "reference"}


def bundled(*parts: str) -> Path:
    """A path among the shipped `patterns`, `programs`, `models` and `datasets`."""
    is_checkout = (_PACKAGE.parent / "native" / "binding" / "Cargo.toml").is_file()
    steps = list(Path(*parts).parts)
    if steps[:1] in (["models"], ["datasets"]) and steps[1:2] == ["tfhe-rs"]:
        steps[2:3] = [_ALIASES.get(machine, machine) for machine in steps[2:3]]
    return (_PACKAGE.parent if is_checkout else _PACKAGE / "bundled").joinpath(*steps)


def readable(*parts: str) -> Path:
    """The user's copy of a file or folder if there is one, else the bundled one."""
    own = Path(*parts)
    return own if own.exists() else bundled(*parts)


def folder_name(kind: str, name: str) -> str:
    """A user's name for a machine or a library, as a folder that it cannot escape."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"a {kind}'s name starts with a letter or a digit and takes at most 100 of letters, "
            f"digits, `_`, `-` and `.`; {name!r} does not"
        )
    return name.replace("_", "-")
