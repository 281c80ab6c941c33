"""AES-CTR in the clear, which is all that a sending device needs."""

import secrets
from pathlib import Path

from orpheus import _native
from orpheus.aes.openssl import key_bytes
from orpheus.aes.sealed import KeyLabel, Sealed, is_sealed, sealing
from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, check_output, reading, writing


def new_key(output: PathLike, bits: int = 128) -> None:
    """Write a random key in hexadecimal, readable by its owner alone. It replaces no file."""
    if bits not in (128, 192, 256):
        raise InputError(f"a key has 128, 192 or 256 bits, not {bits}")

    def check(path: Path) -> None:
        if path.is_file() and path.stat().st_size:
            raise InputError(
                f"{path} exists, and what it encrypts would be lost with it: choose another name"
            )

    with writing(output, private=True, check=check) as sink:
        sink.write(f"{secrets.token_hex(bits // 8)}\n".encode())


def seal(aes_key: bytes | str, plaintext: PathLike, output: PathLike) -> int:
    """Encrypt a file with AES-CTR, under a random IV that its header holds. Returns its bytes."""
    key, iv = key_bytes(aes_key), secrets.token_bytes(16)
    check_output(output, plaintext)
    with (
        reading(plaintext) as source,
        writing(output) as sink,
        sealing(sink, f"aes-{8 * len(key)}", key, iv) as body,
    ):
        return _native.aes_ctr(key, int.from_bytes(iv), (source, body))


def unseal(aes_key: bytes | str, ciphertext: PathLike, output: PathLike) -> int:
    """The reverse of `seal`, into a file for its owner alone."""
    key = key_bytes(aes_key)
    check_output(output, ciphertext)
    with reading(ciphertext) as source:
        if not is_sealed(source):
            raise InputError(
                f"{ciphertext} is not from `aes seal`: decrypt it with the tool that made it"
            )
        sealed = Sealed(source)
        sealed.refuse_unless(f"aes-{8 * len(key)}", KeyLabel.of_key(key), None)
        with writing(output, private=True) as sink:
            return _native.aes_ctr(key, int.from_bytes(sealed.iv), (sealed, sink))
