"""Numbers, operators and the mathematical functions that parameters are written with."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from orpheus.audit.readers.source.languages import Language

#: No modulus is larger, so no whole number is let grow past this.
_MAX_BITS = 1024
_NUMBER = re.compile(
    r"(?P<based>0x[\da-f]+|0b[01]+|0o[0-7]+)\w*|(?P<digits>[\d.]+(?:e[-+]?\d+)?)(?P<suffix>\w*)"
)
_WHOLE = re.compile(
    r"(?:__)?u?int(\d*)(?:_t)?|[ui](\d+|size)|long|unsigned|short|size_t|ZZ|Integer|T|Torus\d*"
)
_REAL = re.compile(r"double|float\d*|f32|f64|RR")
CONSTANTS = {"pi": math.pi, "Pi": math.pi, "PI": math.pi, "M_PI": math.pi, "oo": math.inf}
#: From the loosest binding to the tightest. Go ranks a shift with a product.
_LEVELS = ("<< >>", "+ -", "* / // %")
_GO_LEVELS = ("+ -", "* / % << >>")


def number_of(text: str, language: Language) -> int | float:
    """
    >>> [number_of(text, Language.C) for text in ("0.000'5", "1ULL", "2.f", "010", "0x10")]
    [0.0005, 1, 2.0, 8, 16]
    """
    written = _NUMBER.fullmatch(re.sub("[_']", "", text.lower()))
    if written is None or len(text) > _MAX_BITS:
        raise ValueError(text)
    if written["based"]:
        return int(written["based"], 0)
    digits = written["digits"]
    if not digits.isdigit() or written["suffix"].startswith("f"):
        return float(digits)
    return int(digits, 8 if digits[0] == "0" and language in (Language.C, Language.GO) else 10)


def precedences(language: Language) -> dict[str, int]:
    levels = _GO_LEVELS if language is Language.GO else _LEVELS
    return {sign: rank for rank, signs in enumerate(levels) for sign in signs.split()}


def operate(sign: str, a: Any, b: Any, language: Language) -> Any:
    """Raises ArithmeticError, TypeError or ValueError where there is no value."""
    if not (isinstance(a, int | float) and isinstance(b, int | float)):
        raise TypeError
    are_whole = isinstance(a, int) and isinstance(b, int)
    if sign == "/" and are_whole and language is not Language.PYTHON:
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if sign not in _OPERATORS or (sign == "<<" and b > _MAX_BITS):
        raise ValueError
    result = _OPERATORS[sign](a, b)
    if isinstance(result, int) and result.bit_length() > _MAX_BITS:
        raise OverflowError
    return result


def _power(base: Any, exponent: Any) -> Any:
    # In floating point first, which refuses a huge power at once.
    real = math.pow(base, exponent)
    is_whole = isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= _MAX_BITS
    return base**exponent if is_whole else real


def is_cast(name: str) -> bool:
    return bool(_WHOLE.fullmatch(name) or _REAL.fullmatch(name))


def bits_of(name: str) -> int | None:
    """The width of a type such as `uint32_t`."""
    whole = _WHOLE.fullmatch(name)
    digits = whole and (whole[1] or whole[2])
    return int(digits) if digits and digits.isdigit() else None


def cast(name: str, value: Any) -> Any:
    if not isinstance(value, int | float):
        raise TypeError
    return float(value) if _REAL.fullmatch(name) else int(value)


def declared_as(name: str, value: Any) -> Any:
    """`double q = 1 << 20` divides as a real number from then on."""
    return float(value) if _REAL.fullmatch(name) and type(value) is int else value


def function(name: str, arguments: list[Any], language: Language) -> Any:
    """Raises LookupError for a name that is none of these."""
    if is_cast(name) and len(arguments) == 1:
        return cast(name, arguments[0])
    apply = _FUNCTIONS[name.lower()]
    if not all(isinstance(each, int | float) for each in arguments):
        raise TypeError
    is_real = name.lower() == "pow" and language in (Language.C, Language.GO)
    return float(apply(*arguments)) if is_real else apply(*arguments)


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "<<": operator.lshift, ">>": operator.rshift},
    "**": _power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("exp2", "exp", "sqrt", "ldexp", "log2")},
    **dict.fromkeys(("pow", "power"), _power),
    **dict.fromkeys(("powi", "powf", "powl"), math.pow),
    "max": max,
    "min": min,
    "recip": lambda x: 1 / x,
    # The lattice-estimator's way from a Gaussian's width to its σ.
    "stddevf": lambda width: width / math.sqrt(2 * math.pi),
}
