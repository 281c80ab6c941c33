"""The FHE libraries that a pattern can be run on."""

import os
from pathlib import Path

from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.declaration import KERNEL, TFHE_RS
from orpheus.cost import CostModel
from orpheus.cost.operations import PAPER
from orpheus.errors import InputError
from orpheus.libraries.interface import (
    Evidence,
    Library,
    Measurement,
    NoiseEstimate,
    Racing,
    RetestPlan,
)
from orpheus.operators.ginx import OPENFHE, OpenFheStep
from orpheus.storage.places import folder_name

__all__ = [
    "Evidence",
    "Library",
    "Measurement",
    "NoiseEstimate",
    "Racing",
    "RetestPlan",
    "load_library",
    "made_for",
    "measured_on",
]
BUILT_IN = TFHE_RS
OWN_LIBRARIES = (BUILT_IN, KERNEL)


def made_for(parameters: ParameterSet) -> str:
    """Which of the built-in libraries a set is traced for."""
    if any(isinstance(node.operator, OpenFheStep) for node in parameters.circuit.nodes.values()):
        return OPENFHE
    return parameters.pattern.backend


def measured_on(parameters: ParameterSet) -> str:
    """The library that a set is made for, or `paper` if that cannot run it."""
    name = made_for(parameters)
    cannot = name in OWN_LIBRARIES and load_library(name).limits.objection(parameters.circuit)
    return PAPER if cannot else name


def load_library(library: str | Library, pattern: Pattern | None = None) -> Library:
    """`tfhe-rs`, `orpheus`, `openfhe`, `paper`, or an outside program's path or name.

    A name runs the pattern's own program if it has one. It is enough for training and searching.
    """
    if not isinstance(library, str):
        return library
    if library.replace("_", "-") == BUILT_IN:
        from orpheus.libraries.tfhe_rs import TfheRs

        return TfheRs()
    if library == KERNEL:
        from orpheus.libraries.tfhe_rs import Kernel

        return Kernel()
    if library == PAPER:
        from orpheus.libraries.paper import Paper

        return Paper()
    if library == OPENFHE and not _has_own_openfhe(pattern):
        from orpheus.libraries.openfhe import OpenFhe

        return OpenFhe.running(pattern)
    from orpheus.libraries.outside import OutsideProgram

    if os.sep in library:
        program = Path(library)
        if not program.is_file():
            raise InputError(f"there is no program {library}: build it first")
        if (name := folder_name("library", program.stem)) in (*OWN_LIBRARIES, PAPER):
            raise InputError(f"{library} would be filed with the built-in {name}: rename it")
        return OutsideProgram(name, program.absolute())
    name, own = folder_name("library", library), pattern.program if pattern else None
    if own is not None and own.is_file():
        return OutsideProgram(name, own)
    if model := min(Path("models", name).glob("*/*.json"), default=None):
        return OutsideProgram(name, None, CostModel.read(model).library_version)
    if Path("datasets", name).is_dir():
        return OutsideProgram(name, None)
    if own is not None:
        raise InputError(f"the pattern's program {own} does not exist: build it first")
    raise InputError(
        f"unknown library {library!r}: use {BUILT_IN}, {KERNEL}, {OPENFHE}, {PAPER}, "
        f"or a program's path, such as ./{library}"
    )


def _has_own_openfhe(pattern: Pattern | None) -> bool:
    """Whether the name means a user's own program, which has other patterns than `ginx`."""
    if pattern is not None and (pattern.program or pattern.name == "ginx"):
        return pattern.program is not None
    filed = (path for kind in ("datasets", "models") for path in Path(kind, OPENFHE).glob("*/*"))
    return any(not path.name.startswith("ginx.") for path in filed)
