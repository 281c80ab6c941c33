"""A mapped program with its parameters: what it achieves, and its file."""

import base64
import binascii
import json
import math
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from orpheus import _native
from orpheus.aes.files import PathLike
from orpheus.assessment import Assessment, KeyAssessment, assess_key
from orpheus.circuit import ParameterSet, Probe
from orpheus.errors import InputError, NegativeAnswer
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.program.pattern import program_pattern
from orpheus.program.ports import Port, slices
from orpheus.program.source import Program
from orpheus.program.summary import Summary
from orpheus.program.transciphered import AesOutput
from orpheus.security.levels import DEFAULT_BITS, LOWEST_BITS
from orpheus.storage.documents import Document, write_json
from orpheus.storage.files import MIB

_GRAPH_LIMIT = 1024 * MIB


class ProgramFile(Document):
    """The part of the file that is read back. Its other figures are derived, and never trusted."""

    FORMAT: ClassVar[str] = "orpheus-program"
    SIZE_LIMIT: ClassVar[int] = 512 * MIB

    name: str
    inputs: list[Port]
    outputs: list[Port]
    parameters: ParameterFile
    #: The set of the AES engine whose output it reads.
    aes: ParameterFile | None
    names: list[str]
    #: The bytes of `native/program/src/compiled.rs`, through zlib and base64.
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


@dataclass(frozen=True)
class Compiled:
    """A program that is ready to run. Its figures are worked out from the graph and the numbers."""

    program: Program
    mapping: _native.ProgramMapping = field(repr=False)
    summary: Summary = field(repr=False)
    #: For the worst point of each kind.
    parameters: ParameterSet
    targets: Targets
    aes: AesOutput | None = None

    @property
    def rotations(self) -> int:
        return self.mapping.rotations

    @property
    def key_bytes(self) -> int:
        """In the server's memory."""
        return self.parameters.key_bytes

    @cached_property
    def keys(self) -> list[KeyAssessment]:
        noise = self.parameters.noise
        return [assess_key(key, noise[name]) for name, key in self.parameters.circuit.keys.items()]

    @property
    def security_bits(self) -> float:
        return min(key.security.bits for key in self.keys)

    @cached_property
    def points(self) -> list[Point]:
        """The worst first."""
        return sorted(map(self._worst_of, self._failures), key=lambda point: -point.log2_perr)

    @property
    def log2_perr(self) -> float:
        """Of the worst bootstrap or decryption."""
        return self.points[0].log2_perr

    @property
    def log2_perr_block(self) -> float:
        """Of one whole run: the sum over every bootstrap and decryption."""
        each = [own + np.log2(probe.count) for probe, own in self._failures.items()]
        return min(float(np.logaddexp2.reduce(np.concatenate(each))), 0.0)

    @property
    def meets_its_target(self) -> bool:
        found = self.log2_perr_block if self.targets.per == "block" else self.log2_perr
        return found <= self.targets.log2_perr

    @property
    def parameters_json(self) -> str:
        """As its keys carry them."""
        return json.dumps(self._numbers.to_json())

    @cached_property
    def executable(self) -> _native.ProgramExecutable:
        try:
            return _native.ProgramExecutable(self.mapping, self.parameters_json)
        except _native.AesError as error:
            raise InputError(f"program {self.program.name}: {error}") from None

    def refuse_if_unsound(self) -> None:
        """A file may have been edited, so keys are made only for one that is judged again."""
        wanted = DEFAULT_BITS if isinstance(self.targets.security, str) else self.targets.security
        if self.security_bits < max(wanted, LOWEST_BITS):
            cause = f"has {self.security_bits:.1f} bits of security"
        elif not self.meets_its_target:
            cause = f"fails at 2^{self.log2_perr:.1f} a bootstrap"
        elif self.mapping.check()[2] is not None:
            cause = "differs from its source"
        else:
            return
        raise NegativeAnswer(f"program {self.program.name} {cause}: compile it again")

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
            "parameters": self._numbers.to_json(),
        }

    def write(self, path: PathLike, figures: dict[str, Any] | None = None) -> None:
        program, graph = self.program, base64.b64encode(zlib.compress(self.mapping.to_bytes()))
        head = {"format": ProgramFile.FORMAT, "version": ProgramFile.VERSION}
        body = {"aes": self.aes and self.aes.parameters.to_json(), "names": program.names}
        write_json(
            Path(path), head | (figures or self.to_json()) | body | {"graph": graph.decode()}
        )

    @classmethod
    def read(cls, path: PathLike) -> Self:
        return cls.of_file(ProgramFile.read(Path(path)), str(path))

    @classmethod
    def of_file(cls, file: ProgramFile, origin: str) -> Self:
        damaged = InputError(f"{origin} is damaged: copy it or compile it again")
        try:
            unzip = zlib.decompressobj()
            data = unzip.decompress(base64.b64decode(file.graph, validate=True), _GRAPH_LIMIT)
            mapping = _native.ProgramMapping(data if unzip.eof else b"")
        except (ValueError, binascii.Error, zlib.error) as error:
            raise damaged from error
        program = Program(file.name, file.inputs, file.outputs, mapping.source, file.names)
        summary = Summary.of(mapping, 1)
        lacks_aes = ("transciphered" in summary.points) == (file.aes is None)
        if file.parameters.targets is None or lacks_aes or not _has_its_ports(program):
            raise damaged
        try:
            aes = AesOutput.of(file.aes) if file.aes else None
            parameters = file.parameters.parameter_set(program_pattern(summary.worst(), aes))
        except InputError as error:
            raise InputError(f"{origin}: {error}. Compile it again") from error
        return cls(program, mapping, summary, parameters, file.parameters.targets, aes)

    @property
    def _numbers(self) -> ParameterFile:
        return ParameterFile.of(self.parameters, self.targets)

    @cached_property
    def _failures(self) -> dict[Probe, Any]:
        """For each probe, log2 of the failure probability of each of its noises."""
        pattern = program_pattern(self.summary, self.aes)
        pattern = replace(pattern, on_kernel=self.parameters.pattern.on_kernel)
        probes = replace(self.parameters, pattern=pattern).circuit.probes.values()
        return {
            probe: np.broadcast_to(
                probe.margin.log2_perr(probe.wire.noise.variance), np.shape(probe.count)
            )
            for probe in probes
            if probe.margin is not None
        }

    def _worst_of(self, probe: Probe) -> Point:
        points, failures = self.summary.points[probe.name], self._failures[probe]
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


def _has_its_ports(program: Program) -> bool:
    graph = program.graph
    for ports, ranges in (
        (program.inputs, graph.input_ranges),
        (program.outputs, graph.output_ranges),
    ):
        if sum(port.size for port in ports) != len(ranges) or len({p.name for p in ports}) < len(
            ports
        ):
            return False
        bits = (
            ends for port, part in slices(ports) if port.form != "integers" for ends in ranges[part]
        )
        if any(low < 0 or high > 1 for low, high in bits):
            return False
    parts = (part for port, part in slices(program.inputs) if port.transciphered)
    return graph.transciphered == [at for part in parts for at in range(part.start, part.stop)]
