"""Keeping an IV to one plaintext under one key. With two, their XOR would be public."""

import fcntl
import hashlib
import hmac
import os
import secrets
from pathlib import Path

from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, Source, is_stored
from orpheus.storage.files import naming

RECORD = ".orpheus-ivs"
_RANDOM_BYTES, _TAG_BYTES = 12, 4


def drawn(key: bytes) -> bytes:
    """Its last bytes are a MAC of the others, so it is known with no record if it comes back."""
    return _tagged(key, secrets.token_bytes(_RANDOM_BYTES))


def record_beside(*paths: PathLike) -> Path:
    """In the folder of the first of these that is a file or will be one, or else right here."""
    for path in map(Path, paths):
        if is_stored(path) or not (path == Path("-") or os.path.lexists(path)):
            return path.resolve().with_name(RECORD)
    return Path(RECORD)


def claim(record: Path, cipher: str, key: bytes, iv: bytes, plaintext: Source) -> None:
    """Enter a chosen IV in the record, unless it has served another plaintext.

    A line holds a MAC of the IV, and one of the plaintext.
    """
    used = InputError(
        "this IV has been used under this key, and a second use would reveal the XOR of the two "
        "plaintexts: leave out --iv, and a new one is drawn"
    )
    if iv == _tagged(key, iv[:_RANDOM_BYTES]):
        raise used
    name = _mac(key, cipher.encode(), iv).hex()
    line = f"{name} {_mac(key, name.encode(), _digest(plaintext)).hex()}"
    try:
        record.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(record, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            lines = file.read().decode(errors="replace").splitlines()
            if line in lines:
                return
            if any(each.startswith(name) for each in lines):
                raise used
            # The line end comes first, since a killed run may have left half a line.
            file.write(f"\n{line}".encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(
            f"cannot record the IV in {record}: {error.strerror}. Leave out --iv, and one is drawn"
        ) from error


def _digest(plaintext: Source) -> bytes:
    """A pipe cannot be read twice, so it counts as a new plaintext."""
    if plaintext.bytes_left is None:
        return secrets.token_bytes(32)
    hasher = hashlib.sha256()
    with naming("read", plaintext.path):
        start = plaintext.file.tell()
        while piece := plaintext.read(1 << 20):
            hasher.update(piece)
        plaintext.file.seek(start)
    return hasher.digest()


def _tagged(key: bytes, start: bytes) -> bytes:
    return start + _mac(key, b"drawn", start)[:_TAG_BYTES]


def _mac(key: bytes, purpose: bytes, message: bytes) -> bytes:
    return hmac.digest(key, b"ORPHEUS IV " + purpose + b"\0" + message, "sha256")[:16]
