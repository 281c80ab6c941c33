"""The rows of a LaTeX table, with merged cells spelt out."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

_ROW_ENDS = ("\\", "tabularnewline")
#: Macros by their arguments: `{` is required, and `[` is optional. A rule has no text.
_RULES = dict.fromkeys(("hline", "centering", "small", "footnotesize"), "")
_RULES |= dict.fromkeys(("toprule", "midrule", "bottomrule", "addlinespace", *_ROW_ENDS), "[")
_RULES |= dict.fromkeys(("cmidrule", "cline", "rowcolor", "cellcolor", "hhline"), "[{")
_FONTS = ("textbf", "textit", "textsf", "texttt", "textsc", "emph", "num", "makecell", "thead")
_WRAPPERS = {**dict.fromkeys(_FONTS, "[{"), "multicolumn": "{{{", "multirow": "[{{{"}
_GROUP = r"\{(?:[^{}]|\{[^{}]{0,40}\}){0,60}\}"
#: A table's body, after the arguments that lay out its columns.
TABULAR = re.compile(
    rf"\\begin\{{(?:tabular[x*]?|array|longtable)\}}(?:\s*(?:\[\w\]|{_GROUP}(?=\s*[{{\[])))*\s*{_GROUP}"
)
END = re.compile(r"\\end\{(?:tabular[x*]?|array|longtable)\}")


def without_comments(text: str) -> str:
    return re.sub(r"(?<!\\)%.*", "", text)


def rows_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells."""
    below = dict[int, tuple[str, int]]()
    for line, row in _rows(text):
        cells: list[str] = []
        for nodes in row:
            spans: dict[str, int] = {}
            cell, height = _text(nodes, spans), spans.get("multirow", 1)
            # A title may stand before a row with no `\\` between them.
            if not cells:
                title, _, own = cell.strip().rpartition("\n")
                yield from [(line, [title])] if title else ()
                line, cell = line + (cell.rstrip() or cell).count("\n"), own
            for _ in range(spans.get("multicolumn", 1)):
                held, left = below.pop(len(cells), ("", 0))
                cells.append(cell.strip() or held)
                if max(height, left) > 1:
                    below[len(cells) - 1] = cells[-1], max(height, left) - 1
        yield line, cells


def _rows(text: str) -> Iterator[tuple[int, list[list[Any]]]]:
    """Each row's first line, and each cell's nodes. Pasted rows may have no ends."""
    from pylatexenc.latexwalker import LatexWalker

    # booktabs' `(lr)` is no TeX argument. An environment would hide a row's end.
    text = re.sub(r"(?<=\\cmidrule)\(\w*\)|\\(?:begin|end)\{[\w*]+\}", "", without_comments(text))
    if not re.search(r"\\\\|\\tabularnewline", text):
        text = text.replace("\n", "\\\\\n")
    line, start, row = 1, 1, []
    # Each cell is parsed alone, so that a brace which is left open cannot hide later rows.
    for cell in re.split(r"(?<!\\)&", text):
        row.append(list[Any]())
        for node in LatexWalker(cell, _macros()).get_latex_nodes()[0]:
            if getattr(node, "macroname", "") in _ROW_ENDS:
                yield start, row
                start, row = line + cell.count("\n", 0, node.pos), [[]]
            row[-1].append(node)
        line += cell.count("\n")
    yield start, row


def _text(nodes: list[Any], spans: dict[str, int]) -> str:
    """Without rules and fonts. `spans` gets the size of a `multicolumn` and of a `multirow`."""
    pieces = []
    for node in nodes:
        name, written = getattr(node, "macroname", ""), node.latex_verbatim()
        given = [x for x in node.nodeargd.argnlist if x] if name and node.nodeargd else []
        if name in _RULES:
            written = "\n" * written.count("\n") or " "
        elif name in _WRAPPERS and given and hasattr(given[-1], "nodelist"):
            written = _text(given[-1].nodelist, spans)
            if given[2:] and (size := re.fullmatch(r"\{([1-9]\d?)\}", given[-3].latex_verbatim())):
                spans[name] = int(size[1])
        pieces.append(written)
    return "".join(pieces).replace("\\_", "_")


@cache
def _macros() -> Any:
    from pylatexenc.macrospec import LatexContextDb, MacroSpec

    macros = [MacroSpec(name, arguments) for name, arguments in (_RULES | _WRAPPERS).items()]
    context = LatexContextDb()
    context.add_context_category("tables", macros=macros)
    return context
