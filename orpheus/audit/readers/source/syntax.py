"""A file's tokens: the leaves of its tree-sitter tree, with C's braces and semicolons."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from orpheus.audit.readers.source.languages import Language

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
#: A chain of operators or of methods is as deep as it is long.
_MAX_TREE_DEPTH = 2000
#: The lexer scans to the end of the file for each comment that is never closed.
_MAX_PASSES, _CHUNK = 50, 1024
#: Each one costs another parse.
_MAX_OPEN_STRINGS = 20
_QUOTES = ('"', "`", "string_start")
_LONG_QUOTE = re.compile(rb"\w*(?:\"{3}|'{3}|`)")
_PROMPT = re.compile(r"^[ \t]*(?:sage:|>>>|\.\.\.\.:) ", re.MULTILINE)
_WHOLE = re.compile(r"comment|^string$|(?:string|char|rune|user_defined)_literal")
_DIRECTIVE = re.compile(rb"#[ \t]*(?:define[ \t]+(\w+)|[a-z])(?:\\\r?\n|/\*(?s:.*?)\*/|.)*+")
_BLOCK_WORDS = {"def", "class", "if", "elif", "else", "for", "while", "with", "try", "except"}
_BLOCK_WORDS |= {"finally", "async"}


class Token(NamedTuple):
    #: "word", "number", "text", "sign", "directive", "remark", or "colon" for Python's `{`.
    kind: str
    text: str
    line: int
    #: In bytes.
    offset: int
    #: Its parent node and the two above that, as `Node.parent` searches from the root each time.
    #: Empty for a sign that the source does not have.
    parents: tuple["Node", ...] = ()


class SourceError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def tokens(text: str, language: Language) -> Iterator[Token]:
    source = _Source(_PROMPT.sub("", text) if language is Language.PYTHON else text, language)
    leaves = source.leaves(0, len(source.code))
    if language is Language.PYTHON:
        leaves = _with_braces(leaves, source)
    yield from _with_semicolons(leaves) if language is Language.GO else leaves
    yield source.sign(";", len(source.code))


class _Source:
    def __init__(self, text: str, language: Language) -> None:
        self.code, self._language = text.encode(errors="replace") + b"\n", language
        self._breaks = [match.start() for match in re.finditer(b"\n", self.code)]
        self._open_strings = 0

    def line(self, offset: int) -> int:
        return bisect_left(self._breaks, offset) + 1

    def sign(self, text: str, offset: int) -> Token:
        return Token("sign", text, self.line(offset), offset)

    def leaves(self, start: int, end: int, is_macro: bool = False) -> Iterator[Token]:
        """The grammars leave a macro's body unparsed, so it is parsed on its own."""
        pending = self._parse(start, end)
        while pending:
            node, parents, depth = pending.pop()
            if depth > _MAX_TREE_DEPTH:
                raise SourceError(self.line(node.start_byte), "this is nested too deeply")
            is_attribute = "attribute_item" in node.type and not node.has_error
            if is_attribute or node.end_byte <= max(start, node.start_byte):
                continue
            at, is_braced = node.start_byte, self.code.startswith(b"{", node.start_byte)
            if node.type in _QUOTES or ("string" in node.type and node.has_error):
                # The parser may have taken the next lines for a part of the string.
                start = self._end_of_open_string(at)
                yield self.sign('"', at)
                pending = self._parse(start, end) if start < end else []
            elif node.type.startswith("token_tree") and is_braced and not is_macro:
                yield from self.leaves(at, node.end_byte, is_macro=True)
            elif node.child_count and not _WHOLE.search(node.type):
                parents = (node, *parents[:2])
                pending += [(child, parents, depth + 1) for child in reversed(node.children)]
            elif self._language is Language.C and (directive := _DIRECTIVE.match(self.code, at)):
                start = min(directive.end(), end)
                yield from () if is_macro else self._directive(directive)
            elif at >= start:
                yield from self._leaf(node, parents)

    def _end_of_open_string(self, start: int) -> int:
        """Prose around pasted code has apostrophes, so a quote may end with its line."""
        self._open_strings += 1
        is_long = self._language is Language.RUST or _LONG_QUOTE.match(self.code, start)
        if is_long or self._open_strings > _MAX_OPEN_STRINGS:
            raise SourceError(self.line(start), "this string is never closed")
        return self.code.index(b"\n", start)

    def _parse(self, start: int, end: int) -> list[tuple["Node", tuple["Node", ...], int]]:
        """The root, with its parents and its depth."""
        # Imported late, as other commands import the audit and read no source.
        from tree_sitter import Parser, Range

        stretch = Range((self.line(start) - 1, 0), (self.line(end), 0), start, end)
        parser = Parser(_grammar(self._language), included_ranges=[stretch])
        budget: float = _MAX_PASSES * (end - start + _CHUNK)

        def read(offset: int, _: object) -> bytes:
            nonlocal budget
            budget -= _CHUNK
            return self.code[offset : offset + _CHUNK] if budget > 0 else b""

        root = parser.parse(read).root_node
        if budget <= 0:
            raise SourceError(self.line(start), "too many comments or strings are never closed")
        # `Node.text` reads through the same function.
        budget = math.inf
        return [(root, (root,) * 3, 0)]

    def _directive(self, match: re.Match[bytes]) -> Iterator[Token]:
        """`#define N 630` becomes `define N = 630;`."""
        at, end = match.span()
        if not match[1]:
            text, *comment = re.split("/[*/]", match[0].decode(), maxsplit=1)
            yield Token("directive", text, self.line(at), at)
            yield from (Token("remark", each, self.line(at), at) for each in comment)
            return
        yield self.sign(";", at)
        yield from (Token("word", x, self.line(at), at) for x in ("define", match[1].decode()))
        yield self.sign("=", at)
        yield from self.leaves(match.end(1), end, is_macro=True)
        yield self.sign(";", end)

    def _leaf(self, node: "Node", parents: tuple["Node", ...]) -> Iterator[Token]:
        at, line = node.start_byte, self.line(node.start_byte)
        text = self.code[at : node.end_byte].decode(errors="replace").strip()
        is_comment = "comment" in node.type
        is_open = not (is_comment and text.endswith("*/"))
        if is_open and self._language is not Language.PYTHON and self.code.startswith(b"/*", at):
            raise SourceError(line, "this comment is never closed")
        if is_comment:
            yield Token("remark", text, line, at)
        elif node.type.endswith(("string", "string_literal", "char_literal", "rune_literal")):
            yield Token("text", text, line, at)
        elif number := re.fullmatch(r"([-+]?)(\.?\d.*)", text):
            # C++'s grammar joins a sign to its number, which would change the value of -2^4.
            yield from [self.sign(number[1], at)] if number[1] else ()
            yield Token("number", number[2], line, at)
        elif text not in ("", "\\"):
            yield Token("word" if re.match(r"\w", text) else "sign", text, line, at, parents)


