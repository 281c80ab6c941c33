"""The smallest modulus at which one bootstrap computes a Boolean function of a sum of bits.

This is the p-encoding of Bon, Pointcheval and Rivain (TCHES 2024). The mapper runs the same search,
which is in `native/mapper/src/gadget.rs`.
"""

import ast
import inspect
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus import _native
from orpheus.errors import InputError

MAX_INPUTS, MAX_MODULUS, USUAL_MODULUS = 12, 1024, 31
_LONGEST_TEXT = 10_000
#: The search at one modulus gives up after so many partial choices of weights.
_STEPS = 20_000_000
_OPERATORS: dict[type[ast.AST], Callable[..., NDArray[np.bool_]]] = {
    ast.BitAnd: operator.and_,
    ast.And: operator.and_,
    ast.BitOr: operator.or_,
    ast.Or: operator.or_,
    ast.Invert: operator.invert,
    ast.Not: operator.invert,
    ast.BitXor: operator.xor,
}


@dataclass(frozen=True)
class Gadget:
    """The function is `table[Σ weight·bit mod modulus]`. A sum that cannot occur has None."""

    modulus: int
    weights: list[int]
    table: list[int | None]

    @property
    def windows(self) -> int:
        """An even modulus uses negacyclicity. The margin is q / (4·windows)."""
        return self.modulus if self.modulus % 2 else self.modulus // 2

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.weights))

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"windows": self.windows, "norm": self.norm}


@dataclass(frozen=True)
class Gadgets:
    """The gadgets of the least odd and the least even modulus that was tried."""

    inputs: list[str]
    odd: Gadget | None
    negacyclic: Gadget | None
    #: Moduli below those, at which the search gave up. At all others there are no weights.
    undecided: list[int]

    def to_json(self) -> dict[str, Any]:
        found = {"odd": self.odd, "negacyclic": self.negacyclic}
        return vars(self) | {name: each and each.to_json() for name, each in found.items()}


def find_gadgets(
    function: str | Sequence[int] | Callable[..., object],
    moduli: Iterable[int] = range(2, USUAL_MODULUS + 1),
) -> Gadgets:
    """For an expression, a function of bits, or a truth table whose first input runs fastest.

    >>> found = find_gadgets("a & b ^ c ^ d ^ e")
    >>> found.odd.modulus, found.negacyclic.modulus, found.negacyclic.weights
    (9, 4, [1, 1, 2, 2, 2])
    """
    names, values = _truth_table(function)
    found: dict[int, Gadget] = {}
    undecided = []
    for modulus in moduli:
        if not 2 <= modulus <= MAX_MODULUS:
            raise InputError(f"a modulus must be from 2 to {MAX_MODULUS}, not {modulus}")
        if modulus % 2 in found and found[modulus % 2].modulus < modulus:
            continue
        has_ended, weights = _native.gadget_weights(values, modulus, _STEPS)
        if weights is not None:
            table = dict(zip(weights @ _rows(len(names)) % modulus, map(int, values), strict=True))
            found[modulus % 2] = Gadget(modulus, weights, [*map(table.get, range(modulus))])
        elif not has_ended:
            undecided.append(modulus)
    return Gadgets(names, found.get(1), found.get(0), undecided)


def _rows(inputs: int) -> NDArray[np.int64]:
    """Each input's bit in every row."""
    if not 1 <= inputs <= MAX_INPUTS:
        raise InputError(f"a gadget has 1 to {MAX_INPUTS} inputs, not {inputs}")
    return np.arange(1 << inputs) >> np.arange(inputs)[:, None] & 1


def _truth_table(
    function: str | Sequence[int] | Callable[..., object],
) -> tuple[list[str], list[bool]]:
    if callable(function):
        names = list(inspect.signature(function).parameters)
        return names, _bits([function(*row) for row in _rows(len(names)).T.tolist()])
    if isinstance(function, str) and not re.fullmatch(r"[01,\s]*", function):
        return _of_expression(function.strip())
    values = _bits(
        map(int, re.findall("[01]", function)) if isinstance(function, str) else function
    )
    if len(values).bit_count() != 1:
        raise InputError(f"a truth table has 2, 4, 8, … values, not {len(values)}")
    return [f"x{at}" for at in range(len(_rows(len(values).bit_length() - 1)))], values


def _bits(values: Iterable[object]) -> list[bool]:
    listed = list(values)
    if any(value not in (0, 1) for value in listed):
        raise InputError("a Boolean function gives 0 or 1: write `1 - x` for the negation of x")
    return list(map(bool, listed))


def _of_expression(text: str) -> tuple[list[str], list[bool]]:
    """It is parsed, and never executed. The inputs are in the order of their first use."""
    refusal = InputError(
        f"{text!r:.60} is no Boolean function: write names with &, |, ^, ~ and brackets, in at "
        f"most {_LONGEST_TEXT:,} characters, or a truth table such as 0110"
    )

    def value(node: ast.AST) -> NDArray[np.bool_]:
        match node:
            case ast.Name(name):
                return np.asarray(rows[names.index(name)], dtype=bool)
            case ast.Constant(0 | 1 as bit):
                return np.full(rows.shape[1], bool(bit))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, operands):
                return reduce(_OPERATORS[type(op)], map(value, operands))
        raise refusal

    try:
        tree = ast.parse(text if len(text) <= _LONGEST_TEXT else "", mode="eval").body
        used = {(n.lineno, n.col_offset): n.id for n in ast.walk(tree) if isinstance(n, ast.Name)}
        names = list(dict.fromkeys(used[place] for place in sorted(used)))
        rows = _rows(len(names))
        return names, value(tree).tolist()
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise error if isinstance(error, InputError) else refusal from None
