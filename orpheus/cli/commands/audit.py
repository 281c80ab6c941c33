from pathlib import Path
from typing import Annotated

import typer

from orpheus.audit import audit
from orpheus.audit.readers.hints import KeyOrder
from orpheus.audit.readers.noise import SigmaUnit
from orpheus.cli import options, output, reporting
from orpheus.errors import NegativeAnswer
from orpheus.report.audit import audit_report


def command(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A parameter file, source code, TOML, JSON, YAML, a table or a document; "
            "a directory; or the name of a set in tfhe-rs, OpenFHE or ORPHEUS.",
        ),
    ],
    p: Annotated[int | None, typer.Option("--p", help=options.MODULUS_HELP)] = None,
    norm: Annotated[float | None, typer.Option(help=options.NORM_HELP)] = None,
    perr: Annotated[
        str | None,
        typer.Option(
            help="The failure claim to check: 2^-40, -40, 40 or 9.1e-13. "
            "[default: the file's, or 2^-32]"
        ),
    ] = None,
    security: Annotated[
        str | None,
        typer.Option(
            metavar="BITS", help="The security claim to check. [default: the file's, or 128]"
        ),
    ] = None,
    sigma: Annotated[
        SigmaUnit | None, typer.Option(help="How to read a σ whose name does not give its unit.")
    ] = None,
    modulus_switch: Annotated[
        options.Switch | None,
        typer.Option(help="The kind of modulus switch. [default: the file's, or standard]"),
    ] = None,
    pattern: Annotated[
        Path | None, typer.Option(help="The .py file of your own pattern, for its parameter file.")
    ] = None,
    measure: Annotated[
        bool, typer.Option("--measure", help="Also run each set on real ciphertexts.")
    ] = False,
    n_tests: Annotated[
        int | None,
        typer.Option("--n_tests", help="How many times --measure runs the whole pattern."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed the keys of --measure, to repeat it.")
    ] = None,
    machine: Annotated[str, typer.Option(help="The machine to predict times for.")] = "reference",
    output_format: output.FormatOption = output.Format.table,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Accept a field, key or set that the audit could not judge. Repeatable.",
        ),
    ] = None,
    report: reporting.ReportOption = None,
    key_order: Annotated[
        KeyOrder | None,
        typer.Option(help="The key that ciphertexts rest under. [default: the file's]"),
    ] = None,
    tfhe_version: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION",
            help="The release of tfhe-rs whose constants are named. [default: Cargo.lock's]",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="A directory's files or folders to skip. Repeatable."),
    ] = None,
    log2_q: Annotated[
        int | None, typer.Option(help="log2 of the modulus, for the sets that give none.")
    ] = None,
) -> None:
    """Say how secure a set is, how often it fails and why, and whether its claims hold.

    The exit status is 0 if the claims hold, 1 if one fails, and 2 if something could not be judged
    or the verdict depends on a field that the file leaves out.

    Example: orpheus audit PARAM_MESSAGE_2_CARRY_2_KS_PBS
    """
    with output.progress("measure") as progress:
        result = audit(
            source,
            p=p,
            norm=norm,
            perr=perr,
            security=security,
            sigma=sigma,
            modulus_switch=modulus_switch and modulus_switch.value,
            pattern=pattern,
            machine=machine,
            measure=measure,
            n_tests=n_tests,
            seed=seed,
            announce=output.note,
            progress=progress,
            ignore=ignore or (),
            key_order=key_order and key_order.value,
            tfhe_version=tfhe_version,
            exclude=exclude or (),
            log2_q=log2_q,
        )
    reporting.write(context, report, result)
    if output_format == output.Format.json:
        output.show_json(result.to_json())
    else:
        output.show(*audit_report(result))
    if missed := [each for each in result.sets if each.causes]:
        others = f" (and {len(missed) - 1} more)" if missed[1:] else ""
        raise NegativeAnswer(
            f"the claims of {missed[0].stated.name}{others} do not hold: {missed[0].causes[0]}"
        )
    result.refuse_if_partial()