@cache
def _grammar(language: Language) -> "tree_sitter.Language":
    from tree_sitter import Language as Grammar

    return Grammar(import_module(f"tree_sitter_{language.value}").language())


def _with_semicolons(leaves: Iterator[Token]) -> Iterator[Token]:
    """Go's rule: a line's end ends the statement, unless an operator asks for more."""
    last = None
    for token in leaves:
        if last and token.line > last.line and (last.kind != "sign" or last.text in CLOSERS):
            yield (last := Token("sign", ";", last.line, token.offset))
        yield token
        last = last if token.kind == "remark" else token


def _with_braces(leaves: Iterator[Token], source: _Source) -> Iterator[Token]:
    """Python's blocks follow from the indents, which outlast a syntax error such as Sage's."""
    indents: list[int] = []
    depth, indent, first, end = 0, 0, None, 0
    for token in leaves:
        gap = (b"\n" * (not end) + source.code[end : token.offset]).replace(b"\\\n", b"")
        if b"\n" in gap and not depth:
            yield from [source.sign(";", end)] if first else ()
            indent, first = len(gap.rpartition(b"\n")[2].expandtabs()), None
        end = token.offset + len(token.text.encode())
        if token.kind == "remark" or (token.kind == "text" and not first):
            # A string that stands alone is a docstring.
            yield token._replace(kind="remark")
            continue
        while not first and indents and indent <= indents[-1]:
            indents.pop()
            yield Token("sign", "}", 0, token.offset)
        first = first or token
        depth = max(depth + (token.text in OPENERS) - (token.text in CLOSERS), 0)
        if token.text == ":" and not depth and first.text in _BLOCK_WORDS:
            indents.append(indent)
            first, indent, token = None, indent + 1, token._replace(kind="colon", text="{")
        yield token
