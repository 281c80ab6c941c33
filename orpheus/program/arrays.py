"""Arrays that mix encrypted values with clear ones, and keep both to one arithmetic.

NumPy fills an array of objects with whatever it is given. A `uint8` there would wrap round, and
`~` would make −1 of a padding zero while it flips the encrypted bits beside it. So a clear element
becomes a Python integer, or a `ClearBit` if it stands among bits.

NumPy's own loops serve wherever they only apply Python's operators. `numpy_calls.py` replaces
those that would branch on a value.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from orpheus.errors import InputError
from orpheus.program import advice

#: What stands in for a ufunc, a function or an array's method, by its name.
UFUNCS: dict[str, np.ufunc] = {}
FUNCTIONS: dict[str, Callable[..., Any]] = {}
#: The ufuncs that apply one of Python's operators to each element.
_OPERATORS = {
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", "square"),
    *("negative", "positive", "absolute", "conjugate", "floor", "ceil", "trunc"),
    *("left_shift", "right_shift", "bitwise_and", "bitwise_or", "bitwise_xor", "invert"),
    *("matmul", "vecdot", "matvec", "vecmat"),
}
#: What a single value has of an array, as NumPy's scalars do.
_OF_ARRAYS = {
    *("astype", "clip", "round", "sum", "prod", "min", "max", "any", "all", "item", "copy"),
    *("reshape", "ravel", "flatten", "squeeze", "shape", "ndim", "size"),
}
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

    def __array_function__(
        self, function: Any, types: Any, arguments: Iterable[Any], options: Mapping[str, Any]
    ) -> Any:
        return _call(function, arguments, options, self.is_bit)

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_ARRAYS:
            raise AttributeError(f"'Value' has no attribute `{name}`")
        return getattr(array_of(self), name)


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


def _method(name: str) -> Any:
    return lambda *arguments, **options: _adopted(FUNCTIONS[name](*arguments, **options))


class Array(np.ndarray[Any, np.dtype[np.object_]]):
    """What the builder and its functions return. NumPy's calls on one give another."""

    #: So does a plain array's `dot` with one.
    __array_priority__ = 1.0

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply(ufunc, method, inputs, options)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        arguments: Iterable[Any],
        options: Mapping[str, Any],
    ) -> Any:
        return _call(function, arguments, options, _holds_bits(self))

    argmax, argmin, argsort = _method("argmax"), _method("argmin"), _method("argsort")
    astype, round, nonzero = _method("astype"), _method("round"), _method("nonzero")
    take, choose, searchsorted = _method("take"), _method("choose"), _method("searchsorted")

    def sort(self, *arguments: Any, **options: Any) -> None:
        self[...] = FUNCTIONS["sort"](self, *arguments, **options)

    def tobytes(self, order: Any = "C") -> NoReturn:
        """NumPy would give the objects' addresses."""
        raise InputError(advice.NO_NUMBER)

    __bytes__ = tobytes

    def __bool__(self) -> bool:
        if is_encrypted(self):
            raise InputError(advice.NO_TRUTH)
        return super().__bool__()

    def __getitem__(self, index: Any) -> Any:
        return FUNCTIONS["read"](self, index) if _is_secret(index) else super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if _is_secret(index):
            return FUNCTIONS["write"](self, index, value)  # type: ignore[no-any-return]
        if not isinstance(value, Element):
            value = _adopted(np.array(value, dtype=object), _holds_bits(self))
            value = value if value.ndim else value[()]
        return super().__setitem__(index, value)


def array_of(values: Any) -> Array:
    """A number, a value, or any nesting of them, as an array of its own."""
    array: Array = _adopted(np.array(values, dtype=object))
    return array


def each(function: Callable[..., Any], *operands: Any) -> Any:
    """The function of each element, with NumPy's broadcasting."""
    return np.frompyfunc(function, len(operands), 1)(*map(array_of, operands))


def along(function: Callable[[list[Any]], Any], values: Any, axis: Any, keepdims: bool) -> Any:
    """The function of each line of elements along one axis, several, or all."""
    array = np.asarray(array_of(values))
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    result = np.empty(moved.shape[: array.ndim - len(axes)], dtype=object)
    for at in np.ndindex(result.shape):
        result[at] = function(list(moved[*at, ...].flat))
    return _adopted(np.expand_dims(result, axes) if keepdims else result)[()]


