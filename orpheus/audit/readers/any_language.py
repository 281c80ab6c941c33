"""Reads names and values in a language, or a construct, that has no reader of its own.

Whatever gives a name a value is written again as a C++ constant, on the same line and in the same
brackets, and the rest is dropped. The source reader then works the values out and groups them.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from orpheus.audit.readers.comments import without_comments
from orpheus.audit.readers.fields import count_core, field_of_value, quantity_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.mentions import field_within
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings
from orpheus.audit.readers.source import read_constants

#: There `^` is an exclusive or, and `/` may round down.
_LIKE_C = """c h cc cpp cxx hh hpp hxx inc cu cuh rs go py java kt kts scala cs fs swift zig dart d
    js mjs cjs jsx ts tsx rb php pl sol v sv svh groovy gradle ml"""
_NAME = r"[^\W\d][\w.-]*+"
_TYPE = r"[ \t]*+::?[ \t]*+[^\W\d][\w.<>\[\]{}?]*+"
#: A name with its sign, a name before a bracket or a bare number, or anything else in one piece.
_PIECE = re.compile(
    rf"""(?!(?:public|private|protected|default|else|noexcept|parameter)\b)(?P<label>{_NAME}|"{_NAME}"|'{_NAME}')[]*]?"""
    rf"(?:(?:{_TYPE})?[ \t]*+(?::=|<-|=>|=(?!=))|[ \t]*+:(?!:))\s*+"
    rf"|(?P<word>{_NAME})(?:[ \t]*+(?P<call>(?=[({{]))|(?P<spaced>[ \t]++(?=\d)))?"
    r'|"(?:[^"\\\n]|\\.)*+"|\d[\w.]*+|\s++|.'
)
_FUNCTION = re.compile(r"^([ \t]*+)(?:function|def|proc)\b[^{\n]*+\n(?:\1[ \t].*+\n|\n)*+", re.M)
_SIGNATURE = re.compile(r"\b(\w++)[ \t]*+\(([^()]++)\)|\bstruct (\w++)\n((?:.*+\n){1,40}?)end\b")
_NUMBER = re.compile(r"(?<![\w.])\.?\d")
_TYPES = re.compile(
    r"(?i)str(?:ing)?|symbol|text|bool(?:ean)?|number|double|[a-z]*(?:int|float)\d*"
)
_NUMERIC = {"p", "q", "norm", "perr", "security", "message_modulus", "carry_modulus", "sparse"}
_SPELLINGS = (
    (re.compile(r"'([^'\"\n]*)'"), r'"\1"'),
    (re.compile(r"^[:.](?=[^\W\d])|\$|\bnew |\b(?:this|self)\.|\s+as \w+$|\s*\\$"), ""),
    (re.compile(r"(?<=[\d.])[dDf](?=[-+]\d)"), "e"),
    (re.compile(r"\*\*|\^\^"), "^"),
    (re.compile(r"\b(?:shl|lsl)\b"), "<<"),
    (re.compile(r"\b(U?Int\d*|Float\d*|Double)(?=\()"), lambda match: match[1].lower()),
)
_EXPRESSION = re.compile(r'"[^"\\\n]*"|(?:[\w\s.,+*^()<:-]|/(?![/*]))+')
_UNKNOWN = "value_at_run_time()"
_MAX_DEPTH = 40

#: A name, the position of its value, and that value's text or members. A block has no name.
Item = tuple[str, int, "str | list[Item]"]


def read_any_language(text: str, path: Path, hints: Hints) -> Findings:
    code, remarks = without_comments(text, path)
    code = _FUNCTION.sub(lambda match: "{" + match[0][1:-1] + "}\n", code + "\n")
    reader = _Reader(code, path.suffix.lower().lstrip(".") in _LIKE_C.split())
    found = read_constants(reader.constants(), text, path, hints)
    found.remarks += remarks
    return found


class _Reader:
    def __init__(self, code: str, is_like_c: bool) -> None:
        self._code, self._is_like_c = code, is_like_c
        self._signatures, self._names = dict(_signatures(code)), set[str]()
        self._position = self._written = 0

    def constants(self) -> str:
        items: list[Item] = []
        while self._position < len(self._code):
            items += self._items(0)
        return "".join(self._as_cpp(items, is_struct=False))

    def _items(self, depth: int) -> list[Item]:
        """Up to the bracket that closes this one."""
        if depth > _MAX_DEPTH:
            raise RecursionError
        items: list[Item] = []
        label, owner = "", ""
        while piece := _PIECE.match(self._code, self._position):
            start, self._position = piece.span()
            word, end = piece["word"] or "", piece.end()
            if piece["label"]:
                label = _identifier(piece["label"])
                if (value := self._value(end)) is not None:
                    items, label = items + self._constant(label, end, value), ""
            elif word and piece["call"] is not None and (given := self._call(word, end)):
                # `std = Sigma(4e-6)` only wraps its number, and `std = Variance(…)` changes it.
                is_wrapped = _is_a_field(label) and not re.search("(?i)var|log", word)
                is_named = is_wrapped or (label and isinstance(given[2], list))
                items, label = [*items, (label if is_named else given[0], *given[1:])], ""
            elif piece["spaced"] and _is_a_field(word) and (value := self._value(end)):
                items += self._constant(_identifier(word), end, value)
            elif piece[0] in "([{":
                inner = self._items(depth + 1)
                # A bracket around one value, as in `set(N 1024)`, is no scope.
                is_kept = inner[1:] or (label and inner)
                items += [(label or f" {_identifier(owner)}", start, inner)] if is_kept else inner
                label = ""
            elif piece[0] in ")]}":
                break
            owner = word or (owner if piece[0].isspace() else "")
        return items

    def _value(self, start: int) -> str | None:
        """The expression that begins here. None if a bracket of named values comes first."""
        code, depth, at = self._code, 0, start
        while piece := _PIECE.match(code, at):
            word, before, after = piece[0], code[at - 1], code[piece.end() : piece.end() + 2]
            is_nested = (depth and piece["label"]) or (word == "{" and at == start)
            if is_nested or (piece["call"] is not None and self._parameters(piece["word"])):
                return None
            is_comma = word == "," and not (before.isdigit() and after[:1].isdigit())
            goes_on = before in "+-*/^" or re.match(r"[+*/^?] ", after)
            is_break = word.isspace() and (
                ("\n" in word and not goes_on) or re.match(r"--|:\w", after)
            )
            is_next = piece["label"] and before.isspace() and "?" not in code[start:at]
            if not depth and (is_comma or is_break or is_next or word in ";)]}"):
                break
            depth, at = depth + (word in "([{") - (word in ")]}"), piece.end()
        self._position = at
        return code[start:at].strip()

    def _parameters(self, callee: str) -> list[str]:
        """A call with a field's name gives that field."""
        name = callee.rpartition(".")[2]
        return self._signatures.get(name) or [name] * _is_a_field(name)

    def _call(self, word: str, opener: int) -> Item | None:
        """`lweDimension(700)`, or a call whose parameters' names are those of a set."""
        names = self._parameters(word)
        items: list[Item] = []
        self._position = opener
        for number, label in enumerate(names, 1):
            start = self._position = self._position + 1
            value = self._value(start + len(re.split(r"\S", self._code[start : start + 200])[0]))
            self._position += len(re.split(r"\S", self._code[self._position :][:200])[0])
            ends = ")}" if number == len(names) else ","
            if not value or self._code[self._position : self._position + 1] not in ends:
                break
            items += self._constant(
                _identifier(re.sub("(?i)^(?:set|with)", "", label)), start, value
            )
        else:
            if items and len(items) == len(names):
                self._position += 1
                return items[0] if len(names) == 1 else (f" {_identifier(word)}", opener, items)
        self._position = opener
        return None

    def _constant(self, label: str, start: int, written: str) -> list[Item]:
        """None for a declaration, or for a parameter that is only handed on."""
        is_exclusive_or = self._is_like_c and "^" in written and written[:1] not in "\"'"
        value = " ".join(written.split())
        for spelling, usual in _SPELLINGS:
            value = spelling.sub(usual, value)
        is_rounded = "/" in value and not re.search(r"\d[.e]|pow|\^|double|float", value)
        if not (_NUMBER.search(value) or (self._names - {label}) & {*re.findall(r"\w+", value)}):
            field = field_within(label) or field_of_value(label, value.strip('"'))
            is_numeric = count_core([field]) or quantity_of(field or "") in _NUMERIC
            if is_numeric or _TYPES.fullmatch(value) or value.lower() == label.lower():
                return []
        if is_exclusive_or or (is_rounded and self._is_like_c) or not _EXPRESSION.fullmatch(value):
            value = _UNKNOWN
        elif re.fullmatch(r"[\d.e-]+(?:,[\d.e-]+)+", value, re.IGNORECASE):
            value = f'"{value}"'
        if _NUMBER.search(value):
            self._names.add(label)
        return [(label, start, value if value[:1] == '"' else value.replace("/", "*1.0/"))]

    def _as_cpp(self, items: list[Item], is_struct: bool) -> Iterator[str]:
        for label, position, value in items:
            yield "\n" * self._code.count("\n", self._written, position)
            self._written = max(self._written, position)
            head, tail = (f".{label} = ", ", ") if is_struct else (f"auto {label} = ", "; ")
            if isinstance(value, str):
                yield head + value + tail
            elif not label.startswith(" ") and _is_a_struct(value):
                yield from (head, "{", *self._as_cpp(_members(value), True), "}", tail)
            else:
                yield from (f"namespace {label} {{", *self._as_cpp(value, False), "} ")


