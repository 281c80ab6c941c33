"""A mapped program with its parameters, and its file."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from orpheus import _native
from orpheus.assessment import Assessment
from orpheus.circuit import Probe
from orpheus.errors import InputError, NegativeAnswer
from orpheus.program.client_program import ClientFile, ClientProgram
from orpheus.program.files import PortsAndParameters, damaged, fit, packed, ports_text, unpacked
from orpheus.program.judged import Judged
from orpheus.program.ports import Port
from orpheus.program.source import Program
from orpheus.program.summary import Summary
from orpheus.runtime.files import PathLike
from orpheus.storage.documents import parse_json, write_json
from orpheus.storage.files import read_text


class ProgramFile(PortsAndParameters):
    """The part of the file that is read back. Its other figures are derived, and never trusted."""

    FORMAT: ClassVar[str] = "orpheus-program"
    VERSION: ClassVar[int] = 2

    version: int
    names: list[str]
    #: The bytes of `native/ir/src/compiled.rs`, through zlib and base64.
    graph: str


class Point(NamedTuple):
    """Where a program can fail: the noisiest node of one probe."""

    probe: str
    #: What the source calls it.
    name: str
    node: int
    log2_perr: float
    #: Its variance on the torus, at the node and where the margin applies.
    own_variance: float
    variance: float
    #: The noise term with the largest part in that.
    term: str


@dataclass(frozen=True, kw_only=True)
class Compiled(Judged):
    """A program that is ready to run. It holds the server's constants and tables."""

    program: Program
    mapping: _native.ProgramMapping = field(repr=False)
    #: Of its file.
    version: int = ProgramFile.VERSION

    @property
    def rotations(self) -> int:
        return self.mapping.rotations

    @property
    def outputs(self) -> list[Port]:
        return self.program.outputs

    @cached_property
    def points(self) -> list[Point]:
        """The worst first."""
        return sorted(map(self._worst_of, self.failures), key=lambda point: -point.log2_perr)

    @property
    def executable_arguments(self) -> tuple[str, str, int]:
        """With the mapping, all that the engine needs."""
        ports = ports_text(self.program.name, self.program.inputs, self.outputs)
        return self.parameters_json, ports, self.version

    @cached_property
    def executable(self) -> _native.ProgramExecutable:
        try:
            return _native.ProgramExecutable(self.mapping, *self.executable_arguments)
        except _native.FileError as error:
            raise InputError(f"program {self.program.name}: {error}") from None

    @property
    def protocol(self) -> _native.ProgramProtocol:
        return self.executable.protocol

    def for_client(self) -> ClientProgram:
        """What is safe to hand over. The client cannot check the mapping, so this does."""
        self._refuse_if_wrong()
        return ClientProgram(
            name=self.program.name,
            inputs=self.program.inputs,
            outputs=self.outputs,
            interface=self.mapping.interface,
            summary=self.summary.worst(),
            parameters=self.parameters,
            targets=self.targets,
            aes=self.aes,
        )

    def refuse_unless(self, security: float | str, log2_perr: float) -> None:
        super().refuse_unless(security, log2_perr)
        self._refuse_if_wrong()

    def to_json(self) -> dict[str, Any]:
        """Its figures, without the graph."""
        worst = self.points[0]
        return {
            "name": self.program.name,
            "rotations": self.rotations,
            "log2_perr": self.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self.security_bits,
            "key_bytes": self.key_bytes,
            "limiting_node": worst.name,
            "limiting_probe": worst.probe,
            "limiting_term": worst.term,
            "keys": Assessment(self.keys, []).to_json()["keys"],
            "inputs": [port.model_dump(mode="json") for port in self.program.inputs],
            "outputs": [port.model_dump(mode="json") for port in self.program.outputs],
            "parameters": self.parameter_file.to_json(),
        }

    def write(self, path: PathLike, figures: dict[str, Any] | None = None) -> None:
        head = {"format": ProgramFile.FORMAT, "version": self.version}
        body = {"aes": self.aes and self.aes.parameters.to_json(), "names": self.program.names}
        graph = {"graph": packed(self.mapping.to_bytes())}
        write_json(Path(path), head | (figures or self.to_json()) | body | graph)

    @classmethod
    def read(cls, path: PathLike) -> "Compiled":
        found = read_program(path)
        if isinstance(found, ClientProgram):
            raise InputError(
                f"{path} is a client's file, and has no graph: give the one from `program compile`"
            )
        return found

    @classmethod
    def of_file(cls, file: ProgramFile, origin: str) -> Self:
        mapping = unpacked(file.graph, _native.ProgramMapping, origin)
        graph, summary = mapping.source, Summary.of(mapping, 1)
        if not (file.has_inputs_of(graph) and fit(file.outputs, graph.output_ranges)):
            raise damaged(origin)
        parameters, targets, aes = file.numbers(summary, origin)
        return cls(
            program=Program(file.name, file.inputs, file.outputs, graph, file.names),
            mapping=mapping,
            version=file.version,
            summary=summary,
            parameters=parameters,
            targets=targets,
            aes=aes,
        )

    def _refuse_if_wrong(self) -> None:
        """A file may have been edited."""
        if self.mapping.check()[2] is not None:
            raise NegativeAnswer(
                f"program {self.program.name} differs from its source: compile it again"
            )

    def _worst_of(self, probe: Probe) -> Point:
        points, failures = self.summary.points[probe.name], self.failures[probe]
        row = int(np.argmax(failures))

        def at_row(figure: Any) -> float:
            return float(np.broadcast_to(figure, failures.shape)[row])

        terms = {source.name: at_row(part) for source, part in probe.wire.noise.terms().items()}
        value = probe.wire.circuit.nodes.get(f"{probe.name}_value")
        return Point(
            probe.name,
            self.program.name_of(int(points.origins[row])),
            int(points.nodes[row]),
            at_row(failures),
            at_row(value.outputs[0].noise.variance) if value else math.nan,
            sum(terms.values()),
            max(terms, key=terms.__getitem__).removeprefix(f"{probe.name}_"),
        )


def read_program(path: PathLike) -> Compiled | ClientProgram:
    """A file from `program compile`, or one from `program client`."""
    origin, data = str(path), parse_json(read_text(Path(path), ProgramFile.SIZE_LIMIT), Path(path))
    if isinstance(data, dict) and data.get("format") == ClientFile.FORMAT:
        return ClientProgram.of_file(ClientFile.from_json(data, origin), origin)
    return Compiled.of_file(ProgramFile.from_json(data, origin), origin)
