"""A sweep as a table for a paper, a README or a spreadsheet. The audit reads whole ones back."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orpheus.cost.operations import word_operations
from orpheus.errors import InputError
from orpheus.generation.sweep import Cell, Sweep
from orpheus.parameter_file import ParameterFile
from orpheus.parameter_file.columns import (
    COUNTS,
    FIGURES,
    INFEASIBLE,
    LEVEL,
    MEASURED,
    TARGET,
    bare,
    label_of,
    to_row,
)
from orpheus.report.text import inert

if TYPE_CHECKING:
    from orpheus.measure.retest import Retest

#: The names of the columns to show, in their order, or None for the usual ones.
Columns = Sequence[str] | None
ALL = "all"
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
\ifdefined\resizebox\def\sweepfit{\resizebox{\sweepwidth}{!}}\else\def\sweepfit{\sweepsmall}\fi
\def\sweepwidth{\ifdim\width>\linewidth\linewidth\else\width\fi}
\def\sweepsmall#1{{\scriptsize\tabcolsep=2pt\relax#1}}
"""
_ROWS_PER_PAGE = 36


def rows_of(sweep: Sweep, columns: Columns = None) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. One with no set ends early, in a cell that says so."""
    header, asked = _header(sweep, columns), _asked(sweep)
    # Up to here, a row with no set has its cells too.
    known = next((place for place, name in enumerate(header) if name not in asked), len(header))
    rows = []
    for cell in sweep.cells:
        found = _figures(cell) | _set_row(cell)
        rows.append([_text(found.get(name, "")) for name in header])
        if cell.generation is None and known < len(header):
            why = f": {cell.reason}" if _is_whole(columns) else ""
            rows[-1][known:] = [_text(INFEASIBLE + why)]
    return header, rows


def _every_column(sweep: Sweep) -> list[str]:
    found = (name for cell in sweep.cells for name in _set_row(cell))
    return list(dict.fromkeys([*_asked(sweep), *found, *FIGURES, *COUNTS, *MEASURED]))


def _asked(sweep: Sweep) -> list[str]:
    return list(dict.fromkeys([*_ASKED, *(name for cell in sweep.cells for name in cell.varied)]))


def _is_whole(columns: Columns) -> bool:
    return not columns or list(columns) == [ALL]


def _header(sweep: Sweep, columns: Columns) -> list[str]:
    every = _every_column(sweep)
    if columns is None or _is_whole(columns):
        hidden = {"time ms", "time error", *COUNTS, *(() if _is_retested(sweep) else MEASURED)}
        hidden -= {*_prices(sweep), *(name for cell in sweep.cells for name in _set_row(cell))}
        return [name for name in every if name not in hidden]
    by_name = {bare(name): name for name in every}
    for name in (name for name in columns if bare(label_of(name)) not in by_name):
        raise InputError(
            f"there is no column `{name}`. Give `{ALL}`, or some of: {', '.join(every)}"
        )
    return list(dict.fromkeys(by_name[bare(label_of(name))] for name in columns))


def _comparison(sweep: Sweep) -> list[str]:
    """The columns that several patterns are compared in."""
    asked, every = _asked(sweep), _every_column(sweep)
    if len({cell.security for cell in sweep.cells}) == 1:
        asked.remove(LEVEL)
    found = [cell.generation for cell in sweep.cells if cell.generation]
    doubts = ["security bits"] if any(each.unjudged for each in found) else []
    measured = ["measured log2 perr", "measured ms", "retest"] if _is_retested(sweep) else []
    sizes = [name for name in ("n", "k", "N") if name in every]
    return [*asked, *sizes, *doubts, *_prices(sweep), "keys MB", *measured]


def _prices(sweep: Sweep) -> list[str]:
    """What the search has minimised, but for the keys' size, which every table has."""
    found = [cell.generation for cell in sweep.cells if cell.generation]
    is_timed = all(each.model.IS_TIMED for each in found)
    work = ["time ms", "time error"] if is_timed else ["transforms", "products", "word operations"]
    return work + ["ciphertext bytes"] * any(
        g.problem.size_goal == "ciphertext-size" for g in found
    )


def _is_retested(sweep: Sweep) -> bool:
    return sweep.retest_refusals is not None


