"""Keys, counters and files as `openssl enc` takes and makes them for AES-CTR."""

import codecs
import re
from collections.abc import Container

from orpheus.aes.files import PathLike, Source, reading
from orpheus.ciphers.rijndael import ROUNDS_BY_KEY
from orpheus.errors import InputError
from orpheus.storage.secrets import MAGIC

_SALTED, _SALT_HEADER_BYTES = b"Salted__", 16
#: Real ciphertext of this length is all Base64 once in 2^46 files.
_BASE64 = re.compile(rb"[A-Za-z0-9+/=\r\n]{24,}")
_KEY_FILE_LIMIT = 4096
_DIGITS, _TEXT = re.compile(r"[0-9A-Fa-f\s]*", re.ASCII), re.compile(r"[ -~\s]*", re.ASCII)
#: Text with a raw key's length. Sixteen digits are half a key, 24 characters a key in Base64, and
#: 32 one in hexadecimal or a mistyped one, far more often than any of them is a raw key.
_MISTAKEN_FOR_RAW = {16: _DIGITS, 24: _TEXT, 32: _TEXT}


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
    return key_bytes(key_in_file(path), f"the AES key in {path}")


def key_in_file(path: PathLike) -> bytes | str:
    """Its raw bytes, or the text that spells it."""
    with reading(path) as source:
        data = source.look_ahead(_KEY_FILE_LIMIT)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if len(data) in ROUNDS_BY_KEY and not _MISTAKEN_FOR_RAW[len(data)].fullmatch(text):
        return data
    printed = re.search(r"^key ?=(.*)$", text, re.MULTILINE)
    return printed[1] if printed else text


def refuse_unless_raw(source: Source, cipher: str) -> None:
    start = source.look_ahead(64)
    if _BASE64.fullmatch(start):
        raise InputError(
            f"{source.path} is text, not raw {cipher} ciphertext: if it is Base64 "
            "(`openssl enc -a`), decode it with `openssl base64 -d`"
        )
    if start.startswith(MAGIC):
        raise InputError(f"{source.path} is a file of `orpheus aes`, not raw {cipher} ciphertext")


def skip_header(source: Source) -> None:
    """Pass the salt that `openssl enc` puts first when the key comes from a password."""
    refuse_unless_raw(source, "AES")
    start = source.look_ahead(_SALT_HEADER_BYTES)
    if start.startswith(_SALTED):
        if len(start) < _SALT_HEADER_BYTES:
            raise InputError(f"{source.path} is cut short inside its salt: copy it again")
        source.read(_SALT_HEADER_BYTES)
