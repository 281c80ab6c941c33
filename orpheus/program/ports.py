"""A program's named inputs and outputs, and how their values are spelled."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from orpheus.errors import InputError
from orpheus.program.arrays import whole
from orpheus.storage.documents import Record

_INTEGER = re.compile(r"([-+]?)(?:0x([0-9a-f]+)|([0-9]{1,4000}))", re.IGNORECASE)
_PART = re.compile(r"(.+?)((?:\[ *\d{1,9} *(?:, *\d{1,9} *)*\])+)")
#: Python converts only about so many to decimal and back.
_MAX_DECIMAL_BITS = 13_000


class Port(Record):
    """An array of the graph's inputs or outputs.

    As "integers" they are values of their own. As "bits", the last axis makes one integer, lowest
    bit first. As "bytes", the last axis makes a byte, and all of them one string.
    """

    name: str
    form: Literal["integers", "bits", "bytes"]
    shape: tuple[Annotated[int, Field(ge=0)], ...] = Field(max_length=32)
    #: Whether it comes from the AES engine's output, and not from the client.
    transciphered: bool = False
    #: Whether "bits" are a two's complement.
    signed: bool = False
    #: The least and the greatest value of an input in "bits", if it may not take all.
    limits: tuple[int, int] | None = None
    #: Whether the server gives it, in the clear.
    public: bool = False
    #: Whether it is a value of the state, and whether the program writes it too.
    state: bool = False
    updated: bool = False
    #: Its value if nobody gives one, as `--input` would take it. For the state, its start.
    default: str | None = None

    @model_validator(mode="after")
    def _has_its_bits(self) -> "Port":
        if (self.form == "bits" and not self.shape) or (
            self.form == "bytes" and self.shape[1:] != (8,)
        ):
            raise ValueError("lacks the axis of its bits")
        if self.signed and self.form != "bits":
            raise ValueError("is signed, which only an integer in bits can be")
        if self.limits and (self.form != "bits" or self.limits[0] > self.limits[1]):
            raise ValueError("has limits, which only an integer in bits can have, the least first")
        if self.form != "bytes" and not self.size:
            raise ValueError("is empty, which only a byte string can be")
        if self.state and (self.limits is None or self.default is None):
            raise ValueError("is a state, which has limits and a start")
        if self.updated > self.state or self.public + self.state + self.transciphered > 1:
            raise ValueError("has two roles")
        return self

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def value_shape(self) -> tuple[int, ...]:
        """Without the axis of its bits."""
        return self.shape if self.form == "integers" else self.shape[:-1]

    def checked(
        self, value: object, lows: NDArray[np.int64], highs: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Its elements, each within its range."""
        is_plain = self.form == "integers" and isinstance(value, np.ndarray)
        if (
            is_plain
            and (array := np.asarray(value)).shape == self.shape
            and array.dtype.kind in "iu"
        ):
            elements = array.ravel()
        else:
            elements = np.array(self.elements(value), dtype=object)
        for at in np.flatnonzero((elements < lows) | (elements > highs))[:1]:
            self.check(int(elements[at]), int(lows[at]), int(highs[at]))
        return elements.astype(np.int64)

    def elements(self, value: object) -> list[int]:
        """From a Python value or its text. One integer fills a whole array."""
        if self.form == "bytes":
            bits = np.unpackbits(np.frombuffer(self._bytes(value), np.uint8), bitorder="little")
            return [int(bit) for bit in bits]
        width = self.shape[-1] if self.form == "bits" else 1
        numbers, count = self._integers(value), self.size // width
        if len(numbers) not in (1, count):
            raise InputError(f"input `{self.name}` takes {count} integers, not {len(numbers)}")
        numbers *= count // len(numbers)
        if self.form == "integers":
            return numbers
        if self.limits:
            for number in numbers:
                self.check(number, *self.limits)
        top = width - self.signed
        if any(not -self.signed << top <= number < 1 << top for number in numbers):
            low, kind = (f"−2^{top}", "signed bits") if self.signed else (0, "bits")
            raise InputError(f"input `{self.name}` has {width} {kind}: give {low} to 2^{top} − 1")
        words = (f"{number % (1 << width):0{width}b}" for number in numbers)
        return [int(bit) for word in words for bit in word[::-1]]

    def check(self, number: int, low: int, high: int) -> None:
        if not low <= number <= high:
            shown = spelled(number, decimal=True)
            raise InputError(f"input `{self.name}` goes from {low} to {high}, not {shown:.400}")

    def value(self, elements: Sequence[int]) -> Any:
        """An integer, nested lists of them, or bytes."""
        array = np.array(elements, dtype=object).reshape(self.shape)
        if self.form != "integers":
            weights = np.array([1 << place for place in range(self.shape[-1])], dtype=object)
            weights[-1] *= -1 if self.signed else 1
            array = np.asarray(array @ weights, dtype=object)
        return bytes(array.tolist()) if self.form == "bytes" else array.tolist()

    def _bytes(self, value: object) -> bytes:
        try:
            data = bytes.fromhex(value.removeprefix("0x")) if isinstance(value, str) else value
        except ValueError:
            data = None
        if not isinstance(data, bytes | bytearray) or len(data) != self.shape[0]:
            count = self.shape[0]
            raise InputError(f"input `{self.name}` is {count} bytes: give {2 * count} hex digits")
        return bytes(data)

    def _integers(self, value: object) -> list[int]:
        """A flat list is in row-major order, and a nested one has the port's own shape."""
        try:
            array = np.array(value.split(",") if isinstance(value, str) else value, dtype=object)
        except ValueError:
            raise InputError(f"input `{self.name}` is given rows of unequal shapes") from None
        wanted = self.shape[:-1] if self.form == "bits" else self.shape
        if array.ndim > 1 and _without_ones(array.shape) != _without_ones(wanted):
            raise InputError(
                f"input `{self.name}` has the shape {wanted}, and is given {array.shape}: "
                "transpose or reshape it"
            )
        return [
            self._parsed(item) if isinstance(item, str) else self._whole(item)
            for item in array.flat
        ]

    def _whole(self, number: object) -> int:
        try:
            return whole(number)
        except InputError as error:
            raise InputError(f"input `{self.name}`: {error}") from None

    def _parsed(self, text: str) -> int:
        if not text.strip():
            raise InputError(f"input `{self.name}` has an empty value: fill it in")
        found = _INTEGER.fullmatch(text.strip())
        if not found:
            raise InputError(
                f"input `{self.name}`: {text!r:.40} is not an integer. Write it in decimal or as "
                "0x…, with commas between the values of an array"
            )
        return (-1 if found[1] == "-" else 1) * (int(found[2], 16) if found[2] else int(found[3]))


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


