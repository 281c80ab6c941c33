"""What a client gets of a program: its ports and parameters, and not what the server computes."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from orpheus import _native
from orpheus.errors import InputError
from orpheus.program.files import PortsAndParameters, damaged, fit, packed, ports_text, unpacked
from orpheus.program.judged import Judged
from orpheus.program.operators import Gains
from orpheus.program.ports import Port
from orpheus.program.source import Program
from orpheus.program.summary import Points, Summary, probe_name
from orpheus.runtime.files import PathLike
from orpheus.storage.documents import Record

_Amount = Annotated[float, Field(ge=0, le=2.0**200)]


class PointsRecord(Record):
    """The fields of `Points`, for the worst of its points."""

    kind: Literal["rotation", "transciphered", "decryption"]
    size: int = Field(ge=1, le=2**40)
    gains: tuple[_Amount, _Amount, _Amount, _Amount, _Amount]
    heaviest: _Amount
    bias: _Amount
    count: int = Field(ge=1, le=2**32)


class ClientFile(PortsAndParameters):
    FORMAT: ClassVar[str] = "orpheus-program-client"

    points: list[PointsRecord] = Field(min_length=1, max_length=512)
    has_selectors: bool
    #: The windows of each kind of encrypted accumulator, whose packing adds noise.
    packings: list[Annotated[int, Field(ge=2, le=256)]] = Field(max_length=256)
    #: The bytes of `native/ir/src/interface.rs`, through zlib and base64.
    encoding: str

    def to_json(self) -> dict[str, Any]:
        sets = {"parameters": self.parameters.to_json(), "aes": self.aes and self.aes.to_json()}
        return super().to_json() | sets


@dataclass(frozen=True, kw_only=True)
class ClientProgram(Judged):
    """Enough to judge the parameters, make keys, encrypt and decrypt."""

    name: str
    inputs: list[Port]
    outputs: list[Port]
    interface: _native.ProgramInterface = field(repr=False)

    @cached_property
    def program(self) -> Program:
        """The client's own part, which has no outputs."""
        return Program(self.name, self.inputs, [], self.interface.source, [])

    @cached_property
    def protocol(self) -> _native.ProgramProtocol:
        ports = ports_text(self.name, self.inputs, self.outputs)
        try:
            return _native.ProgramProtocol(self.interface, self.parameters_json, ports)
        except _native.FileError as error:
            raise InputError(f"program {self.name}: {error}") from None

    def write(self, path: PathLike) -> None:
        points = [
            PointsRecord.model_validate(vars(each)) for each in self.summary.worst().points.values()
        ]
        ClientFile(
            name=self.name,
            inputs=self.inputs,
            outputs=self.outputs,
            parameters=self.parameter_file,
            aes=self.aes.parameters if self.aes else None,
            points=points,
            has_selectors=self.summary.has_selectors,
            packings=[windows for windows, _ in self.summary.packings],
            encoding=packed(self.interface.to_bytes()),
        ).write(Path(path))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        return cls.of_file(ClientFile.read(Path(path)), str(path))

    @classmethod
    def of_file(cls, file: ClientFile, origin: str) -> Self:
        interface = unpacked(file.encoding, _native.ProgramInterface, origin)
        has_outputs = fit(file.outputs, [(0, 1)] * interface.output_elements)
        points = {probe_name(each.kind, each.size): _points(each) for each in file.points}
        if not (file.has_inputs_of(interface.source) and has_outputs):
            raise damaged(origin)
        if len(points) < len(file.points):
            raise damaged(origin)
        packings = tuple((windows, 0) for windows in file.packings)
        summary = Summary(points, file.has_selectors, packings=packings)
        parameters, targets, aes = file.numbers(summary, origin)
        return cls(
            name=file.name,
            inputs=file.inputs,
            outputs=file.outputs,
            interface=interface,
            summary=summary,
            parameters=parameters,
            targets=targets,
            aes=aes,
        )


def _points(record: PointsRecord) -> Points:
    none = np.zeros(1, np.int64)
    figures = record.heaviest, record.bias, record.count
    return Points(record.kind, record.size, Gains(*record.gains), *figures, none, none)
