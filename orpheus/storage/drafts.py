"""The hidden file that an output is written to before it takes its name.

A draft's name follows from its output's, and its writer holds a lock on it. So two runs cannot
write one output at once, and a draft without a lock is what a killed run left.
"""

import fcntl
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orpheus.errors import InputError

#: Most files are written in less, so a second writer waits this long before it gives up.
_PATIENCE_S = 2.0
_DRAFTS = f".{'[0-9a-f]' * 16}.part"


@contextmanager
def draft_of(target: Path, private: bool) -> Iterator[tuple[Path, int]]:
    """An empty, locked draft and its descriptor. It is removed unless the block renames it."""
    name = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    draft = target.with_name(f".{name}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + _PATIENCE_S
    while (descriptor := _claimed(draft, _widest_mode(target, private))) is None:
        if time.monotonic() > deadline:
            raise InputError(f"another run is writing {target}: wait until it ends")
        time.sleep(0.02)
    try:
        _take_after(target, descriptor, private)
        yield draft, descriptor
    finally:
        _remove(draft, descriptor)


def _claimed(draft: Path, mode: int) -> int | None:
    for other in draft.parent.glob(_DRAFTS):
        with suppress(OSError):
            _remove_if_abandoned(other)
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        return None
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    if _is_at(draft, descriptor):
        return descriptor
    # Another run took it for abandoned in the instant before it was locked.
    os.close(descriptor)
    return None


def _remove_if_abandoned(draft: Path) -> None:
    descriptor = os.open(draft, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
    else:
        _remove(draft, descriptor)


def _remove(draft: Path, descriptor: int) -> None:
    try:
        if _is_at(draft, descriptor):
            draft.unlink()
    finally:
        os.close(descriptor)


def _is_at(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.lstat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def _widest_mode(target: Path, private: bool) -> int:
    """A draft starts private if its output exists, so that nobody opens it too early."""
    return 0o600 if private or target.exists() else 0o666


def _take_after(target: Path, descriptor: int, private: bool) -> None:
    """Let nobody else read the new file who could not read the old."""
    if private or not target.exists():
        return
    old = target.stat()
    mode = stat.S_IMODE(old.st_mode) & 0o777
    try:
        os.fchown(descriptor, -1, old.st_gid)
    except PermissionError:
        mode &= ~stat.S_IRWXG
    # Its owner's write bit lets the next run lock it, if this one is killed.
    os.fchmod(descriptor, mode | stat.S_IWUSR)
