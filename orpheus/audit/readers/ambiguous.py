"""Resolves the fields whose meaning depends on the other fields, before any is interpreted."""

import re
from contextlib import suppress

from orpheus.audit.readers import values
from orpheus.audit.readers.conventions import (
    CONCRETE,
    GATE_NORM,
    OPENFHE,
    library_of,
    take_noise_from_curve,
)
from orpheus.audit.readers.fields import NOISE_FORMS, field_of, quantity_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.record import NOT_MODELLED, Cell, Findings, Record
from orpheus.audit.readers.remarks import Remark
from orpheus.errors import InputError
from orpheus.security.levels import DEFAULT_BITS

#: What free text may give a set that lacks it.
_FROM_TEXT = {"q", "ks_q", "n", "k", "N", "lwe_sigma", "glwe_sigma", "any_sigma", "lut_size"}
_FROM_TEXT |= {"p", "norm", "message_modulus", "carry_modulus"}
_ENCODINGS = ("p", "message_modulus", "pattern")
_MAX_RANK = 64


def disambiguated(written: Record, hints: Hints) -> Record:
    record = written.copy()
    _resolve_t(record)
    _resolve_degree(record)
    _resolve_rank(record)
    _resolve_message(record, hints)
    _resolve_noise(record)
    _resolve_constructions(record)
    return record


def take_from_text(record: Record, said: dict[str, list[tuple[Remark, Cell]]]) -> None:
    """Gives a set the values that it lacks and that a caption, a title or a note states."""
    has_noise = record.gives("lwe_sigma", "glwe_sigma")
    for known, mentions in said.items():
        if record.gives(quantity_of(known)) or (known.startswith("any_") and has_noise):
            continue
        (remark, cell), *others = mentions
        if others:
            record.unread += [cell, others[0][1]]
        else:
            record.cells[known] = cell
            record.assumptions.append(f"{cell}, as {remark.place} says")


def take_order_from_text(found: Findings) -> None:
    """A set that does not give its key order takes it from its name, or from any comment."""
    shared = [remark for remark in found.remarks if remark.puts_keyswitch_last()][:1]
    for record in found.records:
        own = [Remark("its name", record.name), *record.remarks]
        said = [remark for remark in own if remark.puts_keyswitch_last()] + shared
        if said and not record.gives("key_order") and record.gives("ks_level"):
            record.cells["key_order"] = Cell("key_order", "small")
            record.assumptions.append(f"the keyswitch comes last, as {said[0].place} says")


def take_order_from_shortint(record: Record) -> None:
    """For a row of a Rust project's document. Blocks of m² plaintexts have the norm m + 1."""
    if {"p", "norm"} <= record.cells.keys() and not record.gives("key_order"):
        sizes = [m for m in (2, 4, 8, 16) if _holds(record.cells["p"], m * m)]
        if sizes and _holds(record.cells["norm"], sizes[0] + 1):
            record.cells["key_order"] = Cell("key_order", "big")
            record.assumptions.append(
                "the keyswitch comes first, as in tfhe-rs: the document is a Rust project's, and "
                "p and the norm are shortint's. --key-order small gives the other order"
            )


def values_in(remarks: list[Remark]) -> dict[str, list[tuple[Remark, Cell]]]:
    """For each field, the different values that these texts give it."""
    said: dict[str, dict[object, tuple[Remark, Cell]]] = {}
    for remark in remarks:
        for label, value in remark.assignments():
            if (known := field_of(label)) and quantity_of(known) in _FROM_TEXT:
                meaning = tuple(number.value for number in readings(value)) or value
                said.setdefault(known, {}).setdefault(meaning, (remark, Cell(label, value)))
    return {known: list(mentions.values())[:2] for known, mentions in said.items()}


def _resolve_t(record: Record) -> None:
    """`t` is the keyswitch's level count in some papers and the plaintext modulus in others."""
    if cell := record.cells.pop("t", None):
        if "ks_level" not in record.cells:
            field, meaning = "ks_level", "the keyswitch's level count"
        elif "p" not in record.cells:
            field, meaning = "p", "the plaintext modulus"
        else:
            record.unread.append(cell)
            return
        record.cells[field] = cell
        record.assumptions.append(f"{cell} is {meaning}")


def _resolve_degree(record: Record) -> None:
    """No ring has a degree from 9 to 15, and the usual ones have such a logarithm."""
    cell = record.cells.get("N")
    if cell and "log2_N" not in record.cells and _holds(cell, *range(9, 16)):
        record.cells["log2_N"] = record.cells.pop("N")
        record.assumptions.append(f"{cell} is the logarithm of the polynomial size")


