"""`orpheus aes`: the client's commands, the server's, and the benchmark."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus import aes
from orpheus.aes.levels import KeyLevels
from orpheus.aes.parameters import engine_file
from orpheus.aes.server import check_ciphertext
from orpheus.ciphers.rijndael import ROUNDS_BY_KEY
from orpheus.cli import conversion
from orpheus.cli.options import ClientKey, Output, ServerKey, Threads
from orpheus.cli.output import Format, FormatOption, progress, show, show_json, warn
from orpheus.cli.transciphering import (
    CLIENT_KEY,
    SERVER_KEY,
    Ciphertexts,
    Compress,
    EncryptedKey,
    Perr,
    Plaintext,
    Replace,
    Security,
    Unchecked,
    Undo,
    described,
    report,
    report_bytes,
    report_keys,
    report_reply,
    warn_if_unchecked,
    warn_of,
    warned_of,
    write_new_key,
)
from orpheus.libraries.build import baseline_warnings
from orpheus.runtime.files import check_output

command = typer.Typer(
    no_args_is_help=True,
    help="""AES-128, AES-192 and AES-256 under TFHE, with an encrypted key.

    \b
    Example:
      orpheus aes keygen --parameters aes-cbs-128
      orpheus aes new-key --output aes.key
      orpheus aes encrypt-key aes.key --output aes.key.tfhe
      orpheus aes seal data --key aes.key --output data.aes
      orpheus aes transcipher data.aes --encrypted-key aes.key.tfhe --output data.tfhe
      orpheus aes decrypt data.tfhe --output data
    """,
)


class Expansion(StrEnum):
    client = "client"
    server = "server"


class Mode(StrEnum):
    block = "block"
    ctr = "ctr"


_KEY = (
    "A file with the AES key, or - for standard input: 16, 24 or 32 bytes, raw or in hexadecimal."
)
Parameters = Annotated[
    str,
    typer.Option(
        metavar="FILE",
        help="A parameter file, or a shipped set: aes-cbs-128, aes-cbs-40, hippogryph-128, "
        "hippogryph-40.",
    ),
]


@command.command()
def keygen(
    parameters: Parameters,
    client_key: ClientKey = CLIENT_KEY,
    server_key: ServerKey = SERVER_KEY,
    replace: Replace = False,
    unchecked: Unchecked = False,
    security: Security = "128",
    perr: Perr = None,
    format: FormatOption = Format.table,
) -> None:
    """Client: make a secret key, and the key to send to the server.

    Example: orpheus aes keygen --parameters aes-cbs-128
    """
    warn_if_unchecked(unchecked)
    client = aes.Client.generate(
        parameters,
        client_key,
        server_key,
        security=security,
        perr=perr,
        unchecked=unchecked,
        replace=replace,
    )
    report_keys(format, client, client_key, server_key)


@command.command("new-key")
def new_key(
    output: Output,
    bits: Annotated[int, typer.Option(help="The key's length: 128, 192 or 256.")] = 128,
    format: FormatOption = Format.table,
) -> None:
    """Client: draw an AES key, into a file that only its owner can read.

    Example: orpheus aes new-key --output aes.key
    """
    write_new_key(format, output, bits)


@command.command()
def seal(
    file: Plaintext,
    key: Annotated[Path, typer.Option(help=_KEY)],
    output: Output,
    undo: Undo = False,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt a file with AES-CTR in the clear, under a random IV that its header holds.

    Example: orpheus aes seal data --key aes.key --output data.aes
    """
    check_output(output, key, file)
    apply, verb = (aes.unseal, "Decrypted") if undo else (aes.seal, "Encrypted")
    count = apply(aes.read_aes_key(key), file, output)
    report(format, f"{verb} {count:,} bytes into {output}.", output=str(output), bytes=count)


