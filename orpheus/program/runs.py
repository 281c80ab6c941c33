"""The inputs of many runs, from a file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice, zip_longest
from pathlib import Path

from orpheus.errors import InputError
from orpheus.program.ports import Port, located
from orpheus.runtime.files import input_path
from orpheus.storage.documents import parse_json
from orpheus.storage.files import MIB, read_bytes, read_text
from orpheus.storage.rows import likeliest_separator

SIZE_LIMIT = 256 * MIB
#: Title rows may come before the names.
_NAMES_WITHIN = 100
_VALUE = re.compile(r"[-+−]?(0x[0-9a-f]+|[\d.,\s]*\d)|[0-9a-f]{16,}|true|false", re.IGNORECASE)
_WHOLE = re.compile(r"([-+]?\d+)[.,]0+")
#: `12.000` is twelve in some countries, and twelve thousand in others.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_SCIENTIFIC = re.compile(r"[-+]?\d\.(\d{1,40})e\+?(\d\d?)", re.IGNORECASE)
_TRUTH = {"true": "1", "false": "0"}


def read_runs(path: Path, inputs: Sequence[Port]) -> list[dict[str, object]]:
    """A JSON list with an object a run, or a table with the inputs' names and then a row a run.

    The path `-` is standard input.
    """
    text = read_text(input_path(path), SIZE_LIMIT).rstrip(" \n")
    if not re.match(r"\s*(\[\s*[^\w\s]|\[\s*\d+\s*[,\]]|\{)", text):
        return _Table(path, inputs).runs(text)
    found = parse_json(text, path, parse_float=Decimal)
    runs = found if isinstance(found, list) else [found]
    if not all(isinstance(run, dict) for run in runs):
        raise InputError(f"{path} must hold a list of objects, one for each run")
    return runs


def read_value(path: Path, port: Port) -> object:
    """A whole input from a file: a byte string's own bytes, a JSON list, or a table of numbers."""
    if port.form == "bytes":
        return read_bytes(input_path(path), SIZE_LIMIT)
    text = read_text(input_path(path), SIZE_LIMIT).strip(" \n")
    if text.startswith("["):
        return parse_json(text, path, parse_float=Decimal)
    return _Table(path, [port]).numbers(text, port)