def _resolve_rank(record: Record) -> None:
    """`glwe_size` counts the body too. `rlwe_dimension` is k if it is small, and else k·N."""
    if "glwe_size" in record.cells and not record.gives("k"):
        size = values.integer(record, "glwe_size", 2, 1025)
        record.cells["k"] = Cell("glwe_size − 1", size - 1)
    if "glwe_shape" in record.cells and not record.gives("k"):
        size = values.integer(record, "glwe_shape", 1, _MAX_RANK)
        record.cells["k"] = Cell(record.cells["glwe_shape"].label, size)
    if cell := record.cells.get("rlwe_dimension"):
        size = values.integer(record, "rlwe_dimension", 1, 1 << 24)
        rank = values.integer(record, "k", 1, _MAX_RANK) if record.gives("k") else None
        if size > _MAX_RANK and not record.gives("N"):
            if rank not in (None, 1):
                raise record.refusal(f"{cell} may be N or k·N: name N polynomial_size")
            record.cells["N"] = cell
        degree = 1 << (values.exponent(record, "N", "log2_N", 1, 20) or 0)
        own = size if size <= _MAX_RANK else size / degree
        if rank not in (None, own) and size != degree:
            raise record.refusal(f"{cell} contradicts {record.cells['k']}")
        record.cells.setdefault("k", Cell(cell.label, own))


def _resolve_message(record: Record, hints: Hints) -> None:
    if cell := record.cells.pop("message", None):
        text = str(cell.value).lower().strip()
        if re.fullmatch(r"(?:boolean )?gates?|boolean|2-input gate", text):
            record.cells.setdefault("pattern", Cell(cell.label, "gate"))
        elif size := re.fullmatch(r"p ?= ?(\d+)|(\d+)[ -]bits?", text):
            record.cells.setdefault(
                "p" if size[1] else "log2_p", Cell(cell.label, size[1] or size[2])
            )
        elif hints.p is None:
            record.unmodelled.append((cell, f"{cell} is not a known encoding: give --p"))
    library = library_of(record)
    if library and library.has_gates and hints.p is None and not record.gives(*_ENCODINGS):
        record.cells["p"] = Cell("a gate's p", 2)
        if not record.gives("norm"):
            record.cells["norm"] = Cell("a gate's norm", GATE_NORM)
        record.assumptions.append(
            "it serves Boolean gates: the margin is 1/8, and the worst input is one MUX output "
            "taken twice. --p and --norm give another use"
        )


def _resolve_noise(record: Record) -> None:
    """A σ that names no key is the LWE key's. In FHEW, which has two moduli, it is both keys'."""
    is_shared = library_of(record) is OPENFHE or (record.gives("q") and record.gives("ks_q"))
    for form in NOISE_FORMS:
        if cell := record.cells.pop(f"any_{form}", None):
            sides = [
                side
                for side, dimension in (("lwe", "n"), ("glwe", "N"))
                if record.gives(dimension) and not record.gives(f"{side}_sigma")
            ]
            if len(sides) == 1 or (sides and is_shared):
                record.cells |= {f"{side}_{form}": cell for side in sides}
            else:
                record.unread.append(cell)
    has_both = record.gives("lwe_sigma") and record.gives("glwe_sigma")
    if library_of(record) is CONCRETE and not has_both:
        # Whatever is wrong with these cells is reported when they are interpreted.
        with suppress(InputError, KeyError):
            level = values.number(record, "security").value if record.gives("security") else None
            degree = 1 << (values.exponent(record, "N", "log2_N", 4, 17) or 0)
            n, k = values.integer(record, "n", 1, 1 << 16), values.integer(record, "k", 1, 64)
            take_noise_from_curve(record, level or DEFAULT_BITS, {"lwe": n, "glwe": k * degree})


def _resolve_constructions(record: Record) -> None:
    """Sorts out the fields that are modelled at one value only."""
    levels, reason = record.cells.pop("cbs_level", None), NOT_MODELLED["other_gadget"]
    if levels and _holds(levels, 0):
        # tfhe 0.2 has one struct for all sets, and its circuit-bootstrap fields are then unused.
        record.unmodelled = [each for each in record.unmodelled if reason not in each[1]]
        record.cells = {k: cell for k, cell in record.cells.items() if not k.startswith("pfks")}
    elif cell := levels or next((c for k, c in record.cells.items() if k.startswith("pfks")), None):
        record.unmodelled.insert(0, (cell, f"{cell}: {reason}"))
    elif re.search(r"(?<![a-z])wop[-_ ]?(?:p?bs)?(?![a-z])", record.name, re.IGNORECASE):
        record.unmodelled.append((Cell("name", record.name), f"its name says WoP-PBS: {reason}"))

    if (cell := record.cells.pop("padding", None)) and not _holds(cell, 1):
        record.unmodelled.append((cell, f"{cell}: only one padding bit is modelled"))
    if cell := record.cells.pop("lut_size", None):
        degrees = [0]
        with suppress(InputError):
            degrees.append(1 << (values.exponent(record, "N", "log2_N", 4, 17) or 0))
        if not _holds(cell, *degrees):
            record.unmodelled.append((cell, f"{cell}: a table longer than N is not modelled"))
    if cell := record.cells.get("sparse"):
        record.unmodelled.append((cell, f"{cell} does not say which key is the sparse secret"))


def _holds(cell: Cell, *wanted: int) -> bool:
    return any(number.value in wanted for number in readings(cell.value))
