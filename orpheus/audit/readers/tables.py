"""Tables of sets: CSV with any usual separator, or rows pasted from Markdown or LaTeX."""

import csv
import io
import itertools
import re
from collections.abc import Iterator

from orpheus.audit.readers.fields import field_of, is_telling
from orpheus.audit.readers.interpret import Hints
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.own_table import is_own_header, read_own_row
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings, Record, shown
from orpheus.audit.readers.remarks import Remark
from orpheus.errors import InputError
from orpheus.storage.rows import likeliest_separator

# A row's place in the file, and its cells.
Row = tuple[str, list[str]]

#: Those of Markdown, LaTeX and plain text.
_PASTED_SEPARATORS = "|& "
_MOST_NAMES = 100
_LATEX_RULES = re.compile(r"\\\\|\\(?:hline|toprule|midrule|bottomrule)")


def read_table(text: str, source: str, hints: Hints | None = None) -> Findings:
    """One record a row, or one a column where the names run down the side."""
    separator = likeliest_separator(lambda each: _layout(text, each)[0], _PASTED_SEPARATORS)
    _, rows, aside = _layout(text, separator)

    found, skipped = Findings(), []
    header: list[str] = []
    for place, cells in rows:
        if _known(cells) >= FIELDS_OF_A_SET:
            header = cells
        elif is_own_header(header) and _has_numbers(header, cells):
            with found.reading(place):
                own = read_own_row(f"{source}, {place}", header, cells, hints or Hints())
                found.own += [own] if own else []
        elif header and _has_numbers(header, cells):
            with found.reading(place):
                found.records.append(_record(f"{source}, {place}", place, header, cells))
        elif any(letter.isalnum() for cell in cells for letter in cell):
            skipped.append((place, cells))
    if header and not (found.records or found.own or found.left):
        raise InputError(f"{source} names the fields but holds no set: add a row of values")
    if found.records and skipped:
        places = shown(", ".join(place for place, _ in skipped))
        found.records[0].assumptions.append(f"taken for titles or notes: {places}")
    found.remarks = [Remark(f"{source}, {at}", " ".join(cells)) for at, cells in skipped + aside]
    return found


def _layout(text: str, separator: str) -> tuple[tuple[int, bool], list[Row], list[Row]]:
    """The evidence for a separator, the rows that it gives, and those left aside.

    The evidence is the most names in one row, and then whether the table stands upright.
    """
    rows = _rows(text, separator)
    turned, aside = _columns(rows)
    across, down = (max((_known(c) for _, c in each), default=0) for each in (rows, turned))
    return ((across, True), rows, []) if across >= down else ((down, False), turned, aside)


def _rows(text: str, separator: str) -> list[Row]:
    if separator == "&":
        text = _LATEX_RULES.sub("", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)

    def numbered() -> Iterator[Row]:
        for cells in reader:
            yield f"line {reader.line_num}", [cell.strip() for cell in cells]

    try:
        return list(numbered())
    except csv.Error:
        return []


def _columns(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The table turned on its side, and the rows that are no part of it."""
    named = [cells for _, cells in rows if _known(cells[:2]) and sum(map(bool, cells)) > 1]
    if not FIELDS_OF_A_SET <= len(named) <= _MOST_NAMES:
        return [], []
    others = [row for row in rows if not _known(row[1][:2]) and any(row[1])]
    # Rows of unknown names stay, so that the audit lists them as not read.
    unknown = [cells for _, cells in others if _is_a_value(cells)]
    if len(unknown) > _MOST_NAMES:
        return [], []
    columns = itertools.zip_longest(*named, *unknown, fillvalue="")
    turned = [(f"column {number}", list(cells)) for number, cells in enumerate(columns, 1)]
    return turned, [row for row in others if not _is_a_value(row[1])]


def _is_a_value(cells: list[str]) -> bool:
    return any(map(readings, cells[1:])) or (is_telling(cells[0]) and any(cells[1:]))


def _known(cells: list[str]) -> int:
    # No other way to split one of our own headers may find more names in it.
    return _MOST_NAMES if is_own_header(cells) else len({field_of(c) for c in cells} - {None})


def _has_numbers(header: list[str], cells: list[str]) -> bool:
    """Whether this row is meant as a set, however damaged. Such a row is never skipped."""
    pairs = zip(header, cells, strict=False)
    if any(readings(cell) for label, cell in pairs if field_of(label) not in (None, "name")):
        return True
    return len(re.findall(r"\d+", " ".join(cells))) >= 8


def _record(place: str, name: str, header: list[str], cells: list[str]) -> Record:
    if any(cells[len(header) :]):
        raise InputError(
            f"{place} has {len(cells)} cells under {len(header)} names: "
            "put quotes around a value that holds the separator, such as a decimal comma"
        )
    named = max(number for number, label in enumerate(header, 1) if label)
    if len(cells) < named or any(cells[named:]):
        raise InputError(
            f"{place} has {len(cells)} cells under {named} names: "
            "give each name one cell, even if it is empty"
        )
    pairs = list(zip(header, cells, strict=False))
    if not header[0] and cells[0]:
        # Papers leave the corner above the sets' names empty.
        pairs[0] = ("name", cells[0])
    return Record.from_labels(place, name, pairs)
