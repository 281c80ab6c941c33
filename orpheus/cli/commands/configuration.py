import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus.audit.readers import read_configuration
from orpheus.cli import options, output, reporting
from orpheus.errors import NegativeAnswer
from orpheus.generation.configuration import configuration
from orpheus.libraries.tfhe_formats.configuration import configuration_to_rust, sizes
from orpheus.report.profile import run_times
from orpheus.report.tables import generation_report, retest_verdict, section
from orpheus.storage.files import refuse_to_replace_a_key, write_whole


class Format(StrEnum):
    table = "table"
    json = "json"
    rust = "rust"


class Key(StrEnum):
    small = "small"
    big = "big"


def command(
    context: typer.Context,
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    perr: options.PerrArgument,
    message_modulus: Annotated[
        int | None,
        typer.Option(
            metavar="2|4", help="A shortint block's message modulus: 4, or the program's."
        ),
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(
            "--trace", metavar="TRACE", help="Search for this watched run, and predict its time."
        ),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="SET", help="Keep the encryption key of this set: a constant, or a file."
        ),
    ] = None,
    public_key: Annotated[
        bool, typer.Option("--public-key", help="Add a compact public key and its casting key.")
    ] = False,
    compression: Annotated[
        bool, typer.Option("--compression", help="Add the keys for compressed lists.")
    ] = False,
    cast_to: Annotated[
        Key | None,
        typer.Option(
            help="The key that public-key ciphertexts are cast to: small, or the kept set's."
        ),
    ] = None,
    security: options.SecurityOption = "128",
    noise: options.NoiseOption = None,
    bootstraps: Annotated[
        int,
        typer.Option(
            help="The bootstraps that a shortint block takes between casting and compression."
        ),
    ] = 8,
    max_key_mb: Annotated[
        float | None, typer.Option(help="The most memory that the server key may take.")
    ] = None,
    ranges: options.RangesOption = None,
    choices: options.ChoicesOption = None,
    retest: Annotated[
        bool, typer.Option("--retest", help="Check the configuration on real ciphertexts.")
    ] = False,
    output_format: Annotated[
        Format, typer.Option("--format", help="A table for people, JSON, or Rust for tfhe-rs.")
    ] = Format.table,
    output_file: Annotated[
        Path | None,
        typer.Option(
            "--output", help="Also save it: as JSON, or as Rust if *.rs or with --format rust."
        ),
    ] = None,
    report: reporting.ReportOption = None,
) -> None:
    """Find a whole tfhe-rs configuration: the compute set, a public key and compression.

    Example: orpheus configuration tfhe-rs reference 2^-128 --public-key --compression --format rust
    """
    if output_file is not None:
        refuse_to_replace_a_key(output_file)
    file_format = options.file_format(output_file, output_format)
    found = configuration(
        library,
        machine,
        perr,
        message_modulus=message_modulus,
        public_key=public_key,
        compression=compression,
        cast_to=cast_to.value if cast_to else None,
        security=security,
        noise=noise and noise.value,
        bootstraps=bootstraps,
        space=options.search_space(ranges, choices),
        max_key_mb=max_key_mb,
        trace=trace,
        keep=None if keep is None else read_configuration(keep),
    )
    if retest:
        with output.progress("retest") as progress:
            found = found.retested(announce=output.note, progress=progress)
    for warning in found.warnings:
        output.warn(warning)
    failures, serialised = (
        found.retest.contradictions if found.retest else [],
        sizes(found.parameters),
    )
    text = json.dumps(found.to_json() | {"sizes": serialised}, indent=2, allow_nan=False) + "\n"
    if file_format == Format.rust:
        text = configuration_to_rust(found.parameters)
    if output_format == Format.rust:
        output.show(*retest_verdict(found), *run_times(found), aside=True)
    # One that failed its retest is shown with the evidence, but never handed over for use.
    if output_file is not None and not failures:
        write_whole(output_file, text)
    reporting.write(context, report, found)
    if output_format == Format.table:
        rows = [(name, f"{size:,}") for name, size in serialised.items()]
        output.show(
            *generation_report(found),
            *section("Serialised sizes, in bytes", rows),
            *run_times(found),
        )
    elif output_format == Format.json or not failures:
        print(text, end="")
    if failures:
        raise NegativeAnswer(f"the retest failed: {'; '.join(failures)}")
