"""Numbers as papers and spreadsheets write them: 2^{46,4}, 9.6×10^-11, 2⁻⁴⁰, 1 024."""

import math
import re
import unicodedata
from dataclasses import dataclass

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺][⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺.,·]*")
_SIGNS = str.maketrans(dict.fromkeys("−–—‐‑", "-") | dict.fromkeys("×·⋅", "*"))
# What surrounds a number without changing it: LaTeX, "about", a spreadsheet's guards, a unit.
_DECORATION = re.compile(
    r"\\(?:approx|sim|leq?|geq?|mathbf|textbf|mathrm|[,;! ])|[${}\"]|^[='≈~<>≤≥\s]+|\s*bits?$"
)
_DECIMAL = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
_POWER = re.compile(rf"(?:({_DECIMAL})[*x])?(2|10)\^\(?({_DECIMAL})\)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,_'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_MAX_LENGTH = 400


@dataclass(frozen=True)
class Number:
    value: float
    #: Written as a power, so it is the quantity itself and not its logarithm.
    is_power: bool = False
    #: Kept apart for powers, which may be too small for a float.
    log2: float = math.nan

    @classmethod
    def plain(cls, value: float) -> "Number":
        return cls(value, False, math.log2(value) if value > 0 else math.nan)


def readings(written: object) -> list[Number]:
    """Each number that `written` can mean: none, one, or two for such as "1,024".

    >>> [round(number.log2, 1) for number in readings("$2^{46,4}$")]
    [46.4]
    >>> [number.value for number in readings("1,024")]
    [1.024, 1024.0]
    """
    if isinstance(written, bool) or not isinstance(written, int | float | str):
        return []
    try:
        found = _parse(written) if isinstance(written, str) else [Number.plain(float(written))]
    except OverflowError:
        return []
    return [number for number in found if math.isfinite(number.value)]


def _parse(written: str) -> list[Number]:
    if len(written) > _MAX_LENGTH:
        return []
    text = _SUPERSCRIPTS.sub(lambda match: "^" + match[0].replace("·", "."), written)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).lower().strip()
    text = re.sub(r"\\times|\\cdot", "*", text).replace("**", "^")
    text = re.sub(r"^1\s*<<", "2^", _DECORATION.sub("", text)).strip()
    compact = re.sub(r"\s*([-+*x^()%])\s*", r"\1", text)

    if power := _POWER.fullmatch(compact):
        factor, exponent = _decimal(power[1] or "1"), _decimal(power[3])
        if factor <= 0:
            return []
        log2 = math.log2(factor) + exponent * math.log2(int(power[2]))
        value = factor * float(power[2]) ** exponent
        return [Number(value, True, log2)] if math.isfinite(log2) else []
    if re.fullmatch(_DECIMAL + "%", compact):
        return [Number.plain(_decimal(compact[:-1]) / 100)]
    found = [Number.plain(_decimal(compact))] if re.fullmatch(_DECIMAL, compact) else []
    if grouped := _GROUPED.fullmatch(text):
        whole = text[: grouped.start(2) - 1] if grouped[2] else text
        found.append(Number.plain(float(f"{whole.replace(grouped[1], '')}.{grouped[2] or 0}")))
    return found


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))
