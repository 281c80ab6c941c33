"""Scans a file's raw text for parameters that no reader took, so that they cannot pass."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orpheus.audit.readers.comments import without_comments
from orpheus.audit.readers.fields import count_core, field_of, quantity_of, stems_of
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings, shown
from orpheus.audit.readers.sections import plain_value
from orpheus.audit.stated import Unjudged

#: A name, at most a type and some punctuation, and a number that is the whole value or begins it.
_MENTION = re.compile(
    r"(?<![\w.-])-{0,2}\.?(?!parameter\b)([^\W\d][\w.-]{0,80}+)"
    r"(?:[ \t]*::?[ \t]*[^\W\d][\w.]*+(?=[ \t]*:?=))?"
    r"""(?:["'`*]*[ \t]*(?::=|<-|=>|[=:({>|])|["'`]?,?\s+"?value"?[=:]|[ \t])[ \t"'`]*"""
    r"(\d[\d_]*+(?:\.\d*)?+(?:[eE][-+]?\d+)?+)"
    r"(?P<goes_on>\w*\.?[a-z]+\(|\w*[ \t]*(?:[-+*/^] ?[\w(*^-]|,\d|<<|shl))?"
)
#: A dimension whose name is clear from the section or the struct that it stands in.
_IN_A_SECTION = re.compile(
    r"(?<![a-z])(?:lwe|small_?key|short_?key)\w{0,12}\W{1,30}(?:[\w.-]{1,30}\W{1,30}){0,5}?"
    r"((?-i:n)|dim|dimension|size)[\"']?[ \t]*[:=>][ \t\"']*(\d{3,4})\b",
    re.IGNORECASE,
)
#: Eight or more bare numbers in a bracket, or in brackets inside it.
_BARE = r"[-+]?\d[\w.]{0,30}+(?:(?:(?<=e)|\^|\*\*)[-+]?\d[\w.]{0,9}+)?+"
_NUMBERS = re.compile(rf"[(\[{{]\s*+(?:{_BARE}[\s)\]}}]*+,[\s(\[{{]*+(?:\w++[({{])?+){{7,20}}")
#: Bare names, and then bare numbers.
_TABLE = re.compile(r"^([^\n=:;(]{10,400}+)\n[\s|=+-]*+(?:[^\n\d]{0,40}+\d[\d.e^-]*+){4}", re.M)
_DEGREES = {2**each for each in range(8, 18)}
_NOT_A_KEYS = re.compile("max|min|big|large|input|output|total|limit", re.IGNORECASE)
#: Names that only TFHE has. A settings file may change one field of a stock set.
_OF_TFHE = re.compile(
    r"lwe|polynomial.?size|(?<![a-z])(?:pbs|ks).?(?:base|level)|(?:message|carry).?modulus"
    r"|max.?noise.?level",
    re.IGNORECASE,
)
_MAX_FRACTION = 2**-8


@dataclass(frozen=True)
class _Mention:
    label: str
    field: str
    #: None if it only begins an expression.
    value: float | None
    position: int

    @property
    def is_of_a_key(self) -> bool:
        """Whether its name alone says that it is a key's dimension or noise."""
        is_named = "lwe" in self.label.lower() and not _NOT_A_KEYS.search(self.label)
        return is_named and quantity_of(self.field) in ("n", "lwe_sigma", "glwe_sigma")


@functools.lru_cache(maxsize=4096)
def field_within(label: str) -> str | None:
    """The field that a name gives, whatever words mark its set.

    >>> field_within("APP_LWE_DIMENSION"), field_within("setPolynomialSize")
    ('n', 'N')
    """
    return next(filter(None, (field_of(stem) for _, stem in stems_of(label))), None)


def gives_numbers(text: str) -> bool:
    """Whether it gives numbers to the names of a set or of a key."""
    return bool(_relevant(text, is_prose=False))


def changed_settings(text: str, path: Path) -> list[Unjudged]:
    """For a settings file in which no whole set was found."""
    code = without_comments(text, path)[0] if _settings(text) else ""
    for label, position in _settings(code)[:1]:
        line = code.count("\n", 0, position) + 1
        reason = (
            f"{path}, line {line}: {shown(label)} is a part of a set, and the rest is not in this "
            "file: write that set out whole"
        )
        return [Unjudged(path.name, reason)]
    return []


def _settings(text: str) -> list[tuple[str, int]]:
    """With a bare name, as a table's head has it, or with its number."""
    head, _, rows = text.lstrip().partition("\n")
    is_table = re.fullmatch(r"[\w\t ,;]+", head.strip()) and rows[:1].isdigit()
    names = re.finditer(r"(\w+)", head) if is_table else _MENTION.finditer(text)
    return [
        (name[1], name.start())
        for name in names
        if _OF_TFHE.search(name[1]) and field_within(name[1])
    ]


def unread_numbers(
    text: str, path: Path, found: Findings, is_prose: bool = False
) -> list[Unjudged]:
    """The first number that belongs to a set or a key, and is in none that was found."""
    known = set(numbers_in(found))

    def unread(code: str) -> list[_Mention]:
        mentions = _relevant(code, is_prose)
        if not found:
            return mentions
        of_keys = (each for each in mentions if each.is_of_a_key or each.field == "numbers")
        # The source reader follows tfhe-rs's own type, also where a later statement replaces it.
        untyped = (each for each in of_keys if each.label != "LweDimension")
        return [each for each in untyped if each.value and each.value not in known]

    # The reader has named what it left. Comments are only looked for if they may matter.
    if found.left or found.own or not unread(text):
        return []
    code = text if is_prose else without_comments(text, path)[0]
    for first in unread(code)[:1]:
        line = code.count("\n", 0, first.position) + 1
        reason = (
            f"{path}, line {line}: {shown(first.label)} seems to belong to a set that the audit "
            "cannot read: write that set as TOML, with one name for each number"
        )
        return [Unjudged(path.name, reason)]
    return []


def _relevant(text: str, is_prose: bool) -> list[_Mention]:
    mentions = [
        _Mention(
            match[1], field, None if match["goes_on"] else float(match[2].replace("_", "")), at
        )
        for match in _MENTION.finditer(text)
        if (field := field_within(match[1])) and count_core([field]) and (at := match.start()) >= 0
    ]
    fields = {each.field for each in mentions}
    # Any program may have an n, an N, a k and an l.
    is_a_set = count_core(fields) >= FIELDS_OF_A_SET + ({"n", "N", "k"} <= fields)
    has_noise = any(quantity_of(field).endswith("sigma") for field in fields)
    if is_prose:
        return [*(mentions if is_a_set and has_noise else ()), *_tables(text)]
    named = [each for each in mentions if is_a_set or each.is_of_a_key]
    nested = (
        _Mention(f"lwe.{match[1]}", "n", float(match[2]), match.start(1))
        for match in _IN_A_SECTION.finditer(text)
    )
    return [*named, *nested, *_lists(text), *_tables(text)]


def _lists(text: str) -> Iterator[_Mention]:
    """Numbers without names: a dimension first, and somewhere a ring's degree and a noise."""
    for match in _NUMBERS.finditer(text):
        items = (each.rstrip("fFdL") for each in re.findall(_BARE, match[0]))
        numbers = [number.value for item in items for number in readings(item)[:1]]
        whole = [each for each in numbers if each % 1 == 0 and each > min(_DEGREES)]
        has_noise = any(0 < each < _MAX_FRACTION for each in numbers)
        if has_noise and len(whole) > 1 and _DEGREES.intersection(whole):
            yield _Mention("a list of numbers", "numbers", min(whole), match.start())


def _tables(text: str) -> Iterator[_Mention]:
    for match in _TABLE.finditer(text):
        if count_core(map(field_of, re.findall(r"\w+", match[1]))) > FIELDS_OF_A_SET:
            yield _Mention("a table", "table", None, match.start())


def numbers_in(found: Findings) -> Iterator[float]:
    """All that the sets and side keys which were found are made of."""
    cells = (cell for x in found.records for cell in (*x.cells.values(), *x.unread))
    pending = [*(cell.value for cell in cells), *(dict(part.fields) for part in found.parts)]
    while pending:
        if isinstance(value := plain_value(pending.pop()), dict):
            pending += value.values()
        else:
            yield from (number.value for number in readings(value))