@command.command("encrypt-key")
def encrypt_key(
    aes_key: Annotated[Path, typer.Argument(help=_KEY)],
    output: Output,
    client_key: ClientKey = CLIENT_KEY,
    expansion: Annotated[
        Expansion,
        typer.Option(
            help="Who expands the round keys: the client in the clear, or the server under TFHE."
        ),
    ] = Expansion.client,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt an AES key under TFHE. Its length chooses AES-128, AES-192 or AES-256.

    Example: orpheus aes encrypt-key aes.key --output aes.key.tfhe
    """
    check_output(output, aes_key, client_key)
    client = aes.Client(client_key)
    key = aes.read_aes_key(aes_key)
    levels = client.levels.with_rounds(ROUNDS_BY_KEY[len(key)])
    client.encrypt_key(key, output, expansion=expansion.value)
    report(
        format,
        f"Wrote {output} for AES-{8 * len(key)}; the {expansion} expands the round keys.\n"
        f"The key set has {described(levels)}.",
        key_set=client.key_set,
        output=str(output),
        expansion=expansion.value,
        key_bits=8 * len(key),
        log2_perr_block=levels.log2_perr_block,
    )


@command.command()
def transcipher(
    ciphertext: Annotated[
        Path, typer.Argument(help="AES-CTR, from `aes seal` or `openssl enc -aes-128-ctr`.")
    ],
    encrypted_key: EncryptedKey,
    output: Output,
    iv: Annotated[
        str | None,
        typer.Option(help="For another tool's file: the first counter, as 32 hexadecimal digits."),
    ] = None,
    saltlen: Annotated[
        int | None,
        typer.Option(help="For a file that starts with a salt: its bytes. openssl's default is 8."),
    ] = None,
    server_key: ServerKey = SERVER_KEY,
    threads: Threads = None,
    format: FormatOption = Format.table,
    compress: Compress = False,
) -> None:
    """Server: turn an AES-CTR file into TFHE ciphertexts of its plaintext.

    \b
    Example:
      orpheus aes transcipher data.aes --encrypted-key aes.key.tfhe --output data.tfhe
    """
    check_ciphertext(encrypted_key, iv, ciphertext, saltlen)
    server = _server(server_key, encrypted_key, threads, compress)
    with progress("S-boxes") as advance:
        count = server.transcipher(iv, ciphertext, output, saltlen=saltlen, progress=advance)
    report_reply(format, "Transciphered", count, output, server)


@command.command()
def encrypt(
    plaintext: Plaintext,
    output: Output,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt a file directly under TFHE, as input for `cipher`.

    Example: orpheus aes encrypt block --output block.tfhe
    """
    client = aes.Client(client_key)
    report_bytes(format, "Encrypted", client.encrypt(plaintext, output), output, client.key_set)


@command.command()
def cipher(
    ciphertexts: Ciphertexts,
    encrypted_key: EncryptedKey,
    output: Output,
    server_key: ServerKey = SERVER_KEY,
    threads: Threads = None,
    format: FormatOption = Format.table,
    compress: Compress = False,
) -> None:
    """Server: apply AES to each encrypted block of 16 bytes.

    Example: orpheus aes cipher block.tfhe --encrypted-key aes.key.tfhe --output result.tfhe
    """
    server = _server(server_key, encrypted_key, threads, compress)
    with progress("S-boxes") as advance:
        count = server.encrypt_blocks(ciphertexts, output, progress=advance)
    report_reply(format, "Enciphered", count, output, server)


@command.command()
def decrypt(
    ciphertexts: Ciphertexts,
    output: Output,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: decrypt TFHE ciphertexts, compressed or not, to their bytes.

    Example: orpheus aes decrypt data.tfhe --output data
    """
    client = aes.Client(client_key)
    report_bytes(format, "Decrypted", client.decrypt(ciphertexts, output), output, client.key_set)


command.command("tfhe-key")(conversion.tfhe_key)
command.command("conversion-key")(conversion.conversion_key)
command.command()(conversion.convert)
command.command("decrypt-uint8")(conversion.decrypt_uint8)


@command.command()
def bench(
    parameters: Parameters,
    mode: Annotated[
        Mode,
        typer.Option(help="Time AES on an encrypted block, or transciphering in counter mode."),
    ] = Mode.block,
    threads: Annotated[int, typer.Option(help="The threads to run on.")] = 1,
    blocks: Annotated[int, typer.Option(help="How many AES blocks to time.")] = 1,
    unchecked: Unchecked = False,
    format: FormatOption = Format.table,
) -> None:
    """Time whole blocks under new keys, beside tfhe-rs's stock bootstrap.

    Example: orpheus aes bench --parameters aes-cbs-128
    """
    warn_if_unchecked(unchecked)
    with progress("S-boxes") as advance:
        result = aes.bench(
            parameters,
            mode=mode.value,
            threads=threads,
            blocks=blocks,
            unchecked=unchecked,
            progress=advance,
        )
    for warning in baseline_warnings():
        warn(warning)
    levels = KeyLevels.of_engine(engine_file(parameters, unchecked=True))
    figures = {
        "stock_bootstraps": result.stock_bootstraps,
        "set_up_stock_bootstraps": result.set_up_stock_bootstraps,
        "warnings": warned_of(levels),
    }
    if format is Format.json:
        show_json({**asdict(result), **levels.to_json(), **figures})
        return
    show(
        f"A block          {result.seconds_per_block:.2f} s "
        f"(mode {mode}, blocks {blocks}, threads {threads}; checked against AES)",
        f"                 {result.stock_bootstraps:,.0f} stock bootstraps "
        f"of {result.stock_pbs_ms:.1f} ms on one thread",
        f"Once an AES key  {result.set_up_seconds:.2f} s, "
        f"{result.set_up_stock_bootstraps:,.0f} stock bootstraps",
        f"Key generation   {result.key_generation_seconds:.1f} s, "
        f"for a server key of {result.server_key_bytes / 1e6:,.0f} MB",
        f"Peak memory      {result.peak_memory_bytes / 1e6:,.0f} MB",
        f"The keys have    {described(levels)}",
    )


def _server(
    server_key: Path, encrypted_key: Path, threads: int | None, compress: bool
) -> aes.Server:
    with progress("Key expansion") as advance:
        server = aes.Server(
            server_key, encrypted_key, threads=threads, progress=advance, compress=compress
        )
    warn_of(server.compression)
    return server
