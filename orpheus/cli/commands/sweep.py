import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation.sweep import sweep
from orpheus.parameter_file.columns import INFEASIBLE, MEASURED, bare
from orpheus.report.plots import plot_sweep
from orpheus.report.plots.canvas import image_format
from orpheus.report.sweep import ALL, rows_of, to_csv, to_latex, to_markdown


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


def command(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    patterns: Annotated[
        str,
        typer.Argument(
            metavar="PATTERN,PATTERN", help="One or more names or .py files, such as cjp,mine.py."
        ),
    ],
    perr: Annotated[
        str, typer.Option(metavar="A,B", help="The failure targets, such as 2^-40,2^-128.")
    ],
    p: Annotated[
        str, typer.Option("--p", metavar="A,B", help="The plaintext moduli, such as 4,16.")
    ],
    security: Annotated[
        str, typer.Option(metavar="A,B", help="The security levels, in bits or as tfhe-rs.")
    ] = "128",
    norm: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"{options.NORM_HELP} [default: 1]")
    ] = None,
    message_modulus: options.MessageModulusOption = None,
    noise: options.NoiseOption = None,
    per: options.PerOption = options.Per.bootstrap,
    goal: options.GoalOption = options.Goal.latency,
    arguments: Annotated[
        list[str] | None,
        typer.Option(
            "--arg", metavar="NAME=A,B", help="The values of a pattern's argument. Repeatable."
        ),
    ] = None,
    ranges: options.RangesOption = None,
    choices: options.ChoicesOption = None,
    retest: Annotated[
        bool, typer.Option("--retest", help="Check each set on real ciphertexts, in more columns.")
    ] = False,
    n_tests: Annotated[
        int | None, typer.Option("--n_tests", help="How many times a retest runs the pattern.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seed the retests' keys.")] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The columns to show, such as pattern,p,n,N,time_ms."),
    ] = None,
    format: Annotated[Format, typer.Option(help="The form of the table.")] = Format.markdown,
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the table, as .pdf, .svg or .png.")
    ] = None,
) -> None:
    """Make a table of the best sets over patterns, failure targets, moduli, levels and arguments.

    Example: orpheus sweep tfhe-rs reference cjp,mine.py --perr 2^-64,2^-128 --p 4,16 --format latex
    """
    if plot is not None:
        image_format(plot)
    shown = None if columns is None else _listed(columns)
    if shown and format is Format.json:
        raise InputError("JSON holds every figure: drop --columns, or take another --format")
    if not retest and set(map(bare, shown or ())) & set(map(bare, MEASURED)):
        raise InputError("the measured columns need --retest")
    if not retest and (n_tests, seed) != (None, None):
        output.warn("--n_tests and --seed do nothing without --retest")
    given = options.pattern_arguments(arguments, norm=norm, message_modulus=message_modulus)
    with output.progress("cells", is_even=False) as progress:
        result = sweep(
            library,
            machine,
            patterns if Path(patterns).is_file() else _listed(patterns),
            perr.split(","),
            [options.modulus(word) for word in p.split(",")],
            security.split(","),
            arguments={name: _listed(str(values)) for name, values in given.items()},
            noise=noise and noise.value,
            space=options.search_space(ranges, choices),
            per=per.value,
            goal=goal.value,
            progress=progress,
        )
    if not any(cell.generation for cell in result.cells):
        # There are no columns of a set to choose from, and the reasons are the answer.
        shown = [ALL]
    elif retest:
        # A misspelt column is found now, and not after the retests.
        rows_of(result, shown)
        with output.progress("retests", is_even=False) as progress:
            result = result.retested(
                n_tests=n_tests, seed=seed, announce=output.note, progress=progress
            )
    for warning in result.warnings:
        output.warn(warning)
    if format is Format.json:
        output.show_json(result.to_json())
    else:
        writers = {Format.markdown: to_markdown, Format.latex: to_latex, Format.csv: to_csv}
        print(table := writers[format](result, shown), end="")
        # A table of chosen columns has no room for the reasons.
        for cell in result.cells:
            if cell.generation is None and f"{INFEASIBLE}:" not in table:
                output.note(f"{cell}: {cell.reason}")
    if not any(cell.generation for cell in result.cells):
        raise NegativeAnswer("no set meets any of the targets: the table says why")
    if plot is not None:
        plot_sweep(result, plot)
    if result.failed:
        raise NegativeAnswer(f"the retest failed for {'; '.join(map(str, result.failed))}")


def _listed(text: str) -> list[str]:
    r"""The items between commas. `\,` is a comma inside an item."""
    return [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", text)]
