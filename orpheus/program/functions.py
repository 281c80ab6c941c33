"""What a program can call. Each takes values, numbers or arrays of them, as NumPy's would."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orpheus.errors import InputError
from orpheus.program.values import SMALL_TABLE, Value, look_up, whole


def table(entries: Callable[..., object] | ArrayLike, *inputs: Any) -> Any:
    """A function of the inputs, or an array that they index. It may have 65,536 cases."""
    if not inputs:
        raise InputError("a table takes one input or more: write table(entries, x)")
    if callable(entries):
        return _each(lambda *values: _applied(entries, values), *inputs)
    array = np.asarray(entries, dtype=object)
    if array.ndim != len(inputs):
        raise InputError(f"this table has {array.ndim} axes: give it as many inputs")

    def indexed(*values: Any) -> Any:
        for value, length in zip(values, array.shape, strict=True):
            if isinstance(value, Value):
                value.within(0, length - 1)
            elif not 0 <= value < length:
                raise InputError(f"{value} is outside a table of {length} entries")
        return _applied(lambda *index: array[index], values)

    return _each(indexed, *inputs)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the condition is 1, and `otherwise` where it is 0."""

    def one(bit: Any, a: Any, b: Any) -> Any:
        if not isinstance(bit, Value):
            return a if bit else b
        a, b = bit.like(a), bit.like(b)
        bit, low, high = bit.within(0, 1), min(a.low, b.low), max(a.high, b.high)
        if 2 * _cases(a, b) <= SMALL_TABLE:
            return look_up(lambda c, x, y: x if c else y, [bit, a, b])
        width = (high - low).bit_length()
        pairs = zip((a - low).bits(width), (b - low).bits(width), strict=True)
        return join([one(bit, x, y) for x, y in pairs]) + low

    return _each(one, condition, chosen, otherwise)


def maximum(a: Any, b: Any) -> Any:
    def one(x: Any, y: Any) -> Any:
        return _applied(max, (x, y)) if _cases(x, y) <= SMALL_TABLE else where(x >= y, x, y)

    return _each(one, a, b)


def minimum(a: Any, b: Any) -> Any:
    return -maximum(_each(operator.neg, a), _each(operator.neg, b))


def less(a: Any, b: Any) -> Any:
    """`a < b`, also for arrays: NumPy's own comparison would ask for a clear answer."""
    return _each(operator.lt, a, b)


def equal(a: Any, b: Any) -> Any:
    return _each(operator.eq, a, b)


def split(value: Any, width: int) -> Any:
    """The lowest bits of each value, lowest first, along a new last axis."""
    return np.stack([_each(lambda x, by: (x >> by) % 2, value, by) for by in range(width)], -1)


def join(bits: Any) -> Any:
    """The integers whose bits lie along the last axis, lowest first."""
    array = np.asarray(bits, dtype=object)
    return array @ np.array([1 << place for place in range(array.shape[-1])], dtype=object)


def _each(function: Callable[..., Any], *operands: Any) -> Any:
    arrays = [np.asarray(operand, dtype=object) for operand in operands]
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


def _cases(*operands: Any) -> int:
    return int(
        np.prod([x.high - x.low + 1 for x in operands if isinstance(x, Value)], dtype=object)
    )


def _applied(function: Callable[..., object], operands: tuple[Any, ...]) -> Value | int:
    for value in operands:
        if isinstance(value, Value):
            return look_up(function, [value.like(operand) for operand in operands])
    return whole(function(*operands))
