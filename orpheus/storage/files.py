"""Reading text, and writing files whole or not at all. Errors name the path."""

import operator
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import webencodings

from orpheus.errors import InputError
from orpheus.storage.drafts import draft_of
from orpheus.storage.secrets import key_in

MIB = 1 << 20


@contextmanager
def naming(verb: str, path: Path) -> Iterator[None]:
    """Report what the system refuses inside this block as a fault of `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror}") from error


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    with naming("read", path), path.open("rb") as file:
        data = file.read(limit_bytes + 1)
    if len(data) > limit_bytes:
        raise InputError(f"{path} is over {limit_bytes / MIB:g} MiB, the limit for such a file")
    return data


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, unless a byte-order mark says UTF-16."""
    return webencodings.decode(data, "utf-8", errors)[0]


def read_text(path: Path, limit_bytes: int) -> str:
    """The text of a UTF-8 file, or of a UTF-16 one with its byte-order mark, with `\\n` lines."""
    data = read_bytes(path, limit_bytes)
    try:
        text = decode_text(data)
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


def refuse_to_replace_a_key(path: Path) -> None:
    """`writing` checks this too. A long job calls it first, so as not to work in vain."""
    with naming("write", path):
        if kind := key_in(path):
            raise InputError(f"{path} holds {kind}: give the output another name")


@contextmanager
def writing(
    path: str | os.PathLike[str],
    *,
    private: bool = False,
    check: Callable[[Path], None] = refuse_to_replace_a_key,
) -> Iterator[Sink]:
    """`path` is replaced in one step when the block ends well, and untouched otherwise.

    Its mode is never widened, and `private` narrows it to its owner. `check` may refuse to replace
    what is there. It is asked once no other run can write `path`, and again at the last moment.
    """
    path = Path(path)
    with ExitStack() as stack:
        with naming("write", path):
            # A pipe or a device such as /dev/stdout is written to, never replaced.
            if path.exists() and not path.is_file():
                draft, descriptor = None, os.open(path, os.O_WRONLY)
                stack.callback(os.close, descriptor)
            else:
                target = Path(os.path.realpath(path))
                draft, descriptor = stack.enter_context(draft_of(target, private))
                check(path)
        with os.fdopen(descriptor, "wb", buffering=0, closefd=False) as file:
            yield Sink(path, file)
        if draft is not None:
            with naming("write", path):
                os.fsync(descriptor)
                check(path)
                if target.exists():
                    modes = (stat.S_IMODE(each.stat().st_mode) for each in (draft, target))
                    draft.chmod(operator.and_(*modes))
                draft.replace(target)


def write_whole(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file intact."""
    with writing(path, private=private) as sink:
        sink.write(content.encode() if isinstance(content, str) else content)
