"""The server: it computes under encryption, and never holds a secret."""

from functools import cached_property
from pathlib import Path

from orpheus import _native
from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, reading

MAX_THREADS = 1024


def thread_count(threads: int | None) -> int:
    """As the runtime takes it: 0 for all cores."""
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    return threads or 0


class Server:
    """A server key, loaded once for any number of files: a cipher's, or that of `program`.

    It works on all cores unless `threads` is given.
    """

    def __init__(
        self,
        server_key: PathLike,
        threads: int | None = None,
        program: _native.ProgramExecutable | None = None,
    ) -> None:
        self.path, self._threads, self._program = Path(server_key), thread_count(threads), program

    @cached_property
    def native(self) -> _native.Server:
        """Loaded at the first use, so that a fault in a small file is found before that wait."""
        with reading(self.path) as source:
            read = self._program.read_server if self._program else _native.Server
            return read(source, self._threads)

    @property
    def key_set(self) -> str:
        """The name that all files of one key generation share."""
        return self.native.key_set
