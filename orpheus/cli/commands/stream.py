"""`orpheus stream`: transciphering with Kreyvium and Transistor."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus import stream
from orpheus.cli.options import ClientKey, Output, ServerKey, Threads
from orpheus.cli.output import Format, FormatOption, progress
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
    report,
    report_bytes,
    report_keys,
    report_reply,
    warn_if_unchecked,
    warn_of,
    write_new_key,
)
from orpheus.errors import InputError
from orpheus.runtime.files import check_output
from orpheus.stream.clear import iv_bytes
from orpheus.stream.ivs import record_beside

command = typer.Typer(
    no_args_is_help=True,
    help="""The stream ciphers Kreyvium and Transistor under TFHE, with an encrypted key.

    \b
    Example:
      orpheus stream keygen --parameters kreyvium-128
      orpheus stream new-key --output my.key
      orpheus stream encrypt-key my.key --output key.tfhe
      orpheus stream encrypt data --cipher kreyvium --key my.key --output data.sealed
      orpheus stream transcipher data.sealed --encrypted-key key.tfhe --output data.tfhe
      orpheus stream decrypt data.tfhe --output data
    """,
)


class Cipher(StrEnum):
    kreyvium = "kreyvium"
    transistor = "transistor"


_KEY = "A file with the cipher's key, or - for standard input: 16 bytes, raw or in hexadecimal."


@command.command()
def keygen(
    parameters: Annotated[
        str,
        typer.Option(
            metavar="FILE",
            help="A parameter file, or a shipped set: kreyvium-128, transistor-128.",
        ),
    ],
    client_key: ClientKey = CLIENT_KEY,
    server_key: ServerKey = SERVER_KEY,
    replace: Replace = False,
    unchecked: Unchecked = False,
    security: Security = "128",
    perr: Perr = None,
    format: FormatOption = Format.table,
) -> None:
    """Client: make a secret key, and the key to send to the server.

    Example: orpheus stream keygen --parameters kreyvium-128
    """
    warn_if_unchecked(unchecked)
    client = stream.Client.generate(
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
def new_key(output: Output, format: FormatOption = Format.table) -> None:
    """Client: draw a key for either cipher, into a file that only its owner can read.

    Example: orpheus stream new-key --output my.key
    """
    write_new_key(format, output, 128)


@command.command("encrypt-key")
def encrypt_key(
    key: Annotated[Path, typer.Argument(help=_KEY)],
    output: Output,
    ciphertext: Annotated[
        Path | None, typer.Option(help="For Transistor: the one file that it will serve.")
    ] = None,
    iv: Annotated[
        str | None, typer.Option(help="For Transistor, in place of a file: its one IV.")
    ] = None,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt the cipher's key under TFHE.

    Example: orpheus stream encrypt-key my.key --output key.tfhe
    """
    check_output(output, key, client_key)
    client = stream.Client(client_key)
    client.encrypt_key(stream.read_key(key), output, ciphertext=ciphertext, iv=iv)
    result = {"key_set": client.key_set, "output": str(output), "cipher": client.cipher}
    report(format, f"Wrote {output} for {client.cipher.capitalize()}.", **result)


@command.command()
def encrypt(
    file: Plaintext,
    cipher: Annotated[Cipher, typer.Option(help="The stream cipher.")],
    key: Annotated[Path, typer.Option(help=_KEY)],
    output: Output,
    iv: Annotated[
        str | None,
        typer.Option(
            help="An IV of your own, as 32 hexadecimal digits. Transistor also takes fewer. "
            "One that has served another plaintext is refused. [default: random]"
        ),
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Write no header, for another tool. It needs --iv.")
    ] = False,
    undo: Undo = False,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt a file with the cipher in the clear, under an IV that its header holds.

    Example: orpheus stream encrypt data --cipher kreyvium --key my.key --output sealed
    """
    check_output(output, key, file)
    name, secret = cipher.value, stream.read_key(key)
    if undo:
        count = stream.decrypt(name, secret, iv, file, output)
        report(format, f"Decrypted {count:,} bytes into {output}.", output=str(output), bytes=count)
        return
    if iv is not None:
        record = record_beside(key, output)
        count = stream.encrypt(name, secret, iv, file, output, raw=raw, record=record)
        used = iv_bytes(name, iv)
    elif raw:
        raise InputError("a raw file has no place for a drawn IV: add --iv, or leave out --raw")
    else:
        count, used = stream.seal(name, secret, file, output)
    text = f"Encrypted {count:,} bytes into {output}."
    report(format, text, output=str(output), bytes=count, iv=used.hex())


@command.command()
def transcipher(
    ciphertext: Annotated[Path, typer.Argument(help="A file from `stream encrypt`.")],
    encrypted_key: EncryptedKey,
    output: Output,
    iv: Annotated[
        str | None, typer.Option(help="For a file without a header: its IV, in hexadecimal.")
    ] = None,
    server_key: ServerKey = SERVER_KEY,
    threads: Threads = None,
    compress: Compress = False,
    format: FormatOption = Format.table,
) -> None:
    """Server: turn the cipher's ciphertext into TFHE ciphertexts of its plaintext.

    Example: orpheus stream transcipher sealed --encrypted-key key.tfhe --output data.tfhe
    """
    server = stream.Server(server_key, encrypted_key, threads=threads, compress=compress)
    warn_of(server.compression)
    with progress("rotations") as advance:
        count = server.transcipher(iv, ciphertext, output, progress=advance)
    report_reply(format, "Transciphered", count, output, server)


@command.command()
def decrypt(
    ciphertexts: Ciphertexts,
    output: Output,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: decrypt TFHE ciphertexts, compressed or not, to their bytes.

    Example: orpheus stream decrypt data.tfhe --output data
    """
    client = stream.Client(client_key)
    report_bytes(format, "Decrypted", client.decrypt(ciphertexts, output), output, client.key_set)