def to_csv(sweep: Sweep, columns: Columns = None) -> str:
    header, rows = rows_of(sweep, columns)
    text = io.StringIO()
    for row in (header, *rows):
        # A spreadsheet would run a cell that starts like a formula.
        cells = [f"'{cell}" if re.match(r"[=+@]|-(?![\d.]+$)", cell) else cell for cell in row]
        csv.writer(text, lineterminator="\n").writerow(cells + [""] * (len(header) - len(row)))
    return text.getvalue()


def to_markdown(sweep: Sweep, columns: Columns = None) -> str:
    header, rows = rows_of(sweep, columns)

    def line(cells: list[str]) -> str:
        # An underscore inside a word is no emphasis.
        marks = r"[\\`*<>\[\]|&~]|\b_|_\b"
        plain = [re.sub(marks, lambda found: f"&#{ord(found[0])};", cell) for cell in cells]
        return "| " + " | ".join(plain + [""] * (len(header) - len(cells))) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def to_latex(sweep: Sweep, columns: Columns = None) -> str:
    """Several patterns' own columns would not fit a page, so they are left out unless asked for."""
    if columns is None and len(sweep.patterns) > 1:
        columns = _comparison(sweep)
    header, rows = rows_of(sweep, columns)
    labels, lines = list(map(_latex_label, header)), []
    if not _is_whole(columns):
        # The audit does not read such a table, so its headings may take two lines.
        labels = [re.sub(r"^(\w+) (.+)", r"\\shortstack[r]{\1\\\\\2}", label) for label in labels]
    for row in rows:
        cells = [f"${c}$" if re.fullmatch(r"-[\d.]+", c) else _escaped(c) for c in row]
        if (span := len(header) - len(row) + 1) > 1:
            shape = f"p{{{4 * span}em}}" if _is_whole(columns) else "c"
            cells[-1] = rf"\multicolumn{{{span}}}{{{shape}}}{{{cells[-1]}}}"
        lines.append(" & ".join(cells) + " \\\\\n")
    heading = " & ".join(labels)
    pages = (
        f"\\noindent\\sweepfit{{\\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}\n\\hline\n"
        f"{heading} \\\\\n\\hline\n{''.join(lines[at : at + _ROWS_PER_PAGE])}"
        "\\hline\n\\end{tabular}}\\par\n"
        for at in range(0, len(lines), _ROWS_PER_PAGE)
    )
    return _ALONE + "".join(pages) + "\\sweepend\n"


def _set_row(cell: Cell) -> dict[str, object]:
    """What was asked, and the set's own numbers."""
    asked = cell.pattern.name, cell.security, cell.log2_perr, cell.p
    row: dict[str, object] = {**dict(zip(_ASKED, asked, strict=True)), **cell.varied}
    if (found := cell.generation) is None:
        return row
    return row | to_row(ParameterFile.from_json(found.to_json(), "the set"), cell.pattern)


def _figures(cell: Cell) -> dict[str, object]:
    if (found := cell.generation) is None:
        return {}
    judged, counts, is_timed = found.assessment, found.operations, found.model.IS_TIMED
    # Both are rounded to the safe side.
    failure = math.ceil(10 * (judged.log2_perr_per(found.problem.per) or 0.0)) / 10
    security = math.floor(10 * (judged.security_bits or 0)) / 10
    error = "unknown" if found.predicted_error is None else f"{found.predicted_error:.3f}"
    figures = (
        f"{failure:.1f}",
        "not judged" if found.unjudged else f"{security:.1f}",
        f"{found.predicted_ms:.2f}" if is_timed else "",
        f"{found.parameters.key_bytes / 1e6:.1f}",
        error if is_timed else "",
        round(counts["transforms"]),
        round(counts["products"]),
        round(word_operations(found.parameters.circuit)),
        found.parameters.ciphertext_bytes,
        *_measured(found.retest),
    )
    return dict(zip((*FIGURES, *COUNTS, *MEASURED), figures, strict=True))


def _measured(retest: "Retest | None") -> tuple[str, str, str, str]:
    if retest is None:
        return "", "", "", "not run"
    rate = "" if retest.log2_perr is None else f"{retest.log2_perr:.1f}"
    interval = ", ".join(f"{end:.1f}" for end in retest.log2_perr_interval or ())
    verdict = "FAILED" if not retest.passed else "in part" if retest.injected_steps else "passed"
    # The time of only some steps must not stand beside another pattern's whole time.
    ms = "" if retest.injected_steps else f"{retest.ms:.2f}"
    return rate, interval and f"[{interval}]", ms, verdict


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
