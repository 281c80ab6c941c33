"""The tables that `orpheus sweep` writes. Each row is a parameter file."""

import re
from dataclasses import replace

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.own_file import read_own_file
from orpheus.audit.stated import StatedSet
from orpheus.circuit import load_pattern
from orpheus.circuit.loader import bundled_pattern, bundled_patterns
from orpheus.errors import InputError
from orpheus.parameter_file.columns import INFEASIBLE, LEVEL, TARGET, bare, from_row

_NUMBER = re.compile(r"-?\d{1,18}([.,]\d+)?")


def is_own_header(cells: list[str]) -> bool:
    return {"pattern", bare(TARGET), bare(LEVEL)} <= set(map(bare, cells))


def read_own_row(place: str, header: list[str], cells: list[str], hints: Hints) -> StatedSet | None:
    """None for a row that only says why it has no set."""
    row = {label: _value(cell) for label, cell in zip(header, cells, strict=False) if cell}
    remarks = [label for label, value in row.items() if f"{INFEASIBLE}:" in str(value)]
    name = str(next((value for label, value in row.items() if bare(label) == "pattern"), ""))
    # A table may hold the user's pattern beside bundled ones.
    hints = replace(hints, pattern=None) if name in bundled_patterns() else hints
    try:
        pattern = load_pattern(hints.pattern) if hints.pattern else bundled_pattern(name)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    asked = {"pattern", *map(bare, (TARGET, LEVEL, *pattern.parameters))}
    if remarks and {bare(label) for label in row if label not in remarks} <= asked:
        return None
    if len(cells) < len(header) or any(cells[len(header) :]):
        raise InputError(f"{place} has {len(cells)} cells under {len(header)} names")
    try:
        tree = from_row(row, pattern)
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    return replace(read_own_file(tree, place, hints), name=place.rpartition(", ")[2])


def _value(cell: str) -> object:
    """A spreadsheet may have saved it with a decimal comma."""
    text = cell.strip("$").replace("\\_", "_")
    if number := _NUMBER.fullmatch(text):
        return float(text.replace(",", ".")) if number[1] else int(text)
    return text
