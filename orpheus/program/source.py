"""A program as it was written. It evaluates in the clear, which is the oracle of every check."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus import _native
from orpheus.errors import InputError
from orpheus.program.ports import Port, located, named, slices


@dataclass(frozen=True)
class Program:
    name: str
    #: With the public ones and the state, in the order of their declaration.
    inputs: list[Port]
    outputs: list[Port]
    graph: _native.ProgramSource
    #: What the graph's labels stand for: signals, or lines of the source.
    names: list[str]
    #: The ways in which its author wants it mapped, if not all.
    methods: tuple[str, ...] = ()

    @property
    def sent(self) -> list[Port]:
        """The inputs that come from senders, or from a cipher."""
        return [port for port in self.inputs if not (port.public or port.state)]

    @property
    def states(self) -> list[Port]:
        return [port for port in self.inputs if port.state]

    @property
    def updates(self) -> list[Port]:
        """Their new values follow the outputs among the graph's."""
        return [port for port in self.inputs if port.updated]

    def evaluate(self, values: Mapping[str, object]) -> dict[str, Any]:
        """The outputs for these inputs, in the clear. The state is among them, by its names."""
        return self.call(values)[0]

    def call(self, values: Mapping[str, object]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The same outputs, and the values of the state that it updates."""
        results = self.graph.evaluate(self.elements(values))
        first = sum(port.size for port in self.outputs)
        return named(self.outputs, results), named(self.updates, results[first:])

    def elements(self, values: Mapping[str, object]) -> list[int]:
        """One value for each input node."""
        elements, is_given = self.given(values, self.inputs)
        self.refuse_if_missing(is_given, self.inputs)
        return [*map(int, elements)]

    def given(
        self, values: Mapping[str, object], ports: list[Port]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """A value for each input node, and whether it is among these, which are for those ports.

        A name may be that of a part of an array, as `bids[3]` is. The other nodes have their
        default, or else their least value.
        """
        (lows, highs), elements = self._ranges, self._defaults.copy()
        is_given = np.zeros(len(elements), np.bool_)
        offered = {port.name: (port, self._starts[port.name]) for port in ports}
        for name, value in values.items():
            if (found := located(offered, name)) is None:
                listed = ", ".join(list(offered)[:40]) or "none"
                raise InputError(
                    f"there is no input `{name}` to give here. The inputs are: {listed}"
                )
            port, part = found[0], slice(found[1], found[1] + found[0].size)
            if is_given[part].any():
                raise InputError(
                    f"`{name}` is given twice, or with the whole of its input: keep one"
                )
            elements[part], is_given[part] = port.checked(value, lows[part], highs[part]), True
        return elements, is_given

    def missing(self, is_given: NDArray[np.bool_], ports: list[Port]) -> list[Port]:
        """Those of these ports that lack a value, and have no default."""
        parts = ((port, is_given[self._starts[port.name] :][: port.size]) for port in ports)
        return [port for port, own in parts if port.default is None and not own.all()]

    def refuse_if_missing(self, is_given: NDArray[np.bool_], ports: list[Port]) -> None:
        for port in self.missing(is_given, ports):
            raise InputError(f"input `{port.name}` has no value: add --input {port.name}=VALUE")

    def random_inputs(self, seed: int | None = None) -> dict[str, Any]:
        draw = random.Random(seed).randint
        elements = [draw(*ends) for ends in self.graph.input_ranges]
        for port, part in slices(self.inputs):
            if port.limits:
                count = port.size // port.shape[-1]
                elements[part] = port.elements([draw(*port.limits) for _ in range(count)])
        return named(self.inputs, elements)

    def name_of(self, node: int) -> str:
        """What the source calls this node, or the nearest thing after it that has a name."""
        label, is_own = self.graph.label(node)
        name = self.names[label] if 0 < label < len(self.names) else ""
        return f"node {node}" if not name else name if is_own else f"a step before {name}"

    @cached_property
    def _starts(self) -> dict[str, int]:
        return {port.name: part.start for port, part in slices(self.inputs)}

    @cached_property
    def _ranges(self) -> NDArray[np.int64]:
        return np.array(self.graph.input_ranges, np.int64).reshape(-1, 2).transpose()

    @cached_property
    def _defaults(self) -> NDArray[np.int64]:
        (lows, highs), elements = self._ranges, np.array(self._ranges[0])
        for port, part in slices(self.inputs):
            if port.default is not None:
                elements[part] = port.checked(port.default, lows[part], highs[part])
        return elements
