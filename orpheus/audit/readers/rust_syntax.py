"""Just enough of Rust's syntax to evaluate constant expressions. Nothing is compiled or run."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_TOKEN = re.compile(
    r"""(?P<remark>//[^\n]*)
    |(?P<skip>\s+|\#!?\[[^\]\n]*\])
    |(?P<comment>/\*)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)')
    |(?P<number>(?:0x[\da-fA-F_]+|0b[01_]+|0o[0-7_]+
        |\d[\d_]*(?:\.(?![.a-zA-Z_])[\d_]*)?(?:[eE][+-]?[\d_]+)?))(?:[uif](?:\d+|size))?
    |(?P<word>[^\W\d]\w*)
    |(?P<sign>::|\.\.|<<|>>|->|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_LARGEST_SHIFT = 128


def _divide(a: Any, b: Any) -> Any:
    return math.trunc(a / b) if isinstance(a, int) and isinstance(b, int) else a / b


def _shift_left(a: Any, b: Any) -> Any:
    if b > _LARGEST_SHIFT:
        raise OverflowError
    return a << b


# From the loosest binding to the tightest.
_OPERATORS: list[dict[str, Callable[[Any, Any], Any]]] = [
    {"<<": _shift_left, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide},
]


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    line: int


class RustError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def tokens(text: str) -> Iterator[Token]:
    """Comments of both sorts have the kind "remark"."""
    position, line = 0, 1
    while match := _TOKEN.match(text, position):
        kind, end = str(match.lastgroup), match.end()
        if kind == "comment":
            depth = 1
            while depth:
                edge = _COMMENT_EDGE.search(text, end)
                if edge is None:
                    raise RustError(line, "this comment is never closed")
                depth, end = depth + (1 if edge[0] == "/*" else -1), edge.end()
            yield Token("remark", text[position:end], line)
        elif kind != "skip":
            yield Token(kind, match[kind], line)
        line += text.count("\n", position, end)
        position = end
    yield Token("end", "the end of the file", line)


class Evaluator:
    """Evaluates one expression. Struct literals become dictionaries.

    `constant` and `call` give the meaning of a path, and raise `LookupError` where it has none.
    """

    def __init__(
        self,
        source: list[Token],
        position: int,
        constant: Callable[[list[str]], Any],
        call: Callable[[list[str], list[Any]], Any],
    ) -> None:
        self._source, self.position = source, position
        self._constant, self._call = constant, call

    def evaluate(self) -> Any:
        try:
            return self._binary(0)
        except LookupError as error:
            message = f"cannot evaluate {error.args[0]}: write its value in its place"
        except (ArithmeticError, TypeError, ValueError):
            message = "this expression has no value: write a plain number"
        raise RustError(self._source[self.position - 1].line, message)

    def _peek(self) -> Token:
        return self._source[self.position]

    def _take(self, text: str) -> bool:
        found = self._peek().text == text
        self.position += found
        return found

    def _expect(self, wanted: str) -> Token:
        token = self._peek()
        if wanted != (token.kind if wanted == "word" else token.text):
            wanted = "a name" if wanted == "word" else wanted
            raise RustError(token.line, f"expected {wanted} but found {token.text[:40]!r}")
        self.position += 1
        return token

    def _binary(self, level: int) -> Any:
        if level == len(_OPERATORS):
            return self._cast()
        value = self._binary(level + 1)
        while apply := _OPERATORS[level].get(self._peek().text):
            self.position += 1
            other = self._binary(level + 1)
            if not all(isinstance(x, int | float) and abs(x) < 1e300 for x in (value, other)):
                raise TypeError
            value = apply(value, other)
        return value

    def _cast(self) -> Any:
        value = self._unary()
        while self._take("as"):
            value = float(value) if self._expect("word").text[0] == "f" else int(value)
        return value

    def _unary(self) -> Any:
        if self._take("-"):
            return -self._unary()
        value = self._atom()
        while self._take("."):
            name = self._expect("word").text
            value = self._call([name], [value, *self._list()]) if self._take("(") else value[name]
        return value

    def _atom(self) -> Any:
        token = self._peek()
        if token.kind == "number":
            self.position += 1
            digits = token.text.replace("_", "")
            if digits[:2] in ("0x", "0b", "0o"):
                return int(digits, 0)
            return int(digits) if digits.isdigit() else float(digits)
        if self._take("("):
            value = self._binary(0)
            self._expect(")")
            return value
        path = [self._expect("word").text]
        while self._take("::"):
            if self._take("<"):
                self._expect("word")
                self._expect(">")
            else:
                path.append(self._expect("word").text)
        if self._take("("):
            return self._call(path, self._list())
        return self._struct() if self._take("{") else self._constant(path)

    def _list(self) -> list[Any]:
        values = []
        while not self._take(")"):
            values.append(self._binary(0))
            if self._peek().text != ")":
                self._expect(",")
        return values

    def _struct(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while not self._take("}"):
            if self._take(".."):
                fields = dict(self._binary(0)) | fields
            else:
                name = self._expect("word")
                if name.text in fields:
                    raise RustError(name.line, f"{name.text} is given twice: keep one")
                has_value = self._take(":")
                fields[name.text] = self._binary(0) if has_value else self._constant([name.text])
            if self._peek().text != "}":
                self._expect(",")
        return fields
