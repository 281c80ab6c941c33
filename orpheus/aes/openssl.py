"""Keys, counters and files as `openssl enc -aes-128-ctr` takes and makes them."""

import codecs
import re

from orpheus.aes.files import PathLike, Source, reading
from orpheus.errors import InputError

_SALTED, _SALT_HEADER_BYTES = b"Salted__", 16
#: Real ciphertext of this length is all Base64 once in 2^46 files.
_BASE64 = re.compile(rb"[A-Za-z0-9+/=\r\n]{24,}")
_KEY_FILE_LIMIT = 4096


def sixteen_bytes(value: bytes | str, what: str) -> bytes:
    """16 bytes as they are, or from 32 hexadecimal digits. A refused value is never echoed."""
    if not isinstance(value, str):
        if len(value) != 16:
            raise InputError(f"{what} must be 16 bytes, not {len(value)}")
        return bytes(value)
    digits = re.sub(r"[\s:]", "", value).lower().removeprefix("0x")
    if not re.fullmatch(r"[0-9a-f]*", digits):
        raise InputError(f"{what} must be 32 hexadecimal digits, and has other characters")
    if len(digits) != 32:
        raise InputError(f"{what} must be 32 hexadecimal digits for AES-128, not {len(digits)}")
    return bytes.fromhex(digits)


def read_aes_key(path: PathLike) -> bytes:
    """The key in a file of 32 hexadecimal digits, of `openssl enc -p`'s output, or of 16 bytes."""
    with reading(path) as source:
        data = source.look_ahead(_KEY_FILE_LIMIT)
    # Sixteen hexadecimal digits are half a key far more often than they are a raw one.
    if len(data) == 16 and not re.fullmatch(rb"[0-9A-Fa-f\s]*", data):
        return data
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    printed = re.search(r"^key ?=(.*)$", text, re.MULTILINE)
    return sixteen_bytes(printed[1] if printed else text, f"the AES key in {path}")


def skip_header(source: Source) -> None:
    """Pass the salt that `openssl enc` puts first when the key comes from a password."""
    start = source.look_ahead(64)
    if _BASE64.fullmatch(start):
        raise InputError(
            f"{source.path} is text, not raw AES ciphertext: if it is Base64 (`openssl enc -a`), "
            "decode it with `openssl base64 -d`"
        )
    if start.startswith(b"ORPHEUS-AES\0"):
        raise InputError(f"{source.path} is a file of `orpheus aes`, not raw AES ciphertext")
    if start.startswith(_SALTED):
        if len(start) < _SALT_HEADER_BYTES:
            raise InputError(f"{source.path} is cut short inside its salt: copy it again")
        source.read(_SALT_HEADER_BYTES)
