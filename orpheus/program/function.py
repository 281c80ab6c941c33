"""One function of a compiled program, as its server and its client have it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from orpheus import _native
from orpheus.errors import InputError
from orpheus.program.ports import Port
from orpheus.program.source import Program

_Function = TypeVar("_Function")


@dataclass(frozen=True)
class ClientFunction:
    #: The senders' inputs and what they work out from them, with the outputs' ports.
    program: Program
    interface: _native.ProgramInterface = field(repr=False)
    protocol: _native.ProgramProtocol = field(repr=False)

    @classmethod
    def of(
        cls,
        name: str,
        ports: tuple[list[Port], list[Port]],
        interface: _native.ProgramInterface,
        parameters_json: str,
    ) -> "ClientFunction":
        program = Program(name, *ports, interface.source, [])
        with _naming(name):
            protocol = _native.ProgramProtocol(interface, parameters_json, ports_texts(program))
        return cls(program, interface, protocol)


@dataclass(frozen=True)
class Function:
    program: Program
    mapping: _native.ProgramMapping = field(repr=False)
    parameters_json: str = field(repr=False)
    #: Of its file.
    version: int

    @property
    def executable_arguments(self) -> tuple[str, list[str], list[tuple[str, int, bool]], int]:
        """With the mapping, all that the engine needs."""
        states = [(state_text(port), port.size, port.updated) for port in self.program.states]
        return self.parameters_json, ports_texts(self.program), states, self.version

    @cached_property
    def executable(self) -> _native.ProgramExecutable:
        with _naming(self.program.name):
            return _native.ProgramExecutable(self.mapping, *self.executable_arguments)

    @cached_property
    def for_client(self) -> ClientFunction:
        own, interface = self.program, self.mapping.interface
        program = Program(own.name, own.sent, own.outputs, interface.source, [])
        return ClientFunction(program, interface, self.executable.protocol)


def picked(functions: Mapping[str, _Function], name: str | None) -> _Function:
    if name is None and len(functions) == 1:
        return next(iter(functions.values()))
    if name is None or name not in functions:
        fault = "has several functions" if name is None else f"has no function `{name}`"
        raise InputError(f"the program {fault}: give --function one of {', '.join(functions)}")
    return functions[name]


def ports_texts(program: Program) -> list[str]:
    """What requests, replies and files of version 2 are tied to. Stored ones carry the hash of
    their text, so its layout is fixed.
    """

    def rows(ports: Sequence[Port]) -> list[list[object]]:
        return [[own.name, own.form, own.shape, own.transciphered, own.signed] for own in ports]

    name, inputs, outputs = program.name, rows(program.sent), rows(program.outputs)
    limits = [port.limits for port in program.sent]
    return [*map(json.dumps, ([name, inputs, limits], [name, outputs], [name, inputs, outputs]))]


def state_text(port: Port) -> str:
    """The same for a value of the state, which may go by another name in another function."""
    return json.dumps([port.shape, port.limits])


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except _native.FileError as error:
        raise InputError(f"program {name}: {error}") from None
