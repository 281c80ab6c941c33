"""A sweep as a table for a paper, a README or a spreadsheet. The audit reads each back."""

import csv
import io
import math
import re

from orpheus.generation.sweep import Cell, Sweep
from orpheus.parameter_file import ParameterFile
from orpheus.parameter_file.columns import FIGURES, INFEASIBLE, LEVEL, TARGET, to_row
from orpheus.report.text import inert

#: A row's first columns, which a cell with no set has too.
_ASKED = ("pattern", LEVEL, TARGET, "p")
_IN_LATEX = {sign: f"\\{sign}" for sign in "%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "&": r"\symbol{38}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "σ": r"$\sigma$",
    "×": r"$\times$",
    "≤": r"$\le$",
}
#: LaTeX has no \section until a class is loaded, so the file serves both alone and by \input.
_ALONE = r"""% Compile this file alone, or \input it into a document that loads graphicx.
\ifdefined\section\def\sweepstart{}\def\sweepend{}\else\def\sweepend{\end{document}}
\def\sweepstart{\documentclass{article}\usepackage{graphicx}
\usepackage[landscape,margin=1cm]{geometry}\pagestyle{empty}\begin{document}}\fi\sweepstart
\ifdefined\resizebox\def\sweepfit{\resizebox{\linewidth}{!}}\else\def\sweepfit{}\fi
"""
_ROWS_PER_PAGE = 36


def rows_of(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. One with no set ends early, in a cell that says why."""
    found = [_row(sweep, cell) for cell in sweep.cells]
    header = list(dict.fromkeys([*_ASKED, *(n for row in found for n in row if n not in FIGURES)]))
    header += FIGURES
    rows = [[_text(row.get(name, "")) for name in header] for row in found]
    for row, cell in zip(rows, sweep.cells, strict=True):
        if cell.generation is None:
            row[len(_ASKED) :] = [_text(f"{INFEASIBLE}: {cell.reason}")]
    return header, rows


def to_csv(sweep: Sweep) -> str:
    header, rows = rows_of(sweep)
    text = io.StringIO()
    for row in (header, *rows):
        # A spreadsheet would run a cell that starts like a formula.
        cells = [f"'{cell}" if re.match(r"[=+@]|-(?![\d.]+$)", cell) else cell for cell in row]
        csv.writer(text, lineterminator="\n").writerow(cells + [""] * (len(header) - len(row)))
    return text.getvalue()


def to_markdown(sweep: Sweep) -> str:
    header, rows = rows_of(sweep)

    def line(cells: list[str]) -> str:
        # An underscore inside a word is no emphasis.
        marks = r"[\\`*<>\[\]|&~]|\b_|_\b"
        plain = [re.sub(marks, lambda found: f"&#{ord(found[0])};", cell) for cell in cells]
        return "| " + " | ".join(plain + [""] * (len(header) - len(cells))) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def to_latex(sweep: Sweep) -> str:
    header, rows = rows_of(sweep)
    span, lines = len(header) - len(_ASKED), []
    for row in rows:
        cells = [f"${c}$" if re.fullmatch(r"-[\d.]+", c) else _escaped(c) for c in row]
        if len(row) < len(header):
            cells[-1] = rf"\multicolumn{{{span}}}{{p{{{4 * span}em}}}}{{{cells[-1]}}}"
        lines.append(" & ".join(cells) + " \\\\\n")
    heading = " & ".join(map(_latex_label, header))
    pages = (
        f"\\noindent\\sweepfit{{\\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}\n\\hline\n"
        f"{heading} \\\\\n\\hline\n{''.join(lines[at : at + _ROWS_PER_PAGE])}"
        "\\hline\n\\end{tabular}}\\par\n"
        for at in range(0, len(lines), _ROWS_PER_PAGE)
    )
    return _ALONE + "".join(pages) + "\\sweepend\n"


def _row(sweep: Sweep, cell: Cell) -> dict[str, object]:
    asked = sweep.pattern.name, cell.security, cell.log2_perr, cell.p
    row: dict[str, object] = dict(zip(_ASKED, asked, strict=True))
    if (found := cell.generation) is None:
        return row
    judged = found.assessment
    failure = judged.log2_perr_per(found.problem.per) or 0.0
    # Both are rounded to the safe side.
    figures = (
        f"{math.ceil(10 * failure) / 10:.1f}",
        f"{math.floor(10 * (judged.security_bits or 0)) / 10:.1f}",
        f"{found.predicted_ms:.2f}",
        f"{found.parameters.key_bytes / 1e6:.1f}",
        "unknown" if found.predicted_error is None else f"{found.predicted_error:.3f}",
    )
    file = ParameterFile.from_json(found.to_json(), "the set")
    return row | to_row(file, sweep.pattern) | dict(zip(FIGURES, figures, strict=True))


def _text(value: object) -> str:
    return inert(" ".join(str(value).split())).removesuffix(".0" * isinstance(value, float))


def _escaped(text: str) -> str:
    return "".join(_IN_LATEX.get(sign, sign if sign.isascii() else "?") for sign in text)


def _latex_label(label: str) -> str:
    found = re.fullmatch(r"(log2 )?(B|l|sigma|q)_(\w+)", label, re.ASCII)
    if not found:
        return _escaped(label)
    symbol = found[2].replace("sigma", r"\sigma")
    return "$" + r"\log_2 " * bool(found[1]) + rf"{symbol}_\mathrm{{{_escaped(found[3])}}}$"
