"""Streams for the runtime, whose files are too large to hold whole. Errors name the path."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

from orpheus import _native
from orpheus.errors import InputError
from orpheus.storage.files import Sink, naming, refuse_to_replace_a_key, writing
from orpheus.storage.secrets import SERVER_KEY, key_in

__all__ = [
    "PathLike",
    "Sink",
    "Source",
    "blaming",
    "check_apart",
    "check_new_key",
    "check_output",
    "input_path",
    "is_stored",
    "reading",
    "same_file",
    "writing",
    "writing_keys",
]

PathLike: TypeAlias = str | os.PathLike[str]
_DASH, _STDIN = Path("-"), Path("/dev/stdin")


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
        with naming("read", self.path):
            return self.file.read(size)

    def look_ahead(self, size: int) -> bytes:
        while len(self.ahead) < size:
            with naming("read", self.path):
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


@contextmanager
def reading(path: PathLike) -> Iterator[Source]:
    """`-` is standard input. Whatever the runtime refuses inside this block is blamed on `path`."""
    path = Path(path)
    with naming("read", path):
        # Unbuffered, so that closing never waits for a lock that a stalled pipe's reader holds.
        file = io.FileIO(0, closefd=False) if path == _DASH else io.FileIO(path)
    with file, blaming(path):
        yield Source(path, file)


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except _native.FileError as error:
        raise InputError(f"{path}: {error}") from None


def check_output(output: PathLike, *inputs: PathLike, replaces: str | None = None) -> None:
    """Refuse an output that would replace one of the call's inputs, or a key made only once.

    `replaces` is the one kind of key that may be there.
    """
    path = Path(output)
    check_apart(path, *inputs)
    with suppress(OSError):
        if replaces and key_in(path) == replaces:
            return
    refuse_to_replace_a_key(path)


def check_apart(output: Path, *inputs: PathLike) -> None:
    if any(same_file(output, input_path(each)) for each in inputs):
        raise InputError(f"{output} is needed as an input too: give the output another name")
    # The second reader would find it empty.
    if sum(map(_is_stdin, inputs)) > 1:
        raise InputError("standard input can hold only one of the inputs: put the other in a file")


def input_path(path: PathLike) -> Path:
    """`-` is standard input."""
    return _STDIN if Path(path) == _DASH else Path(path)


def is_stored(path: PathLike) -> bool:
    """Whether this input is a file that can be read twice, unlike a pipe."""
    return not _is_stdin(path) and os.path.isfile(path)  # noqa: PTH113 (false if hidden)


def _is_stdin(path: PathLike) -> bool:
    return Path(path) in (_DASH, _STDIN, Path("/dev/fd/0"), Path("/proc/self/fd/0"))


@contextmanager
def writing_keys(
    client_key: PathLike, server_key: PathLike, *inputs: PathLike, replace: bool
) -> Iterator[tuple[Sink, Sink]]:
    """Both names are held until both keys are whole, so two runs cannot mix or replace them."""
    if same_file(Path(client_key), Path(server_key)):
        raise InputError("the client key and the server key need different paths")

    def check(path: Path) -> None:
        check_new_key(path, replace)
        if path == Path(server_key):
            check_output(path, replaces=SERVER_KEY)

    for path in map(Path, (client_key, server_key)):
        check_apart(path, *inputs)
        check(path)
    with (
        writing(client_key, private=True, check=check) as secret,
        writing(server_key, check=check) as public,
    ):
        yield secret, public


def check_new_key(path: Path, replace: bool) -> None:
    if os.path.isfile(path) and not replace:  # noqa: PTH113 (false, not an error, if hidden)
        raise InputError(
            f"{path} exists, and what it encrypts would be lost with it: choose another "
            "name, or add --replace"
        )


def same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other) and one.is_file()
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
