"""Reading text, and writing files whole or not at all. Errors name the path."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from orpheus.errors import InputError

MIB = 1 << 20


@contextmanager
def naming(verb: str, path: Path) -> Iterator[None]:
    """Report what the system refuses inside this block as a fault of `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror}") from error


def read_text(path: Path, limit_bytes: int) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with its byte-order mark, with `\\n` lines."""
    with naming("read", path), path.open("rb") as file:
        data = file.read(limit_bytes + 1)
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


@dataclass
class Sink:
    path: Path
    file: BinaryIO

    def write(self, data: bytes) -> None:
        with naming("write", self.path):
            while data:
                data = data[self.file.write(data) :]


@contextmanager
def writing(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Sink]:
    """`path` is replaced in one step when the block ends well, and untouched otherwise."""
    path = Path(path)
    with naming("write", path):
        # A pipe or a device such as /dev/stdout is written to, never replaced.
        direct = path.exists() and not path.is_file()
        target = path if direct else Path(os.path.realpath(path))
        draft = path if direct else target.with_name(f".{secrets.token_hex(8)}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY if direct else os.O_WRONLY | os.O_CREAT | os.O_EXCL
        descriptor = os.open(draft, flags, 0o600 if private else 0o666)
    try:
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            yield Sink(path, file)
            if not direct:
                with naming("write", path):
                    os.fsync(descriptor)
                    draft.replace(target)
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file intact."""
    with writing(path, private=private) as sink:
        sink.write(content.encode() if isinstance(content, str) else content)