def spelled(value: Any, *, decimal: bool = False) -> str:
    """As an input takes it: in hexadecimal for programs, or in decimal for people.

    >>> spelled(255), spelled([[1, -2]]), spelled([[1, -2]], decimal=True), spelled(b"hi")
    ('0xff', '0x1,-0x2', '1,-2', '6869')
    """
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list):
        return ",".join(spelled(item, decimal=decimal) for item in value)
    return str(value) if decimal and value.bit_length() < _MAX_DECIMAL_BITS else hex(value)


def slices(ports: Sequence[Port]) -> Iterator[tuple[Port, slice]]:
    """Where each port's elements lie among all."""
    start = 0
    for port in ports:
        yield port, slice(start, start := start + port.size)


def named(ports: Sequence[Port], elements: Sequence[int]) -> dict[str, Any]:
    return {port.name: port.value(elements[part]) for port, part in slices(ports)}


def located(ports: Mapping[str, tuple[Port, int]], name: str) -> tuple[Port, int] | None:
    """The port of this name and its first element, or a part of one such as `bids[3]`."""
    found = None if name in ports else _PART.fullmatch(name)
    if found is None or found[1] not in ports:
        return ports.get(name)
    (port, start), index = ports[found[1]], [*map(int, re.findall(r"\d+", found[2]))]
    shape = port.value_shape
    if len(index) > len(shape) or any(at >= size for at, size in zip(index, shape, strict=False)):
        raise InputError(f"`{name}` is outside input `{port.name}`, whose shape is {shape}")
    rest = port.shape[len(index) :]
    start += int(np.ravel_multi_index(index, shape[: len(index)])) * math.prod(rest)
    rest = (1, 8) if port.form == "bytes" else rest
    return port.model_copy(update={"name": name, "shape": rest}), start


def element_name(ports: Sequence[Port], element: int) -> str:
    """Of the value that this element of the ports is, or is a bit of."""
    port, part = next((port, part) for port, part in slices(ports) if element < part.stop)
    index = np.unravel_index(element - part.start, port.shape)[: len(port.value_shape)]
    return port.name + "".join(f"[{at}]" for at in index)
