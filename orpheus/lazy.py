"""A module's names, each imported when it is first used, so that a command starts quickly."""

import ast
import importlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType


def export_lazily(module: str) -> None:
    """The module gets the names that it imports under `if TYPE_CHECKING`.

    So type checkers and the checks of the layers see ordinary imports.
    """
    sys.modules[module].__class__ = _LazyModule


@cache
def _origins(file: str) -> dict[str, str]:
    blocks = (node for node in ast.parse(Path(file).read_bytes()).body if isinstance(node, ast.If))
    imports = (node for block in blocks for node in block.body if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}


class _LazyModule(ModuleType):
    __file__: str

    def __getattr__(self, name: str) -> object:
        if (origin := _origins(self.__file__).get(name)) is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        value = vars(self)[name] = getattr(importlib.import_module(origin), name)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `retest` must not hide the function `retest`.
        if not (isinstance(value, ModuleType) and name in _origins(self.__file__)):
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[object, ...]:
        """A function that is sent to a cluster may refer to it."""
        return importlib.import_module, (self.__name__,)

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *_origins(self.__file__)})
