"""Tables of sets: CSV with any usual separator, or rows pasted from Markdown or LaTeX."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator

from orpheus.audit.readers import documents, latex
from orpheus.audit.readers.conventions import record_of
from orpheus.audit.readers.fields import count_core, field_of, is_a_key, is_relevant
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.own_table import is_own_header, read_own_row
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings, Record, shown
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.stated import Unjudged
from orpheus.errors import InputError
from orpheus.storage.rows import likeliest_separator

# A row's place in the file, and its cells.
Row = tuple[str, list[str]]

#: Those of Markdown, LaTeX and plain text.
_PASTED_SEPARATORS = "|& "
_MAX_NAMES = 100
#: A header with this many of a set's dimensions, gadgets and noises is never passed over.
_MIN_HEADER_FIELDS = 3


def read_table(
    text: str, source: str, hints: Hints | None = None, skipped_lines: int = 0
) -> Findings:
    """One record a row, or one a column where the names run down the side.

    `skipped_lines` stand before `text` in its file.
    """
    layouts = functools.cache(lambda each: _layout(_rows(text, each, skipped_lines)))
    _, rows, aside = layouts(likeliest_separator(lambda x: layouts(x)[0], _PASTED_SEPARATORS))

    found, skipped = Findings(), []
    header: list[str] = []
    for place, cells in rows:
        if _is_header(cells):
            header = cells
        elif is_own_header(header) and _has_numbers(header, cells):
            with found.reading(place):
                own = read_own_row(f"{source}, {place}", header, cells, hints or Hints())
                found.own += [own] if own else []
        elif header and _has_numbers(header, cells):
            with found.reading(place):
                found.records.append(_record(f"{source}, {place}", place, header, cells))
        elif count_core(map(field_of, cells)) >= _MIN_HEADER_FIELDS and len(cells) < _MAX_NAMES:
            reason = f"{source}, {place}: these names are too few for a set: give each key's noise"
            found.left.append(Unjudged(place, reason))
        else:
            skipped.append((place, cells))
    if header and not (found.records or found.own or found.left):
        raise InputError(f"{source} names the fields but holds no set: add a row of values")
    if found.records and skipped:
        places = shown(", ".join(place for place, _ in skipped))
        found.records[0].assumptions.append(f"taken for titles or notes: {places}")
    found.remarks = [Remark(f"{source}, {at}", " ".join(cells)) for at, cells in skipped + aside]
    return found


def _layout(rows: list[Row]) -> tuple[tuple[int, bool], list[Row], list[Row]]:
    """The evidence for a separator, the rows that it gives, and those left aside.

    The evidence is the most names in one row, and then whether the table stands upright.
    """
    turned, aside = _columns(rows)
    rows, turned = _with_one_header(rows), _with_one_header(turned)
    across, down = (max((_known(c) for _, c in each), default=0) for each in (rows, turned))
    return ((across, True), rows, []) if across >= down else ((down, False), turned, aside)


def _rows(text: str, separator: str, skipped_lines: int) -> list[Row]:
    """Without rules and empty rows."""
    try:
        return [
            (f"line {skipped_lines + line}", [cell.strip() for cell in cells])
            for line, cells in _split(text, separator)
            if any(letter.isalnum() for cell in cells for letter in cell)
        ]
    except csv.Error:
        return []


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells."""
    if separator == "&":
        return latex.rows_of(text if "&" in text else "")
    if separator == "|" and '"' not in text:
        return documents.markdown_rows(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _with_one_header(rows: list[Row]) -> list[Row]:
    """Joins two rows of names, where the upper one groups the lower: `LWE` over `n` and `σ`."""
    joined: list[Row] = []
    for place, lower in rows:
        upper = joined[-1][1] if joined else []
        if sum(map(bool, upper)) > 1 and len(lower) <= _MAX_NAMES and not any(map(readings, lower)):
            names = list(_joined(upper, lower))
            is_better = _known(names) > max(_known(upper), _known(lower))
            is_as_good = _known(names) == _known(lower) and len(upper) == len(lower)
            if (is_better or is_as_good) and _is_header(names) and not any(map(readings, upper)):
                joined[-1] = place, names
                continue
        joined.append((place, lower))
    return joined


def _joined(upper: list[str], lower: list[str]) -> Iterator[str]:
    group = ""
    for above, own in itertools.zip_longest(upper, lower, fillvalue=""):
        # A spreadsheet saves a merged cell in its first column alone.
        group = above or group
        both = f"{group} {own}"
        if not own or own == above:
            yield above
        elif field_of(both) not in (None, field_of(own)) and own not in ("n", "N", "k"):
            yield both
        else:
            yield own if field_of(own) or not above else both


def _columns(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The table turned on its side, and the rows that are no part of it."""
    named = [cells for _, cells in rows if _known(cells[:2]) and sum(map(bool, cells)) > 1]
    if not FIELDS_OF_A_SET <= len(named) <= _MAX_NAMES:
        return [], []
    others = [row for row in rows if not _known(row[1][:2]) and any(row[1])]
    # Rows of unknown names stay, so that the audit lists them as not read.
    unknown = [cells for _, cells in others if _is_a_value(cells)]
    if len(unknown) > _MAX_NAMES:
        return [], []
    columns = itertools.zip_longest(*named, *unknown, fillvalue="")
    turned = [(f"column {number}", list(cells)) for number, cells in enumerate(columns, 1)]
    return turned, [row for row in others if not _is_a_value(row[1])]


def _is_a_value(cells: list[str]) -> bool:
    return any(map(readings, cells[1:])) or (is_relevant(cells[0]) and any(cells[1:]))


def _is_header(cells: list[str]) -> bool:
    return _known(cells) >= FIELDS_OF_A_SET or is_a_key(map(field_of, cells))


def _known(cells: list[str]) -> int:
    # No other way to split one of our own headers may find more names in it.
    return _MAX_NAMES if is_own_header(cells) else len({field_of(c) for c in cells} - {None})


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
    return record_of(place, name, pairs)
