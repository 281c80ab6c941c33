"""`orpheus stream`: transciphering with Kreyvium and Transistor."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from orpheus import stream
from orpheus.aes.files import check_output
from orpheus.cli.options import ClientKey, Output, ServerKey, Threads
from orpheus.cli.output import Format, FormatOption, progress
from orpheus.cli.transciphering import (
    CLIENT_KEY,
    SERVER_KEY,
    Ciphertexts,
    Compress,
    EncryptedKey,
    Replace,
    Unchecked,
    report,
    report_bytes,
    report_keys,
    report_reply,
    warn_if_unchecked,
    warn_of,
)

command = typer.Typer(
    no_args_is_help=True,
    help="""The stream ciphers Kreyvium and Transistor under TFHE, with an encrypted key.

    \b
    Example:
      orpheus stream keygen --parameters kreyvium-128
      orpheus stream encrypt-key my.key --output key.tfhe
      orpheus stream encrypt data --cipher kreyvium --key my.key --iv $IV --output data.sealed
      orpheus stream transcipher data.sealed --encrypted-key key.tfhe --iv $IV --output data.tfhe
      orpheus stream decrypt data.tfhe --output data
    """,
)


class Cipher(StrEnum):
    kreyvium = "kreyvium"
    transistor = "transistor"


_KEY = "A file with the cipher's key: 16 bytes, raw or in hexadecimal."
Iv = Annotated[
    str, typer.Option(help="The IV, as 32 hexadecimal digits. Transistor also takes fewer.")
]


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
    format: FormatOption = Format.table,
) -> None:
    """Client: make a secret key, and the key to send to the server.

    Example: orpheus stream keygen --parameters kreyvium-128
    """
    warn_if_unchecked(unchecked)
    client = stream.Client.generate(
        parameters, client_key, server_key, unchecked=unchecked, replace=replace
    )
    report_keys(format, client, client_key, server_key)


@command.command("encrypt-key")
def encrypt_key(
    key: Annotated[Path, typer.Argument(help=_KEY)],
    output: Output,
    iv: Annotated[
        str | None, typer.Option(help="For Transistor: the one IV that it will serve.")
    ] = None,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt the cipher's key under TFHE.

    Example: orpheus stream encrypt-key my.key --output key.tfhe
    """
    check_output(output, key)
    client = stream.Client(client_key)
    client.encrypt_key(stream.read_key(key), output, iv=iv)
    result = {"key_set": client.key_set, "output": str(output), "cipher": client.cipher}
    report(format, f"Wrote {output} for {client.cipher.capitalize()}.", **result)


@command.command()
def encrypt(
    file: Annotated[Path, typer.Argument(help="The file to encrypt.")],
    cipher: Annotated[Cipher, typer.Option(help="The stream cipher.")],
    key: Annotated[Path, typer.Option(help=_KEY)],
    iv: Iv,
    output: Output,
    undo: Annotated[
        bool, typer.Option("--undo", help="Decrypt a file that this command encrypted.")
    ] = False,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt a file with the cipher, in the clear. Never use an IV twice under one key.

    Example: orpheus stream encrypt data --cipher kreyvium --key my.key --iv $IV --output sealed
    """
    check_output(output, key)
    apply, verb = (stream.decrypt, "Decrypted") if undo else (stream.encrypt, "Encrypted")
    count = apply(cipher.value, stream.read_key(key), iv, file, output)
    report(format, f"{verb} {count:,} bytes into {output}.", output=str(output), bytes=count)


@command.command()
def transcipher(
    ciphertext: Annotated[Path, typer.Argument(help="A file from `stream encrypt`.")],
    encrypted_key: EncryptedKey,
    iv: Iv,
    output: Output,
    server_key: ServerKey = SERVER_KEY,
    threads: Threads = None,
    compress: Compress = False,
    format: FormatOption = Format.table,
) -> None:
    """Server: turn the cipher's ciphertext into TFHE ciphertexts of its plaintext.

    Example: orpheus stream transcipher sealed --encrypted-key key.tfhe --iv $IV --output data.tfhe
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
