"""The sets that OpenFHE ships, and what it claims for them.

`benchmarks/openfhe_sets.py record` reads their numbers from the library into `shipped.json`.
"""

import re
from dataclasses import dataclass
from functools import cache

from orpheus.libraries.openfhe.context import Context, named_contexts
from orpheus.libraries.openfhe.process import ask

_STANDARD = [
    f"STD{bits}{quantum}{inputs}"
    for bits in (128, 192, 256)
    for quantum in ("", "Q")
    for inputs in ("", "_3", "_4")
]
_FOR_GINX = [*_STANDARD, *(f"LPF_{name}" for name in _STANDARD)]
#: In the order of `BINFHE_PARAMSET`.
NAMES = [
    "TOY",
    "MEDIUM",
    *(name + method for method in ("", "_LMKCDEY", "_AP") for name in _FOR_GINX),
    "SIGNED_MOD_TEST",
    "TOY_MULTI_BASE",
]
#: −log2 of each GINX set's failure probability, from the comments of `binfhe-constants.h`.
_CLAIMED_FAILURE = {
    "TOY": 270,
    "MEDIUM": 40,
    "SIGNED_MOD_TEST": 45,
    **dict(zip(_STANDARD, [68, 67, 66, 68] + [67] * 14, strict=True)),
    **dict(zip(_FOR_GINX[18:24], [134, 133, 134, 134, 133, 134], strict=True)),
    **dict(zip(_FOR_GINX[24:30], [136, 135, 134, 136, 135, 133], strict=True)),
    **dict(zip(_FOR_GINX[30:35], [136, 134, 133, 135, 134], strict=True)),
}


@dataclass(frozen=True)
class ShippedSet:
    name: str
    context: Context

    @property
    def p(self) -> int:
        """The `p` of `ginx` for the gates that the set is made for."""
        return 2 * int(found[1]) if (found := re.search(r"_([34])", self.name)) else 2

    @property
    def is_quantum(self) -> bool:
        """Its level is claimed against quantum attacks too, which ORPHEUS does not judge."""
        return re.search(r"\dQ", self.name) is not None

    @property
    def claimed_bits(self) -> float | None:
        found = re.search(r"STD(\d+)", self.name)
        return int(found[1]) if found else {"MEDIUM": 108}.get(self.name)

    @property
    def claimed_log2_perr(self) -> float | None:
        return -_CLAIMED_FAILURE[self.name] if self.name in _CLAIMED_FAILURE else None


@cache
def shipped_sets() -> dict[str, ShippedSet]:
    return {name: ShippedSet(name, context) for name, context in named_contexts().items()}


def files_from_library(names: list[str]) -> dict[str, object]:
    """The context that OpenFHE itself writes for each of these sets."""
    methods = (name.rpartition("_")[2] for name in names)
    sets = [
        (name, NAMES.index(name), method if method in ("AP", "LMKCDEY") else "GINX")
        for name, method in zip(names, methods, strict=True)
    ]
    return dict(zip(names, ask("named", sets=sets), strict=True))
