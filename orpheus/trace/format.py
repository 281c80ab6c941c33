"""The probe format, as docs/probe-format.md specifies it: one record at a time."""

import hashlib
import math
import struct
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

# As in PNG, the high bit and the line ending show when a trace was copied as text.
MAGIC = b"\x89ORPH\r\n\x1a"
VERSIONS = (1, 2)
FILE_HEADER = struct.Struct("<8sI")
RECORD_HEADER = struct.Struct("<II")
CIPHERTEXT_HEADER = struct.Struct("<IIQddBBBB")
PROBE_HEADER = struct.Struct("<QIQdB")
#: The probe's number and the key's.
ERRORS_HEADER = struct.Struct("<QI")
BOOTSTRAP = np.dtype(
    [
        ("site", "<u4"),
        ("start", "<f8"),
        ("seconds", "<f4"),
        ("input_error", "<f4"),
        ("rotation_error", "<f4"),
        ("level", "<u4"),
        ("message", "<u4"),
        ("width", "u1"),
        ("fault", "u1"),
        ("flags", "u1"),
    ]
)
ON_THE_KERNEL, STORED = 1, 2
#: A bootstrap's noise level or message, where the trace does not have it.
UNKNOWN = 2**32 - 1
#: The sites that need no record: no call was found, or several at once.
NO_SITE, SEVERAL_SITES = 0, 1

RECORD_LIMIT = 64 << 20
_MAX_CALLS = 16
# One unit of a modulus of 120 bytes is 2^-960 of the torus, which a double still holds.
WORD_BYTES = (1, 2, 4, *range(8, 121, 8))


class Kind(IntEnum):
    KEY = 1
    CIPHERTEXT = 2
    TIMING = 3
    NOTE = 4
    END = 5
    PROBE = 6
    ERRORS = 7
    WATCH = 8
    SITE = 9
    BOOTSTRAP = 10


class Fault(IntEnum):
    NONE = 0
    NOISE = 1
    OVERFLOW = 2


class Malformed(Exception):
    """A record breaks the format. The reader adds where."""


@dataclass(frozen=True)
class Key:
    """A secret. A GLWE secret is its polynomials end to end."""

    name: str
    coefficients: NDArray[np.int16]
    digest: bytes

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        name, rest = _named(payload)
        if not rest or len(rest) % 2:
            raise Malformed("a key is one or more coefficients of two bytes each")
        return cls(name, np.frombuffer(rest, "<i2"), hashlib.blake2b(rest).digest())


@dataclass(frozen=True)
class Timing:
    """How long one run of a named step took."""

    name: str
    seconds: float

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        name, rest = _named(payload)
        if len(rest) != 8:
            raise Malformed("a timing is a name and one double")
        (seconds,) = struct.unpack("<d", rest)
        if not 0 <= seconds < 1e9:
            raise Malformed(f"the time of {name!r} is {seconds} seconds")
        return cls(name, seconds)


@dataclass(frozen=True)
class Note:
    """A fact about the run, such as the library's version."""

    name: str
    text: str

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        name, rest = _named(payload)
        if len(rest) > 255:
            raise Malformed(f"the note {name!r} is over 255 bytes")
        return cls(name, _text(rest))


