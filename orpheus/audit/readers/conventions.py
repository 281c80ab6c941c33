"""What each library takes for granted, and so leaves out of its parameter sets."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from orpheus.audit.readers.fields import field_of, normalized, quantity_of
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.record import Cell, Record
from orpheus.audit.readers.sections import Pairs
from orpheus.audit.stated import Unjudged

#: A gate that is fed twice with one MUX output, which is itself a sum of two rotations.
GATE_NORM = math.sqrt(8)


@dataclass(frozen=True)
class Library:
    name: str
    #: What its sets do not state, in words and as fields.
    conventions: str
    defaults: Mapping[str, object] = field(default_factory=dict)
    #: The names that it uses with another meaning, normalized, and the usual name of each.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: Whether its sets are made for Boolean gates.
    has_gates: bool = False
    #: Why its sets get no failure probability from the general formulas.
    no_formula: str | None = None

    def renamed(self, label: str) -> str:
        return self.labels.get(normalized(label), label)


_GATE_BOOTSTRAP = {
    "key_order": "small",
    "keyswitch_rows": "every_multiple",
    "sigma_unit": "torus",
    "k": 1,
}
_GATE_CONVENTIONS = "the keyswitch comes last, and its key holds every multiple of a digit"

TFHE_LIB = Library(
    "tfhe/tfhe",
    f"{_GATE_CONVENTIONS}, and the rotation's digits are truncated",
    _GATE_BOOTSTRAP | {"log2_q": 32, "rotation_digits": "truncated"},
    has_gates=True,
)
NUFHE = Library(
    "nufhe", TFHE_LIB.conventions, TFHE_LIB.defaults, {"lwesize": "lwe_dimension"}, has_gates=True
)
TFHEPP = Library("TFHEpp", _GATE_CONVENTIONS, _GATE_BOOTSTRAP, has_gates=True)
MOSFHET = Library("MOSFHET", _GATE_CONVENTIONS, _GATE_BOOTSTRAP)
TFHE_GO = Library(
    "tfhe-go",
    "the keyswitch skips the LWE key's part of the GLWE key, so it adds less noise than is counted",
    {"key_order": "big", "sigma_unit": "torus"},
)
JAXITE = Library(
    "jaxite",
    "σ is absolute, and `plaintext_modulus` is q",
    {"sigma_unit": "integer", "key_order": "small"},
    {"plaintextmodulus": "q", "rlwedimension": "glwe_dimension"},
    no_formula="jaxite's keyswitch and unsigned digits are not modelled",
)
OPENFHE = Library(
    "OpenFHE",
    "σ is absolute, and serves both keys",
    {"sigma_unit": "integer", "k": 1, "secret": "ternary"},
    no_formula="OpenFHE's bootstrap is not judged from these figures",
)
CONCRETE = Library(
    "concrete-optimizer",
    "the keyswitch comes first",
    {"key_order": "big"},
    {
        "brb": "pbs_base_log",
        "ksb": "ks_base_log",
        "bits": "precision",
        "internalksoutputlwedimension": "lwe_dimension",
    },
)

_BY_NAME = {
    "tfhe|tfhelib|tfhetfhe|libtfhe": TFHE_LIB,
    "concrete|concreteoptimizer": CONCRETE,
    **{normalized(each.name): each for each in (NUFHE, TFHEPP, MOSFHET, TFHE_GO, JAXITE, OPENFHE)},
}
#: Names that one library alone uses.
_SIGNS = {"brb": CONCRETE, "internalksoutputlwedimension": CONCRETE, "modks": OPENFHE}
#: log2(σ/q) = slope · dimension + bias, by level, from concrete's `curves_gen.rs`. Those for 128
#: and 132 bits date from 2024. The others are from 2023, and have since been dropped.
_CURVES = {
    80: (-0.04045822621883835, 1.7183812000404686),
    112: (-0.029881371645803536, 2.6539316216894946),
    128: (-0.025696778711484593, 2.675931372549016),
    132: (-0.024891456582633045, 2.65734593837534),
    192: (-0.018894148763647572, 4.2700349965659115),
}
#: What `--ignore` takes for noise that was taken from such a curve.
CURVE = "curve"


def record_of(
    place: str, name: str, labelled: Iterable[tuple[str, object]], library: Library | None = None
) -> Record:
    """The record of these values, with what their library leaves unsaid."""
    pairs = list(labelled)
    library = library or _library_of(pairs)
    if library is CONCRETE:
        pairs = [("log2_N", v) if _is_log_degree(label, v) else (label, v) for label, v in pairs]
    if library is None:
        record = Record.from_labels(place, name, pairs)
        named = record.cells.pop("library", None)
        if named and not normalized(str(named.value)).startswith(("tfhers", "orpheus")):
            record.unread.append(named)
        return record
    record = Record.from_labels(place, name, [(library.renamed(k), v) for k, v in pairs])
    record.cells["library"] = Cell("library", library)
    record.assumptions.append(f"as in {library.name}, {library.conventions}")
    for known, value in library.defaults.items():
        if not record.gives(quantity_of(known)):
            record.cells[known] = Cell(f"{library.name}'s {known}", value)
    return record


def library_of(record: Record) -> Library | None:
    value = record.cells["library"].value if "library" in record.cells else None
    return value if isinstance(value, Library) else None


def take_noise_from_curve(record: Record, level: float, dimensions: Mapping[str, int]) -> None:
    """concrete-optimizer prints no noise: it takes each σ from its curve for the level."""
    if level not in _CURVES:
        return
    slope, bias = _CURVES[int(level)]
    for side, dimension in dimensions.items():
        if not record.gives(f"{side}_sigma"):
            log2 = round(max(slope * dimension + bias, -62), 4)
            record.cells[f"{side}_sigma_log2"] = Cell(f"the curve's log2_sigma_{side}", log2)
    reason = (
        f"{record.place}: no noise is given, so it is taken from concrete-optimizer's last curve "
        f"for {level:g} bits. Older releases had others: add sigma_lwe and sigma_glwe to be sure"
    )
    record.unjudged.append(Unjudged(CURVE, reason))


def _library_of(pairs: Pairs) -> Library | None:
    for label, value in pairs:
        if field_of(label) == "library":
            written = normalized(str(value))
            return next((x for names, x in _BY_NAME.items() if re.fullmatch(names, written)), None)
    return next(filter(None, (_SIGNS.get(normalized(label)) for label, _ in pairs)), None)


def _is_log_degree(label: str, value: object) -> bool:
    """The optimizer's table heads log2 N with `N`."""
    return label == "N" and any(number.value <= 20 for number in readings(value))
