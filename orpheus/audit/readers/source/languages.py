"""The languages that are read, and their tokens. Each comes out with braces and semicolons."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import groupby
from typing import Any

from pygments import token as kinds  # type: ignore[import-untyped]
from pygments.lexer import include, inherit  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]


class Language(Enum):
    """Each value is pygments' name. C is read as C++, and Sage as Python."""

    RUST = "rust"
    GO = "go"
    C = "cpp"
    PYTHON = "python"


#: By a file's suffix, or by the word after a Markdown fence.
BY_SUFFIX = {
    suffix: language
    for language, suffixes in {
        Language.RUST: "rs rust",
        Language.GO: "go golang",
        Language.C: "c h cc cpp cxx hh hpp hxx inc cu cuh c++",
        Language.PYTHON: "py sage python pycon",
    }.items()
    for suffix in suffixes.split()
}
#: For pasted text. The first that matches wins.
_SIGNS = {
    Language.GO: r"^package \w+$|ParametersLiteral\[",
    Language.RUST: (
        r"Parameters\s*(?:\{|::(?:try_)?new\b|=\s*\w+(?:::\w+)*\s*;)|Config(?:Builder)?::\w+\("
        r"|^[ \t]*(?:pub )?(?:const \w+: |let (?:mut )?\w+.{0,80}=.*;$|use \w+::)|LweDimension\(\d"
    ),
    Language.C: r"^[ \t]*(?:#include|#define|(?:static )?const(?:expr)? [\w:]+ .{1,99}=.*;)",
    Language.PYTHON: r"LWE\.?Parameters\(|^(?:import \w+$|from [\w.]+ import |def \w+\(|class \w+)",
}
_DIGITS = r"\d(?:[\d_]|'\d)*"
_EXPONENT = r"(?:[eE][-+]?\d[\d_]*)?"
_BASED = r"0[xX](?:[\da-fA-F_]|'[\da-fA-F])+|0[bo][\d_]+"
_SIGN = r"::|\.\.\.?|<<=?|>>=?|->|=>|:=|\*\*|&&|\|\||[-+*/|&^%<>=!]=|[][(){}:;,.$?@=<>*&|+-]"
_BLOCK_WORDS = {"def", "class", "if", "elif", "else", "for", "while", "with", "try", "except"}
_BLOCK_WORDS |= {"finally", "async"}
_PROMPT = re.compile(r"^[ \t]*(?:sage:|>>>|\.\.\.\.:) ", re.MULTILINE)
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


@dataclass(frozen=True, slots=True)
class Token:
    #: "word", "number", "text", "sign", "directive" or "remark".
    kind: str
    text: str
    line: int


class SourceError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def language_of(text: str) -> Language | None:
    return next((x for x, sign in _SIGNS.items() if re.search(sign, text, re.MULTILINE)), None)


def tokens(text: str, language: Language) -> Iterator[Token]:
    """Where a line's end or an indent parts statements, the signs that C would have are put in."""
    pieces = _pieces(_PROMPT.sub("", text) if language is Language.PYTHON else text, language)
    layouts = {Language.RUST: _of_rust, Language.GO: _of_go, Language.C: _of_c}
    return layouts.get(language, _of_python)(pieces)


@cache
def _lexer(language: Language) -> Any:
    """A highlighter may cut `2.0.powi` after `2.`, and `<<` in two. An evaluator may not."""
    point = r"\.(?![.a-zA-Z_])" if language is Language.RUST else r"\.(?!\.)"
    fraction = "" if language is Language.RUST else rf"|\.{_DIGITS}"
    number = rf"(?:{_BASED}|(?:{_DIGITS}(?:{point}(?:{_DIGITS})?)?{fraction}){_EXPONENT})\w*"
    rules: list[Any] = [
        (r"(?:\s|\\\n)+", kinds.Whitespace),
        (number, kinds.Number),
        (r"""(?!b?r#*"|b')[^\W\d][\w\u0300-\u036f]*""", kinds.Name),
        (_SIGN, kinds.Punctuation),
    ]
    if language is Language.RUST:
        states = {"base": [*rules, (r"#!?|'(?=\w+\b(?!'))", kinds.Punctuation), inherit]}
    elif language is Language.C:
        directive = r"#[ \t]*define\b|#[ \t]*[a-z]+(?:\\\n|/(?![*/])|[^\n/])*"
        rules += [(directive, kinds.Generic), include("whitespace"), include("statements")]
        states = {"root": rules}
    elif language is Language.GO:
        states = {"root": [*rules, (r"/\*[\s\S]*?(?:\*/|\Z)", kinds.Comment), inherit]}
    else:
        states = {"root": [*rules, ("//", kinds.Punctuation), inherit]}
    stock: Any = type(get_lexer_by_name(language.value))
    return type(stock)(stock.__name__, (stock,), {"tokens": states})()


