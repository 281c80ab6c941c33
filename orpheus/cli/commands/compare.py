import re
from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.compare import METHODS, compare
from orpheus.errors import InputError
from orpheus.report.comparison import comparison_report
from orpheus.report.plots import plot_comparison
from orpheus.report.plots.canvas import image_format

_NAMES = ", ".join(method.name for method in METHODS)


def command(
    library: options.LibraryArgument = "tfhe-rs",
    machine: options.MachineArgument = "reference",
    perr: options.PerrArgument = "2^-128",
    per: Annotated[
        options.Per, typer.Option(help="Whether PERR is for each bootstrap, or for all 128 bits.")
    ] = options.Per.bootstrap,
    security: options.SecurityOption = "128",
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help=f"Only this one of {_NAMES}. Repeatable."),
    ] = None,
    run: Annotated[
        bool, typer.Option("--run", help="Run every method whole, and check it. Takes minutes.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(help="Also draw it, as .png, .svg or .pdf.")] = None,
    format: output.FormatOption = output.Format.table,
) -> None:
    """Compare the ways to transcipher 128 bits, each with its own best parameters.

    Example: orpheus compare tfhe-rs reference 2^-128 --plot methods.png
    """
    if re.fullmatch(r"\s*(2(\^|\*\*))?-\d+", library):
        raise InputError(
            f"the order is LIBRARY MACHINE PERR, as in tfhe-rs reference {library.strip()}"
        )
    if plot is not None:
        image_format(plot)
    comparison = compare(
        library,
        machine,
        perr,
        per=per.value,
        security=security,
        methods=methods or (),
        run=run,
        announce=output.note,
    )
    for warning in comparison.warnings:
        output.warn(warning)
    if format is output.Format.json:
        output.show_json(comparison.to_json())
    else:
        output.show(*comparison_report(comparison))
    if plot is not None:
        plot_comparison(comparison, plot)
