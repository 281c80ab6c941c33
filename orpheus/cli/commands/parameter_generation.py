import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus.circuit import load_pattern
from orpheus.cli import options, output, reporting
from orpheus.cli.options import Switch
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import Generation, parameter_generation
from orpheus.libraries.openfhe.context import Context, check_pattern
from orpheus.parameters import parse_perr
from orpheus.report.tables import generation_report, retest_verdict
from orpheus.storage.files import refuse_to_replace_a_key, write_whole


class Format(StrEnum):
    table = "table"
    json = "json"
    rust = "rust"
    tfhe_json = "tfhe-json"
    openfhe = "openfhe"


def command(
    context: typer.Context,
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    perr: options.PerrArgument,
    p: Annotated[
        int, typer.Argument(metavar="P", parser=options.modulus, help=options.MODULUS_HELP)
    ],
    retest: Annotated[
        bool,
        typer.Option(
            "--retest", help="Time the best sets here, and check the fastest on real ciphertexts."
        ),
    ] = False,
    n_tests: Annotated[
        int | None,
        typer.Option("--n_tests", help="How many times the retest runs the whole pattern."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed the retest's keys, to repeat it.")
    ] = None,
    scheduler: options.SchedulerOption = None,
    norm: options.NormOption = None,
    message_modulus: options.MessageModulusOption = None,
    security: options.SecurityOption = "128",
    modulus_switch: Annotated[
        Switch | None, typer.Option(help="The kind of modulus switch. [default: the faster]")
    ] = None,
    keyswitch_bits: Annotated[
        int | None,
        typer.Option(
            metavar="64|32", help="The width of the keyswitch's words. [default: the faster]"
        ),
    ] = None,
    noise: options.NoiseOption = None,
    threads: options.ThreadsOption = None,
    ranges: options.RangesOption = None,
    arguments: options.ArgumentsOption = None,
    per: options.PerOption = options.Per.bootstrap,
    goal: options.GoalOption = options.Goal.latency,
    max_key_mb: Annotated[
        float | None, typer.Option(help="The most memory that the server's keys may take.")
    ] = None,
    runners_up: Annotated[int, typer.Option(help="How many other sets to list.")] = 4,
    front: Annotated[
        bool, typer.Option("--front", help="Also list the fastest set for each smaller key size.")
    ] = False,
    output_format: Annotated[
        Format,
        typer.Option("--format", help="A table for people, JSON, or a set that a library loads."),
    ] = Format.table,
    output_file: Annotated[
        Path | None,
        typer.Option(
            "--output",
            help="Also save the set: as --format asks, or else as JSON, or Rust if *.rs.",
        ),
    ] = None,
    choices: options.ChoicesOption = None,
    report: reporting.ReportOption = None,
) -> None:
    """Find the fastest secure and correct set for a machine.

    Example: orpheus parameter_generation tfhe-rs reference cjp 2^-128 16 --message-modulus 4
    """
    if not retest and (n_tests, seed, scheduler) != (None, None, None):
        output.warn("--n_tests, --seed and --scheduler do nothing without --retest")
    if perr.isdecimal() and -parse_perr(perr) <= 32 < p:
        raise InputError(
            f"the target would be 2^-{perr}, and P {p}. PERR comes before P: are they swapped? "
            f"If not, write 2^-{perr}"
        )
    file_format = Format(options.file_format(output_file, output_format))
    given = options.pattern_arguments(
        arguments, norm=norm, message_modulus=message_modulus, threads=threads
    )
    if output_file is not None:
        refuse_to_replace_a_key(output_file)
    is_export = file_format in (Format.rust, Format.tfhe_json)
    space = options.search_space(
        ranges, choices, modulus_switch=modulus_switch, keyswitch_bits=keyswitch_bits
    )
    if is_export:
        from orpheus.libraries.tfhe_formats.export import EXPORTABLE, check_exportable

        declared = load_pattern(pattern)
        check_exportable(declared.name, declared.bind({**given, "p": p}))
        space = replace(space, limits=EXPORTABLE)
    if output_format == Format.openfhe:
        check_pattern(load_pattern(pattern))
    generation = parameter_generation(
        library,
        machine,
        pattern,
        perr,
        p,
        arguments=given,
        security=security,
        noise=noise and noise.value,
        space=space,
        per=per.value,
        goal=goal.value,
        max_key_mb=max_key_mb,
        runners_up=runners_up,
        front=front,
    )
    if retest:
        with output.progress("retest") as progress:
            generation = generation.retested(
                n_tests=n_tests,
                seed=seed,
                scheduler=scheduler,
                announce=output.note,
                progress=progress,
            )
    for warning in generation.warnings:
        output.warn(warning)
    if is_export:
        from orpheus.libraries.tfhe_formats import export_warnings

        for warning in export_warnings(generation.parameters):
            output.warn(warning)
    if output_format not in (Format.table, Format.json):
        # Standard output holds the code alone.
        output.show(*retest_verdict(generation), aside=True)
    failures = generation.retest.contradictions if generation.retest else []
    # A set that failed its retest is shown with the evidence, but never handed over for use.
    try:
        if output_format == Format.table:
            output.show(*generation_report(generation))
        elif output_format == Format.json or not failures:
            print(_as_file(generation, output_format), end="")
    finally:
        # A reader that has left, such as `head`, must not cost the file.
        if output_file is not None and not failures:
            write_whole(output_file, _as_file(generation, file_format))
        reporting.write(context, report, generation)
    if failures:
        raise NegativeAnswer(f"the retest failed: {'; '.join(failures)}")


def _as_file(generation: Generation, output_format: Format) -> str:
    if output_format in (Format.table, Format.json):
        return json.dumps(generation.to_json(), indent=2, allow_nan=False) + "\n"
    if output_format == Format.openfhe:
        return json.dumps(Context.of(generation.parameters).to_file(), indent=2) + "\n"
    from orpheus.libraries.tfhe_formats import to_rust, to_tfhe_json

    export = to_rust if output_format == Format.rust else to_tfhe_json
    return export(generation.parameters).rstrip("\n") + "\n"