def _members(items: list[Item]) -> list[Item]:
    """Without the brackets of a lone call, as in `Lwe({…})`."""
    while len(items) == 1 and items[0][0].startswith(" ") and isinstance(items[0][2], list):
        items = items[0][2]
    return items


def _is_a_struct(items: list[Item]) -> bool:
    members = _members(items)
    labels = {label for label, _, _ in members if not label.startswith(" ")}
    inner = (value for _, _, value in members if isinstance(value, list))
    return len(labels) == len(members) and all(map(_is_a_struct, inner))


def _signatures(code: str) -> Iterator[tuple[str, list[str]]]:
    """The types and functions whose parameters are a set's fields."""
    for match in _SIGNATURE.finditer(code):
        items = match[2].split(",") if match[1] else match[4].strip().split("\n")
        words = [re.findall(r"[^\W\d]\w*", each.partition("=")[0]) or [""] for each in items]
        names = [next(filter(field_within, reversed(each)), each[-1]) for each in words]
        is_declared = not _NUMBER.search(re.sub("=[^,]*", "", ",".join(items)))
        if is_declared and count_core(map(field_within, names)) >= FIELDS_OF_A_SET:
            yield match[1] or match[3], names


def _is_a_field(label: str) -> bool:
    return field_within(label) not in (None, "name", "message")


def _identifier(label: str) -> str:
    return re.sub(r"\W", "_", re.sub(r"^(?:this|self)\.", "", label.strip("\"'")))
