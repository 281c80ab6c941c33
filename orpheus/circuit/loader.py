"""Finding a pattern by name or by path."""

import importlib.util
import sys
from functools import cache
from pathlib import Path

from orpheus.circuit.pattern import Pattern
from orpheus.errors import InputError
from orpheus.storage.places import bundled


def bundled_patterns() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("patterns").glob("*.py"))}


def bundled_pattern(name: str) -> Pattern:
    """A pattern that ships with ORPHEUS. A name read from a file may come here, never a path."""
    known = bundled_patterns()
    path = known.get(name.replace("-", "_"))
    if path is None:
        raise InputError(
            f"unknown pattern {name!r}: use one of {', '.join(known)}, or the path of a .py file"
        )
    return _bundled_file(path)


def load_pattern(pattern: str | Path | Pattern) -> Pattern:
    """A bundled pattern by name, or the one that a Python file declares. The file is executed."""
    if isinstance(pattern, Pattern):
        return pattern
    if Path(pattern).suffix == ".py":
        return _load_file(Path(pattern))
    return bundled_pattern(str(pattern))


def _load_file(path: Path) -> Pattern:
    spec = importlib.util.spec_from_file_location(f"orpheus_pattern_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError(f"there is no pattern file {path}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found = [
        item
        for item in vars(module).values()
        if isinstance(item, Pattern) and item.declare.__module__ == spec.name
    ]
    if len(found) != 1:
        raise InputError(f"{path} must hold one function decorated with @pattern, not {len(found)}")
    return found[0]


_bundled_file = cache(_load_file)