@cache
def _kind(kind: Any) -> str:
    if kind in kinds.Comment or kind in kinds.String.Doc:
        return "remark"
    names = {kinds.Number: "number", kinds.Name: "word", kinds.String: "text"}
    names |= {kinds.Keyword: "word", kinds.Whitespace: "space", kinds.Generic: "directive"}
    return next((name for family, name in names.items() if kind in family), "sign")


def _pieces(text: str, language: Language) -> Iterator[Token]:
    """Whole comments and strings, and the space between tokens too."""
    # The last sign is only seen if no comment or string is left open.
    lexed = _lexer(language).get_tokens_unprocessed(text + "\n;")
    last, line = None, 1
    for kind, run in groupby(lexed, key=lambda piece: _kind(piece[1])):
        pieces = [piece for _, _, piece in run]
        for piece in ["".join(pieces)] if kind in ("remark", "text", "space") else pieces:
            yield (last := Token(kind, piece, line))
            if kind == "remark" and piece.endswith("\n"):
                yield Token("space", "\n", line)
            line += piece.count("\n")
    if last and last.kind != "sign":
        what = "comment" if last.kind == "remark" else "string"
        raise SourceError(last.line, f"this {what} is never closed")


def _ends_line(token: Token) -> bool:
    return token.kind == "space" and "\n" in token.text.replace("\\\n", "")


def _of_rust(pieces: Iterator[Token]) -> Iterator[Token]:
    """Attributes are passed over."""
    depth, is_marked = 0, False
    for token in (each for each in pieces if each.kind != "space"):
        if depth or (is_marked and token.text == "["):
            depth += (token.text == "[") - (token.text == "]")
        elif token.text not in ("#", "#!"):
            yield token
        is_marked = token.text in ("#", "#!")


def _of_go(pieces: Iterator[Token]) -> Iterator[Token]:
    last = None
    for token in pieces:
        if _ends_line(token) and last and (last.kind != "sign" or last.text in CLOSERS):
            yield (last := Token("sign", ";", last.line))
        elif token.kind != "space":
            yield token
            last = last if token.kind == "remark" else token


def _of_c(pieces: Iterator[Token]) -> Iterator[Token]:
    """`#define N 630` becomes `define N = 630;`."""
    defined = None
    for token in pieces:
        if token.kind == "directive" and token.text.endswith("define"):
            defined = 0
            yield from (Token("sign", ";", token.line), Token("word", "define", token.line))
        elif defined is not None and _ends_line(token):
            defined = None
            yield Token("sign", ";", token.line)
        elif token.kind != "space":
            yield token
            if defined == 0:
                defined = 1
                yield Token("sign", "=", token.line)


def _of_python(pieces: Iterator[Token]) -> Iterator[Token]:
    """A string that stands alone is a docstring, and so a remark."""
    indents: list[int] = []
    depth, indent, first = 0, 0, None
    for token in pieces:
        if token.kind == "space":
            if _ends_line(token) and not depth:
                if first:
                    yield Token("sign", ";", token.line)
                indent, first = len(token.text.rpartition("\n")[2].expandtabs()), None
            continue
        is_remark = token.kind == "remark" or (token.kind == "text" and not first)
        if is_remark:
            yield Token("remark", token.text, token.line)
            continue
        while not first and indents and indent <= indents[-1]:
            indents.pop()
            yield Token("sign", "}", 0)
        first = first or token
        depth = max(depth + (token.text in OPENERS) - (token.text in CLOSERS), 0)
        if token.text == ":" and not depth and first.text in _BLOCK_WORDS:
            indents.append(indent)
            first, indent = None, indent + 1
            yield Token("sign", "{", token.line)
        else:
            yield token
