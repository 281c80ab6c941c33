"""NumPy's calls whose own code would branch on an encrypted value. Each keeps NumPy's signature."""

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from orpheus.errors import InputError
from orpheus.program import advice, arithmetic, functions, indexing
from orpheus.program.arrays import (
    FUNCTIONS,
    UFUNCS,
    ClearBit,
    along,
    array_of,
    each,
    is_encrypted,
    tournament,
    whole,
)
from orpheus.program.functions import as_bit, choice, forms_of, larger, smaller, tabulated
from orpheus.program.graph import check_nodes
from orpheus.program.values import Value


def install() -> None:
    ufuncs: dict[str, Callable[..., Any]] = {
        "maximum": larger,
        "minimum": smaller,
        "fmax": larger,
        "fmin": smaller,
        "clip": lambda x, low, high: smaller(larger(x, low), high),
        "logical_and": lambda x, y: _truth(x) & _truth(y),
        "logical_or": lambda x, y: _truth(x) | _truth(y),
        "logical_xor": lambda x, y: _truth(x) ^ _truth(y),
        "logical_not": lambda x: as_bit(x == 0),
        "sign": lambda x: larger(smaller(x, 1), -1),
        "signbit": lambda x: as_bit(x < 0),
        "copysign": lambda x, y: choice(y < 0, -abs(x), abs(x)),
        "heaviside": lambda x, y: choice(x == 0, y, as_bit(x > 0)),
        "fabs": abs,
        "rint": operator.pos,
        "fmod": lambda x, y: choice(x < 0, -(abs(x) % abs(y)), abs(x) % abs(y)),
        "divmod": divmod,
        "bitwise_count": lambda x: x.bit_count(),
        "gcd": lambda x, y: tabulated(math.gcd, (x, y)),
        "lcm": lambda x, y: tabulated(math.lcm, (x, y)),
    }
    for name, function in ufuncs.items():
        inputs, outputs = (
            (3, 1) if name == "clip" else (getattr(np, name).nin, getattr(np, name).nout)
        )
        UFUNCS[name] = np.frompyfunc(function, inputs, outputs)
    calls: list[Callable[..., Any]] = [where, select, astype, sort, argsort, median, take, choose]
    calls += [take_along_axis, count_nonzero, array_equal, isin, searchsorted, digitize, bincount]
    calls += [packbits, unpackbits, around, partition, argpartition, put, put_along_axis]
    calls += [unravel_index]
    FUNCTIONS.update({call.__name__: call for call in calls})
    FUNCTIONS.update(
        argmax=functools.partial(_place_of, larger, operator.ge),
        argmin=functools.partial(_place_of, smaller, operator.le),
        round=around,
        read=indexing.read,
        write=indexing.write,
        at=indexing.apply_at,
    )
    for name in ("nonzero", "flatnonzero", "argwhere", "unique", "extract", "compress"):
        FUNCTIONS[name] = _if_clear(getattr(np, name))


def where(condition: Any, *sides: Any) -> Any:
    if not sides:
        return FUNCTIONS["nonzero"](condition)
    return each(lambda bit, a, b: choice(_truth(bit), a, b), condition, *sides)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, chosen in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, chosen, default)
    return default


def astype(x: Any, dtype: Any, *_: Any, **__: Any) -> Any:
    """A cast wraps as NumPy's does. What follows it computes on Python's integers again."""
    kind = np.dtype(dtype)
    if kind.kind == "O":
        return array_of(x)[()]
    if not is_encrypted(x):
        return np.asarray(x).astype(kind)[()]
    if kind.kind == "b":
        return each(_truth, x)
    if kind.kind == "f":
        exact = 2 << np.finfo(kind).nmant
        return each(lambda v: +v.within(-exact, exact) if isinstance(v, Value) else v, x)
    if kind.kind not in "iu":
        raise InputError(f"a program computes on integers: cast to one of those, not to {kind}")
    low, count = int(np.iinfo(kind).min), 1 << 8 * kind.itemsize

    def wrapped(v: Any) -> Any:
        v = v if isinstance(v, Value) else whole(v)
        return +v if dtype is int else (v - low) % count + low

    return each(wrapped, x)


def around(a: Any, decimals: int = 0) -> Any:
    return each(lambda x: round(x, decimals), a)


def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    lines = np.asarray(array_of(a))
    lines, axis = (lines.ravel(), 0) if axis is None else (lines, axis)
    length = lines.shape[normalize_axis_index(axis, lines.ndim)]
    check_nodes(lines.size * length.bit_length() ** 2)
    moved = np.moveaxis(lines, axis, -1)
    for at in np.ndindex(moved.shape[:-1]):
        line = _aligned(list(moved[at]))
        for i, j in _merge_exchanges(length):
            line[i], line[j] = smaller(line[i], line[j]), larger(line[i], line[j])
        moved[at] = line
    return array_of(lines)


def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return sort(a, axis)


def argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return argsort(a, axis)


def argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    """Each value carries its place in its low bits, so equal ones keep their order."""
    values, axis = (array_of(a).ravel(), 0) if axis is None else (array_of(a), axis)
    length = values.shape[axis]
    room, places = 1 << (length - 1).bit_length(), np.indices(values.shape, sparse=True)[axis]
    return each(lambda x: _at_most(x % room, length - 1), sort(values * room + places, axis))


