"""Separates a file's comments from its code, in any language that pygments knows."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from orpheus.audit.readers.remarks import Remark

#: For a file of no known language. A string is matched so that it is kept.
_USUAL = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|((?:#(?!\s*define)|(?<!:)//|^[ \t]*[;%]).*|/\*(?s:.*?)(?:\*/|\Z))', re.M
)


@functools.lru_cache(maxsize=8)
def without_comments(text: str, path: Path) -> tuple[str, tuple[Remark, ...]]:
    return blanked(text, path, _comments(text, path))


def blanked(
    text: str, path: Path, comments: Iterable[tuple[int, int]]
) -> tuple[str, tuple[Remark, ...]]:
    """The text with spaces for these spans, so that the rest stays in place, and their words."""
    pieces, remarks, position, line = [], [], 0, 1
    for start, end in comments:
        line += text.count("\n", position, start)
        remarks.append(Remark(f"the comment at {path}, line {line}", text[start:end]))
        pieces += [text[position:start], re.sub(".", " ", text[start:end])]
        position, line = end, line + text.count("\n", start, end)
    return "".join([*pieces, text[position:]]), tuple(remarks)


def is_a_language(text: str, path: Path) -> bool:
    """Whether the file's name says that it is code, and no document or plain text."""
    lexer = _lexer(text, path)
    return lexer is not None and not {"markdown", "tex", "restructuredtext"} & {*lexer.aliases}


def _lexer(text: str, path: Path) -> Any:
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_for_filename(path.name.replace(".ipynb", ".py"), text)
    except ClassNotFound:
        return None
    return None if "text" in lexer.aliases else lexer


def _comments(text: str, path: Path) -> Iterator[tuple[int, int]]:
    from pygments import token as kinds

    if (lexer := _lexer(text, path)) is None:
        yield from (match.span() for match in _USUAL.finditer(text) if match[1])
        return
    start, position = None, 0
    for _, kind, piece in lexer.get_tokens_unprocessed(text + "\n"):
        is_directive = kind in kinds.Comment.Preproc or kind in kinds.Comment.PreprocFile
        is_comment = (kind in kinds.Comment and not is_directive) or kind in kinds.String.Doc
        if start is not None and not is_comment:
            yield start, position
        start = (position if start is None else start) if is_comment else None
        position += len(piece)
    if start is not None:
        yield start, len(text)
