"""Import paths of earlier releases. Each gives the module that now does its job."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "orpheus.cost.training": "orpheus.measure.training",
    "orpheus.libraries.words": "orpheus.parameter_file.words",
    "orpheus.operators.rijndael": "orpheus.ciphers.rijndael",
    "orpheus.parameter_words": "orpheus.parameter_file.words",
}


class Forwarder(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever has taken the name by the time that the module has run.
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
