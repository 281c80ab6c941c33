"""Whole-file reading and writing."""

import codecs
import os
import secrets
from pathlib import Path

from orpheus.errors import InputError

MIB = 1 << 20


def read_text(path: Path, limit_bytes: int) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with its byte-order mark, with `\\n` lines."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit_bytes:
        raise InputError(f"{path} is over {limit_bytes / MIB:g} MiB, the limit for such a file")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (byte {error.start}): save it as UTF-8"
        ) from error
    if "\0" in text:
        raise InputError(f"{path} is not a text file: save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file intact."""
    data = content.encode() if isinstance(content, str) else content
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.part"
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            # A pipe or a device such as /dev/stdout is written to, never replaced.
            path.write_bytes(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(
            draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666
        )
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
