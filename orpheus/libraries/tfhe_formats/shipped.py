"""The sets shipped in the tfhe crate that ORPHEUS is linked against."""

import functools
import json
from typing import Any


@functools.cache
def _shipped() -> dict[str, str]:
    from orpheus import _native

    return dict(_native.shipped_sets())


def shipped_names() -> list[str]:
    """The name of every shortint and boolean constant, aliases included."""
    return list(_shipped())


def shipped_set(name: str) -> dict[str, Any] | None:
    """The constant of this name, as tfhe-rs serialises it."""
    text = _shipped().get(name)
    return None if text is None else dict(json.loads(text))


@functools.cache
def shipped_parts() -> dict[str, Any]:
    """Every `MetaParameters`, and the constant of every side key, as tfhe-rs serialises them."""
    from orpheus import _native

    return {name: json.loads(text) for name, text in _native.shipped_parts()}
