"""What a program's file and its client's file share."""

import base64
import binascii
import zlib
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from orpheus import _native
from orpheus.circuit import ParameterSet
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.program.pattern import program_pattern
from orpheus.program.ports import Port, slices
from orpheus.program.summary import Summary
from orpheus.program.transciphered import AesOutput
from orpheus.storage.documents import Document, Record
from orpheus.storage.files import MIB

_MAX_UNPACKED_BYTES = 1024 * MIB
_Native = TypeVar("_Native")


class Ports(Record):
    """Of one function."""

    name: str
    inputs: list[Port]
    outputs: list[Port]

    def has_inputs_of(self, graph: _native.ProgramSource) -> bool:
        def places(role: str) -> list[int]:
            parts = (part for port, part in slices(self.inputs) if getattr(port, role))
            return [at for part in parts for at in range(part.start, part.stop)]

        roles = [*map(places, ("transciphered", "state", "public"))]
        return fit(self.inputs, graph.input_ranges) and graph.roles == roles


class Parameters(Document):
    """What its functions share. The first one's fields are beside these, and then come `others`."""

    SIZE_LIMIT: ClassVar[int] = 512 * MIB

    version: int
    parameters: ParameterFile
    #: The set of the AES engine whose output it reads.
    aes: ParameterFile | None

    def numbers(
        self, summary: Summary, origin: str
    ) -> tuple[ParameterSet, Targets, AesOutput | None]:
        lacks_aes = ("transciphered" in summary.points) == (self.aes is None)
        if self.parameters.targets is None or lacks_aes:
            raise damaged(origin)
        try:
            aes = AesOutput.of(self.aes) if self.aes else None
            parameters = self.parameters.parameter_set(program_pattern(summary.worst(), aes))
        except InputError as error:
            raise InputError(f"{origin}: {error}. Compile it again") from error
        return parameters, self.parameters.targets, aes


def fit(ports: Sequence[Port], ranges: Sequence[tuple[int, int]]) -> bool:
    """Whether these ports have distinct names, and an element for each range."""
    bits = (
        ends for port, part in slices(ports) if port.form != "integers" for ends in ranges[part]
    )
    return (
        sum(port.size for port in ports) == len(ranges)
        and len({port.name for port in ports}) == len(ports)
        and all(low >= 0 and high <= 1 for low, high in bits)
    )


def damaged(origin: str) -> InputError:
    return InputError(f"{origin} is damaged: copy it or compile it again")


def packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def unpacked(text: str, read: Callable[[bytes], _Native], origin: str) -> _Native:
    try:
        unzip = zlib.decompressobj()
        data = unzip.decompress(base64.b64decode(text, validate=True), _MAX_UNPACKED_BYTES)
        return read(data if unzip.eof else b"")
    except (ValueError, binascii.Error, zlib.error) as error:
        raise damaged(origin) from error