@dataclass(frozen=True)
class Layout:
    """What precedes a ciphertext's numbers. An LWE ciphertext has polynomials of size 1."""

    probe: str
    key: str
    dimension: int
    polynomial_size: int
    modulus: int
    slots: int
    margin: float
    offset: float
    word_bytes: int
    has_expected: bool

    @property
    def key_size(self) -> int:
        return self.dimension * self.polynomial_size

    @property
    def expected_bytes(self) -> int:
        return 8 * self.polynomial_size * self.has_expected

    @property
    def data_bytes(self) -> int:
        return self.expected_bytes + (self.key_size + self.polynomial_size) * self.word_bytes

    @classmethod
    def parse(cls, description: bytes) -> Self:
        dimension, size, slots, margin, offset, width, flags, name_bytes, key_bytes = (
            CIPHERTEXT_HEADER.unpack_from(description)
        )
        rest = description[CIPHERTEXT_HEADER.size :]
        probe, key = _text(rest[:name_bytes]), _text(rest[name_bytes : name_bytes + key_bytes])
        modulus = int.from_bytes(rest[name_bytes + key_bytes :], "little") + 1
        if width not in WORD_BYTES:
            raise Malformed(
                f"probe {probe!r} has words of {width} bytes: use 1, 2, 4, 8, 16, 24, ... 120"
            )
        shape = dimension, size, modulus, slots, margin, offset, width
        return cls(probe, key, *shape, bool(flags))._checked(flags)

    @classmethod
    def parse_probe(cls, payload: bytes) -> tuple[int, Self]:
        """A probe's number, and as much of a layout as its errors need."""
        if len(payload) < PROBE_HEADER.size:
            raise Malformed("the probe's record is shorter than its header")
        number, size, slots, margin, flags = PROBE_HEADER.unpack_from(payload)
        probe, rest = _named(payload[PROBE_HEADER.size :])
        if len(rest) > WORD_BYTES[-1]:
            raise Malformed(f"probe {probe!r} has a modulus of over {WORD_BYTES[-1]} bytes")
        modulus = int.from_bytes(rest, "little") + 1
        layout = cls(probe, "", 1, size, modulus, slots, margin, 0.0, 8, bool(flags))
        return number, layout._checked(flags)

    def _checked(self, flags: int) -> Self:
        margin, offset = self.margin, self.offset
        for holds, complaint in (
            (self.probe, "has no name"),
            (flags <= 1, f"has the unknown flags {flags:#x}"),
            (self.key_size, "has an empty mask"),
            (self.modulus > 1, "has modulus 1"),
            (
                self.slots,
                "gives no `slots`: the number of plaintexts around the torus, padding included",
            ),
            (0 <= margin <= 0.5, f"has margin {margin}: give a fraction of the torus, up to 1/2"),
            (math.fabs(offset) <= 0.5, f"has offset {offset}: give a fraction of the torus"),
        ):
            if not holds:
                raise Malformed(f"probe {self.probe!r} {complaint}")
        return replace(self, margin=margin or 0.5 / self.slots)


@dataclass(frozen=True)
class Watch:
    """The start of a watched key's bootstraps."""

    slots: int
    #: 2N.
    steps: int
    max_noise_level: int

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        if len(payload) != 24 or min(struct.unpack("<QQ", payload[:16])) < 2:
            raise Malformed("a watched key has its slots, its 2N and its largest noise level")
        return cls(*struct.unpack("<QQQ", payload))


@dataclass(frozen=True, order=True)
class Call:
    """A user's call into tfhe-rs. `line` is FILE:NUMBER, or empty without debug information."""

    line: str
    function: str
    operation: str

    def __str__(self) -> str:
        place = f"{self.line} in {self.function}" if self.line else self.function
        return f"{place} ({self.operation})" if self.operation else place


def parse_site(payload: bytes) -> tuple[int, tuple[Call, ...]]:
    """A site's number and its call, or the calls that were under way at once."""
    number, rest, texts = int.from_bytes(payload[:4], "little"), payload[4:], list[str]()
    while rest and len(texts) < 3 * _MAX_CALLS:
        text, rest = _named(rest)
        texts.append(text)
    if rest or not texts or len(texts) % 3 or number <= SEVERAL_SITES:
        raise Malformed(
            f"a site is a number from 2, and three texts for each of 1 to {_MAX_CALLS} calls"
        )
    return number, tuple(Call(*texts[at : at + 3]) for at in range(0, len(texts), 3))


def _named(payload: bytes) -> tuple[str, bytes]:
    if not payload or len(payload) <= payload[0]:
        raise Malformed("the record is shorter than its name")
    return _text(payload[1 : 1 + payload[0]]), payload[1 + payload[0] :]


def _text(data: bytes) -> str:
    # Names are printed, so they may hold nothing that a terminal would act on.
    text = data.decode(errors="surrogateescape")
    if not text.isprintable():
        raise Malformed(f"{data!r} is not printable UTF-8")
    return text
