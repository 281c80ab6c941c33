"""What one cell means. Where it could mean two things, the user is asked which."""

import math
import re
from collections.abc import Mapping
from typing import TypeVar

from orpheus.audit.readers.fields import normalized
from orpheus.audit.readers.numbers import Number, readings
from orpheus.audit.readers.record import Record
from orpheus.audit.readers.unknown import Symbol

T = TypeVar("T")


def number(record: Record, field: str, *, is_small: bool = True) -> Number:
    """The cell's number. In a field that is never in the thousands, 1,024 is a decimal."""
    cell = record.cell(field)
    found = readings(cell.value)
    if not found:
        raise record.refusal(f"{cell} is not a number: write it as 1024, 2^-40 or 9.6e-11")
    if len(found) > 1 and not is_small:
        raise record.refusal(
            f"{cell} can be {found[0].value:g} or {found[1].value:g}: "
            "write it without a thousands separator, or with two or four decimals"
        )
    return found[0]


def integer(record: Record, field: str, low: int, high: int) -> int:
    cell = record.cell(field)
    values = [x.value for x in readings(cell.value) if x.value % 1 == 0 and low <= x.value <= high]
    if not values:
        raise record.refusal(f"{cell} must be a whole number from {low} to {high}")
    if len(values) > 1:
        number(record, field, is_small=False)
    return int(values[0])


def logarithm(record: Record, field: str) -> float:
    """A field whose name says that it is a logarithm."""
    found = number(record, field)
    if found.is_power:
        raise record.refusal(
            f"{record.cells[field]} is named as a logarithm but written as a power: "
            f"write {found.log2:g} if that is the logarithm"
        )
    return found.value


def exponent(record: Record, field: str, log_field: str, low: int, high: int) -> int | None:
    """log2 of a power of two that is given as itself, as its logarithm, or as both."""
    found = set()
    if log_field in record.cells:
        logarithm(record, log_field)
        found.add(integer(record, log_field, low, high))
    if field in record.cells:
        cell = record.cells[field]
        number(record, field)
        # A float cannot tell 2^64 from 2^64 − 59, which is another ring.
        digits = str(cell.value).isdecimal()
        is_exact = not digits or int(str(cell.value)).bit_count() == 1
        logs = [
            round(x.log2)
            for x in readings(cell.value)
            # Spreadsheets round 2^64 to 1.84467E+19.
            if x.value >= 2 and abs(x.log2 - round(x.log2)) < (1e-5 if x.value > 1e11 else 1e-12)
        ]
        is_rounded = digits and str(cell.value).endswith("000")
        if not logs or not (is_exact or is_rounded) or not low <= logs[0] <= high:
            raise record.refusal(
                f"{cell} must be a power of two from 2^{low} to 2^{high}: "
                f"no other is modelled. If it is a logarithm, name it {log_field}"
            )
        found.add(logs[0])
    if len(found) > 1:
        raise record.refusal(f"{record.cells[field]} contradicts {record.cells[log_field]}")
    return found.pop() if found else None


def log2_modulus(record: Record, field: str) -> float | None:
    """log2 of any modulus, for security alone. A larger one is the safe side of "prime < 2^27"."""
    if f"log2_{field}" in record.cells and field in record.cells:
        return exponent(record, field, f"log2_{field}", 8, 1023)
    if f"log2_{field}" in record.cells:
        field = f"log2_{field}"
        log2 = logarithm(record, field)
    elif field in record.cells:
        below = re.fullmatch(r"prime\s*<\s*2\^(\d{1,3})", str(record.cell(field).value), re.I)
        if not below:
            number(record, field)
        # No modulus is small enough for 12,289 to be a decimal.
        log2 = int(below[1]) if below else readings(record.cells[field].value)[-1].log2
    else:
        return None
    if not 8 <= log2 < 1024:
        raise record.refusal(
            f"{record.cells[field]} must give a modulus from 2^8 to 2^1023. "
            "If it is a logarithm, name it log2_q"
        )
    log2 = round(log2, 4)
    return int(log2) if log2 % 1 == 0 else log2


def word(record: Record, field: str) -> str:
    """The cell's text. A constant of another file, such as an enum's, stands for its name."""
    value = record.cells[field].value
    return value.name if isinstance(value, Symbol) else str(record.cell(field).value)


def choice(record: Record, field: str, meanings: Mapping[str, T], modelled: str) -> T | None:
    """One of a few words. `meanings` maps spellings separated by `|` to what they mean."""
    if field not in record.cells:
        return None
    written = normalized(word(record, field))
    for spellings, meaning in meanings.items():
        if written in spellings.split("|"):
            return meaning
    raise record.refusal(f"{record.cells[field]} is not modelled: ORPHEUS audits {modelled}")


def log2_probability(record: Record, field: str) -> float:
    """2^-40, 9.1e-13, -40 and 40 are one failure probability."""
    found = number(record, field)
    is_probability = found.is_power or (0 < found.value < 1 and not field.startswith("log2"))
    log2 = found.log2 if is_probability else -abs(found.value)
    if not -math.inf < log2 < 0 or found.value == 1:
        raise record.refusal(
            f"{record.cells[field]} is not a failure probability: write it as 2^-40 or -40"
        )
    return log2
