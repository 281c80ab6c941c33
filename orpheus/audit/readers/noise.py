"""A key's noise: σ may be absolute, a fraction of the modulus, or a logarithm of either."""

import math
import re
from enum import StrEnum

from orpheus.audit.readers import values
from orpheus.audit.readers.record import Cell, Record
from orpheus.parameters import Gaussian, TUniform

# No usable key has more noise than this share of its modulus, and none less than 1 absolute.
_LARGEST_FRACTION = 2**-4
_FORMS = ("sigma", "sigma_log2", "sigma_absolute", "sigma_fraction", "variance", "bound_log2")
_TUNIFORM = re.compile(r"\s*(?:new_)?t[-_ ]?uniform\s*\(\s*(\d+)\s*\)\s*", re.IGNORECASE)


class SigmaUnit(StrEnum):
    """What a plain number under a bare name such as `sigma_lwe` is."""

    absolute = "absolute"
    fraction = "fraction"
    log2 = "log2"


def is_given(record: Record, side: str) -> bool:
    return any(f"{side}_{form}" in record.cells for form in _FORMS)


def read_noise(
    record: Record, side: str, log2_q: int, unit: SigmaUnit | None
) -> Gaussian | TUniform:
    """The noise of the "lwe" or the "glwe" key, whose modulus is 2^log2_q."""
    form, *others = [form for form in _FORMS if f"{side}_{form}" in record.cells]
    field = f"{side}_{form}"
    cell = record.cells[field]
    if others:
        raise record.refusal(
            f"{cell} and {record.cells[f'{side}_{others[0]}']} both give one noise: keep one"
        )
    kind = values.choice(
        record,
        "noise_kind",
        {"gaussian|gauss|normal|discretegaussian": "gaussian", "tuniform": "tuniform"},
        "Gaussian and TUniform noise",
    )
    if bound := _TUNIFORM.fullmatch(str(cell.value)):
        record.cells[field], form = Cell(cell.label, bound[1]), "bound_log2"
    elif kind == "tuniform" and form == "sigma":
        if re.search("sig|σ|std|dev", cell.label.lower()):
            raise record.refusal(
                f"{cell} is named as a σ but the noise is TUniform: name it {side}_bound_log2"
            )
        record.assumptions.append(f"{cell} is TUniform's bound_log2")
        form = "bound_log2"
    if form == "bound_log2":
        values.logarithm(record, field)
        return TUniform(values.integer(record, field, 0, log2_q - 2), log2_q)

    log2_sigma, reading = _log2_sigma(record, field, form, log2_q, unit)
    if not -64 < log2_sigma < log2_q - 1:
        raise record.refusal(
            f"{cell}, as {reading}, gives σ = 2^{log2_sigma:.4g}, which is out of range for "
            f"q = 2^{log2_q}: check it, its unit and q"
        )
    if form not in ("sigma_fraction", "sigma_absolute"):
        record.assumptions.append(
            f"{cell} is {reading}: σ = 2^{log2_sigma:.2f} out of q = 2^{log2_q}"
        )
    return Gaussian(log2_sigma, log2_q)


def _log2_sigma(
    record: Record, field: str, form: str, log2_q: int, unit: SigmaUnit | None
) -> tuple[float, str]:
    """log2 of the absolute σ, and the words for how the cell was read."""
    cell, found = record.cells[field], values.number(record, field)
    if form == "sigma" and unit and not (unit is SigmaUnit.log2 and found.is_power):
        form = f"sigma_{unit}"
    if form == "sigma" and found.value < 0:
        form = "sigma_log2"

    if form == "sigma_log2":
        log2 = values.logarithm(record, field)
        if log2 >= 0:
            return log2, "log2 of the absolute σ"
        if log2 < math.log2(_LARGEST_FRACTION):
            return log2_q + log2, "log2 of σ/q"
    else:
        log2 = values.number(record, field, is_small=found.value <= log2_q and form == "sigma").log2
        if math.isnan(log2):
            raise record.refusal(f"{cell} must be positive: a key without noise hides nothing")
        is_variance = form == "variance"
        log2 /= 1 + is_variance
        is_bare = form in ("sigma", "variance")
        if form == "sigma_fraction" or (is_bare and log2 < math.log2(_LARGEST_FRACTION)):
            return log2_q + log2, "a variance on the torus" if is_variance else "a fraction of q"
        may_be_logarithm = not found.is_power and not is_variance and found.value <= log2_q
        if not is_bare or (log2 >= 0 and not may_be_logarithm):
            return log2, "an absolute variance" if is_variance else "the absolute σ"

    side = field.partition("_")[0]
    raise record.refusal(
        f"cannot tell whether {cell} is absolute, a fraction of q or a logarithm: name it "
        f"abs_sigma_{side}, rel_sigma_{side} or log2_sigma_{side}"
        + (", or pass --sigma absolute|fraction|log2" if field.endswith("sigma") else "")
    )