class _Table:
    def __init__(self, path: Path, inputs: Sequence[Port]) -> None:
        self.path = path
        self.ports = {port.name: (port, 0) for port in inputs}
        self.alike: dict[str, list[Port]] = {}
        for port in inputs:
            self.alike.setdefault(_plain(port.name), []).append(port)
        #: Whether a comma marks decimals, and a cell that would then have two meanings.
        self.has_decimal_commas, self.doubtful = False, ""

    def runs(self, text: str) -> list[dict[str, object]]:
        separator = likeliest_separator(lambda each: self._header(text, each))
        rows, at = list(self._rows(text, separator)), -self._header(text, separator)[1]
        if not rows:
            return []
        for number, row in enumerate(rows[:at], 1):
            if any(row) and all(_VALUE.fullmatch(cell) for cell in row if cell):
                raise InputError(
                    f"{self.path}, row {number}: values come before the inputs' names. Move them "
                    "under the names, or delete the row"
                )
        names, *rows = rows[at:]
        columns = [self._column(name) for name in names]
        if len({port.name for port in columns if port}) < sum(map(bool, columns)):
            raise InputError(f"{self.path} names a column twice: keep one")
        # A spreadsheet saves an empty cell of its only column as an empty line.
        rows = [row for row in rows if row not in ([], [""]) or len(names) == 1]
        # Those at the end are cells that were formatted and never filled, and shift no run.
        while rows and rows[-1][1:] and not any(rows[-1]):
            rows.pop()
        runs = []
        for number, row in enumerate(rows, 1):
            try:
                runs.append(self._run(columns, row or [""]))
            except InputError as error:
                raise InputError(f"{self.path}, run {number}: {error}") from None
        if self.has_decimal_commas and self.doubtful:
            raise InputError(
                f"{self.path}: {self.doubtful!r:.40} may be one value or two, as commas mark "
                "decimals elsewhere. Save whole numbers without decimals"
            )
        return runs

    def numbers(self, text: str, port: Port) -> list[list[str]] | list[str]:
        """The cells of a table that has no names."""
        rows = list(self._rows(text, next((own for own in "\t;" if own in text), ",")))
        while any(rows) and not any(row[-1] if row else "" for row in rows):
            rows = [row[:-1] for row in rows]
        one = port.model_copy(update={"form": "integers", "shape": ()})
        cells = [[self._integers(one, cell) for cell in row or [""]] for row in rows]
        if len(cells) == 1 or all(len(row) == 1 for row in cells):
            return [cell for row in cells for cell in row]
        return cells

    def _rows(self, text: str, separator: str) -> Iterator[list[str]]:
        csv.field_size_limit(SIZE_LIMIT)
        try:
            for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
                yield [cell.strip() for cell in row]
        except csv.Error as error:
            raise InputError(f"{self.path} is not CSV: {error}") from error

    def _header(self, text: str, separator: str) -> tuple[int, int]:
        """How many inputs the likeliest row names, and its place, negated."""
        rows = list(islice(self._rows(text, separator), _NAMES_WITHIN))
        named = [sum(map(self._is_named, filter(None, row))) for row in rows]
        if not any(named):
            return 0, -next((at for at, row in enumerate(rows) if any(row)), 0)
        return max(named), -named.index(max(named))

    def _is_named(self, cell: str) -> bool:
        return _plain(cell) in self.alike or cell.partition("[")[0] in self.ports

    def _column(self, name: str) -> Port | None:
        """None if it has no name."""
        ports = (
            [found[0]] if (found := located(self.ports, name)) else self.alike.get(_plain(name), [])
        )
        if name and len(ports) != 1:
            raise InputError(
                f"{self.path}: the column {name!r:.60} is not one of the inputs, which are: "
                f"{', '.join(list(self.ports)[:40]) or 'none'}. Rename or delete it"
            )
        return ports[0] if name else None

    def _run(self, columns: list[Port | None], row: list[str]) -> dict[str, object]:
        run: dict[str, object] = {}
        for port, cell in zip_longest(columns, row):
            if port and cell is not None:
                run[port.name] = cell if port.form == "bytes" else self._integers(port, cell)
            elif port:
                raise InputError(f"input `{port.name}` has no value: fill it in")
            elif cell:
                raise InputError(
                    f"{cell!r:.40} is in a column with no name. Delete that column, or put the "
                    "values of an array in quotes"
                )
        return run

    def _integers(self, port: Port, cell: str) -> str:
        """As `--input` takes them."""
        if cell.isdecimal():
            return cell
        count = port.size // (port.shape[-1] if port.form == "bits" else 1)
        if count == 2 and "," in cell and _WHOLE.fullmatch(cell):
            self.doubtful = cell
        numbers = []
        for part in cell.split(",") if count > 1 else [cell]:
            text = part.strip().replace("−", "-")
            if _THOUSANDS.fullmatch(text):
                raise InputError(
                    f"input `{port.name}`: the mark in {text!r:.40} may be for decimals or for "
                    "thousands. Save whole numbers with neither"
                )
            # It must show its units, and be small enough for a float to have held them.
            if (found := _SCIENTIFIC.fullmatch(text)) and int(found[2]) <= min(len(found[1]), 14):
                text = f"{Decimal(text):f}"
            if found := _WHOLE.fullmatch(text):
                self.has_decimal_commas |= "," in text
            numbers.append(found[1] if found else _TRUTH.get(text.lower(), text))
        return ",".join(numbers)


def _plain(name: str) -> str:
    """`Least age` is `least_age`."""
    return re.sub(r"[\s_-]+", "_", name.casefold())
