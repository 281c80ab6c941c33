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
    perr: Annotated[str, typer.Option(metavar="A,B", help="Failure targets: 2^-40,2^-128.")],
    p: Annotated[str, typer.Option("--p", metavar="A,B", help="Plaintext moduli.")],
    security: Annotated[str, typer.Option(metavar="A,B", help="Levels, or tfhe-rs.")] = "128",
    norm: Annotated[float | None, typer.Option(help="[default: 1]")] = None,
    message_modulus: Annotated[int | None, typer.Option(help="Sets each P's norm.")] = None,
    noise: Annotated[options.Noise | None, typer.Option(help="[default: gaussian]")] = None,
    per: Annotated[options.Per, typer.Option(help="What a target bounds.")] = options.Per.bootstrap,
    arguments: options.ArgumentsOption = None,
    ranges: options.RangesOption = None,
    choices: options.ChoicesOption = None,
    format: Format = Format.markdown,
    plot: Annotated[Path | None, typer.Option(help="Also draw it: .pdf, .svg or .png.")] = None,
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
        raise NegativeAnswer("no cell has a set")
    if plot is not None:
        plot_sweep(result, plot)
