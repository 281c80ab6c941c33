"""Streams for the engine, whose files are too large to hold whole. Errors name the path."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from orpheus import _native
from orpheus.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
#: How a client key starts, around its format version.
_MAGIC, _CLIENT_KEY = b"ORPHEUS-AES\0", (1).to_bytes(4, "little")
#: The type name in the header of tfhe-rs's `safe_serialize`.
_TFHE_CLIENT_KEY = b"high_level_api::ClientKey"


@contextmanager
def _named(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror}") from error


@dataclass
class Source:
    path: Path
    file: BinaryIO
    #: Bytes that were read to look at them, and are given out again first.
    ahead: bytes = b""

    def read(self, size: int) -> bytes:
        if self.ahead:
            data, self.ahead = self.ahead[:size], self.ahead[size:]
            return data
        with _named("read", self.path):
            return self.file.read(size)

    def look_ahead(self, size: int) -> bytes:
        while len(self.ahead) < size:
            with _named("read", self.path):
                more = self.file.read(size - len(self.ahead))
            if not more:
                break
            self.ahead += more
        return self.ahead

    @property
    def bytes_left(self) -> int | None:
        """Unknown for a pipe."""
        status = os.fstat(self.file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return None
        return status.st_size - self.file.tell() + len(self.ahead)


@dataclass
class Sink:
    path: Path
    file: BinaryIO

    def write(self, data: bytes) -> None:
        with _named("write", self.path):
            while data:
                data = data[self.file.write(data) :]


@contextmanager
def reading(path: PathLike) -> Iterator[Source]:
    """Whatever the engine refuses inside this block is blamed on `path`."""
    path = Path(path)
    with _named("read", path):
        # Unbuffered, so that closing never waits for a lock that a stalled pipe's reader holds.
        file = path.open("rb", buffering=0)
    with file:
        try:
            yield Source(path, file)
        except _native.AesError as error:
            raise InputError(f"{path}: {error}") from None


@contextmanager
def writing(path: PathLike, *, private: bool = False) -> Iterator[Sink]:
    """`path` is replaced in one step when the block ends well, and untouched otherwise."""
    path = Path(path)
    with _named("write", path):
        # A pipe or a device such as /dev/stdout is written to, never replaced.
        direct = path.exists() and not path.is_file()
        target = path if direct else path.resolve()
        draft = path if direct else target.with_name(f".{secrets.token_hex(8)}.part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY if direct else os.O_WRONLY | os.O_CREAT | os.O_EXCL
        descriptor = os.open(draft, flags, 0o600 if private else 0o666)
    try:
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            yield Sink(path, file)
            if not direct:
                with _named("write", path):
                    os.fsync(descriptor)
                    draft.replace(target)
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def check_output(output: PathLike, *inputs: PathLike) -> None:
    """Refuse an output that would replace one of the call's inputs, or anybody's secrets."""
    path = Path(output)
    for other in inputs:
        if same_file(path, Path(other)):
            raise InputError(f"{path} is needed as an input too: give the output another name")
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                header = file.read(128)
            is_ours = header.startswith(_MAGIC) and header[16:20] == _CLIENT_KEY
            if is_ours or _TFHE_CLIENT_KEY in header:
                raise InputError(f"{path} holds a client's secrets: give the output another name")


def same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other) and one.is_file()
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
