"""Arrays that mix encrypted values with clear ones, and keep both to one arithmetic.

NumPy fills an array of objects with whatever it is given. A `uint8` there would wrap round, and
`~` would make −1 of a padding zero while it flips the encrypted bits beside it. So a clear element
becomes a Python integer, or a `ClearBit` if it stands among bits.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from orpheus.errors import InputError

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
#: On objects these are Python's `and` and `or`, which may return an operand without testing it.
_LOGICAL = (np.logical_and, np.logical_or)
NO_TRUTH = (
    "an encrypted value cannot steer `if`, `and`, `or`, `max`, `any` or `np.where`: use where, &, "
    "| or maximum from orpheus.program"
)
_MAX_DIGITS = 4000


class Element:
    """What an array needs to know of an encrypted value."""

    __slots__ = ("is_bit", "is_complement")
    #: Whether it is a truth value, as NumPy's `bool` is, and not an integer that may be 0 or 1.
    is_bit: bool
    #: Whether `~` made it. On Python's integers, that would have set all its higher bits.
    is_complement: bool

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply(ufunc, method, inputs, options)


def _bitwise(operation: Callable[[int, int], int]) -> Callable[[int, Any], Any]:
    def method(self: int, other: Any) -> Any:
        result = operation(int(self), int(other) if isinstance(other, ClearBit) else other)
        return ClearBit(result) if isinstance(other, int) and other in (0, 1) else result

    return method


class ClearBit(int):
    """Adds as an integer does, which NumPy's `bool` does not, and `~` flips it.

    >>> ~ClearBit(0), ClearBit(1) + ClearBit(1)
    (1, 2)
    """

    is_bit = True
    __and__ = __rand__ = _bitwise(operator.and_)
    __or__ = __ror__ = _bitwise(operator.or_)
    __xor__ = __rxor__ = _bitwise(operator.xor)

    def __invert__(self) -> "ClearBit":
        return ClearBit(1 - self)


class Array(np.ndarray[Any, np.dtype[np.object_]]):
    """What the builder and its functions return. NumPy's calls on one give another."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply(ufunc, method, inputs, options)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        arguments: Iterable[Any],
        options: Mapping[str, Any],
    ) -> Any:
        result = super().__array_function__(function, types, arguments, options)
        return _adopted(result, _holds_bits(self))

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(value, Element):
            value = _adopted(np.array(value, dtype=object), _holds_bits(self))
            value = value if value.ndim else value[()]
        super().__setitem__(index, value)


def array_of(values: Any) -> Array:
    """A number, a value, or any nesting of them, as an array of its own."""
    array: Array = _adopted(np.array(values, dtype=object))
    return array


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """The function of each element, with NumPy's broadcasting."""
    return np.frompyfunc(function, len(operands), 1)(*map(array_of, operands))


def inverted_numbers(array: Array) -> Any:
    """Where `~` seems to have met a clear bit in a plain NumPy array, and made −1 or −2 of it."""
    is_inverted = any(isinstance(item, Element) and item.is_complement for item in array.flat)
    items: list[object] = list(array.flat)
    found = [is_inverted and type(item) is int and item in (-1, -2) for item in items]
    return np.reshape(np.array(found, dtype=bool), array.shape)


def bits_of(values: Any) -> Array:
    """As `array_of`, where only bits belong."""
    array = array_of(values)
    array[inverted_numbers(array)] += 2
    return array


def whole(number: object) -> int:
    if isinstance(number, int | np.integer | np.bool_):
        return int(number)
    if isinstance(number, float | np.floating) and number.is_integer():
        if abs(float(number)) < math.ldexp(2, int(np.finfo(type(number)).nmant)):
            return int(number)
        raise InputError(f"{number!r} is a float that may have been rounded: give it as an integer")
    if (
        isinstance(number, Decimal)
        and number.is_finite()
        and number.adjusted() < _MAX_DIGITS
        and number == int(number)
    ):
        return int(number)
    shown = str(number) if isinstance(number, Decimal) else repr(number)
    raise InputError(f"a program computes on integers, and {shown:.40} is not one: round it first")


def _apply(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    targets = options.get("out", ())
    if ufunc in _COMPARISONS + _LOGICAL and any(map(_is_encrypted, inputs)):
        if ufunc in _LOGICAL:
            raise InputError(NO_TRUTH)
        options["dtype"] = object
    if targets:
        options["out"] = tuple(map(_plain, targets))
    result = getattr(ufunc, method)(*map(_plain, inputs), **options)
    adopted = ClearBit(result) if type(result) is bool else _adopted(result)
    return targets[0] if len(targets) == 1 else adopted


def _plain(operand: Any) -> Any:
    """In a form that NumPy computes on without calling back."""
    if isinstance(operand, Element | list | tuple) and _is_encrypted(operand):
        operand = array_of(operand)
    return operand.view(np.ndarray) if isinstance(operand, Array) else operand


def _is_encrypted(operand: Any) -> bool:
    return any(isinstance(item, Element) for item in np.asarray(operand, dtype=object).flat)


def _typed(array: Any) -> Iterator[Any]:
    return (item for item in array.flat if isinstance(item, Element | ClearBit))


def _holds_bits(array: Array) -> bool:
    """By its first value alone, so that assigning to one element takes constant time."""
    return getattr(next(_typed(array), None), "is_bit", False)


def _adopted(result: Any, from_bits: bool = False) -> Any:
    """Changes the clear elements of an array of objects in place, to equal ones of our types."""
    if type(result) in (list, tuple):
        return type(result)(_adopted(item, from_bits) for item in result)
    if not isinstance(result, np.ndarray) or result.dtype != object:
        return result
    plain = result.view(np.ndarray)
    clear = [at for at, item in enumerate(plain.flat) if not isinstance(item, Element | ClearBit)]
    if clear and plain.flags.writeable:
        kinds = {item.is_bit for item in _typed(plain)} or {from_bits}
        for at in clear:
            plain.flat[at] = _clear(plain.flat[at], kinds == {True})
    return plain.view(Array)


def _clear(number: Any, is_among_bits: bool) -> Any:
    """A fraction may yet be scaled to an integer, so it is refused only where it meets a value."""
    try:
        integer = whole(number)
    except InputError:
        return number
    is_bit = isinstance(number, bool | np.bool_) or (is_among_bits and integer in (0, 1))
    return ClearBit(integer) if is_bit else integer
