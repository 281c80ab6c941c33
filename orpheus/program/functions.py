"""What a program can call. Each takes values, numbers or arrays of them, as NumPy's would."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from orpheus.errors import InputError
from orpheus.program.arrays import ClearBit, array_of, bits_of, each, whole
from orpheus.program.values import SMALL_TABLE, Value, look_up


def table(entries: Callable[..., object] | ArrayLike, *inputs: Any) -> Any:
    """A function of the inputs, or an array that they index. It may have 65,536 cases."""
    if not inputs:
        raise InputError("a table takes one input or more: write table(entries, x)")
    if callable(entries):
        return each(lambda *values: _tabulated(entries, values), *inputs)
    array = np.asarray(entries, dtype=object)
    if array.ndim != len(inputs):
        raise InputError(f"this table has {array.ndim} axes: give it as many inputs")
    holds_bits = all(not isinstance(entry, Value) and entry in (0, 1) for entry in array.flat)

    def indexed(*values: Any) -> Any:
        for value, length in zip(values, array.shape, strict=True):
            if isinstance(value, Value):
                value.within(0, length - 1)
            elif not 0 <= value < length:
                raise InputError(f"{value} is outside a table of {length} entries")
        entry = _applied(lambda *index: array[index], values)
        return _bit(entry) if holds_bits else entry

    return each(indexed, *inputs)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the condition is 1, and `otherwise` where it is 0."""

    def one(bit: Any, a: Any, b: Any) -> Any:
        if not isinstance(bit, Value):
            return a if _not_negative(bit) else b
        bit, a, b = bit.as_bit(), bit.like(a), bit.like(b)
        low, high = min(a.low, b.low), max(a.high, b.high)
        if 2 * _cases(a, b) <= SMALL_TABLE:
            return _bit_if_both(look_up(lambda c, x, y: x if c else y, [bit, a, b]), a, b)
        width = (high - low).bit_length()
        pairs = zip((a - low).bits(width), (b - low).bits(width), strict=True)
        return join([one(bit, x, y) for x, y in pairs]) + low

    return each(one, bits_of(condition), chosen, otherwise)


def maximum(a: Any, b: Any) -> Any:
    return each(lambda x, y: _bit_if_both(_larger(x, y), x, y), a, b)


def minimum(a: Any, b: Any) -> Any:
    return each(lambda x, y: _bit_if_both(-_larger(-x, -y), x, y), a, b)


def less(a: Any, b: Any) -> Any:
    return each(lambda x, y: _bit(x < y), a, b)


def equal(a: Any, b: Any) -> Any:
    return each(lambda x, y: _bit(x == y), a, b)


def split(value: Any, width: int) -> Any:
    """The lowest bits of each value, lowest first, along a new last axis."""

    def bit(x: Any, by: int) -> Any:
        return _bit(((x if isinstance(x, Value) else whole(x)) >> by) % 2)

    return np.stack([array_of(each(bit, value, by)) for by in range(width)], -1)


def join(bits: Any) -> Any:
    """The integers whose bits lie along the last axis, lowest first."""

    def digit(x: Any) -> Any:
        if isinstance(x, Value):
            return x.as_bit() if x.is_complement else x
        return whole(_not_negative(x))

    array = each(digit, bits_of(bits))
    return array @ np.array([1 << place for place in range(array.shape[-1])], dtype=object)


def _larger(x: Any, y: Any) -> Any:
    return _applied(max, (x, y)) if _cases(x, y) <= SMALL_TABLE else where(x >= y, x, y)


def _bit(value: Any) -> Any:
    return value.as_bit() if isinstance(value, Value) else ClearBit(value)


def _bit_if_both(value: Any, *operands: Any) -> Any:
    return _bit(value) if all(getattr(x, "is_bit", False) for x in operands) else value


def _not_negative(bit: Any) -> Any:
    if bit < 0:
        raise InputError(f"a bit is 0 or 1, not {bit}. If `~` made it of a clear one, write 1 - v")
    return bit


def _cases(*operands: Any) -> int:
    return int(
        np.prod([x.high - x.low + 1 for x in operands if isinstance(x, Value)], dtype=object)
    )


def _tabulated(function: Callable[..., object], operands: tuple[Any, ...]) -> Value | int:
    """A function whose values are 0 and 1 gives a bit. A single clear case must be a `bool`."""
    if not any(isinstance(operand, Value) for operand in operands):
        result = function(*map(whole, operands))
        return ClearBit(result) if isinstance(result, bool | np.bool_) else whole(result)
    value = cast("Value", _applied(function, operands))
    return value.as_bit() if value.low >= 0 and value.high <= 1 else value


def _applied(function: Callable[..., object], operands: tuple[Any, ...]) -> Value | int:
    for value in operands:
        if isinstance(value, Value):
            return look_up(function, [value.like(operand) for operand in operands])
    return whole(function(*map(whole, operands)))
