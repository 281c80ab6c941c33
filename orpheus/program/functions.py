"""What a program can call. Each takes values, numbers or arrays of them, as NumPy's would."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orpheus.errors import InputError
from orpheus.program import arithmetic
from orpheus.program.arrays import Array, ClearBit, array_of, bits_of, each, is_encrypted, whole
from orpheus.program.forms import Form, check_bits
from orpheus.program.graph import check_nodes
from orpheus.program.lowering import look_up, public_pick
from orpheus.program.ranges import tightened
from orpheus.program.values import Value


def array(values: Any) -> Array:
    """Values or numbers as an array that takes NumPy's calls, encrypted indices and elements."""
    return array_of(values)


def table(entries: Callable[..., object] | ArrayLike, *inputs: Any) -> Any:
    """A function of the inputs, or an array that they index. It may have 65,536 cases.

    With fewer inputs than the array has axes, it gives a row.
    """
    if not inputs:
        raise InputError("a table takes one input or more: write table(entries, x)")
    if callable(entries):
        return each(lambda *values: tabulated(entries, values), *inputs)
    cells = np.asarray(entries, dtype=object)
    if cells.ndim < len(inputs):
        raise InputError(
            f"this table has {cells.ndim} axes: give it a function, or a list or an array with an "
            "axis for each input"
        )
    holds_bits = all(not isinstance(entry, Value) and entry in (0, 1) for entry in cells.flat)

    def indexed(*values: Any) -> Any:
        index = [inside(x, 0, length - 1) for x, length in zip(values, cells.shape, strict=True)]
        return as_bit(entry_at(cells, index)) if holds_bits else entry_at(cells, index)

    row = cells.shape[len(inputs) :]
    spread = (array_of(x)[..., *[None] * len(row)] for x in inputs)
    return each(indexed, *spread, *np.indices(row, sparse=True))


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where the condition is 1, and `otherwise` where it is 0."""
    return each(choice, bits_of(condition), chosen, otherwise)


def maximum(a: Any, b: Any) -> Any:
    return each(larger, a, b)


def minimum(a: Any, b: Any) -> Any:
    return each(smaller, a, b)


def less(a: Any, b: Any) -> Any:
    return each(lambda x, y: as_bit(x < y), a, b)


def equal(a: Any, b: Any) -> Any:
    return each(lambda x, y: as_bit(x == y), a, b)


def split(value: Any, width: int) -> Any:
    """The lowest bits of each value, lowest first, along a new last axis."""
    values, width = array_of(value), whole(width)
    check_nodes(values.size * width)
    result = np.empty((*values.shape, width), dtype=object)
    for at, x in np.ndenumerate(values):
        is_clear = not isinstance(x, Value)
        result[at] = (
            [ClearBit(whole(x) >> by & 1) for by in range(width)] if is_clear else x.bits(width)
        )
    return result.view(Array)


def join(bits: Any) -> Any:
    """The integers whose bits lie along the last axis, lowest first."""

    def digit(x: Any) -> Any:
        if isinstance(x, Value):
            return x.as_bit() if x.is_complement else x
        return whole(_not_negative(x))

    digits = np.atleast_1d(each(digit, bits_of(bits)))
    check_bits(digits.shape[-1] * is_encrypted(digits))
    return digits @ np.array([1 << place for place in range(digits.shape[-1])], dtype=object)


# The rest take single values and numbers.


def choice(bit: Any, a: Any, b: Any) -> Any:
    if not isinstance(bit, Value):
        return a if _not_negative(bit) else b
    bit = bit.as_bit()
    a, b = bit.like(a), bit.like(b)
    return Value(arithmetic.choose(bit.form, a.form, b.form), a.is_bit and b.is_bit)


def larger(x: Any, y: Any) -> Any:
    return _extreme(x, y, max)


def smaller(x: Any, y: Any) -> Any:
    return _extreme(x, y, min)


def as_bit(value: Any) -> Any:
    return value.as_bit() if isinstance(value, Value) else ClearBit(value)


def forms_of(operands: Sequence[Any]) -> list[Form]:
    """Empty if they are all clear."""
    first = next((x for x in operands if isinstance(x, Value)), None)
    return [] if first is None else [first.like(x).form for x in operands]


def inside(index: Any, low: int, high: int) -> Any:
    if isinstance(index, Value):
        return index.within(low, high)
    if not low <= whole(index) <= high:
        raise InputError(f"{index} is outside a table of {high + 1} entries")
    return whole(index)


def entry_at(cells: np.ndarray[Any, Any], index: Sequence[Any]) -> Any:
    """Each part of the index is inside its axis."""
    part = cells[tuple(slice(None) if isinstance(at, Value) else at for at in index)]
    secret = [at for at in index if isinstance(at, Value)]
    if not secret:
        return part if isinstance(part, Value | ClearBit) else whole(part)
    is_bit = all(getattr(x, "is_bit", isinstance(x, bool)) for x in part.flat)
    if not is_encrypted(part):
        return Value(look_up(lambda *at: whole(part[at]), *forms_of(secret), is_pure=False), is_bit)
    if all(isinstance(x, Value) for x in part.flat):
        places = (x % size if x.low < 0 else x for x, size in zip(secret, part.shape, strict=True))
        row: Any = sum(x * math.prod(part.shape[axis + 1 :]) for axis, x in enumerate(places))
        if found := public_pick(row.form, [x.form for x in part.flat]):
            return Value(found, is_bit)
    first, *others = secret
    entries = [entry_at(row, others) for row in part] if others else list(part)
    return Value(arithmetic.pick(first.form, [first.like(x).form for x in entries]), is_bit)


def tabulated(function: Callable[..., object], operands: Sequence[Any]) -> Value | int:
    """A function whose values are 0 and 1 gives a bit. A single clear case must be a `bool`."""

    def entry(*case: int) -> object:
        try:
            return function(*case)
        except (ArithmeticError, LookupError, ValueError) as error:
            raise InputError(
                f"this table's function fails at {', '.join(map(str, case))} with {error!r}: give "
                "it a value for all of its inputs' ranges"
            ) from None

    if not (forms := forms_of(operands)):
        result = entry(*map(whole, operands))
        return ClearBit(result) if isinstance(result, bool | np.bool_) else whole(result)
    form = look_up(lambda *case: whole(entry(*case)), *map(tightened, forms), is_pure=False)
    return Value(form, form.is_narrow)


def _extreme(x: Any, y: Any, function: Callable[[int, int], int]) -> Any:
    for idle, other in ((x, y), (y, x)):
        if isinstance(idle, float) and idle == (-math.inf if function is max else math.inf):
            return other
    is_bit = all(getattr(each, "is_bit", False) for each in (x, y))
    if forms := forms_of((x, y)):
        return Value(arithmetic.extreme(forms[0], forms[1], function), is_bit)
    return (ClearBit if is_bit else int)(function(whole(x), whole(y)))


def _not_negative(bit: Any) -> Any:
    if bit < 0:
        raise InputError(f"a bit is 0 or 1, not {bit}. If `~` made it of a clear one, write 1 - v")
    return bit
