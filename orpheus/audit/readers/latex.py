"""The rows of a LaTeX table, with merged cells spelt out."""

import re
from collections.abc import Iterator

_COMMENT = re.compile(r"(?<!\\)%.*")
_ROW_END = re.compile(r"\\\\(?:\[[^\]\n]{0,20}\])?|\\tabularnewline")
_RULES = re.compile(
    r"\\(?:hline|toprule|midrule|bottomrule|addlinespace|centering|small|footnotesize)\b"
    r"|\\(?:cmidrule|cline|rowcolor|cellcolor|hhline)(?:[(\[][^)\]\n]{0,20}[)\]])?\{[^{}]{0,40}\}"
)
_GROUP = r"\{(?:[^{}]|\{[^{}]{0,40}\}){0,60}\}"
_MERGED = re.compile(rf"\\multi(column|row)\{{(\d{{1,2}})\}}\s*(?:{_GROUP}|\*)\s*\{{(.*)\}}", re.S)
_FONT = re.compile(r"\\(?:text(?:bf|it|sf|tt|sc)|emph|num|makecell|thead)\{(.*)\}", re.S)
#: A table's body, after the arguments that lay out its columns.
TABULAR = re.compile(
    rf"\\begin\{{(?:tabular[x*]?|array|longtable)\}}(?:\s*(?:\[\w\]|{_GROUP}(?=\s*[{{\[])))*\s*{_GROUP}"
)
END = re.compile(r"\\end\{(?:tabular[x*]?|array|longtable)\}")


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def rows_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells. Rows that were pasted without their ends are one to a line."""
    text = _RULES.sub("", without_comments(text))
    line, below = 1, dict[int, tuple[str, int]]()
    has_ends = _ROW_END.search(text) is not None
    for row in _ROW_END.split(text) if has_ends else text.splitlines(keepends=True):
        # A title may stand before a row with no `\\` between them.
        head, _, _ = row.partition("&")
        title, _, first = head.strip().rpartition("\n")
        start = line + head.rstrip().count("\n") if head.strip() else line + head.count("\n")
        if title:
            yield line, [title]
        line += row.count("\n")
        cells: list[str] = []
        for written in re.split(r"(?<!\\)&", first + row[len(head) :]):
            cell, width, height = _unmerged(written.strip())
            for _ in range(width):
                held, left = below.pop(len(cells), ("", 0))
                if max(height, left) > 1:
                    below[len(cells)] = (cell or held), max(height, left) - 1
                cells.append(cell or held)
        yield start, cells


def _unmerged(cell: str) -> tuple[str, int, int]:
    """Its text, and how many columns and rows it spans."""
    spans = {"column": 1, "row": 1}
    for _ in spans:
        if merged := _MERGED.fullmatch(cell):
            spans[merged[1]], cell = int(merged[2]), merged[3].strip()
    font = _FONT.fullmatch(cell)
    return (font[1] if font else cell).replace("\\_", "_"), spans["column"], spans["row"]
