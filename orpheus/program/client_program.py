"""What a client gets of a program: its ports and parameters, and not what the server computes."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from orpheus import _native
from orpheus.parameter_file import ParameterFile
from orpheus.program.files import Parameters, Ports, damaged, fit, packed, unpacked
from orpheus.program.function import ClientFunction, picked
from orpheus.program.judged import Judged, as_keys_carry
from orpheus.program.operators import Gains
from orpheus.program.summary import Points, Summary, probe_name
from orpheus.runtime.files import PathLike
from orpheus.storage.documents import Record

_Amount = Annotated[float, Field(ge=0, le=2.0**200)]


class PointsRecord(Record):
    """The fields of `Points`, for the worst of its points."""

    kind: Literal["rotation", "transciphered", "decryption", "state"]
    size: int = Field(ge=1, le=2**40)
    gains: tuple[_Amount, ...] = Field(min_length=5, max_length=6)
    heaviest: _Amount
    bias: _Amount
    count: int = Field(ge=1, le=2**32)


class FunctionRecord(Ports):
    #: The bytes of `native/ir/src/interface.rs`, through zlib and base64.
    encoding: str


class ClientFile(Parameters, FunctionRecord):
    FORMAT: ClassVar[str] = "orpheus-program-client"
    VERSION: ClassVar[int] = 2

    others: list[FunctionRecord] = Field(default_factory=list)
    points: list[PointsRecord] = Field(min_length=1, max_length=512)
    #: The windows of each kind of encrypted accumulator, whose packing adds noise.
    packings: list[Annotated[int, Field(ge=2, le=256)]] = Field(max_length=256)

    def to_json(self) -> dict[str, Any]:
        sets = {"parameters": self.parameters.to_json(), "aes": self.aes and self.aes.to_json()}
        return super().to_json() | sets


@dataclass(frozen=True, kw_only=True)
class ClientProgram(Judged):
    """Enough to judge the parameters, make keys, encrypt and decrypt."""

    functions: dict[str, ClientFunction] = field(repr=False)

    @property
    def protocol(self) -> _native.ProgramProtocol:
        """That of any function has the keys of all."""
        return next(iter(self.functions.values())).protocol

    def client_function(self, name: str | None = None) -> ClientFunction:
        return picked(self.functions, name)

    def write(self, path: PathLike) -> None:
        points = self.summary.worst().points.values()
        first, *others = (
            FunctionRecord(
                name=name,
                inputs=own.program.inputs,
                outputs=own.program.outputs,
                encoding=packed(own.interface.to_bytes()),
            )
            for name, own in self.functions.items()
        )
        ClientFile(
            **dict(first),
            others=others,
            version=ClientFile.VERSION,
            parameters=self.parameter_file,
            aes=self.aes.parameters if self.aes else None,
            points=[PointsRecord.model_validate(vars(each)) for each in points],
            packings=sorted({windows for windows, _ in self.summary.packings}),
        ).write(Path(path))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        return cls.of_file(ClientFile.read(Path(path)), str(path))

    @classmethod
    def of_file(cls, file: ClientFile, origin: str) -> Self:
        points = {probe_name(each.kind, each.size): _points(each) for each in file.points}
        packings = tuple((windows, 0) for windows in file.packings)
        summary = Summary(points, packings=packings).under(file.parameters)
        parameters, targets, aes = file.numbers(summary, origin)
        stated, functions = as_keys_carry(ParameterFile.of(parameters, targets)), {}
        read = partial(_native.ProgramInterface, version=file.version)
        for own in (file, *file.others):
            interface = unpacked(own.encoding, read, origin)
            outputs = [(0, 1)] * sum(port.size for port in own.outputs)
            if not (own.has_inputs_of(interface.source) and fit(own.outputs, outputs)):
                raise damaged(origin)
            ports = own.inputs, own.outputs
            functions[own.name] = ClientFunction.of(own.name, ports, interface, stated)
        if len(points) < len(file.points) or len(functions) <= len(file.others):
            raise damaged(origin)
        return cls(
            functions=functions, summary=summary, parameters=parameters, targets=targets, aes=aes
        )


def _points(own: PointsRecord) -> Points:
    figures = own.heaviest, own.bias, own.count
    return Points.standing_in(own.kind, own.size, Gains(*own.gains), *figures)
