"""The contexts that a program asks OpenFHE for, by the four forms of `GenerateBinFHEContext`."""

import re
from collections.abc import Iterator
from typing import Any

from orpheus.audit.readers import openfhe
from orpheus.audit.readers.source.expressions import evaluate
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.unknown import Symbol
from orpheus.audit.stated import StatedSet
from orpheus.errors import InputError
from orpheus.libraries.openfhe.shipped import NAMES

#: The parameters of each form, and the members of `BinFHEContextParams`, from `binfhecontext.h`.
_NAMED, _OWN = ["set", "method"], ["params", "method"]
_FOR_FUNCTIONS = ["set", "arbFunc", "logQ", "N", "method", "timeOptimization"]
_NUMBERS = ["n", "N", "q", "Q", "std", "baseKS", "baseG", "baseR", "keyDist", "method", "autoKeys"]
_MEMBERS = """numberBits cyclOrder latticeParam mod modKS baseKS gadgetBase baseRK numAutoKeys
    keyDist stdDev""".split()  # noqa: SIM905
_WIDE_GATE = re.compile(r"(?:AND|OR)([34])")


def calls_in(program: Program) -> Iterator[tuple[int, int]]:
    """The position of each call's name, and of its last bracket."""
    outline = program.outline
    for position, word in enumerate(outline.words):
        if word == "GenerateBinFHEContext" and position + 1 in outline.closers:
            is_definition = word in outline.definitions or outline.words[position - 1] == "void"
            if not is_definition:
                yield position, outline.closers[position + 1]


def context_of(program: Program, position: int, place: str) -> StatedSet:
    """Raises InputError if an argument is not known."""
    outline, listed, named = program.outline, [], {}
    for start, end in outline.items(position + 2, outline.closers[position + 1]):
        if outline.words[start + 1] == "=":
            named[outline.words[start]] = _plain(evaluate(program, start + 2, end))
        else:
            listed.append(_plain(evaluate(program, *_braced(program, start, end))))
    first = listed[0] if listed else named.get("set")
    use = _use(program)

    def given(names: list[str]) -> dict[str, Any]:
        return dict(zip(names, listed, strict=False)) | named

    if isinstance(first, list):
        first = dict(zip(_MEMBERS, first, strict=False))
    if isinstance(first, dict):
        return struct_of(program, first | given(_OWN), place)
    if first not in NAMES and len(listed) + len(named) <= len(_FOR_FUNCTIONS):
        raise InputError(f"{place}: the set that this call takes is not known: name it in the call")
    if first not in NAMES:
        return openfhe.from_numbers(given(_NUMBERS), place, program.hints, use)
    if isinstance(given(_FOR_FUNCTIONS).get("arbFunc"), int):
        return openfhe.for_functions(given(_FOR_FUNCTIONS), place)
    return openfhe.named_set(first, place, program.hints, given(_NAMED).get("method", "GINX"), use)


def struct_of(program: Program, struct: dict[str, Any], place: str) -> StatedSet:
    """The context of a `BinFHEContextParams`."""
    members = {name: _plain(value) for name, value in struct.items()}
    return openfhe.from_members(members, place, program.hints, _use(program))


def _use(program: Program) -> openfhe.Use:
    """The widest gate that the program names sets the encoding."""
    words = program.outline.words
    widths = [2 * int(gate[1]) for gate in map(_WIDE_GATE.fullmatch, words) if gate]
    return openfhe.Use(max(widths, default=None), "EvalFunc" in words)


def _braced(program: Program, start: int, end: int) -> tuple[int, int]:
    """`BinFHEContextParams own{…}` has no `=`, so the outline does not know `own`."""
    words = program.outline.words
    declared = ["BinFHEContextParams", *words[start:end], "{"]
    found = [at + 2 for at in range(start) if words[at : at + 3] == declared]
    is_changed = any(words[at : at + 2] == [words[start], "."] for at in range(start))
    if len(found) != 1 or is_changed:
        return start, end
    return found[0], program.outline.closers[found[0]] + 1


def _plain(value: Any) -> Any:
    """An enum's variant stands for its name."""
    return value.name if isinstance(value, Symbol) else value
