"""A key's noise: σ may be absolute, a fraction of the modulus, or a logarithm of either."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum

from orpheus.audit.readers import values
from orpheus.audit.readers.fields import NOISE_FORMS
from orpheus.audit.readers.record import Cell, Record
from orpheus.parameters import Gaussian, TUniform

# No usable key has more noise than this share of its modulus, and none less than 1 absolute.
_MAX_FRACTION = 2**-4
#: Any smaller σ rounds to zero as surely as this one.
_MIN_LOG2_SIGMA = -63.0
_UNITS = {
    "torus|fraction|relative|modular": "fraction",
    "integer|absolute|abs": "absolute",
    "log|log2": "log2",
}
_TUNIFORM = re.compile(r"\s*(?:new_)?t[-_ ]?uniform\s*\(\s*(\d+)\s*\)\s*", re.IGNORECASE)


class SigmaUnit(StrEnum):
    """What a plain number under a bare name such as `sigma_lwe` is."""

    absolute = "absolute"
    fraction = "fraction"
    log2 = "log2"


class TorusSigma(float):
    """A σ whose type says that it is a fraction of q, as tfhe-rs's `StandardDev` does."""


class AbsoluteSigma(float):
    """A σ whose type says that it is absolute, as the lattice-estimator's does."""


@dataclass(frozen=True)
class NoNoise(Gaussian):
    def __str__(self) -> str:
        return f"no noise, q = 2^{self.log2_q}"


def read_noise(
    record: Record, side: str, log2_q: int, unit: SigmaUnit | None
) -> Gaussian | TUniform:
    """The noise of one side's key, whose modulus is 2^log2_q."""
    form, *others = [form for form in NOISE_FORMS if f"{side}_{form}" in record.cells]
    field = f"{side}_{form}"
    cell = record.cell(field)
    if others:
        raise record.refusal(
            f"{cell} and {record.cells[f'{side}_{others[0]}']} both give one noise: keep one"
        )
    kind = values.choice(
        record,
        "noise_kind",
        {
            "gaussian|gauss|normal|discretegaussian|modulargaussian": "gaussian",
            "tuniform": "tuniform",
        },
        "Gaussian and TUniform noise",
    )
    if stated := values.choice(record, "sigma_unit", _UNITS, "σ on the torus or in integers"):
        unit = unit or SigmaUnit(stated)
    if isinstance(cell.value, TorusSigma | AbsoluteSigma):
        form = "sigma_fraction" if isinstance(cell.value, TorusSigma) else "sigma_absolute"
    elif bound := _TUNIFORM.fullmatch(str(cell.value)):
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
        return TUniform(values.integer(record, field, 0, int(log2_q) - 2), log2_q)

    log2_sigma, reading = _log2_sigma(record, field, form, log2_q, unit)
    if log2_sigma <= _MIN_LOG2_SIGMA:
        return NoNoise(_MIN_LOG2_SIGMA, log2_q)
    if log2_sigma >= log2_q - 1:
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
        if log2 < math.log2(_MAX_FRACTION):
            return log2_q + log2, "log2 of σ/q"
    elif found.value == 0 and not found.is_power:
        return -math.inf, "no noise"
    else:
        log2 = values.number(record, field, is_small=found.value <= log2_q and form == "sigma").log2
        if math.isnan(log2):
            raise record.refusal(f"{cell} cannot be negative")
        is_variance = form == "variance"
        log2 /= 1 + is_variance
        is_bare = form in ("sigma", "variance")
        if form == "sigma_fraction" or (is_bare and log2 < math.log2(_MAX_FRACTION)):
            return log2_q + log2, "a variance on the torus" if is_variance else "a fraction of q"
        may_be_logarithm = not found.is_power and not is_variance and found.value <= log2_q
        if not is_bare or (log2 >= 0 and not may_be_logarithm):
            return log2, "an absolute variance" if is_variance else "the absolute σ"

    side = field.partition("_")[0].replace("any", "lwe")
    raise record.refusal(
        f"cannot tell whether {cell} is absolute, a fraction of q or a logarithm: name it "
        f"abs_sigma_{side}, rel_sigma_{side} or log2_sigma_{side}"
        + (", or pass --sigma absolute|fraction|log2" if field.endswith("sigma") else "")
    )
