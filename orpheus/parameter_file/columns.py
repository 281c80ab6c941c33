"""A parameter file as one row of a table, and back. `orpheus sweep` writes such tables."""

import re
from collections.abc import Mapping
from typing import Any

from orpheus.circuit import Pattern
from orpheus.parameter_file import ParameterFile

TARGET, LEVEL = "target log2 perr", "target security"
#: They follow from the set, and are never read back.
FIGURES = ("log2 perr", "security bits", "time ms", "keys MB", "time error")
COUNTS = ("transforms", "products", "word operations", "ciphertext bytes")
MEASURED = ("measured log2 perr", "measured interval", "measured ms", "retest")
INFEASIBLE = "infeasible"
#: One secret bit a step goes without saying.
UNSAID = (("grouping", 1), ("unrolling", 1))
#: The symbol of each of a key's numbers.
_SYMBOLS = {
    "base_log": "log2 B",
    "level": "l",
    "log2_sigma": "log2 sigma",
    "bound_log2": "log2 bound",
    "log2_q": "log2 q",
}


def bare(label: str) -> str:
    r"""What a label has in common in every format.

    >>> bare(r"$\log_2 B_\mathrm{pbs}$") == bare("log2 B_pbs")
    True
    """
    return re.sub(r"mathrm|[\W_]", "", label)


def label_of(variable: str) -> str:
    key, number = re.findall(r"^(.+)_(base_log|level)$|", variable)[0]
    return f"{_SYMBOLS[number]}_{key}" if key else variable


def to_row(file: ParameterFile, pattern: Pattern) -> dict[str, object]:
    """Arguments and choices that go without saying are left out."""
    assert file.targets is not None
    row: dict[str, object] = {"pattern": file.pattern, LEVEL: file.targets.security}
    row |= {TARGET: file.targets.log2_perr}
    for name, value in file.arguments.items():
        if name in ("p", "norm") or value != pattern.parameters[name].default:
            row[name] = value
    row |= {label_of(n): v for n, v in file.values.items() if (n, v) not in UNSAID}
    for key, noise in file.noise.items():
        for name, value in noise.model_dump(exclude={"distribution"}).items():
            row[f"{_SYMBOLS[name]}_{key}"] = value
    optional = {"per": file.targets.per.replace("bootstrap", ""), "library": file.library}
    return row | {name: value for name, value in optional.items() if value}


def from_row(row: Mapping[str, Any], pattern: Pattern) -> dict[str, Any]:
    """The JSON of a parameter file. A column that is not known stays at its top level."""
    labels = {bare(label): label for label in row}

    def taken(names: Mapping[str, str]) -> dict[str, Any]:
        present = {name: bare(label) for name, label in names.items() if bare(label) in labels}
        return {name: row[labels.pop(label)] for name, label in present.items()}

    library = taken({"library": "library"})
    pattern = pattern.on(str(library.get("library")))
    arguments = taken({name: name for name in pattern.parameters})
    bound, values = pattern.bind(arguments), dict[str, Any]()
    # A choice may bring further choices with it.
    while more := taken({n: n for n in pattern.outline(bound, values).choices}):
        values |= more
    outline = pattern.outline(bound, values)
    values |= taken({name: label_of(name) for name in outline.ranges})
    noise = {}
    for key in outline.keys:
        own = taken({n: f"{_SYMBOLS[n]}_{key}" for n in ("log2_sigma", "bound_log2", "log2_q")})
        noise[key] = own | {"distribution": "tuniform" if "bound_log2" in own else "gaussian"}
    tree = {
        "format": ParameterFile.FORMAT,
        "version": ParameterFile.VERSION,
        **taken({"pattern": "pattern"}),
        **library,
        "arguments": arguments,
        "values": values,
        "noise": noise,
        "targets": taken({"log2_perr": TARGET, "security": LEVEL, "per": "per"}),
    }
    for figure in (*FIGURES, *COUNTS, *MEASURED):
        labels.pop(bare(figure), None)
    return {label: row[label] for label in labels.values()} | tree
