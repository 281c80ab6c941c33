"""A failure probability as people write it."""

import math
import re
from typing import Literal, TypeAlias

from orpheus.errors import InputError

#: What a failure target bounds: each critical probe, or their sum over one run of the pattern.
Per: TypeAlias = Literal["bootstrap", "block"]
LOOSEST_LOG2_PERR, TIGHTEST_LOG2_PERR = -1, -1000
_POWER_OF_TWO = re.compile(r"2(?:\^|\*\*)[({]?([^(){}]+)[)}]?")


def parse_perr(perr: str | float) -> float:
    """log2 of a failure probability written as a power, an exponent or a number.

    >>> [parse_perr(text) for text in ("2^-40", "2**-40", "-40", "40", "9.094947e-13")]
    [-40.0, -40.0, -40.0, -40.0, -40.0]
    """
    text = "".join(str(perr).split()).replace("−", "-")
    power = _POWER_OF_TWO.fullmatch(text)
    try:
        number = float(power[1] if power else text)
    except ValueError:
        number = math.nan
    if power or number <= 0:
        log2_perr = number
    elif number < 1:
        # Seven digits of a power of two mean that power.
        log2_perr = round(math.log2(number), 5)
    else:
        log2_perr = -number if number > 1 else 0
    if not TIGHTEST_LOG2_PERR <= log2_perr <= LOOSEST_LOG2_PERR:
        raise InputError(
            f"{text!r} is not a failure probability from 2^{TIGHTEST_LOG2_PERR} to "
            f"2^{LOOSEST_LOG2_PERR}: write it as 2^-40, -40, 40 or 9.1e-13"
        )
    return log2_perr


def check_per(per: str) -> None:
    if per not in ("bootstrap", "block"):
        raise InputError(f"the target is per bootstrap or per block, not per {per!r}")
