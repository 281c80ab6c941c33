"""The file of `evaluate --state`: each value of the state by its name."""

import base64
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from filelock import FileLock
from pydantic import Base64Bytes

from orpheus.errors import InputError
from orpheus.runtime.files import PathLike
from orpheus.storage.documents import Document
from orpheus.storage.files import MIB, naming, writing


class StateFile(Document):
    FORMAT: ClassVar[str] = "orpheus-program-state"
    SIZE_LIMIT: ClassVar[int] = 512 * MIB

    key_set: str
    values: dict[str, Base64Bytes]


@contextmanager
def held(
    path: PathLike | None, key_set: str
) -> Iterator[tuple[dict[str, bytes | None], Callable[[], None]]]:
    """The file's values, and what stores them in one step. Other calls wait until the block ends.

    A file that does not exist has no values. Without a path nothing is held.
    """
    if path is None:
        yield {}, lambda: None
        return
    # All names of the file share one lock. The file itself cannot carry it, since it is replaced.
    real = Path(os.path.realpath(path))
    lock = FileLock(real.with_name(f".{real.name[:200]}.lock"))
    with naming("lock", real):
        real.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        values: dict[str, bytes | None] = {}
        if real.exists():
            file = StateFile.read(Path(path))
            if file.key_set != key_set:
                raise InputError(
                    f"{path} belongs to key set {file.key_set}, and the key in use to {key_set}: "
                    "use files that come from one key generation"
                )
            values.update(file.values)

        def commit() -> None:
            texts = {name: base64.b64encode(data) for name, data in values.items() if data}
            text = json.dumps(StateFile(key_set=key_set, values=texts).to_json(), indent=2)
            # Any other output would refuse to replace a state. This one has just read it.
            with writing(real, check=lambda _: None) as sink:
                sink.write(f"{text}\n".encode())

        yield values, commit
    finally:
        lock.release()
