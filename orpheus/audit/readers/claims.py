"""What a record claims, and what is left of it once its numbers are read."""

import re

from orpheus.audit.readers import values
from orpheus.audit.readers.record import Cell, Record, shown
from orpheus.audit.readers.secrets import SECRET_FIELDS
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.circuit import ParameterSet


def with_claims(record: Record, parameters: ParameterSet) -> StatedSet:
    failures = [
        values.log2_probability(record, f) for f in ("perr", "log2_perr") if f in record.cells
    ]
    security = _security(record)
    secret = next((record.cells[f] for f in SECRET_FIELDS if f in record.cells), None)
    if secret is None:
        record.assumptions.insert(0, "secrets are uniform binary")
    return StatedSet(
        name=record.name,
        place=record.place,
        parameters=parameters,
        claimed_log2_perr=min(failures, default=None),
        claimed_security=security,
        assumptions=tuple(dict.fromkeys(record.assumptions)),
        unjudged=(*record.unjudged, *(unread(record.place, cell) for cell in record.unread)),
        secret_label=shown(secret.label) if secret and secret.label != "type" else None,
        is_tfhe_struct=record.is_tfhe_struct,
    )


def unread(place: str, cell: Cell) -> Unjudged:
    name = shown(cell.label) or "unnamed"
    return Unjudged(name, f"{place}: {cell} is not read, and may bear on security or failure")


def _security(record: Record) -> float | None:
    cell = record.cells.get("security")
    if cell is None or str(cell.value).lower() == "none":
        return None
    if quantum := re.fullmatch(r"(\d{2,3})[ -]?(?:bits? )?quantum", str(cell.value), re.IGNORECASE):
        reason = f"{record.place}: {cell} is only checked against classical attacks"
        record.unjudged.append(Unjudged("quantum", reason))
        return float(quantum[1])
    level = values.number(record, "security")
    return level.log2 if level.is_power else level.value
