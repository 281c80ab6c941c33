"""What the commands of the engine's ciphers share: their options, and what they print."""

from pathlib import Path
from typing import Annotated

import typer

from orpheus import aes, stream
from orpheus.aes.client import KeyHolder
from orpheus.aes.levels import KEYGEN_NOTES, KeyLevels
from orpheus.cli.output import Format, note, show_json, warn

CLIENT_KEY, SERVER_KEY = Path("client.key"), Path("server.key")
Unchecked = Annotated[
    bool,
    typer.Option(
        "--unchecked",
        help="Take a file that fails the audit, is weak, or is for another pattern.",
    ),
]
Security = Annotated[str, typer.Option(metavar="BITS", help="The least security level to accept.")]
Perr = Annotated[
    str | None,
    typer.Option(
        help="The greatest failure probability of a bootstrap to accept. "
        "[default: 2^-128, or what a shipped set's name says]"
    ),
]
Plaintext = Annotated[Path, typer.Argument(help="The file to encrypt, or - for standard input.")]
Undo = Annotated[bool, typer.Option("--undo", help="Decrypt a file that this command encrypted.")]
EncryptedKey = Annotated[Path, typer.Option(help="The output of encrypt-key.")]
Compress = Annotated[
    bool,
    typer.Option("--compress", help="Write a small file for the client. It can only be decrypted."),
]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite existing keys.")]
Ciphertexts = Annotated[Path, typer.Argument(help="A file of TFHE ciphertexts.")]


def report_keys(format: Format, client: KeyHolder, client_key: Path, server_key: Path) -> None:
    levels, compression = client.levels, client.compression
    report(
        format,
        f"Key set {client.key_set} has {described(levels)}.\n{compression}.\n"
        f"Keep {client_key} secret, and send {server_key} to the server.",
        key_set=client.key_set,
        client_key=str(client_key),
        server_key=str(server_key),
        **levels.to_json(),
        compression=compression.to_json(),
        warnings=warned_of(levels),
        notes=KEYGEN_NOTES,
    )
    for remark in KEYGEN_NOTES:
        note(f"note: {remark}")


def write_new_key(format: Format, output: Path, bits: int) -> None:
    aes.new_key(output, bits)
    report(
        format,
        f"Wrote a key of {bits} bits. Keep {output} secret.",
        output=str(output),
        key_bits=bits,
    )


def warn_of(compression: aes.Compression | None) -> None:
    for warning in compression.warnings if compression else []:
        warn(warning)


def described(levels: KeyLevels) -> str:
    block = "" if levels.log2_perr is None else f" (2^{levels.log2_perr_block:.1f} a block)"
    return f"{levels}{block}"


def warned_of(levels: KeyLevels) -> list[str]:
    warnings = [
        *levels.security_warnings("this key set"),
        *levels.failure_warnings("a block"),
    ]
    for warning in warnings:
        warn(warning)
    return warnings


def warn_if_unchecked(unchecked: bool) -> None:
    if unchecked:
        warn("the parameters are not audited: they may be neither secure nor correct")


def report_reply(
    format: Format, verb: str, count: int, output: Path, server: aes.Server | stream.Server
) -> None:
    if server.compression is None:
        report_bytes(format, verb, count, output, server.key_set)
        return
    report(
        format,
        f"{verb} {count:,} bytes into {output}.\n{server.compression}.",
        key_set=server.key_set,
        output=str(output),
        bytes=count,
        compression=server.compression.to_json(),
        warnings=server.compression.warnings,
    )


def report_bytes(format: Format, verb: str, count: int, output: Path, key_set: str) -> None:
    text = f"{verb} {count:,} bytes into {output}."
    report(format, text, key_set=key_set, output=str(output), bytes=count)


def report(format: Format, text: str, /, **result: object) -> None:
    if format is Format.json:
        show_json(result)
    else:
        # Standard output stays free for `--output /dev/stdout`.
        note(text)
