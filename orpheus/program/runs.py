"""The inputs of many runs, from a file."""

import csv
import io
from pathlib import Path

from orpheus.errors import InputError
from orpheus.storage.documents import parse_json
from orpheus.storage.files import MIB, read_text
from orpheus.storage.rows import likeliest_separator

SIZE_LIMIT = 256 * MIB


def read_runs(path: Path) -> list[dict[str, object]]:
    """A JSON list with an object a run, or CSV with the inputs' names and then a row a run."""
    text = read_text(path, SIZE_LIMIT).strip()
    if text.startswith(("[", "{")):
        found = parse_json(text, path)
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
    names, *values = [row for row in rows if any(row)] or [[]]
    if len(set(names)) < len(names):
        raise InputError(f"{path} names a column twice: keep one")
    for number, row in enumerate(values, 1):
        if len(row) != len(names):
            raise InputError(
                f"{path}, run {number}: {len(row)} values under {len(names)} names. Put the values "
                "of an array in quotes"
            )
    return [dict(zip(names, row, strict=True)) for row in values]
