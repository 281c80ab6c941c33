"""Reads a trace as a stream, a few megabytes at a time, and gathers like records."""

from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.storage.files import MIB
from orpheus.trace.format import (
    BOOTSTRAP,
    CIPHERTEXT_HEADER,
    ERRORS_HEADER,
    FILE_HEADER,
    MAGIC,
    RECORD_HEADER,
    RECORD_LIMIT,
    SEVERAL_SITES,
    VERSIONS,
    Call,
    Fault,
    Key,
    Kind,
    Layout,
    Malformed,
    Note,
    Timing,
    Watch,
    parse_site,
)

CHUNK_BYTES = 4 * MIB
KEY_COUNT_LIMIT = 65_536
KEY_BYTES_LIMIT = 256 * MIB
#: Of probes and of sites, in one program's trace.
MAX_DEFINITIONS = 65_536
_GATHERED = frozenset(map(int, (Kind.CIPHERTEXT, Kind.ERRORS, Kind.BOOTSTRAP)))


@dataclass(frozen=True)
class Batch:
    """Ciphertexts of one layout under one key, each with its rank in the whole trace."""

    layout: Layout
    key: Key
    ranks: NDArray[np.int64]
    data: NDArray[np.uint8]


@dataclass(frozen=True)
class Errors:
    """The same, decrypted by their writer. A row is a flag, then two errors a coefficient."""

    layout: Layout
    #: Tells the trace's keys apart.
    key: bytes
    ranks: NDArray[np.int64]
    data: NDArray[np.uint8]


@dataclass(frozen=True)
class Bootstraps:
    """Watched bootstraps in the order in which they ended, as records of the type `BOOTSTRAP`."""

    ranks: NDArray[np.int64]
    records: NDArray[Any]
    sites: Mapping[int, tuple[Call, ...]]


@dataclass(frozen=True)
class Cut:
    """The trace stops before its end record."""

    byte: int


Event = Batch | Errors | Watch | Bootstraps | Timing | Note | Cut


def read_events(file: IO[bytes], label: str) -> Iterator[Event]:
    """What the trace holds. Batches come in the order of their first ciphertexts."""
    return _Reader(file, label).events()


@dataclass
class _Pending:
    #: What the error calls it, and how its ranks and its rows become an event.
    name: str
    event: Callable[[NDArray[np.int64], NDArray[np.uint8]], Event]
    size: int
    ranks: list[int] = field(default_factory=list)
    parts: list[memoryview] = field(default_factory=list)


