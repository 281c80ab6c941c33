"""A program as it was written. It evaluates in the clear, which is the oracle of every check."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orpheus import _native
from orpheus.program.ports import Port, check_names, named, slices


@dataclass(frozen=True)
class Program:
    name: str
    inputs: list[Port]
    outputs: list[Port]
    graph: _native.ProgramSource
    #: What the graph's labels stand for: signals, or lines of the source.
    names: list[str]
    #: The ways in which its author wants it mapped, if not all.
    methods: tuple[str, ...] = ()

    def evaluate(self, values: Mapping[str, object]) -> dict[str, Any]:
        """The outputs for these inputs, in the clear."""
        return named(self.outputs, self.graph.evaluate(self.elements(values)))

    def elements(self, values: Mapping[str, object], *, by_client: bool = False) -> list[int]:
        """One value for each input node. The client leaves the transciphered ones at 0."""
        given = [port for port in self.inputs if not (by_client and port.transciphered)]
        check_names(given, values)
        elements, ranges = [], self.graph.input_ranges
        for port, part in slices(self.inputs):
            own = port.elements(values[port.name]) if port.name in values else [0] * port.size
            for number, ends in zip(own, ranges[part], strict=True):
                port.check(number, *ends)
            elements += own
        return elements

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