def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    def middle(line: list[Any]) -> Any:
        if len(line) % 2 == 0:
            raise InputError(
                "the median of an even count can be a half: take an element of np.sort(x)"
            )
        return sort(line)[len(line) // 2]

    return along(middle, a, axis, keepdims)


def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    values, axis = (array_of(a).ravel(), 0) if axis is None else (array_of(a), axis)
    axis = normalize_axis_index(axis, values.ndim)
    places: Any = array_of(indices)
    if mode != "raise":
        length = values.shape[axis]
        places = places % length if mode == "wrap" else np.clip(places, 0, length - 1)
    return _gathered(values, *[slice(None)] * axis, places)


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    values, axis = (array_of(arr).ravel(), 0) if axis is None else (array_of(arr), axis)
    parts = list(np.indices(values.shape, sparse=True))
    parts[axis] = indices
    return _gathered(values, *parts)


def put(a: Any, ind: Any, v: Any) -> None:
    flat, places = array_of(np.ravel(a)), array_of(ind).ravel()
    indexing.write(flat, +places, np.resize(array_of(v), places.shape))
    a[...] = flat.reshape(a.shape)


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    parts = list(np.indices(arr.shape, sparse=True))
    parts[axis] = +array_of(indices)
    arr[*parts] = values


def unravel_index(indices: Any, shape: tuple[int, ...]) -> Any:
    places = each(lambda x: functions.inside(x, 0, math.prod(shape) - 1), indices)
    return tuple(places // math.prod(shape[at + 1 :]) % size for at, size in enumerate(shape))


def choose(a: Any, choices: Any) -> Any:
    return each(lambda at, *options: functions.table(options, at), a, *choices)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return along(lambda line: sum(map(_truth, line)), a, axis, keepdims)


def array_equal(a1: Any, a2: Any) -> Any:
    a, b = array_of(a1), array_of(a2)
    return array_of(functions.equal(a, b)).all() if a.shape == b.shape else ClearBit(0)


def isin(element: Any, test_elements: Any, *, invert: bool = False) -> Any:
    found = functions.equal(array_of(element)[..., None], array_of(test_elements).ravel()).any(-1)
    return found ^ ClearBit(invert)


def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    values, edges = array_of(v)[..., None], array_of(a)
    return count_nonzero(values > edges if side == "left" else values >= edges, -1)


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    place = searchsorted(bins, x, "left" if right else "right")
    return len(bins) - place if not is_encrypted(bins) and bins[0] > bins[-1] else place


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    values = array_of(x)
    if not is_encrypted(values):
        minlength = max(minlength, max(values, default=-1) + 1)
    if any(isinstance(v, Value) and v.high >= minlength for v in values):
        raise InputError(
            "the length of np.bincount must be clear: give a `minlength` for all values"
        )
    check_nodes(values.size * minlength)
    places = each(lambda v: functions.inside(v, 0, minlength - 1), values)
    hits = functions.equal(np.arange(minlength)[:, None], places)
    return (hits * (1 if weights is None else array_of(weights))).sum(-1)


def packbits(a: Any, axis: int | None = None, bitorder: str = "big") -> Any:
    bits = each(_truth, np.ravel(a) if axis is None else np.moveaxis(a, axis, -1))
    bits = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 8)])
    packed = functions.join(bits.reshape(*bits.shape[:-1], -1, 8)[..., :: _step(bitorder)])
    return np.moveaxis(packed, -1, axis or 0)


def unpackbits(a: Any, axis: int | None = None, count: Any = None, bitorder: str = "big") -> Any:
    values = np.ravel(a) if axis is None else np.moveaxis(a, axis, -1)
    bits = functions.split(each(lambda x: functions.inside(x, 0, 255), values), 8)
    bits = bits[..., :: _step(bitorder)].reshape(*values.shape[:-1], -1)
    missing = max((count or 0) - bits.shape[-1], 0)
    bits = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, missing)])
    return np.moveaxis(bits[..., :count], -1, axis or 0)


def _place_of(
    best: Callable[[Any, Any], Any],
    stays: Callable[[Any, Any], Any],
    a: Any,
    axis: int | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """Of equal values, the first."""

    def match(left: tuple[int, Any], right: tuple[int, Any]) -> tuple[Any, Any]:
        x, y = left[1], right[1]
        # In this order, the extreme finds its comparison made already.
        return choice(stays(x, y), left[0], right[0]), best(x, y)

    return along(lambda line: tournament(match, [*enumerate(_aligned(line))])[0], a, axis, keepdims)


def _merge_exchanges(length: int) -> Iterator[tuple[int, int]]:
    """Batcher's sorting network (Knuth, The Art of Computer Programming 5.2.2, algorithm M)."""
    p = top = 1 << (length - 1).bit_length() >> 1
    while p:
        q, r, d = top, 0, p
        while d:
            yield from ((i, i + d) for i in range(length - d) if i & p == r)
            q, r, d = q >> 1, p, q - p
        p >>= 1


def _aligned(line: list[Any]) -> list[Any]:
    if all(getattr(x, "is_bit", False) for x in line):
        return line
    return [Value(x) for x in arithmetic.aligned(forms_of(line))] or line


def _at_most(x: Any, high: int) -> Any:
    return Value(x.form.known(0, high)) if isinstance(x, Value) else x


def _gathered(values: Any, *parts: Any) -> Any:
    """Bits are indices here, and no mask."""
    own = (x if isinstance(x, slice) else array_of(x) for x in parts)
    index = tuple(x if isinstance(x, slice) or is_encrypted(x) else x.astype(int) for x in own)
    return indexing.gathered(values, index)


def _truth(x: Any) -> Any:
    return as_bit(x if getattr(x, "is_bit", False) else x != 0)


def _step(bitorder: str) -> int:
    return 1 if bitorder == "little" else -1


def _if_clear(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(first: Any, *others: Any, **options: Any) -> Any:
        if is_encrypted(first):
            raise InputError(advice.NO_SHAPE)
        plain = (np.asarray(x) if isinstance(x, np.ndarray) else x for x in (first, *others))
        return function(*plain, **options)

    return call
