"""Just enough of Rust's syntax to evaluate constant expressions. Nothing is compiled or run."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pygments import token as kinds  # type: ignore[import-untyped]
from pygments.lexer import bygroups, inherit  # type: ignore[import-untyped]
from pygments.lexers.rust import RustLexer  # type: ignore[import-untyped]

_NUMBER = (
    r"(0x[\da-fA-F_]+|0b[01_]+|0o[0-7_]+"
    r"|\d[\d_]*(?:\.(?![.a-zA-Z_])[\d_]*)?(?:[eE][+-]?[\d_]+)?)([uif](?:\d+|size))?"
)
_KINDS = {
    kinds.Number: "number",
    kinds.Name: "word",
    kinds.String: "text",
    kinds.String.Char: "text",
}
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


class _Lexer(RustLexer):  # type: ignore[misc]
    """A highlighter may cut `2.0.powi` after `2.`, and `<<` in two. An evaluator may not."""

    tokens = {  # noqa: RUF012
        "base": [
            (_NUMBER, bygroups(kinds.Number, kinds.Whitespace)),
            (r"""(?!b["']|b?r#*")[^\W\d]\w*""", kinds.Name),
            (r"::|\.\.|<<|>>|->|[:$]|'(?=\w+\b(?!'))", kinds.Punctuation),
            inherit,
        ]
    }


def tokens(text: str) -> Iterator[Token]:
    """Comments of both sorts have the kind "remark". Attributes are passed over."""
    # The lexer knows a line comment by its line's end.
    pieces, line = _Lexer().get_tokens_unprocessed(text + "\n"), 1
    for _, kind, piece in pieces:
        rest = (later for _, _, later in pieces)
        if piece.startswith("/*"):
            piece += _until_closed(rest, "/*", "*/", line, "comment")
        elif piece in ("#[", "#!["):
            piece += _until_closed(rest, "[", "]", line, "attribute")
        elif piece in ('"', 'b"'):
            piece += _until_closed(rest, None, '"', line, "string")
        if piece.startswith(("//", "/*")):
            yield Token("remark", piece.removesuffix("\n"), line)
        elif kind not in kinds.Whitespace and kind not in kinds.Comment:
            yield Token(_KINDS.get(kind, "sign"), piece, line)
        line += piece.count("\n")
    yield Token("end", "the end of the file", line - 1)


def _until_closed(pieces: Iterator[str], opens: str | None, ends: str, line: int, what: str) -> str:
    taken, depth = [], 1
    for piece in pieces:
        if piece == '"' and what == "attribute":
            piece += _until_closed(pieces, None, '"', line, "string")
        taken.append(piece)
        depth += (piece == opens) - (piece == ends)
        if not depth:
            return "".join(taken)
    raise RustError(line, f"this {what} is never closed")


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
