from pathlib import Path
from typing import Annotated, Any

import typer

from orpheus.cli import options, output
from orpheus.report.plots import models

command = typer.Typer(
    no_args_is_help=True,
    help="Draw a cost model's errors, security curves, or time against failure probability."
    "\n\nExample: orpheus plot security",
)
OutputOption = Annotated[
    Path, typer.Option("--output", help="The image to write: a .png, .svg or .pdf file.")
]


@command.command()
def times(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    image: OutputOption = Path("times.png"),
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """Predicted against measured time, on held-out sets.

    Example: orpheus plot times tfhe-rs reference cjp --output times.svg
    """
    _report(models.plot_times(library, machine, pattern, image), image, output_format)


@command.command()
def learning(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    image: OutputOption = Path("learning.png"),
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """The cost model's error against the size of its training set.

    Example: orpheus plot learning tfhe-rs reference cjp
    """
    _report(models.plot_learning(library, machine, pattern, image), image, output_format)


@command.command()
def security(
    levels: Annotated[
        list[str] | None,
        typer.Option(
            "--security", metavar="BITS|tfhe-rs", help="A security level to draw. Repeatable."
        ),
    ] = None,
    log2_q: Annotated[int, typer.Option(help="log2 of the modulus.")] = 64,
    image: OutputOption = Path("security.png"),
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """The least noise that is secure, against the dimension.

    Example: orpheus plot security --security 128 --security tfhe-rs
    """
    _report(models.plot_security(image, levels or models.LEVELS, log2_q), image, output_format)


@command.command()
def perr(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    moduli: Annotated[
        list[int], typer.Argument(metavar="P...", help="The plaintext moduli. Each gets a curve.")
    ],
    norm: Annotated[float | None, typer.Option(help=options.NORM_HELP)] = None,
    security: options.SecurityOption = "128",
    ranges: options.RangesOption = None,
    arguments: options.ArgumentsOption = None,
    per: options.PerOption = options.Per.bootstrap,
    image: OutputOption = Path("perr.png"),
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """The best set's time against the failure probability.

    Example: orpheus plot perr tfhe-rs reference cjp 4 16 64
    """
    drawn = models.plot_perr(
        library,
        machine,
        pattern,
        moduli,
        image,
        arguments=options.pattern_arguments(arguments, norm=norm),
        security=security,
        space=options.search_space(ranges),
        per=per.value,
    )
    _report(drawn, image, output_format)


def _report(drawn: dict[str, Any], image: Path, output_format: output.Format) -> None:
    for warning in drawn.get("warnings", []):
        output.warn(warning)
    if output_format == output.Format.json:
        output.show_json({"image": str(image), **drawn})
    else:
        output.line(f"drew {image}")
