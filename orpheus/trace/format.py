"""The probe format, version 1, as docs/probe-format.md specifies it: one record at a time."""

import hashlib
import math
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

# As in PNG, the high bit and the line ending show when a trace was copied as text.
MAGIC = b"\x89ORPH\r\n\x1a"
VERSION = 1
FILE_HEADER = struct.Struct("<8sI")
RECORD_HEADER = struct.Struct("<II")
CIPHERTEXT_HEADER = struct.Struct("<IIQddBBBB")

RECORD_LIMIT = 64 << 20
# One unit of a modulus of 120 bytes is 2^-960 of the torus, which a double still holds.
WORD_BYTES = (1, 2, 4, *range(8, 121, 8))


class Kind(IntEnum):
    KEY = 1
    CIPHERTEXT = 2
    TIMING = 3
    NOTE = 4
    END = 5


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
        for holds, complaint in (
            (probe, "has no name"),
            (width in WORD_BYTES, f"has words of {width} bytes: use 1, 2, 4, 8, 16, 24, ... 120"),
            (flags <= 1, f"has the unknown flags {flags:#x}"),
            (dimension and size, "has an empty mask"),
            (modulus > 1, "has modulus 1"),
            (
                slots,
                "gives no `slots`: the number of plaintexts around the torus, padding included",
            ),
            (0 <= margin <= 0.5, f"has margin {margin}: give a fraction of the torus, up to 1/2"),
            (math.fabs(offset) <= 0.5, f"has offset {offset}: give a fraction of the torus"),
        ):
            if not holds:
                raise Malformed(f"probe {probe!r} {complaint}")
        margin = margin or 0.5 / slots
        return cls(probe, key, dimension, size, modulus, slots, margin, offset, width, bool(flags))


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
