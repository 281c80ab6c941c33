"""The inputs of many runs, from a file."""

import csv
import io
import itertools
from decimal import Decimal
from pathlib import Path

from orpheus.errors import InputError
from orpheus.runtime.files import input_path
from orpheus.storage.documents import parse_json
from orpheus.storage.files import MIB, read_text
from orpheus.storage.rows import likeliest_separator

SIZE_LIMIT = 256 * MIB


def read_runs(path: Path) -> list[dict[str, object]]:
    """A JSON list with an object a run, or CSV with the inputs' names and then a row a run.

    The path `-` is standard input.
    """
    text = read_text(input_path(path), SIZE_LIMIT).strip()
    if text.startswith(("[", "{")):
        found = parse_json(text, path, parse_float=Decimal)
        runs = found if isinstance(found, list) else [found]
        if not all(isinstance(run, dict) for run in runs):
            raise InputError(f"{path} must hold a list of objects, one for each run")
        return runs
    separator = likeliest_separator(lambda each: (text.partition("\n")[0].count(each),))
    try:
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(io.StringIO(text), delimiter=separator)
        ]
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}") from error
    names, *values = list(itertools.dropwhile(lambda row: not any(row), rows)) or [[]]
    if len(names) == 1:
        # A spreadsheet saves an empty cell of its only column as an empty line.
        values = [row or [""] for row in values]
    else:
        values = [row for row in values if row not in ([], [""])]
        # Those at the end are cells that were formatted and never filled, and shift no run.
        while values and not any(values[-1]):
            values.pop()
    if len(set(names)) < len(names):
        raise InputError(f"{path} names a column twice: keep one")
    for number, row in enumerate(values, 1):
        if len(row) != len(names):
            raise InputError(
                f"{path}, run {number}: {len(row)} values under {len(names)} names. Put the values "
                "of an array in quotes"
            )
    return [dict(zip(names, row, strict=True)) for row in values]
