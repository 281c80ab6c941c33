"""A dataset: one CSV row for each measured set. docs/formats.md lists the columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast, get_args

from orpheus.circuit import ParameterSet, Pattern
from orpheus.errors import InputError
from orpheus.libraries import Library, Measurement
from orpheus.machines.build import Build, stated_or_portable
from orpheus.machines.fingerprint import Fingerprint
from orpheus.parameters import Gaussian
from orpheus.parameters.quantities import log2_sigma_of, plainly
from orpheus.storage.places import folder_name
from orpheus.storage.rows import Row, read_rows, row_refusal

DATASET_VERSION = 1


@dataclass(frozen=True)
class Sample:
    """A row read back."""

    parameters: ParameterSet
    measurement: Measurement


@dataclass(frozen=True)
class Dataset:
    fingerprint: Fingerprint
    library_version: str
    samples: list[Sample]
    build: Build | None = None


class Origin(NamedTuple):
    """What a row was measured on."""

    fingerprint: Fingerprint
    version: str
    build: Build | None

    def __str__(self) -> str:
        build = f", {self.build}," if self.build else ""
        return f"version {self.version}{build} on {self.fingerprint}"


def dataset_path(library: str, machine: str, pattern: str) -> Path:
    """Where data generation writes, under the working directory."""
    folders = folder_name("library", library), folder_name("machine", machine)
    return Path("datasets", *folders, f"{pattern}.csv")


def to_row(
    index: int, sample: Sample, library: Library, fingerprint: Fingerprint, version: str = ""
) -> dict[str, object]:
    parameters, measured = sample.parameters, sample.measurement
    probes = parameters.circuit.probes
    return {
        "sample": index,
        **argument_cells(parameters.arguments),
        **parameters.values,
        **{f"key_log2_q.{key}": noise.log2_q for key, noise in parameters.noise.items()},
        **{f"key_log2_sigma.{key}": noise.log2_sigma for key, noise in parameters.noise.items()},
        **time_cells(measured),
        **{f"log2_sigma.{probe}": _log2_sigma(v) for probe, v in measured.noise.items()},
        **{
            f"predicted_log2_sigma.{name}": _log2_sigma(float(probe.wire.noise.variance))
            for name, probe in probes.items()
        },
        "method": _as_text(measured.method),
        "library": library.name,
        "library_version": _as_text(f"v{version or library.version}"),
        **({"library_build": library.build} if library.build else {}),
        **{f"machine.{fact}": value for fact, value in fingerprint},
    }


def time_cells(measured: Measurement) -> dict[str, object]:
    return {
        "ms": _short(measured.ms),
        **{f"ms.{node}": _short(ms) for node, ms in measured.node_ms.items()},
        **{f"busy_ms.{node}": _short(ms) for node, ms in measured.busy_node_ms.items()},
        "reference_ms": measured.reference_ms and _short(measured.reference_ms),
        "busy_reference_ms": measured.busy_reference_ms and _short(measured.busy_reference_ms),
        **({"reference_operation": _as_text(measured.reference)} if measured.reference else {}),
        **({"visits": measured.visits} if measured.visits else {}),
    }


def argument_cells(arguments: Mapping[str, object]) -> dict[str, str]:
    return {
        f"arg.{name}": _as_text(value)
        if isinstance(value, str)
        else ""
        if value is None
        else str(value)
        for name, value in arguments.items()
    }


def provenance(row: Row) -> Origin:
    stated = row.get("library_build") or None
    if stated not in (None, *get_args(Build)):
        raise InputError(f"`library_build` is tuned or portable, not {stated!r:.40}")
    build = stated_or_portable(row.get("library", ""), cast(Build | None, stated))
    try:
        fingerprint = Fingerprint.model_validate(_section(row, "machine"))
        return Origin(fingerprint, row["library_version"].removeprefix("v"), build)
    except (KeyError, ValueError) as error:
        raise InputError(
            "a dataset row lacks its `machine.*` or `library_version` cells"
        ) from error


def read_dataset(path: Path, pattern: Pattern) -> Dataset:
    rows = read_rows(path, DATASET_VERSION)
    if not rows:
        raise InputError(f"{path} has no rows: run data_generation")
    samples, origins = [], []
    for number, row in enumerate(rows, 1):
        try:
            origins.append(provenance(row))
            samples.append(read_sample(row, pattern))
        except (KeyError, ValueError, InputError) as error:
            raise row_refusal(path, number, error) from error
        if origins[-1] != origins[0]:
            described = f"{origins[0]}; and {origins[-1]}"
            raise InputError(f"{path} mixes measurements ({described}): keep one kind of row")
    return Dataset(origins[0].fingerprint, origins[0].version, samples, origins[0].build)


def read_arguments(row: Row, pattern: Pattern) -> dict[str, str | int | float | bool | None]:
    cells = {name: cell.removeprefix("'") for name, cell in _section(row, "arg").items()}
    return pattern.bind({name: _value(cell) for name, cell in cells.items()})


def read_sample(row: Row, pattern: Pattern) -> Sample:
    values = {name: _value(cell) for name, cell in row.items() if cell and "." not in name}
    arguments = read_arguments(row, pattern)
    outline = pattern.outline(arguments, values)
    # Columns that a user added for their own analysis are not parameters.
    own = {n: v for n, v in values.items() if n in outline.ranges or n in outline.choices}
    noise = {
        key: Gaussian(_number(cell), plainly(_number(row[f"key_log2_q.{key}"])))
        for key, cell in _section(row, "key_log2_sigma").items()
    }
    measurement = Measurement(
        ms=_time(row["ms"]),
        noise={p: _variance(cell) for p, cell in _section(row, "log2_sigma").items()},
        method=row["method"],
        node_ms={node: _time(cell) for node, cell in _section(row, "ms").items()},
        busy_node_ms={node: _time(cell) for node, cell in _section(row, "busy_ms").items()},
        reference_ms=_time(row["reference_ms"]) if row.get("reference_ms") else None,
        busy_reference_ms=_time(cell) if (cell := row.get("busy_reference_ms")) else None,
        reference=row.get("reference_operation", ""),
        visits=_count(row.get("visits") or "0"),
    )
    return Sample(ParameterSet(pattern, arguments, own, noise), measurement)  # type: ignore[arg-type]


def _section(row: Row, prefix: str) -> dict[str, str]:
    cells = ((name.partition("."), cell) for name, cell in row.items() if cell)
    return {rest: cell for (head, dot, rest), cell in cells if dot and head == prefix}


def _number(cell: str) -> float:
    number = float(cell)
    if not math.isfinite(number):
        raise ValueError(f"{cell!r} is not a finite number")
    return number


def _count(cell: str) -> int:
    if not (number := _number(cell)).is_integer() or number < 0:
        raise ValueError(f"{cell} is not a number of visits")
    return int(number)


def _time(cell: str) -> float:
    if (ms := _number(cell)) and not 1e-9 <= ms <= 1e12:
        raise ValueError(f"{cell} is not a time in milliseconds")
    return ms


def _variance(cell: str) -> float:
    if not -400 <= (log2_sigma := _number(cell)) <= 128:
        raise ValueError(f"{cell} is not log2 of a σ")
    return float(4 ** (log2_sigma - 64))


def _value(cell: str) -> int | float | str:
    try:
        number = _number(cell)
    except ValueError:
        return cell
    return plainly(number)


def _short(number: float) -> float:
    return float(f"{number:.5g}")


def _log2_sigma(variance: float) -> float | None:
    return round(log2_sigma_of(variance), 3) if variance > 0 else None


def _as_text(text: str) -> str:
    """One line that a spreadsheet will not run as a formula."""
    text = " ".join(text.split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "'")) else text
