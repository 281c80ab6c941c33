"""Finding a pattern by name or by path."""

import sys
from dataclasses import replace
from functools import cache
from inspect import Parameter
from pathlib import Path
from types import ModuleType
from typing import get_type_hints

from orpheus.circuit.graph import Operator
from orpheus.circuit.mistakes import blaming, guard_operator, guarded_declaration
from orpheus.circuit.pattern import Pattern
from orpheus.errors import InputError
from orpheus.storage.files import MIB, read_text
from orpheus.storage.places import bundled

SIZE_LIMIT = 16 * MIB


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
    path = Path(pattern)
    if path.suffix.lower() != ".py":
        return bundled_pattern(str(pattern))
    if path.resolve() in bundled_patterns().values():
        return bundled_pattern(path.stem)
    return _users_file(path)


@cache
def _bundled_file(path: Path) -> Pattern:
    return _only_pattern(execute(path, read_text(path, SIZE_LIMIT)), path)


def _users_file(path: Path) -> Pattern:
    """As a bundled one, but every mistake, now or when it is traced or run, gets its line."""
    source = read_text(path, SIZE_LIMIT)
    with blaming(path):
        module = execute(path, source)
    found = _only_pattern(module, path)
    with blaming(path, found.declare.__code__.co_firstlineno):
        _check_signature(found)
        program = getattr(module, "PROGRAM", None)
        if program is not None and not isinstance(program, str | Path):
            raise InputError("PROGRAM is the path of one executable, from this file's folder")
    for item in vars(module).values():
        is_own = isinstance(item, type) and item.__module__ == module.__name__
        if is_own and issubclass(item, Operator):
            guard_operator(item, path, source)
    return replace(
        found,
        declare=guarded_declaration(found.declare, path),
        program=None if program is None else (path.parent / program).absolute(),
    )


def execute(path: Path, source: str) -> ModuleType:
    # Compiled here rather than imported, which would leave a cache in the user's folder.
    module = ModuleType(f"orpheus_pattern_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, str(path), "exec"), vars(module))
    return module


def _only_pattern(module: ModuleType, path: Path) -> Pattern:
    found = [
        item
        for item in vars(module).values()
        if isinstance(item, Pattern) and item.declare.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise InputError(f"{path} must hold one function decorated with @pattern, not {len(found)}")
    return found[0]


def _check_signature(found: Pattern) -> None:
    if found.name in bundled_patterns():
        # Datasets, models and parameter files know a pattern by its name alone.
        raise InputError(f"`{found.name}` is the name of a bundled pattern: rename the function")
    kinds = {parameter.kind for parameter in found.parameters.values()}
    named = {Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY}
    if "p" not in found.parameters or not kinds <= named:
        raise InputError(f"declare it as `def {found.name}(c, p, ...)`, naming every argument")
    get_type_hints(found.declare)
