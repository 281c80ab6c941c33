"""The commands of `orpheus aes` that convert its output to tfhe-rs's `FheUint8`."""

from pathlib import Path
from typing import Annotated

import typer

from orpheus import aes
from orpheus.aes.levels import KeyLevels
from orpheus.cli.options import ClientKey, Output, Threads
from orpheus.cli.output import Format, FormatOption, progress, warn
from orpheus.cli.transciphering import (
    CLIENT_KEY,
    Ciphertexts,
    Replace,
    report,
    report_bytes,
)
from orpheus.errors import InputError

CONVERSION_KEY, TFHE_KEY = Path("conversion.key"), Path("tfhe.key")


def tfhe_key(
    output: Annotated[Path, typer.Option(help="The secret tfhe::ClientKey to write.")] = TFHE_KEY,
    server_key: Annotated[
        Path | None,
        typer.Option(help="Also write its tfhe::CompressedServerKey, to compute on the values."),
    ] = None,
    replace: Replace = False,
    format: FormatOption = Format.table,
) -> None:
    """Client: make a tfhe-rs key to convert to, on tfhe-rs's default parameters.

    Example: orpheus aes tfhe-key --output tfhe.key
    """
    levels = aes.TfheKey.generate(output, server_key=server_key, replace=replace).levels
    report(
        format,
        f"Keep {output} secret. It has {levels}.",
        output=str(output),
        server_key=server_key and str(server_key),
        **levels.to_json(),
    )


def conversion_key(
    tfhe_key: Annotated[
        Path, typer.Argument(help="A tfhe::ClientKey, from tfhe-key or safe_serialize.")
    ],
    output: Output = CONVERSION_KEY,
    client_key: ClientKey = CLIENT_KEY,
    perr: Annotated[
        str | None,
        typer.Option(help="The failure probability of each bit. [default: the engine's]"),
    ] = None,
    security: Annotated[
        str | None,
        typer.Option(
            metavar="BITS|tfhe-rs",
            help="The security level. Under 128, it is also the least to accept of the tfhe-rs "
            "key. [default: tfhe-rs, or the engine's if higher]",
        ),
    ] = None,
    machine: Annotated[
        str, typer.Option(help="The machine that will run the conversion.")
    ] = "reference",
    format: FormatOption = Format.table,
    unchecked: Annotated[
        bool, typer.Option("--unchecked", help="Take a tfhe-rs key however weak it is.")
    ] = False,
) -> None:
    """Client: make the key that converts the engine's output to FheUint8 under a tfhe-rs key.

    Example: orpheus aes conversion-key tfhe.key --output conversion.key
    """
    found = aes.conversion_key(
        client_key,
        tfhe_key,
        output,
        perr=perr,
        security=security,
        machine=machine,
        unchecked=unchecked,
    )
    assessment = found.assessment
    for warning in found.key_warnings:
        warn(warning)
    text = (
        f"Send {output} to the server. A bit fails at 2^{assessment.log2_perr:.1f} and a byte at "
        f"2^{assessment.log2_perr_block:.1f}. With {tfhe_key}, the new keys have "
        f"{KeyLevels(found.security_bits).security}.\n{tfhe_key} itself has {found.tfhe_key}."
    )
    report(format, text, **found.to_json(), output=str(output))


def convert(
    ciphertexts: Ciphertexts,
    output: Output,
    conversion_key: Annotated[
        Path, typer.Option(help="The output of conversion-key.")
    ] = CONVERSION_KEY,
    threads: Threads = None,
    format: FormatOption = Format.table,
) -> None:
    """Server: turn TFHE ciphertexts into tfhe-rs FheUint8 values, one a byte.

    Example: orpheus aes convert data.tfhe --output data.uint8
    """
    if not conversion_key.exists():
        raise InputError(
            f"there is no {conversion_key}: the client makes it with `aes conversion-key`"
        )
    converter = aes.Converter(conversion_key, threads=threads)
    with progress("Bytes") as advance:
        count = converter.convert(ciphertexts, output, progress=advance)
    report_bytes(format, "Converted", count, output, converter.key_set)


def decrypt_uint8(
    values: Annotated[Path, typer.Argument(help="FheUint8 values, as from convert.")],
    output: Output,
    tfhe_key: Annotated[Path, typer.Option(help="The secret tfhe::ClientKey.")] = TFHE_KEY,
    count: Annotated[
        int | None,
        typer.Option(help="How many values the file must hold. [default: all that convert wrote]"),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Client: decrypt tfhe-rs FheUint8 values to their bytes.

    Example: orpheus aes decrypt-uint8 data.uint8 --output data
    """
    count = aes.TfheKey(tfhe_key).decrypt(values, output, count=count)
    report(format, f"Decrypted {count:,} bytes into {output}.", output=str(output), bytes=count)
