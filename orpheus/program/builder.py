"""Writing a program in Python."""

from typing import Any, Literal

import numpy as np

from orpheus.errors import InputError
from orpheus.program import lowering, numpy_calls
from orpheus.program.arrays import Array, along, array_of, bits_of, each, inverted_numbers, whole
from orpheus.program.forms import Form, Tracing, check_bits, fits, place
from orpheus.program.graph import MAX_NODES
from orpheus.program.ports import Port, spelled
from orpheus.program.ranges import refuse_doubts, tightened
from orpheus.program.source import Program
from orpheus.program.values import Value

Shape = int | tuple[int, ...]
_Layout = Literal["integers", "bits", "bytes"]
numpy_calls.install()


class Builder:
    """Declares inputs and outputs. An input with a shape is a NumPy array of `Value`.

    >>> b = Builder("clip")
    >>> b.output("y", (b.integer("x", 0, 15) + 3) % 16)
    >>> b.build().evaluate({"x": 14})
    {'y': 1}
    """

    def __init__(self, name: str = "program") -> None:
        self._name, self._graph = name, Tracing()
        self._zero = Value(self._graph.constant(0))
        self._inputs: dict[str, Port] = {}
        self._outputs: dict[str, Port] = {}
        self._output_nodes: list[int] = []
        self._transciphered: list[int] = []
        self._stored: list[int] = []
        self._updates: dict[str, list[int]] = {}

    def integer(
        self,
        name: str,
        low: int,
        high: int,
        shape: Shape = (),
        *,
        public: bool = False,
        default: object = None,
    ) -> Any:
        """An input from `low` to `high`, both included.

        The server gives a `public` one, in the clear. If nobody gives it, it is its `default`.
        """
        low, high = _range(name, low, high)
        if not fits(low, high):
            return self._in_bits(name, (low, high), shape, public=public, default=default)
        port = _port(name, "integers", shape, public=public, default=default)
        return self._input(port, (low, high))

    def bit(
        self, name: str, shape: Shape = (), *, public: bool = False, default: object = None
    ) -> Any:
        return self._input(_port(name, "integers", shape, public=public, default=default))

    def bits(
        self,
        name: str,
        width: int,
        *,
        signed: bool = False,
        public: bool = False,
        default: object = None,
    ) -> Any:
        """An integer of any width, as the array of its bits, lowest first.

        A `signed` one is in two's complement.
        """
        return self._input(
            _port(name, "bits", width, signed=signed, public=public, default=default)
        )

    def bytes(
        self,
        name: str,
        count: int,
        *,
        transciphered: bool = False,
        public: bool = False,
        default: object = None,
    ) -> Any:
        """A byte string, as `count` rows of 8 bits, lowest first.

        A `transciphered` one comes from a `transcipher` command, and not from the client.
        """
        if transciphered and (public or default is not None):
            raise InputError(f"`{name}` is transciphered: drop its `public` and its `default`")
        flags = {"transciphered": transciphered, "public": public, "default": default}
        return self._input(_port(name, "bytes", (count, 8), **flags))

    def state(self, name: str, low: int, high: int, shape: Shape = (), *, start: object = 0) -> Any:
        """An encrypted value that the server keeps between calls. It is `start` at first."""
        ends = _range(name, low, high)
        try:
            return self._in_bits(name, ends, shape, state=True, default=start)
        except InputError as error:
            if ends[0] <= 0 <= ends[1] or not (isinstance(start, int) and start == 0):
                raise
            raise InputError(f"{error}. A state starts at 0, unless you give it `start=`") from None

    def update(self, name: str, value: Any) -> None:
        """The value that the next call finds in the state `name`."""
        port = self._inputs.get(name)
        if port is None or port.limits is None or not port.state:
            raise InputError(f"there is no state `{name}` to update: declare it with b.state first")
        if port.updated:
            raise InputError(f"the state `{name}` is updated twice: keep the last update")
        values = _checked(f"state `{name}`", value)
        if values.shape not in ((), port.value_shape):
            raise InputError(
                f"the state `{name}` has the shape {port.value_shape}, and is given {values.shape}"
            )
        items = np.broadcast_to(np.asarray(values), port.value_shape).flat
        try:
            forms = [self._zero.like(item).within(*port.limits).form for item in items]
        except InputError as error:
            raise InputError(f"the state `{name}` could leave its range: {error}") from None
        for form in forms:
            refuse_doubts(form)
        bits = (
            lowering.narrowed(x, 0) for form in forms for x in lowering.bits(form, port.shape[-1])
        )
        self._updates[name] = [x.node(name) for x in bits]
        self._inputs[name] = port.model_copy(update={"updated": True})

    def by_client(self, value: Any) -> Any:
        """The same value or array, worked out by the client in the clear and sent encrypted."""

        def send(x: Form) -> Form:
            if not x.terms:
                return x
            if x.fits:
                return graph.result(graph.sent(x.node(), place()), x.flat.terms).known(*x.range)
            bits, start = lowering.digits(x)
            return (lowering.join(graph, [*map(send, bits)]) + start).known(*x.range)

        def sent(item: Any) -> Value:
            own = self._zero.like(item)
            return Value(send(own.form), own.is_bit)

        graph = self._graph
        return each(sent, value)

    def output(self, name: str, value: Any) -> None:
        """A value, or an array of them."""
        array = _checked(f"output `{name}`", value)
        forms = [tightened(self._zero.like(item).form) for item in array.flat]
        if all(fits(*x.range) for x in forms):
            narrow = [lowering.narrowed(x, lowering.floor(x)) for x in forms]
            if all(x.fits for x in narrow):
                return self._output(_port(name, "integers", array.shape), narrow)
        low, high = min(x.range[0] for x in forms), max(x.range[1] for x in forms)
        width = lowering.width_of(low, high)
        port = _port(name, "bits", (*array.shape, width), signed=low < 0)
        return self._output(port, [bit for x in forms for bit in lowering.bits(x, width)])

    def output_bits(self, name: str, bits: Any, *, signed: bool = False) -> None:
        """An integer of any width from its bits, lowest first."""
        array = np.atleast_1d(bits_of(bits))
        self._output(_port(name, "bits", array.shape, signed=signed), self._bits(array))

    def output_bytes(self, name: str, bits: Any) -> None:
        """A byte string from its bits, in the order of `bytes`."""
        array = bits_of(bits)
        if array.size % 8:
            raise InputError(f"output `{name}` has {array.size} bits, which is not a multiple of 8")
        self._output(_port(name, "bytes", (array.size // 8, 8)), self._bits(array))

    def build(self) -> Program:
        if not (self._outputs or self._updates):
            raise InputError("the program has no output: call `output` or `update` on its Builder")
        updates = [node for name in self._inputs for node in self._updates.get(name, ())]
        ends = self._output_nodes, self._transciphered, self._stored, updates
        graph, names = self._graph.finish(*ends)
        return Program(
            self._name, [*self._inputs.values()], [*self._outputs.values()], graph, names
        )

    def _in_bits(self, name: str, ends: tuple[int, int], shape: Shape, **flags: Any) -> Any:
        """Integers that come as the bits of their two's complements."""
        is_signed = ends[0] < 0
        shape = (*_port(name, "integers", shape).shape, lowering.width_of(*ends))

        def joined(bits: list[Value]) -> Value:
            return Value(lowering.join(self._graph, [x.form for x in bits], is_signed).known(*ends))

        port = _port(name, "bits", shape, signed=is_signed, limits=ends, **flags)
        return along(joined, self._input(port), -1, keepdims=False)

    def _input(self, port: Port, ends: tuple[int, int] | None = None) -> Any:
        """Without `ends`, of bits."""
        if port.default is not None:
            port.checked(port.default, *(np.full(port.size, end) for end in ends or (0, 1)))
        _declare(self._inputs, port)
        values = np.empty(port.shape, dtype=object)
        for index in np.ndindex(port.shape):
            # A public table may be large, and has no noise that a name would have to explain.
            name = port.name if port.public else _element(port, index)
            node = self._graph.input(*ends or (0, 1), name, port.public)
            values[index] = Value(self._graph.result(node), is_bit=not ends)
            self._transciphered += [node] * port.transciphered
            self._stored += [node] * port.state
        return values.view(Array)[()]

    def _bits(self, array: Any) -> list[Form]:
        values = (item if isinstance(item, Value) else self._zero.like(item) for item in array.flat)
        return [lowering.narrowed(self._zero.like(x.as_bit()).form, 0) for x in values]

    def _output(self, port: Port, forms: list[Form]) -> None:
        for form in forms:
            refuse_doubts(form)
        _declare(self._outputs, port)
        for index, form in zip(np.ndindex(port.shape), forms, strict=True):
            self._output_nodes.append(form.node(_element(port, index)))


def _range(name: str, low: int, high: int) -> tuple[int, int]:
    low, high = whole(low), whole(high)
    check_bits(max(abs(low), abs(high)).bit_length())
    if not low < high:
        raise InputError(f"input `{name}` needs two values or more, not {low} to {high}")
    return low, high


def _checked(subject: str, value: Any) -> Array:
    array = array_of(value)
    if inverted_numbers(array).any():
        raise InputError(
            f"{subject} seems to hold `~` of a clear bit, which Python makes negative: write 1 - v"
        )
    return array


def _port(name: str, form: _Layout, shape: Shape, default: object = None, **flags: Any) -> Port:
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
    port = Port(
        name=name, form=form, shape=sizes, default="" if "state" in flags else None, **flags
    )
    if default is None and not port.state:
        return port
    value, is_one = port.value(port.elements(default)), np.array(default, object).ndim == 0
    # One value fills an array.
    text = spelled(np.array(value, object).flat[0] if is_one and form != "bytes" else value)
    return port.model_copy(update={"default": default if isinstance(default, str) else text})


def _declare(ports: dict[str, Port], port: Port) -> None:
    if ports.setdefault(port.name, port) is not port:
        raise InputError(f"`{port.name}` is declared twice: give each its own name")


def _element(port: Port, index: tuple[int, ...]) -> str:
    return port.name + "".join(f"[{place}]" for place in index)
