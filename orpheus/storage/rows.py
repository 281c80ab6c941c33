"""CSV files that grow one measured row at a time and survive an interruption."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orpheus.errors import InputError
from orpheus.storage.documents import check_version
from orpheus.storage.files import MIB, read_text, write_whole

SIZE_LIMIT = 256 * MIB
Row = dict[str, str]
_HEADER = re.compile(r'^(.*[,;\t])?[ "]*version[ "]*([,;\t].*)?$', re.MULTILINE)
_HEADER_WITHIN = 1 << 16
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_rows(path: Path, version: int) -> list[Row]:
    """Every whole row of `path`. A last line that a crash cut short is left out."""
    return _parse(path, read_text(path, SIZE_LIMIT), version)


def row_refusal(origin: object, number: int, error: Exception) -> InputError:
    """For what went wrong while the cells of a row were read."""
    cause = f"the column {error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{origin}, row {number}: {cause}. Correct or delete the row")


def likeliest_separator(evidence: Callable[[str], tuple[int, ...]], also: str = "") -> str:
    """Among a spreadsheet's separators and then `also`, the first that has the most evidence.

    >>> likeliest_separator(lambda each: ("n;σ, log2;version".count(each),))
    ';'
    """
    return max(",;\t" + also, key=evidence)


class RowLog:
    """An open file of rows: those already there, and a way to add more."""

    def __init__(self, path: Path, version: int) -> None:
        self.path, self.version = path, version
        self.rows = read_rows(path, version) if path.exists() else []
        # The first row added rewrites the file, which also undoes a spreadsheet's dialect.
        self._columns: list[str] = []

    def append(self, values: Mapping[str, object]) -> None:
        """Add one row and wait until it is on disk."""
        row = self._row(values)
        if row.keys() <= set(self._columns):
            self._append_line(_format([row], self._columns, header=False))
        else:
            self._rewrite([*self.rows, row])
        self.rows.append(row)

    def update(self, changes: Mapping[int, Mapping[str, object]]) -> None:
        """Set some cells of the rows at these places, all at once."""
        rows = [row | self._row(changes.get(place, {})) for place, row in enumerate(self.rows)]
        self._rewrite(rows)
        self.rows = rows

    def _row(self, values: Mapping[str, object]) -> Row:
        row = {key: "" if value is None else str(value) for key, value in values.items()}
        return row | {"version": str(self.version)}

    def _rewrite(self, rows: list[Row]) -> None:
        # The version comes last, so that a row cut short can be told from a whole one.
        names = dict.fromkeys(name for row in rows for name in row)
        columns = sorted(names, key=lambda name: name == "version")
        write_whole(self.path, _format(rows, columns, header=True))
        self._columns = columns

    def _append_line(self, line: str) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            os.truncate(self.path, size)
            raise InputError(
                f"cannot write {self.path}: {error.strerror}. The finished rows are whole: "
                "fix that and run the same command again"
            ) from error


@contextmanager
def open_rows(path: Path, version: int) -> Iterator[RowLog]:
    """Open `path` for adding rows, as its only writer."""
    from filelock import FileLock, Timeout  # Slow to import, and only writers need it.

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{path}.lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another run is writing {path}: wait until it ends") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with lock:
        yield RowLog(path, version)


def _format(rows: list[Row], columns: list[str], *, header: bool) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _parse(path: Path, text: str, version: int) -> list[Row]:
    if not text.strip():
        return []
    # A spreadsheet's title rows and its `sep=` line are passed over.
    found = _HEADER.search(text, 0, _HEADER_WITHIN)
    first_line = text.count("\n", 0, found.start()) + 1 if found else 1
    delimiter = likeliest_separator(lambda each: (found[0].count(each) if found else 0,))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    try:
        lines = [
            (reader.line_num, [cell.strip() for cell in cells])
            for cells in reader
            if reader.line_num >= first_line and any(cell.strip() for cell in cells)
        ]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    header = lines[0][1] if lines else []
    named = [name for name in header if name]
    if "version" not in named or len(set(named)) < len(named):
        raise InputError(f"{path} needs a header row naming each column once, `version` among them")
    if delimiter == ",":
        _check_commas(path, [cells for _, cells in lines[1:]])
    rows = []
    for number, cells in lines[1:]:
        if "version" in cells and len(set(named) & {cell.lstrip("\ufeff") for cell in cells}) > 1:
            raise InputError(
                f"{path}, line {number}: a second header row, as when two files are joined. Keep "
                "each dataset in a file of its own, or join them by column name under one header"
            )
        row = {name: _plain(cell) for name, cell in zip(header, cells, strict=False) if name}
        if not row.get("version") or any(cells[len(header) :]):
            if number == lines[-1][0] and not text.endswith("\n") and not row.get("version"):
                break
            raise InputError(
                f"{path}, line {number}: the row does not match the header; correct or delete it"
            )
        check_version(row["version"], version, f"{path}, line {number}")
        rows.append(row | {"version": str(version)})
    return rows


def _plain(cell: str) -> str:
    """A comma inside a number is its decimal mark."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _check_commas(path: Path, rows: list[list[str]]) -> None:
    """Where commas part the cells too, a quoted "1,024" may as well be a thousand.

    It is a decimal only if some other cell's comma can be nothing else.
    """
    found = [
        (number, cell)
        for number, cells in enumerate(rows, 1)
        for cell in cells
        if "," in cell and _DECIMAL_COMMA.fullmatch(cell)
    ]
    if found and all(_THOUSANDS.fullmatch(cell) for _, cell in found):
        raise InputError(
            f'{path}, row {found[0][0]}: the comma in "{found[0][1]}" may mark decimals or '
            "thousands. Save numbers with a decimal point and no thousands separator"
        )
