"""Keys, counters and files as `openssl enc` takes and makes them for AES-CTR."""

import hashlib
import re
from collections.abc import Container
from typing import NamedTuple

from orpheus._native import MAGIC
from orpheus.aes.sealed import required
from orpheus.ciphers.rijndael import ROUNDS_BY_KEY
from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, Source, reading
from orpheus.storage.files import decode_text

_SALTED = b"Salted__"
#: EVP_MAX_IV_LENGTH, to which `openssl enc` cuts its `-saltlen`.
_MAX_SALT_BYTES = 16
#: Real ciphertext of this length is all Base64 once in 2^46 files.
_BASE64 = re.compile(rb"[A-Za-z0-9+/=\r\n]{24,}")
_KEY_FILE_LIMIT = 4096
_DIGITS, _TEXT = re.compile(r"[0-9A-Fa-f\s]*", re.ASCII), re.compile(r"[ -~\s]*", re.ASCII)
#: Text with a raw key's length. Sixteen digits are half a key, 24 characters a key in Base64, and
#: 32 one in hexadecimal or a mistyped one, far more often than any of them is a raw key.
_MISTAKEN_FOR_RAW = {16: _DIGITS, 24: _TEXT, 32: _TEXT}


class Derivation(NamedTuple):
    """What `openssl enc -p` prints beside a key from a password. All of it is public."""

    salt_bytes: int
    salt_hash: str
    iv: str

    @classmethod
    def of(cls, salt: bytes, iv: str) -> "Derivation":
        # With `-K` and no password, the salt that openssl prints is uninitialised memory.
        return cls(len(salt), hashlib.blake2b(salt, digest_size=4).hexdigest(), iv)

    @classmethod
    def parse(cls, text: str) -> "Derivation":
        count, salt_hash, iv = text.split()
        return cls(int(count), salt_hash, iv)

    def __str__(self) -> str:
        return f"{self.salt_bytes} {self.salt_hash} {self.iv}"


class DerivedKey(bytes):
    """A key that remembers its salt and IV, so that `encrypt_key` can pass them on."""

    derivation: Derivation


def iv_bytes(value: bytes | str) -> bytes:
    """16 bytes as they are, or from 32 hexadecimal digits."""
    return sized_bytes(value, "the IV", {16}, "16 bytes or 32 hexadecimal digits")


def key_bytes(value: bytes | str, what: str = "the AES key") -> bytes:
    """16, 24 or 32 bytes as they are, or from hexadecimal digits."""
    forms = "16 bytes or 32 hexadecimal digits (24 or 48 for AES-192, 32 or 64 for AES-256)"
    return sized_bytes(value, what, ROUNDS_BY_KEY, forms)


def sized_bytes(value: bytes | str, what: str, lengths: Container[int], forms: str) -> bytes:
    """A refused value is never echoed."""
    if not isinstance(value, str):
        if len(value) not in lengths:
            raise InputError(f"{what} must be {forms}, not {len(value)} bytes")
        return bytes(value)
    digits = re.sub(r"[\s:]", "", value).lower().removeprefix("0x")
    if not re.fullmatch(r"[0-9a-f]*", digits):
        raise InputError(f"{what} must be {forms}, and is text with other characters")
    if len(digits) % 2 or len(digits) // 2 not in lengths:
        raise InputError(f"{what} must be {forms}, not {len(digits)} digits")
    return bytes.fromhex(digits)


def read_aes_key(path: PathLike) -> bytes:
    """The key in a file of hexadecimal digits, of `openssl enc -p`'s output, or of raw bytes."""
    found = key_in_file(path)
    if isinstance(found, bytes):
        return found
    printed = dict(re.findall(r"^(salt|key|iv) ?=(\S*)", found, re.MULTILINE))
    key = key_bytes(printed_key(found), f"the AES key in {path}")
    salt, iv = printed.get("salt", ""), printed.get("iv", "")
    if not re.fullmatch(r"([0-9a-f]{2})+ [0-9a-f]{32}", f"{salt} {iv}", re.IGNORECASE):
        return key
    derived = DerivedKey(key)
    derived.derivation = Derivation.of(bytes.fromhex(salt), iv)
    return derived


def printed_key(text: str) -> str:
    printed = re.search(r"^key ?=(.*)$", text, re.MULTILINE)
    return printed[1] if printed else text


def key_in_file(path: PathLike) -> bytes | str:
    """Its raw bytes, or its text."""
    with reading(path) as source:
        data = source.look_ahead(_KEY_FILE_LIMIT)
    text = decode_text(data, errors="replace")
    if len(data) in ROUNDS_BY_KEY and not _MISTAKEN_FOR_RAW[len(data)].fullmatch(text):
        return data
    return text


def refuse_unless_raw(source: Source, cipher: str) -> None:
    start = source.look_ahead(64)
    if _BASE64.fullmatch(start):
        raise InputError(
            f"{source.path} is text, not raw {cipher} ciphertext: if it is Base64 "
            "(`openssl enc -a`), decode it with `openssl base64 -d`"
        )
    if start.startswith(MAGIC):
        raise InputError(f"{source.path} is a file of `orpheus aes`, not raw {cipher} ciphertext")


def skip_salt(
    source: Source, derivation: Derivation | None, iv: bytes | None, salt_bytes: int | None
) -> bytes:
    """Pass the salt that `openssl enc` puts first when the key is from a password. Returns the IV.

    The file does not say how long its salt is, and a wrong guess would garble all of it.
    """
    refuse_unless_raw(source, "AES")
    path = source.path
    if not source.look_ahead(len(_SALTED)).startswith(_SALTED):
        if salt_bytes is not None:
            raise InputError(f"{path} has no salt: leave out --saltlen")
        return required(iv, source)
    if derivation is not None:
        if salt_bytes not in (None, derivation.salt_bytes):
            raise InputError(
                f"the key's salt has {derivation.salt_bytes} bytes: leave out --saltlen"
            )
        salt_bytes = derivation.salt_bytes
    elif salt_bytes is None:
        raise InputError(
            f"{path} starts with a salt, and does not say how long that is: add --saltlen 8 for "
            "openssl's default, or the -saltlen that it was made with"
        )
    elif not 1 <= salt_bytes <= _MAX_SALT_BYTES:
        raise InputError(f"openssl's salt has 1 to {_MAX_SALT_BYTES} bytes, not {salt_bytes}")
    size = len(_SALTED) + salt_bytes
    if len(source.look_ahead(size)) < size:
        raise InputError(f"{path} is cut short inside its salt: copy it again")
    salt = source.read(size)[len(_SALTED) :]
    if derivation is None:
        return required(iv, source)
    if Derivation.of(salt, derivation.iv) != derivation:
        raise InputError(
            f"{path} has another salt, and so another key: each run of `openssl enc` with a "
            "password makes a new key, which needs its own encrypt-key"
        )
    if iv not in (None, own := bytes.fromhex(derivation.iv)):
        raise InputError(f"{path} was made for another IV, which its key holds: leave out --iv")
    return own
