from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import output
from orpheus.explain import explain
from orpheus.report.explanation import explanation_report


def command(
    source: Annotated[
        str, typer.Argument(metavar="FILE|NAME", help="One set, in any form that the audit reads.")
    ],
    against: Annotated[
        str | None, typer.Option(metavar="FILE|NAME", help="A set to compare it with.")
    ] = None,
    machines: Annotated[
        list[str] | None,
        typer.Option(
            "--machine", help="A machine to predict times for. Repeatable. [default: reference]"
        ),
    ] = None,
    pattern: Annotated[Path | None, typer.Option(help="The .py file of your own pattern.")] = None,
    format: output.FormatOption = output.Format.table,
) -> None:
    """Say where a set's time goes, why other ring shapes lose, and what it gains.

    Example: orpheus explain PARAM_MESSAGE_2_CARRY_2_KS_PBS --machine reference --machine my-server
    """
    with output.progress("ring shapes", is_even=False) as progress:
        result = explain(
            source, against=against, machines=machines or (), pattern=pattern, progress=progress
        )
    if format is output.Format.json:
        output.show_json(result.to_json())
    else:
        output.show(*explanation_report(result))
