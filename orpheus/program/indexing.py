"""Reading and writing an array at encrypted indices, by NumPy's rules."""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from orpheus.errors import InputError
from orpheus.program import advice
from orpheus.program.arrays import Array, array_of, each, is_encrypted
from orpheus.program.functions import choice, entry_at, inside, where
from orpheus.program.values import Value


def read(array: Array, index: Any) -> Any:
    if _mask(array, parts := _parts(index)) is not None:
        raise InputError(advice.NO_SHAPE)
    return gathered(array, parts) if is_encrypted(parts) else array[parts]


def gathered(array: Array, parts: tuple[Any, ...]) -> Any:
    cells = np.asarray(array)
    return each(lambda *at: entry_at(cells, at), *_coordinates(array, parts))


def write(array: Array, index: Any, value: Any) -> None:
    """Every element that the index can name becomes a choice between its old value and the new."""
    parts, values = _parts(index), array_of(value)
    if not is_encrypted(parts):
        array[parts] = value
    elif (found := _mask(array, parts)) is not None:
        clear, axis, mask = found
        rest = array[clear].shape[axis + mask.ndim :]
        if values.size > 1 and values.ndim > len(rest):
            raise InputError(advice.NO_SHAPE)
        array[clear] = where(mask.reshape(mask.shape + (1,) * len(rest)), values, array[clear])
    else:
        coordinates = _coordinates(array, parts)
        news = np.broadcast_to(np.asarray(values), coordinates[0].shape)
        for new, *at in zip(news.flat, *(x.flat for x in coordinates), strict=True):
            for cell, is_named in _cells(array, at):
                array[cell] = choice(is_named, new, array[cell])


def apply_at(ufunc: np.ufunc, array: Any, index: Any, *operands: Any) -> None:
    """As `np.add.at`, where an index that repeats counts each time."""
    if not isinstance(array, Array):
        raise InputError(
            f"make the first array of np.{ufunc.__name__}.at with orpheus.program.array"
        )
    coordinates = _coordinates(array, _parts(index))
    others = [np.broadcast_to(np.asarray(array_of(x)), coordinates[0].shape) for x in operands]
    for place in np.ndindex(coordinates[0].shape):
        own = [x[place] for x in others]
        for cell, is_named in _cells(array, [x[place] for x in coordinates]):
            if ufunc is np.add:
                array[cell] += own[0] * is_named
            else:
                array[cell] = choice(is_named, ufunc(array[*cell, ...], *own), array[cell])


def _parts(index: Any) -> tuple[Any, ...]:
    """A clear `Array` becomes one that NumPy indexes by."""

    def part(x: Any) -> Any:
        if is_encrypted(x):
            return array_of(x)
        return x.astype(bool if _is_of_bits(x) else int) if isinstance(x, Array) else x

    return tuple(map(part, index if isinstance(index, tuple) else (index,)))


def _is_of_bits(x: Array) -> bool:
    return x.ndim > 0 and all(getattr(item, "is_bit", False) for item in x.flat)


def _mask(array: Array, parts: tuple[Any, ...]) -> tuple[tuple[Any, ...], int, Array] | None:
    """If encrypted bits select along axes of their shape: the index with all of those axes, the
    place of the first in its result, and the bits."""
    for at, (part, axis) in enumerate(zip(parts, _axes(array, parts, True), strict=True)):
        if (
            is_encrypted(part)
            and _is_of_bits(part)
            and array.shape[axis:][: part.ndim] == part.shape
        ):
            others = parts[:at] + parts[at + 1 :]
            if not all(x is ... or isinstance(x, slice | int | np.integer) for x in others):
                raise InputError(advice.NO_SHAPE)
            dropped = sum(isinstance(x, int | np.integer) for x in parts[:at])
            return (*parts[:at], *[slice(None)] * part.ndim, *parts[at + 1 :]), axis - dropped, part
    return None


def _axes(array: Array, parts: tuple[Any, ...], has_masks: bool = False) -> list[int]:
    """The first axis that each part indexes."""

    def count(x: Any) -> int:
        if x is None or x is ...:
            return 0
        is_mask = has_masks and _is_of_bits(x) if is_encrypted(x) else np.asarray(x).dtype == bool
        return np.ndim(x) if is_mask else 1

    counts = [*map(count, parts)]
    counts = [
        array.ndim - sum(counts) if x is ... else n for x, n in zip(parts, counts, strict=True)
    ]
    return [0, *itertools.accumulate(counts)][:-1]


def _coordinates(array: Array, parts: tuple[Any, ...]) -> list[Any]:
    """For each axis, where each element of the result comes from.

    NumPy works that out, with each encrypted part replaced by the places of its own elements.
    """
    shape, clear, secret = list(array.shape), list(parts), {}
    for at, (part, axis) in enumerate(zip(parts, _axes(array, parts), strict=True)):
        if is_encrypted(part):
            if not 0 <= axis < array.ndim:
                raise InputError(f"this array has {array.ndim} axes: give it no more indices")
            length = shape[axis]
            secret[axis] = np.array([inside(x, -length, length - 1) for x in part.flat], object)
            shape[axis], clear[at] = part.size, np.arange(part.size).reshape(part.shape)
    grids = (np.broadcast_to(grid, shape)[*clear] for grid in np.indices(shape, sparse=True))
    found = (secret[axis][grid] if axis in secret else grid for axis, grid in enumerate(grids))
    return [np.array(x, dtype=object) for x in found]


def _cells(array: Array, at: list[Any]) -> list[tuple[tuple[int, ...], Any]]:
    """Each cell that these coordinates can name, with the bit that says whether they do."""

    def options(x: Any, length: int) -> list[tuple[int, Any]]:
        if not isinstance(x, Value):
            return [(x, 1)]
        own: Value = x % length
        return [(place, own == place) for place in range(own.low, own.high + 1)]

    each_cell = itertools.product(*map(options, at, array.shape))
    return [
        (tuple(place for place, _ in cell), functools.reduce(operator.and_, (b for _, b in cell)))
        for cell in each_cell
    ]
