"""What the head of a statement names: the target of an `=`, or the owner of a block."""

from dataclasses import dataclass
from itertools import pairwise

from orpheus.audit.readers.source.languages import CLOSERS, OPENERS, Language

_DECLARING = {"let", "const", "static", "var", "type"}
_MODIFIERS = {*_DECLARING, "pub", "mut", "ref", "*", "&"}
CONTROL = {"if", "elif", "else", "for", "while", "loop", "match", "switch", "case", "do", "with"}
CONTROL |= {"try", "except", "catch", "finally", "unsafe"}
_TYPES = {"struct", "class", "mod", "namespace", "impl", "enum", "trait", "union"}
_FUNCTIONS = {"fn", "func", "def"}


@dataclass(frozen=True)
class Target:
    """Several names share the items of a tuple."""

    names: tuple[str, ...]
    #: The field that is set, as in `set.lwe_dimension`.
    path: tuple[str, ...] = ()
    is_declared: bool = False
    type: str = ""
    #: False for a pattern or a loop's variable, whose names only hide others.
    is_plain: bool = True


def target_of(head: list[str], language: Language) -> Target | None:
    if not head or head[0] in (".", "template"):
        return None
    if language is Language.C:
        return _declarator(head)
    if head[0] == "pub" and head[1:2] == ["("] and ")" in head:
        head = head[head.index(")") + 1 :]
    skipped = next((at for at, word in enumerate(head) if word not in _MODIFIERS), 0)
    is_declared, rest = bool(_DECLARING & {*head[:skipped]}), head[skipped:]
    if _is_name(rest[0]) and rest[0] not in CONTROL:
        if path := _path(rest[1:]):
            return Target((rest[0],), path)
        count = 1
        while rest[count : count + 1] == [","] and rest[count + 1 :]:
            count += 2
        after = rest[count:]
        if not after or after[0] == ":" or (language is Language.GO and after[0] != "."):
            plain = after[: after.index("<")] if "<" in after else after
            kind = next((word for word in reversed(plain) if _is_name(word)), "")
            return Target(tuple(rest[:count:2]), (), is_declared, kind)
    return Target(tuple(filter(_is_name, rest)), is_declared=is_declared, is_plain=False)


def _declarator(head: list[str]) -> Target | None:
    head = head[1:] if head[:1] == ["else"] else head
    if head and _is_name(head[0]) and (path := _path(head[1:])):
        return Target((head[0],), path)
    if head[:1] and head[0] in CONTROL:
        # `if (fast) n = 500;` has no braces to show that it may not run.
        inner = _declarator(head[len(head) - head[::-1].index(")") :]) if ")" in head else None
        return inner and Target(inner.names, is_plain=False)
    words = [word for word in _outside_brackets(head) if _is_name(word)]
    kind = words[-2] if words[1:] else ""
    return Target((words[-1],), (), bool(kind), kind) if words else None


def _path(words: list[str]) -> tuple[str, ...]:
    """`.a.b`, `->a` or `["a"]`."""
    steps = [word for word in words if word != "]"]
    if len(steps) % 2 or not {*steps[::2]} <= {".", "->", "["}:
        return ()
    return tuple(word.strip("\"'") for word in steps[1::2])


def owner_of(head: list[str], language: Language) -> tuple[str, str]:
    """The kind of block that this opens, "type", "function", "block" or "literal", and its name."""
    if not head:
        return "literal", ""
    words = [word for word in _outside_brackets(head, "<") if _is_name(word)]
    if head[0] in CONTROL:
        return "block", ""
    if keyword := next((word for word in words if word in _FUNCTIONS), None):
        return "function", next(iter(words[words.index(keyword) + 1 :]), "")
    if language is Language.C and "(" in head and head[-1] in (")", "const", "noexcept"):
        # A cast before a brace makes a literal.
        name = head[head.index("(") - 1]
        return ("function", name) if head[0] != "(" else ("literal", "")
    if keyword := next((word for word in words if word in _TYPES), None):
        at = words.index("for" if keyword == "impl" and "for" in words else keyword)
        names = words[:at][-1:] if language is Language.GO else words[at + 1 :]
        return "type", next(iter(names), "")
    return "literal", ""


def declared_names(words: list[str], language: Language) -> list[str]:
    """The names in a list of parameters or of a struct's members, in their order."""
    items: list[list[str]] = [[]]
    for word in _outside_brackets(words, "<"):
        if word == ",":
            items.append([])
        else:
            items[-1].append(word)
    names = []
    for item in items:
        plain = [w for w in (item[: item.index("=")] if "=" in item else item) if _is_name(w)]
        if plain := [word for word in plain if word not in _MODIFIERS]:
            names.append(plain[-1] if language is Language.C else plain[0])
    return [name for name in names if name not in ("self", "cls", "void")]


def _outside_brackets(words: list[str], *also: str) -> list[str]:
    kept, depth = [], 0
    for before, word in pairwise(["", *words]):
        depth += word in OPENERS or (word in also and _is_name(before))
        if not depth:
            kept.append(word)
        closed = word in CLOSERS or (also and word in (">", ">>") and len(word))
        depth = max(depth - (closed or 0), 0)
    return kept


def _is_name(word: str) -> bool:
    return word[:1].isalpha() or word[:1] == "_"