class _Reader:
    def __init__(self, file: IO[bytes], label: str) -> None:
        self.file, self.label = file, label
        self.buffer = b""
        self.base = self.cursor = self.rank = self.key_bytes = 0
        self.keys: dict[tuple[str, int], Key] = {}
        self.probes: dict[int, Layout] = {}
        self.sites: dict[int, tuple[Call, ...]] = {}
        self.is_watched, self.start = False, 0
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
        if version not in VERSIONS:
            raise Malformed(
                f"format version {version}, but this ORPHEUS reads up to version {VERSIONS[-1]}; "
                "upgrade ORPHEUS"
            )
        self.cursor += FILE_HEADER.size
        self.keys, self.key_bytes, self.probes, self.sites = {}, 0, {}, {}
        self.is_watched, self.start = False, self.base + self.cursor
        return True

    def _records(self) -> Generator[Event, None, bool]:
        """Read up to the end record, and return whether there was one."""
        while True:
            self._gather()
            if len(self.buffer) - self.cursor < RECORD_HEADER.size:
                yield from self._flush()
                if not self._has(RECORD_HEADER.size):
                    return False
            kind, size = RECORD_HEADER.unpack_from(self.buffer, self.cursor)
            if self.buffer.startswith(MAGIC, self.cursor) or self._only_zeros_left(kind):
                return False
            if not Kind.KEY <= kind <= Kind.BOOTSTRAP:
                raise Malformed(f"{kind} is not a kind of record: the trace is damaged here")
            if size > RECORD_LIMIT:
                raise Malformed(f"a record of {size} bytes; the limit is {RECORD_LIMIT // MIB} MiB")
            if len(self.buffer) - self.cursor < RECORD_HEADER.size + size:
                yield from self._flush()
                if not self._has(RECORD_HEADER.size + size):
                    return False
            if kind in _GATHERED:
                continue
            start = self.cursor + RECORD_HEADER.size
            payload = self.buffer[start : start + size]
            yield from self._single(Kind(kind), payload)
            self.cursor = start + size
            if kind == Kind.END:
                return True

    def _single(self, kind: Kind, payload: bytes) -> Iterator[Event]:
        match kind:
            case Kind.KEY:
                yield from self._flush()
                self._keep(Key.parse(payload))
            case Kind.TIMING:
                yield Timing.parse(payload)
            case Kind.NOTE:
                yield Note.parse(payload)
            case Kind.PROBE:
                number, layout = Layout.parse_probe(payload)
                _define(self.probes, "probe", number, layout)
            case Kind.SITE:
                _define(self.sites, "site", *parse_site(payload))
            case Kind.WATCH:
                yield from self._flush()
                self.is_watched = True
                yield Watch.parse(payload)

    def _gather(self) -> None:
        """Sort the buffer's next run of whole records by description. This is the hot loop."""
        buffer, view, available = self.buffer, memoryview(self.buffer), len(self.buffer)
        unpack, header = RECORD_HEADER.unpack_from, RECORD_HEADER.size
        ciphertext, errors, fixed = int(Kind.CIPHERTEXT), int(Kind.ERRORS), CIPHERTEXT_HEADER.size
        while (start := self.cursor + header) <= available:
            kind, size = unpack(buffer, self.cursor)
            end, data = start + size, start
            if kind not in _GATHERED or end > available:
                return
            if kind == ciphertext:
                if size < fixed:
                    raise Malformed("the ciphertext's record is shorter than its header")
                # The header ends with the word size, the flags and the lengths of the two names.
                names = start + fixed
                data = names + buffer[names - 4] + buffer[names - 2] + buffer[names - 1]
            elif kind == errors:
                if size < ERRORS_HEADER.size:
                    raise Malformed("the errors' record is shorter than its header")
                data += ERRORS_HEADER.size
            # Each kind's description has its own length, so no two kinds share one.
            description = buffer[start:data]
            pending = self.pending.get(description)
            if pending is None:
                pending = self.pending[description] = self._begin(kind, description)
            if end - data != pending.size:
                raise Malformed(
                    f"{pending.name} holds {end - data} bytes of numbers where its shape needs "
                    f"{pending.size}"
                )
            pending.ranks.append(self.rank)
            pending.parts.append(view[data:end])
            self.cursor = end
            self.rank += 1

    def _begin(self, kind: int, description: bytes) -> _Pending:
        if kind == Kind.BOOTSTRAP:
            if not self.is_watched:
                raise Malformed("a bootstrap comes before the record of its watched key")
            return _Pending("a bootstrap", self._bootstraps, BOOTSTRAP.itemsize)
        if kind == Kind.ERRORS:
            number, secret = ERRORS_HEADER.unpack(description)
            if number not in self.probes:
                raise Malformed(f"errors come before the record of their probe, number {number}")
            layout = self.probes[number]
            event = partial(Errors, layout, f"{self.start} {secret}".encode())
            return _Pending(f"probe {layout.probe!r}", event, 1 + 16 * layout.polynomial_size)
        layout = Layout.parse(description)
        key = self.keys.get((layout.key, layout.key_size))
        if key is None:
            named = f" named {layout.key!r}" if layout.key else " without a name"
            raise Malformed(
                f"probe {layout.probe!r} needs a key{named} of {layout.key_size} coefficients, "
                "and none comes before it: probe the secret key first"
            )
        return _Pending(f"probe {layout.probe!r}", partial(Batch, layout, key), layout.data_bytes)

    def _bootstraps(self, ranks: NDArray[np.int64], data: NDArray[np.uint8]) -> Bootstraps:
        records = data.view(BOOTSTRAP)[:, 0]
        errors = np.maximum(abs(records["input_error"]), abs(records["rotation_error"]))
        times = np.stack([records["start"], records["seconds"]])
        if not (
            all(
                site <= SEVERAL_SITES or site in self.sites
                for site in set(records["site"].tolist())
            )
            and np.all((errors <= 0.5) & (records["width"] > 0) & (records["fault"] <= max(Fault)))
            and np.all((times >= 0) & (times < 1e9))
        ):
            raise Malformed("a bootstrap before this byte is damaged")
        return Bootstraps(ranks, records, self.sites)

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

    def _flush(self) -> Iterator[Event]:
        gathered, self.pending = self.pending, {}
        for pending in gathered.values():
            data = np.frombuffer(b"".join(pending.parts), np.uint8).reshape(-1, pending.size)
            yield pending.event(np.array(pending.ranks), data)


def _define(known: dict[int, Any], what: str, number: int, value: object) -> None:
    if known.setdefault(number, value) != value:
        raise Malformed(f"two different {what}s have the number {number}")
    if len(known) > MAX_DEFINITIONS:
        raise Malformed(f"over {MAX_DEFINITIONS} {what}s: name each after its place in the code")
