"""Writing a program in Python."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, overload

import numpy as np

from orpheus.circuit.pattern import Argument, bind_arguments
from orpheus.errors import InputError
from orpheus.program.arrays import Array, array_of, bits_of, each, inverted_numbers, whole
from orpheus.program.graph import MAX_NODES, Graph
from orpheus.program.ports import Port
from orpheus.program.source import Program
from orpheus.program.values import Value, place

Shape = int | tuple[int, ...]
_Form = Literal["integers", "bits", "bytes"]


class Builder:
    """Declares inputs and outputs. An input with a shape is a NumPy array of `Value`.

    >>> b = Builder("clip")
    >>> b.output("y", (b.integer("x", 0, 15) + 3) % 16)
    >>> b.build().evaluate({"x": 14})
    {'y': 1}
    """

    def __init__(self, name: str = "program") -> None:
        self._name, self._graph = name, Graph()
        self._inputs: dict[str, Port] = {}
        self._outputs: dict[str, Port] = {}
        self._output_nodes: list[int] = []
        self._transciphered: list[int] = []

    def integer(self, name: str, low: int, high: int, shape: Shape = ()) -> Any:
        """An input from `low` to `high`, both included."""
        if not whole(low) < whole(high):
            raise InputError(f"input `{name}` needs two values or more, not {low} to {high}")
        return self._input(_port(name, "integers", shape), (whole(low), whole(high)))

    def bit(self, name: str, shape: Shape = ()) -> Any:
        return self.integer(name, 0, 1, shape)

    def bits(self, name: str, width: int, *, signed: bool = False) -> Any:
        """An integer of any width, as the array of its bits, lowest first.

        A `signed` one is in two's complement.
        """
        return self._input(_port(name, "bits", width, signed=signed))

    def bytes(self, name: str, count: int, *, transciphered: bool = False) -> Any:
        """A byte string, as `count` rows of 8 bits, lowest first.

        A `transciphered` one comes from a `transcipher` command, and not from the client.
        """
        return self._input(_port(name, "bytes", (count, 8), transciphered=transciphered))

    def by_client(self, value: Any) -> Any:
        """The same value or array, worked out by the client in the clear and sent encrypted."""
        zero = Value(self._graph, {})

        def sent(item: Any) -> Value:
            own = zero.like(item)
            if own.low == own.high:
                return own
            value = Value(self._graph, {self._graph.sent(own.node(), place()): 1})
            return value.as_bit() if own.is_bit else value

        return each(sent, value)

    def output(self, name: str, value: Any) -> None:
        """A value, or an array of them."""
        array = array_of(value)
        if inverted_numbers(array).any():
            raise InputError(
                f"output `{name}` seems to hold `~` of a clear bit, which Python makes negative: "
                "write 1 - v"
            )
        self._output(name, "integers", array)

    def output_bits(self, name: str, bits: Any, *, signed: bool = False) -> None:
        """An integer of any width from its bits, lowest first."""
        self._output(name, "bits", np.atleast_1d(bits_of(bits)), signed)

    def output_bytes(self, name: str, bits: Any) -> None:
        """A byte string from its bits, in the order of `bytes`."""
        array = bits_of(bits)
        if array.size % 8:
            raise InputError(f"output `{name}` has {array.size} bits, which is not a multiple of 8")
        self._output(name, "bytes", array.reshape(-1, 8))

    def build(self) -> Program:
        if not self._outputs:
            raise InputError("the program has no output: call `output` on its Builder")
        graph, names = self._graph.finish(self._output_nodes, self._transciphered)
        return Program(
            self._name, [*self._inputs.values()], [*self._outputs.values()], graph, names
        )

    def _input(self, port: Port, ends: tuple[int, int] = (0, 1)) -> Any:
        _declare(self._inputs, port)
        values = np.empty(port.shape, dtype=object)
        for index in np.ndindex(port.shape):
            node = self._graph.input(*ends, _element(port, index))
            values[index] = value = Value(self._graph, {node: 1})
            value.is_bit = ends == (0, 1)
            self._transciphered += [node] * port.transciphered
        return values.view(Array)[()]

    def _output(self, name: str, form: _Form, array: Any, signed: bool = False) -> None:
        port, zero = _port(name, form, array.shape, signed=signed), Value(self._graph, {})

        def checked(item: Any) -> Value:
            if form == "integers":
                return zero.like(item)
            return zero.like((item if isinstance(item, Value) else zero.like(item)).as_bit())

        values = [checked(item) for item in array.flat]
        _declare(self._outputs, port)
        for index, value in zip(np.ndindex(port.shape), values, strict=True):
            self._output_nodes.append(value.node(_element(port, index)))


@dataclass(frozen=True)
class Declaration:
    """`declare(builder, ...)`, whose further parameters are the program's arguments."""

    declare: Callable[..., None]
    methods: tuple[str, ...] = ()

    def __call__(self, **arguments: Argument) -> Program:
        builder = Builder(self.declare.__name__)
        self.declare(builder, **self.bind(arguments))
        return replace(builder.build(), methods=self.methods)

    def bind(self, given: Mapping[str, Argument]) -> dict[str, Argument]:
        return bind_arguments(self.declare, f"program {self.declare.__name__}", given)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.declare) or ""


@overload
def program(declare: Callable[..., None]) -> Declaration: ...
@overload
def program(*, methods: Sequence[str]) -> Callable[[Callable[..., None]], Declaration]: ...
def program(declare: Callable[..., None] | None = None, *, methods: Sequence[str] = ()) -> Any:
    """Decorate the function that writes a program. Calling the result gives the `Program`.

    With `methods`, it is mapped by those alone, unless the compiler is given others.
    """
    declaration = partial(Declaration, methods=tuple(methods))
    return declaration(declare) if declare else declaration


def _port(name: str, form: _Form, shape: Shape, **flags: bool) -> Port:
    sizes = tuple(map(whole, np.atleast_1d(np.asarray(shape, dtype=object))))
    if not isinstance(name, str) or not name or "=" in name or name != name.strip():
        raise InputError(
            f"{name!r} cannot be used in --input NAME=VALUE: choose a name without `=`"
        )
    least = 0 if form == "bytes" else 1
    if min(sizes, default=1) < least or np.prod(sizes, dtype=object) > MAX_NODES:
        raise InputError(
            f"`{name}` has the shape {sizes}: give it {least} to {MAX_NODES:,} elements"
        )
    return Port(name=name, form=form, shape=sizes, **flags)


def _declare(ports: dict[str, Port], port: Port) -> None:
    if ports.setdefault(port.name, port) is not port:
        raise InputError(f"`{port.name}` is declared twice: give each its own name")


def _element(port: Port, index: tuple[int, ...]) -> str:
    return port.name + "".join(f"[{place}]" for place in index)
