"""A cipher's ciphertext as ORPHEUS writes it: with its IV, a check of its key, and a checksum.

The checksums are BLAKE2b, and catch accidents but not forgeries. docs/formats.md has the layout.
"""

import hashlib
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from orpheus import _native
from orpheus.errors import InputError
from orpheus.runtime.files import Sink, Source

_VERSION, _KIND = 1, 12
_CIPHERS = ("aes-128", "aes-192", "aes-256", "kreyvium", "transistor")
#: The magic, the version, the kind, the cipher, the IV's length, the IV, and the key's check.
_FIELDS = struct.Struct("<12sIIBB16s8s")
_CHECKSUM_BYTES = 8
_HEADER_BYTES = _FIELDS.size + _CHECKSUM_BYTES


def _hasher(data: bytes) -> hashlib.blake2b:
    return hashlib.blake2b(data, digest_size=_CHECKSUM_BYTES)


@dataclass(frozen=True)
class KeyLabel:
    """What is public of a cipher's key. An encrypted key may have none of it."""

    key_check: bytes | None = None
    #: As `openssl.Derivation` prints itself.
    derivation: str | None = None

    @classmethod
    def of_key(cls, key: bytes) -> "KeyLabel":
        return cls(_native.key_check(key))

    @classmethod
    def of_encrypted(cls, key: _native.AesEncryptedKey | _native.StreamKey) -> "KeyLabel":
        if not key.label:
            return cls()
        fields = json.loads(key.label)
        return cls(bytes.fromhex(fields["key_check"]), fields["derivation"])


class _Summing:
    def __init__(self, sink: Sink) -> None:
        self._sink, self.hasher = sink, _hasher(b"")

    def write(self, data: bytes) -> None:
        self.hasher.update(data)
        self._sink.write(data)


@contextmanager
def sealing(sink: Sink, cipher: str, key: bytes, iv: bytes) -> Iterator[_Summing]:
    """Frames the raw ciphertext that the block writes."""
    check, body = _native.key_check(key), _Summing(sink)
    body.write(
        _FIELDS.pack(_native.MAGIC, _VERSION, _KIND, _CIPHERS.index(cipher), len(iv), iv, check)
    )
    body.write(body.hasher.digest())
    yield body
    sink.write(body.hasher.digest())


def is_sealed(source: Source) -> bool:
    start = source.look_ahead(20)
    return start.startswith(_native.MAGIC) and start[16:20] == _KIND.to_bytes(4, "little")


class Sealed:
    """Reads as the raw ciphertext. A file is checked whole at once, and a pipe at its end."""

    def __init__(self, source: Source) -> None:
        self._source, header = source, source.look_ahead(_HEADER_BYTES)[:_HEADER_BYTES]
        if (version := int.from_bytes(header[12:16], "little")) > _VERSION:
            raise InputError(
                f"{source.path} has format version {version}, which needs a newer ORPHEUS"
            )
        fields = header[: _FIELDS.size]
        if _hasher(fields).digest() != header[_FIELDS.size :]:
            raise self._damaged()
        *_, cipher, length, iv, self._key_check = _FIELDS.unpack(fields)
        if cipher >= len(_CIPHERS):
            raise InputError(f"{source.path} is under a cipher that needs a newer ORPHEUS")
        self.cipher: str = _CIPHERS[cipher]
        self.iv: bytes = iv[:length]
        source.read(_HEADER_BYTES)
        self._hasher = _hasher(header)
        if (left := source.bytes_left) is not None:
            # A fault at the end of the file should not cost the minutes before it.
            start = source.file.tell() - len(source.ahead)
            while self.read(1 << 20):
                pass
            source.file.seek(start)
            source.ahead, self._hasher = b"", _hasher(header)
        self.bytes_left = left and left - _CHECKSUM_BYTES

    def read(self, size: int) -> bytes:
        ahead = self._source.look_ahead(size + _CHECKSUM_BYTES)
        if len(ahead) <= _CHECKSUM_BYTES:
            if ahead != self._hasher.digest():
                raise self._damaged()
            return b""
        data = self._source.read(min(size, len(ahead) - _CHECKSUM_BYTES))
        self._hasher.update(data)
        return data

    def refuse_unless(self, cipher: str, key: KeyLabel, iv: bytes | None) -> None:
        path = self._source.path
        if cipher != self.cipher:
            raise InputError(
                f"{path} is under {self.cipher}, and the key is for {cipher}: use the file's key"
            )
        if key.key_check not in (None, self._key_check):
            raise InputError(
                f"{path} was encrypted under another key: use that one, or its encrypted key"
            )
        if iv not in (None, self.iv):
            raise InputError(f"{path} was made for another IV, and holds it: leave out --iv")

    def _damaged(self) -> InputError:
        return InputError(f"{self._source.path} is cut short or damaged: copy it again")


def required(iv: bytes | None, source: Source) -> bytes:
    if iv is None:
        raise InputError(f"{source.path} has no header with its IV: give the IV with --iv")
    return iv
