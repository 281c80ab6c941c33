"""Evaluates constant expressions, in any of the languages. Nothing is compiled or run.

It reads tokens and not the syntax tree. Sage's `^` binds as a power, which Python's grammar does
not know, and one damaged field of a literal must not hide the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from orpheus.audit.readers.source import arithmetic
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.outline import Outline
from orpheus.audit.readers.source.structs import BASE, Struct
from orpheus.audit.readers.unknown import Unknown

_IGNORED_PREFIXES = {"&", "*", "+", "new", "mut", "typename", "const"}
_MAX_TYPE_TOKENS = 24


@dataclass
class Arguments:
    """What stands between two brackets."""

    listed: list[Any]
    named: dict[str, Any]


class Environment(Protocol):
    """What gives names, calls and literals their values."""

    outline: Outline

    def remembered(self, key: object, find: Callable[[], Any]) -> Any: ...
    def name(self, path: list[str], position: int) -> Any: ...
    def member(self, owner: Any, name: str) -> Any: ...
    def call(self, path: list[str], arguments: Arguments, position: int) -> Any: ...
    def method(self, owner: Any, name: str, arguments: Arguments) -> Any: ...
    def literal(self, kind: str, generic: str, arguments: Arguments) -> Any: ...
    def caret(self, base: Any, exponent: Any, position: int) -> Any: ...


def evaluate(program: Environment, start: int, end: int, kind: str = "") -> Any:
    """The value of a stretch of tokens. `kind` is the type of a literal that names none."""
    parser = Parser(program, start, end, kind)
    value = parser.binary(0)
    if parser.position == end or (isinstance(value, Unknown) and type(value) is Unknown):
        return value
    return parser.unknown(f"cannot evaluate the expression at {parser.peek()[:40]!r}")


class Parser:
    def __init__(self, program: Environment, start: int, end: int, kind: str = "") -> None:
        self._program, self._outline, self._kind = program, program.outline, kind
        self._words, self._language = self._outline.words, self._outline.language
        self._ranks = _RANKS[self._language]
        self.position, self._end = start, end
        #: The last struct whose method had no value, and where that struct ends.
        self.receiver: tuple[Struct, int] | None = None

    def peek(self, ahead: int = 0) -> str:
        at = self.position + ahead
        return self._words[at] if at < self._end else ""

    def unknown(self, reason: str) -> Unknown:
        line = self._outline.tokens[min(self.position, self._end - 1)].line
        return Unknown(f"{reason}: write its value in its place", line)

    def binary(self, min_rank: int) -> Any:
        value = self._unary()
        while self._ranks.get(sign := self.peek(), -1) >= min_rank:
            self.position += 1
            other = self.binary(self._ranks[sign] + 1)
            value = self._apply(arithmetic.operate, sign, value, other, self._language)
        return value

    def postfix(self) -> Any:
        start = self.position
        value = self._atom()
        while self.peek() in (".", "->", "[") and self.peek(1):
            owner, end = value, self.position
            value = self._with_origin(self._step(owner), start)
            if isinstance(value, Unknown) and isinstance(owner, Struct) and self.peek(-1) == ")":
                self.receiver = owner, end
        return value

    def _take(self, word: str) -> bool:
        found = self.peek() == word
        self.position += found
        return found

    def _is_word(self, ahead: int = 0) -> bool:
        return bool(self.peek(ahead)) and self._outline.tokens[self.position + ahead].kind == "word"

    def _apply(self, find: Callable[..., Any], *arguments: Any) -> Any:
        """If `find` fails, the result is unknown for the reason that its first unknown input is."""
        try:
            return find(*arguments)
        except LookupError as error:
            reason = f"cannot evaluate {error.args[0]}"
        except (ArithmeticError, TypeError, ValueError):
            reason = "this expression has no value"
        given = [x for a in arguments for x in (a.listed if isinstance(a, Arguments) else [a])]
        causes = [each for each in given if isinstance(each, Unknown)]
        return Unknown(causes[0].reason, causes[0].line) if causes else self.unknown(reason)

    def _unary(self) -> Any:
        signs = 0
        while self.peek() == "-" or self.peek() in _IGNORED_PREFIXES:
            signs, self.position = signs + (self.peek() == "-"), self.position + 1
        if kind := self._c_cast():
            value = self._apply(arithmetic.cast, kind, self._unary())
        else:
            value = self.postfix()
        if self._language is Language.PYTHON and self._take("**"):
            value = self._apply(arithmetic.operate, "**", value, self._unary(), self._language)
        elif self._take("^"):
            value = self._apply(self._program.caret, value, self._unary(), self.position - 1)
        if signs % 2:
            value = self._apply(arithmetic.operate, "-", 0, value, self._language)
        while self._language is Language.RUST and self._take("as") and self.peek():
            value, self.position = (
                self._apply(arithmetic.cast, self.peek(), value),
                self.position + 1,
            )
        return value

    def _c_cast(self) -> str | None:
        if self._language is not Language.C or self.peek() != "(":
            return None
        close = self._outline.closers[self.position]
        if close + 1 < self._end and close - self.position <= 4:
            words = [word for word in self._words[self.position + 1 : close] if word != "std"]
            if words and all(arithmetic.is_cast(word) or word == "::" for word in words):
                self.position = close + 1
                return words[-1]
        return None

    def _step(self, owner: Any) -> Any:
        if self.peek() == "[":
            index = self._arguments().listed
            return self._apply(self._program.member, owner, str(index[0]) if index else "[]")
        name, self.position = self.peek(1), self.position + 2
        if self.peek() != "(":
            return self._apply(self._program.member, owner, name)
        return self._bracket(lambda given: self._apply(self._program.method, owner, name, given))

    def _atom(self) -> Any:
        start, word = self.position, self.peek()
        kind = self._outline.tokens[start].kind if word else ""
        if kind == "number":
            self.position += 1
            return self._apply(arithmetic.number_of, word, self._language)
        if kind == "text":
            self.position += 1
            return word.strip("\"'`")
        if kind == "word":
            return self._with_origin(self._named(), start)
        if word == "{" and start not in self._outline.blocks:
            return self._with_origin(self._literal(self._kind, ""), start)
        if word in ("(", "["):
            return self._enclosed()
        return self.unknown(f"cannot evaluate the expression at {word[:40]!r}")

    def _enclosed(self) -> Any:
        start, close = self.position, self._outline.closers[self.position]
        if close + 1 < self._end and self._words[close + 1] == "{" and self._language is Language.C:
            self.position = close + 1
            return self._with_origin(self._literal(self._words[close - 1], ""), start)
        is_tuple = self._words[start] == "[" or self._words[close - 1] == ","
        return self._bracket(lambda x: x.listed if is_tuple or len(x.listed) != 1 else x.listed[0])

    def _named(self) -> Any:
        start, path, generic = self.position, [self.peek()], ""
        self.position += 1
        # A dot is a member's if a value stands before it, and else a module's.
        dot = "::" if self._outline.find(path[0], start) or self._language is Language.RUST else "."
        while True:
            generic = self._generic() or generic
            if self.peek() not in ("::", dot) or not self._is_word(1):
                break
            path.append(self.peek(1))
            self.position += 2
        if path == ["vec"] and self._take("!"):
            return self._enclosed()
        if self.peek() == "(":
            path = [generic] if path[-1] == "static_cast" else path
            return self._bracket(lambda given: self._apply(self._program.call, path, given, start))
        if self.peek() == "{" and self.position not in self._outline.blocks:
            return self._literal(path[-1], generic)
        return self._apply(self._program.name, path, start)

    def _generic(self) -> str | None:
        """The last word of a type's arguments, as in `Literal[uint32]{` or `Modulus::<u64>::`."""
        first = self.position + (self.peek() == "::")
        opener = self._words[first] if first < self._end else ""
        if opener == "[" and self._language is Language.GO:
            last = self._outline.closers[first]
        elif opener == "<" and (first > self.position or self._language is Language.C):
            span = range(first, min(first + _MAX_TYPE_TOKENS, self._end))
            last = next((at for at in span if self._words[at] == ">"), self._end)
        else:
            return None
        if last + 1 >= self._end or self._words[last + 1] not in ("{", "(", "::"):
            return None
        self.position = last + 1
        return self._words[last - 1]

    def _literal(self, kind: str, generic: str) -> Any:
        return self._bracket(lambda x: self._apply(self._program.literal, kind, generic, x), kind)

    def _bracket(self, meaning: Callable[[Arguments], Any], kind: str = "") -> Any:
        """Each bracket is evaluated once, however many expressions around it ask."""
        opener = self.position
        value = self._program.remembered(opener, lambda: meaning(self._arguments(kind)))
        self.position = self._outline.closers[opener] + 1
        return value

    def _arguments(self, kind: str = "") -> Arguments:
        opener, words = self.position, self._words
        close = self._outline.closers[opener]
        found, bases = Arguments([], {}), dict[str, Any]()
        is_struct = words[opener] == "{"
        for start, end in self._outline.items(opener + 1, close):
            end -= words[end - 1] == ";" and end - 1 > start
            start += is_struct and words[start] == "." and self._language is Language.C
            if words[start] in ("..", "**"):
                base = evaluate(self._program, start + 1, end)
                own = dict(base) if isinstance(base, dict) else {BASE: base}
                # Rust's base gives what is missing, and Python's overrides what came before.
                (bases if words[start] == ".." else found.named).update(own)
            elif end - start > 2 and words[start + 1] in (":", "="):
                name, value = words[start].strip("\"'"), evaluate(self._program, start + 2, end)
                if name in found.named and self._language is not Language.PYTHON:
                    line = self._outline.tokens[start].line
                    value = Unknown(f"{name} is given twice: keep one", line)
                found.named[name] = value
            elif is_struct and end - start == 1 and self._language is Language.RUST:
                found.named[words[start]] = evaluate(self._program, start, end)
            else:
                # The items of an array have its type, and need not name it.
                found.listed.append(evaluate(self._program, start, end, kind))
        self.position = close + 1
        return Arguments(found.listed, bases | found.named)

    def _with_origin(self, value: Any, start: int) -> Any:
        if isinstance(value, Struct) and value.origin is None and not value.shipped:
            value.origin = self._outline, start, self.position
        return value


_RANKS = {language: arithmetic.precedences(language) for language in Language}
