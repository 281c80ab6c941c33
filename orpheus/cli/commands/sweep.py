from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.errors import NegativeAnswer
from orpheus.generation.sweep import sweep
from orpheus.report.plots import plot_sweep
from orpheus.report.plots.canvas import image_format
from orpheus.report.sweep import to_csv, to_latex, to_markdown


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


def command(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    perr: Annotated[
        str, typer.Option(metavar="A,B", help="The failure targets, such as 2^-40,2^-128.")
    ],
    p: Annotated[
        str, typer.Option("--p", metavar="A,B", help="The plaintext moduli, such as 4,16.")
    ],
    security: Annotated[
        str, typer.Option(metavar="A,B", help="The security levels, in bits or as tfhe-rs.")
    ] = "128",
    norm: options.NormOption = None,
    message_modulus: options.MessageModulusOption = None,
    noise: options.NoiseOption = None,
    per: options.PerOption = options.Per.bootstrap,
    arguments: options.ArgumentsOption = None,
    ranges: options.RangesOption = None,
    choices: options.ChoicesOption = None,
    format: Annotated[Format, typer.Option(help="The form of the table.")] = Format.markdown,
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the table, as .pdf, .svg or .png.")
    ] = None,
) -> None:
    """Make a table of the fastest sets over failure targets, moduli and levels.

    Example: orpheus sweep tfhe-rs reference cjp --perr 2^-64,2^-128 --p 4,16 --format latex
    """
    if plot is not None:
        image_format(plot)
    with output.progress("cells") as progress:
        result = sweep(
            library,
            machine,
            pattern,
            perr.split(","),
            [options.modulus(word) for word in p.split(",")],
            security.split(","),
            arguments=options.pattern_arguments(
                arguments, norm=norm, message_modulus=message_modulus
            ),
            noise=noise and noise.value,
            space=options.search_space(ranges, choices),
            per=per.value,
            progress=progress,
        )
    for warning in result.warnings:
        output.warn(warning)
    if format is Format.json:
        output.show_json(result.to_json())
    else:
        writers = {Format.markdown: to_markdown, Format.latex: to_latex, Format.csv: to_csv}
        print(writers[format](result), end="")
    if not any(cell.generation for cell in result.cells):
        raise NegativeAnswer("no set meets any of the targets: the table says why")
    if plot is not None:
        plot_sweep(result, plot)