def tournament(function: Callable[[Any, Any], Any], items: list[Any]) -> Any:
    """As `reduce`, in rounds whose steps can run side by side."""
    if not items:
        raise InputError("an empty array has no largest or least element: give it one")
    while len(items) > 1:
        items = [*map(function, items[::2], items[1::2]), *items[len(items) & ~1 :]]
    return items[0]


def is_encrypted(operand: Any) -> bool:
    if isinstance(operand, list | tuple):
        return any(map(is_encrypted, operand))
    if isinstance(operand, np.ndarray):
        return operand.dtype == object and any(isinstance(item, Element) for item in operand.flat)
    return isinstance(operand, Element)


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
    if isinstance(number, Element):
        raise InputError("this must be a clear integer, since it fixes the program's shape")
    shown = str(number) if isinstance(number, Decimal) else repr(number)
    raise InputError(
        f"a program computes on integers, and {shown:.40} is not one: round it first, "
        "or scale it, as in x * 3 // 4"
    )


def _apply(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, targets = ufunc.__name__, options.get("out", ())
    if method == "at" and is_encrypted(inputs[1:]):
        return FUNCTIONS["at"](ufunc, *inputs)
    if not is_encrypted((inputs, options.get("where"))):
        options |= {"out": tuple(map(_plain, targets))} if targets else {}
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        adopted = ClearBit(result) if type(result) is bool else _adopted(result)
        return targets[0] if len(targets) == 1 else adopted
    if not (name in _OPERATORS or name in UFUNCS or name.endswith("(vectorized)")):
        raise advice.NoSuchCall(name, is_elementwise=True)
    if any(target.dtype != object for target in targets):
        raise InputError(
            "an array of clear numbers cannot take encrypted ones in place: write a = a + x for "
            "a += x, or make it with orpheus.program.array"
        )
    dtype, mask = options.pop("dtype", None), options.pop("where", True)
    own, operands = UFUNCS.get(name, ufunc), [*map(_plain, inputs)]
    options.pop("out", None)
    if method == "reduce" and mask is not True:
        if (
            idle := ufunc.identity if ufunc.identity is not None else options.get("initial")
        ) is None:
            raise InputError(f"np.{name} of some elements needs a start: give `initial`")
        operands = [_plain(FUNCTIONS["where"](mask, *operands, idle))]
    if method == "reduce" and name in UFUNCS:
        start = [x for x in (ufunc.identity, options.get("initial")) if x is not None]
        axes = options.get("axis", 0), options.get("keepdims", False)
        result = along(lambda line: tournament(own, [*line, *start]), operands[0], *axes)
    else:
        result = _adopted(getattr(own, method)(*operands, **options, dtype=object))
    if dtype is not None:
        result = FUNCTIONS["astype"](result, dtype)
    for target, part in zip(targets, result if ufunc.nout > 1 else [result], strict=False):
        is_whole = mask is True or method == "reduce"
        target[...] = part if is_whole else FUNCTIONS["where"](mask, part, target)
    return targets[0] if len(targets) == 1 else ClearBit(result) if type(result) is bool else result


def _call(function: Any, arguments: Any, options: Mapping[str, Any], holds_bits: bool) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    try:
        if name in FUNCTIONS:
            given = {key: x for key, x in options.items() if key != "out" or x is not None}
            return _adopted(FUNCTIONS[name](*arguments, **given), holds_bits)
        result = np.empty(0).__array_function__(function, (np.ndarray,), arguments, options)
    except TypeError as error:
        if name in FUNCTIONS:
            raise InputError(f"np.{name}: {error}. Leave that argument out") from None
        raise advice.NoSuchCall(name) from None
    except InputError as error:
        # The user wrote no `if`, so what NumPy's own code ran into would only mislead.
        steps = advice.NO_TRUTH, advice.NO_NUMBER, advice.NO_INDEX
        if isinstance(error, advice.NoSuchCall) or str(error) in steps:
            raise advice.NoSuchCall(name) from None
        raise
    return _adopted(result, holds_bits)


def _plain(operand: Any) -> Any:
    """In a form that NumPy computes on without calling back."""
    if isinstance(operand, Element | list | tuple) and is_encrypted(operand):
        operand = array_of(operand)
    return operand.view(np.ndarray) if isinstance(operand, Array) else operand


def _is_secret(index: Any) -> bool:
    """Whether NumPy cannot index by it. Even a clear `Array` is one of objects."""
    if type(index) in (int, slice):
        return False
    parts = index if isinstance(index, tuple) else (index,)
    return any(isinstance(part, Array) or is_encrypted(part) for part in parts)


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
