"""A README or a paper, cut into its tables, its blocks of code and the prose around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from orpheus.audit.readers import latex

_RULE = re.compile(r"[ \t|:-]+")
_MARKUP = (
    (re.compile(r"<sup>([^<]{1,20})</sup>"), r"^{\1}"),
    # Stars around a cell make it bold, and those between digits a power.
    (re.compile(r"</?(?:sub|b|i|code)>|`|(?<!\d)\*\*|\*\*(?![-\d(])"), ""),
)


@dataclass(frozen=True)
class Block:
    #: "prose", "table" or "code".
    kind: str
    text: str
    #: How many lines stand before it.
    skipped_lines: int
    #: The word after a code block's fence.
    language: str = ""


def blocks_of(text: str) -> list[Block]:
    """None if the text has no fence, no Markdown table and no `tabular`."""
    blocks = list(_of_latex(text) if latex.TABULAR.search(text) else _of_markdown(text))
    return blocks if any(block.kind != "prose" for block in blocks) else []


def _of_latex(source: str) -> Iterator[Block]:
    text, position, line = latex.without_comments(source), 0, 0
    while begin := latex.TABULAR.search(text, position):
        end = latex.END.search(text, begin.end())
        yield from _paragraphs(text[position : begin.start()].split("\n"), line)
        line += text.count("\n", position, begin.end())
        position = end.start() if end else len(text)
        yield Block("table", text[begin.end() : position], line)
        line += text.count("\n", begin.end(), position)
    yield from _paragraphs(text[position:].split("\n"), line)


def markdown_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Markdown's own table drops a cell too many without a word, so only its splitter is used."""
    from markdown_it.rules_block.table import escapedSplit

    return enumerate(map(escapedSplit, text.split("\n")), 1)


def _of_markdown(text: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    # With these rules alone, a fence counts at any indent.
    parser = MarkdownIt("zero").enable(["fence", "blockquote"]).disable("inline")
    lines, start = re.split(r"\r\n?|\n", text), 0
    for token in parser.parse(text):
        if token.type == "fence" and token.map:
            yield from _outside_fences(lines[start : token.map[0]], start)
            language = re.split(r"[^\w+]", token.info.strip().lower())[0]
            yield Block("code", token.content, token.map[0] + 1, language)
            start = token.map[1]
    yield from _outside_fences(lines[start:], start)


def _outside_fences(lines: list[str], skipped: int) -> Iterator[Block]:
    for has_bars, run in groupby(lines, key=lambda line: "|" in line):
        rows = list(run)
        if has_bars and any(_RULE.fullmatch(row) and "-" in row for row in rows):
            yield Block("table", _plain("\n".join(rows)), skipped)
        else:
            yield from _paragraphs(rows, skipped)
        skipped += len(rows)


def _paragraphs(lines: list[str], skipped: int) -> Iterator[Block]:
    for is_text, run in groupby(lines, key=lambda line: bool(line.strip())):
        rows = list(run)
        if is_text:
            yield Block("prose", _plain("\n".join(rows)), skipped)
        skipped += len(rows)


def _plain(text: str) -> str:
    for markup, plain in _MARKUP:
        text = markup.sub(plain, text)
    return text
