"""The option `--report`, which four commands share."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orpheus.errors import InputError

if TYPE_CHECKING:
    from orpheus.audit import Audit
    from orpheus.generation import Generation
    from orpheus.program import Compilation


def _checked(path: Path | None) -> Path | None:
    """Before any work. The suffix also keeps the page off every input and other output."""
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a web page: end its name with .html, not {path}")
    if path is not None and not path.parent.is_dir():
        raise InputError(f"cannot write {path}: make the folder {path.parent} first")
    return path


ReportOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.html", callback=_checked, help="Also write a page for a security reviewer."
    ),
]


def write(
    context: typer.Context, path: Path | None, result: "Audit | Generation | Compilation"
) -> None:
    if path is not None:
        from orpheus.report.page import write_report

        write_report(result, path, shlex.join(["orpheus", *map(str.strip, context.obj)]))
