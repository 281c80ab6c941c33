"""The names of variables, keys, nodes and probes."""

import re
from typing import TypeVar

from orpheus.errors import InputError

_Item = TypeVar("_Item")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def register(known: dict[str, _Item], name: str, item: _Item, kind: str) -> _Item:
    # Names become CSV columns and JSON keys, so they are plain identifiers.
    if not _NAME.fullmatch(name):
        raise InputError(f"a {kind}'s name takes letters, digits and _ only, not {name!r}")
    if known.setdefault(name, item) != item:
        raise InputError(f"the {kind} `{name}` is declared twice: rename one")
    return item
