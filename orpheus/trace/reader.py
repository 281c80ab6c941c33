"""Reads a trace as a stream, a few megabytes at a time, and gathers like ciphertexts."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.storage.files import MIB
from orpheus.trace.format import (
    CIPHERTEXT_HEADER,
    FILE_HEADER,
    MAGIC,
    RECORD_HEADER,
    RECORD_LIMIT,
    VERSION,
    Key,
    Kind,
    Layout,
    Malformed,
    Note,
    Timing,
)

CHUNK_BYTES = 4 * MIB
KEY_COUNT_LIMIT = 65_536
KEY_BYTES_LIMIT = 256 * MIB


@dataclass(frozen=True)
class Batch:
    """Ciphertexts of one layout under one key, each with its rank in the whole trace."""

    layout: Layout
    key: Key
    ranks: NDArray[np.int64]
    data: NDArray[np.uint8]


@dataclass(frozen=True)
class Cut:
    """The trace stops before its end record."""

    byte: int


Event = Batch | Timing | Note | Cut


def read_events(file: IO[bytes], label: str) -> Iterator[Event]:
    """What the trace holds. Batches come in the order of their first ciphertexts."""
    return _Reader(file, label).events()


@dataclass
class _Pending:
    layout: Layout
    key: Key
    size: int
    ranks: list[int] = field(default_factory=list)
    parts: list[memoryview] = field(default_factory=list)


class _Reader:
    def __init__(self, file: IO[bytes], label: str) -> None:
        self.file, self.label = file, label
        self.buffer = b""
        self.base = self.cursor = self.rank = self.key_bytes = 0
        self.keys: dict[tuple[str, int], Key] = {}
        self.pending: dict[bytes, _Pending] = {}

    def events(self) -> Iterator[Event]:
        try:
            # Traces may be joined end to end, as when several processes write in turn.
            while self._has(1) or not self.base + self.cursor:
                ended = self._header() and (yield from self._records())
                yield from self._flush()
                if not ended:
                    yield Cut(self.base + self.cursor)
                    if not self.buffer.startswith(MAGIC, self.cursor):
                        return
        except Malformed as error:
            raise InputError(f"{self.label}, byte {self.base + self.cursor}: {error}") from error

    def _has(self, size: int) -> bool:
        """Whether `size` more bytes exist; if so they are in the buffer."""
        while len(self.buffer) - self.cursor < size:
            more = self.file.read(max(CHUNK_BYTES, size))
            if not more:
                return False
            self.buffer = self.buffer[self.cursor :] + more
            self.base, self.cursor = self.base + self.cursor, 0
        return True

    def _header(self) -> bool:
        whole = self._has(FILE_HEADER.size)
        start = self.buffer[self.cursor : self.cursor + len(MAGIC)]
        if not start or not MAGIC.startswith(start):
            if b"ORPH" in start:
                raise Malformed("the trace was copied as text, which spoils it: copy it as binary")
            raise Malformed("this is not a probe trace" if start else "the trace is empty")
        if not whole:
            self.cursor = len(self.buffer)
            return False
        version = FILE_HEADER.unpack_from(self.buffer, self.cursor)[1]
        if version != VERSION:
            raise Malformed(
                f"format version {version}, but this ORPHEUS reads version {VERSION}; "
                "upgrade ORPHEUS"
            )
        self.cursor += FILE_HEADER.size
        self.keys, self.key_bytes = {}, 0
        return True

    def _records(self) -> Generator[Event, None, bool]:
        """Read up to the end record, and return whether there was one."""
        while True:
            self._gather_ciphertexts()
            if len(self.buffer) - self.cursor < RECORD_HEADER.size:
                yield from self._flush()
                if not self._has(RECORD_HEADER.size):
                    return False
            kind, size = RECORD_HEADER.unpack_from(self.buffer, self.cursor)
            if self.buffer.startswith(MAGIC, self.cursor) or self._only_zeros_left(kind):
                return False
            if not Kind.KEY <= kind <= Kind.END:
                raise Malformed(f"{kind} is not a kind of record: the trace is damaged here")
            if size > RECORD_LIMIT:
                raise Malformed(f"a record of {size} bytes; the limit is {RECORD_LIMIT // MIB} MiB")
            if len(self.buffer) - self.cursor < RECORD_HEADER.size + size:
                yield from self._flush()
                if not self._has(RECORD_HEADER.size + size):
                    return False
            if kind == Kind.CIPHERTEXT:
                continue
            start = self.cursor + RECORD_HEADER.size
            payload = self.buffer[start : start + size]
            if kind == Kind.KEY:
                yield from self._flush()
                self._keep(Key.parse(payload))
            elif kind != Kind.END:
                yield Timing.parse(payload) if kind == Kind.TIMING else Note.parse(payload)
            self.cursor = start + size
            if kind == Kind.END:
                return True

    def _gather_ciphertexts(self) -> None:
        """Sort the buffer's next run of whole ciphertexts by description. This is the hot loop."""
        buffer, view, available = self.buffer, memoryview(self.buffer), len(self.buffer)
        unpack, header, fixed = (
            RECORD_HEADER.unpack_from,
            RECORD_HEADER.size,
            CIPHERTEXT_HEADER.size,
        )
        wanted = int(Kind.CIPHERTEXT)
        while (start := self.cursor + header) <= available:
            kind, size = unpack(buffer, self.cursor)
            end = start + size
            if kind != wanted or end > available:
                return
            if size < fixed:
                raise Malformed("the ciphertext's record is shorter than its header")
            # The header ends with the word size, the flags and the lengths of the two names.
            names = start + fixed
            data = names + buffer[names - 4] + buffer[names - 2] + buffer[names - 1]
            description = buffer[start:data]
            pending = self.pending.get(description) or self._begin(description)
            if end - data != pending.size:
                raise Malformed(
                    f"probe {pending.layout.probe!r} holds {end - data} bytes of numbers where "
                    f"its shape needs {pending.size}"
                )
            pending.ranks.append(self.rank)
            pending.parts.append(view[data:end])
            self.cursor = end
            self.rank += 1

    def _begin(self, description: bytes) -> _Pending:
        layout = Layout.parse(description)
        key = self.keys.get((layout.key, layout.key_size))
        if key is None:
            named = f" named {layout.key!r}" if layout.key else " without a name"
            raise Malformed(
                f"probe {layout.probe!r} needs a key{named} of {layout.key_size} coefficients, "
                "and none comes before it: probe the secret key first"
            )
        self.pending[description] = _Pending(layout, key, layout.data_bytes)
        return self.pending[description]

    def _keep(self, key: Key) -> None:
        identity = key.name, len(key.coefficients)
        if identity not in self.keys:
            self.key_bytes += key.coefficients.nbytes
        self.keys[identity] = key
        if len(self.keys) > KEY_COUNT_LIMIT or self.key_bytes > KEY_BYTES_LIMIT:
            raise Malformed(
                f"over {KEY_COUNT_LIMIT} keys or {KEY_BYTES_LIMIT // MIB} MiB of them at once: "
                "reuse a name to replace a key that is no longer needed"
            )

    def _only_zeros_left(self, kind: int) -> bool:
        """After a power cut, a file system may show zeros for what it never stored."""
        if kind or self.buffer[self.cursor :].strip(b"\0"):
            return False
        return not any(more.strip(b"\0") for more in iter(lambda: self.file.read(MIB), b""))

    def _flush(self) -> Iterator[Batch]:
        gathered, self.pending = self.pending, {}
        for pending in gathered.values():
            data = np.frombuffer(b"".join(pending.parts), np.uint8).reshape(-1, pending.size)
            yield Batch(pending.layout, pending.key, np.array(pending.ranks), data)
