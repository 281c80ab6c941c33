"""A mapped program with its parameters, and its file."""

import math
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from orpheus import _native
from orpheus.assessment import Assessment
from orpheus.circuit import Probe
from orpheus.errors import InputError, NegativeAnswer
from orpheus.program.client_program import ClientFile, ClientProgram
from orpheus.program.files import Parameters, Ports, damaged, fit, packed, unpacked
from orpheus.program.function import ClientFunction, Function, picked
from orpheus.program.judged import Judged
from orpheus.program.source import Program
from orpheus.program.summary import Summary
from orpheus.runtime.files import PathLike
from orpheus.storage.documents import parse_json, write_json
from orpheus.storage.files import read_text


class FunctionRecord(Ports):
    names: list[str]
    #: The bytes of `native/ir/src/compiled.rs`, through zlib and base64.
    graph: str


class ProgramFile(Parameters, FunctionRecord):
    """The part of the file that is read back. Its other figures are derived, and never trusted."""

    FORMAT: ClassVar[str] = "orpheus-program"
    VERSION: ClassVar[int] = 3

    others: list[FunctionRecord] = Field(default_factory=list)


class Point(NamedTuple):
    """Where a program can fail: the noisiest node of one probe."""

    probe: str
    function: str
    #: As in `Points`.
    size: int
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

    #: Each function's source, and its mapping.
    parts: tuple[tuple[Program, _native.ProgramMapping], ...] = field(repr=False)
    #: Of its file.
    version: int = ProgramFile.VERSION

    @cached_property
    def functions(self) -> dict[str, Function]:
        shared = self.parameters_json, self.version
        return {own.name: Function(own, mapping, *shared) for own, mapping in self.parts}

    @property
    def name(self) -> str:
        return ", ".join(own.name for own, _ in self.parts)

    @property
    def rotations(self) -> int:
        """Of one call of each function."""
        return sum(mapping.rotations for _, mapping in self.parts)

    # These three are those of its only function.

    @property
    def program(self) -> Program:
        return picked(self.functions, None).program

    @property
    def mapping(self) -> _native.ProgramMapping:
        return picked(self.functions, None).mapping

    @property
    def executable(self) -> _native.ProgramExecutable:
        return picked(self.functions, None).executable

    @cached_property
    def points(self) -> list[Point]:
        """The worst first."""
        probes = (probe for probe in self.failures if probe.name in self.summary.points)
        return sorted(map(self._worst_of, probes), key=lambda point: -point.log2_perr)

    @property
    def protocol(self) -> _native.ProgramProtocol:
        """That of any function has the keys of all."""
        return next(iter(self.functions.values())).executable.protocol

    def client_function(self, name: str | None = None) -> ClientFunction:
        return picked(self.functions, name).for_client

    def for_client(self) -> ClientProgram:
        """What is safe to hand over. The client cannot check the mapping, so this does."""
        self._refuse_if_wrong()
        return ClientProgram(
            functions={name: own.for_client for name, own in self.functions.items()},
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
        functions = [
            {
                "name": name,
                "rotations": own.mapping.rotations,
                "reply_bytes": own.executable.reply_bytes,
                "inputs": [port.model_dump(mode="json") for port in own.program.inputs],
                "outputs": [port.model_dump(mode="json") for port in own.program.outputs],
            }
            for name, own in self.functions.items()
        ]
        return {
            "name": self.name,
            "rotations": self.rotations,
            "log2_perr": self.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self.security_bits,
            "key_bytes": self.key_bytes,
            "limiting_node": worst.name,
            "limiting_probe": worst.probe,
            "limiting_term": worst.term,
            "keys": Assessment(self.keys, []).to_json()["keys"],
            "inputs": functions[0]["inputs"],
            "outputs": functions[0]["outputs"],
            "functions": functions,
            "parameters": self.parameter_file.to_json(),
        }

    def write(self, path: PathLike, figures: dict[str, Any] | None = None) -> None:
        head = {"format": ProgramFile.FORMAT, "version": self.version}
        first, *others = (
            FunctionRecord(
                name=own.name,
                inputs=own.inputs,
                outputs=own.outputs,
                names=own.names,
                graph=packed(mapping.to_bytes(self.version)),
            ).model_dump(mode="json")
            for own, mapping in self.parts
        )
        body = {"aes": self.aes and self.aes.parameters.to_json(), **first, "others": others}
        write_json(Path(path), head | (figures or self.to_json()) | body)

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
        parts, read = {}, partial(_native.ProgramMapping, version=file.version)
        for own in (file, *file.others):
            mapping = unpacked(own.graph, read, origin)
            program = Program(own.name, own.inputs, own.outputs, mapping.source, own.names)
            ranges, first = program.graph.output_ranges, sum(port.size for port in own.outputs)
            has_outputs = fit(own.outputs, ranges[:first]) and fit(program.updates, ranges[first:])
            if not (own.has_inputs_of(program.graph) and has_outputs) or own.name in parts:
                raise damaged(origin)
            parts[own.name] = program, mapping
        summary = Summary.of([mapping for _, mapping in parts.values()], 1).under(file.parameters)
        parameters, targets, aes = file.numbers(summary, origin)
        return cls(
            parts=tuple(parts.values()),
            version=file.version,
            summary=summary,
            parameters=parameters,
            targets=targets,
            aes=aes,
        )

    def _refuse_if_wrong(self) -> None:
        """A file may have been edited."""
        for own, mapping in self.parts:
            if mapping.check()[2] is not None:
                raise NegativeAnswer(
                    f"program {own.name} differs from its source: compile it again"
                )

    def _worst_of(self, probe: Probe) -> Point:
        points, failures = self.summary.points[probe.name], self.failures[probe]
        row = int(np.argmax(failures))

        def at_row(figure: Any) -> float:
            return float(np.broadcast_to(figure, failures.shape)[row])

        terms = {source.name: at_row(part) for source, part in probe.wire.noise.terms().items()}
        value = probe.wire.circuit.nodes.get(f"{probe.name}_value")
        program = self.parts[int(points.functions[row])][0]
        return Point(
            probe.name,
            program.name,
            int(np.broadcast_to(points.size, failures.shape)[row]),
            program.name_of(int(points.origins[row])),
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
