"""Gates and flip-flops on numbered wires, and the program that they compute."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES, Graph
from orpheus.program.ports import Port
from orpheus.program.source import Program

#: Each gate's values, where the last operand runs fastest.
BUFFER, NOT, AND, OR, XOR = (0, 1), (1, 0), (0, 0, 0, 1), (0, 1, 1, 1), (0, 1, 1, 0)
ZERO, ONE = (0,), (1,)
UNDRIVEN = "`{}` is read, and nothing drives it: connect it"
DRIVEN_TWICE = "`{}` is driven twice: keep one driver"
LOOP = "`{}` is part of a loop with no flip-flop in it: break the loop"
ONE_CLOCK = (
    "all flip-flops must take one edge of one clock, which is an input and nothing else reads: "
    "replace a gated or a second clock by an enable"
)
TRI_STATE = "a signal is `z`, and a program has no tri-state wires: use a multiplexer"
_BIT_OF_A_WORD = re.compile(r"(.+)\[(\d{1,7})\]")


class Gate(NamedTuple):
    values: tuple[int, ...]
    operands: tuple[int, ...] = ()


class FlipFlop(NamedTuple):
    next: int
    start: int


@dataclass
class Netlist:
    #: Each port's wires, lowest first.
    inputs: dict[str, list[int]] = field(default_factory=dict)
    outputs: dict[str, list[int]] = field(default_factory=dict)
    #: The ports that are in two's complement.
    signed: set[str] = field(default_factory=set)
    #: By the wire that each drives.
    gates: dict[int, Gate] = field(default_factory=dict)
    flip_flops: dict[int, FlipFlop] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)

    def program(self, name: str, cycles: int | None) -> Program:
        """With flip-flops, every port has a value for each cycle, read before its clock edge."""
        inputs, outputs = _words(self.inputs), _words(self.outputs)
        if not outputs:
            raise InputError("the design has no output")
        if self.flip_flops and cycles is None:
            raise InputError("the design has flip-flops: say how long it runs with --arg cycles=N")
        for port, wires in (*outputs.items(), *inputs.items()):
            self.names |= {
                wire: f"{port}[{i}]" if wires[1:] else port for i, wire in enumerate(wires)
            }
        given = [wire for wires in inputs.values() for wire in wires]
        results = [wire for wires in outputs.values() for wire in wires]
        order = list(self._ordered(given, [*results, *(f.next for f in self.flip_flops.values())]))
        turns = range(cycles or 1)
        if len(turns) * (len(order) + len(given) + len(results)) > MAX_NODES:
            raise InputError(f"a program has at most {MAX_NODES:,} gates, over all of its cycles")

        graph = Graph()
        nodes: list[dict[int, int]] = [{} for _ in turns]
        for wires in inputs.values():
            for own in nodes:
                own |= {wire: graph.input(0, 1, self.names[wire]) for wire in wires}
        # A constant is a bit here too, so that every gate's table has the same cases.
        constants = [graph.remainder(graph.sum({}, bit, ""), 2, "") for bit in (0, 1)]
        state = {wire: constants[each.start] for wire, each in self.flip_flops.items()}
        for own in nodes:
            own |= state
            for wire in order:
                values, operands = self.gates[wire]
                operand_nodes = [own[operand] for operand in operands]
                if values == BUFFER or not operands:
                    own[wire] = operand_nodes[0] if operands else constants[values[0]]
                else:
                    own[wire] = graph.table(operand_nodes, values, self.names.get(wire, ""))
            state = {wire: own[each.next] for wire, each in self.flip_flops.items()}
        ends = [own[wire] for wires in outputs.values() for own in nodes for wire in wires]

        def ports(words: Mapping[str, list[int]]) -> list[Port]:
            each = (cycles,) if cycles else ()
            return [
                Port(name=word, form="bits", shape=(*each, len(wires)), signed=word in self.signed)
                for word, wires in words.items()
            ]

        return Program(name, ports(inputs), ports(outputs), *graph.finish(ends, []))

    def _ordered(self, inputs: list[int], wanted: Iterable[int]) -> Iterator[int]:
        """Depth first, so that a value is computed shortly before its readers."""
        done = {*inputs, *self.flip_flops}
        if len(done) < len(inputs) + len(self.flip_flops) or not done.isdisjoint(self.gates):
            raise InputError("an input is also driven from inside the design: drive each wire once")
        path: dict[int, Iterator[int]] = {-1: iter(wanted)}
        while path:
            wire = next(reversed(path))
            operand = next((each for each in path[wire] if each not in done), None)
            if operand is None:
                done.add(path.popitem()[0])
                yield from [wire] if path else []
            elif operand in path or operand not in self.gates:
                fault = LOOP if operand in path else UNDRIVEN
                raise InputError(fault.format(self.name_of(operand)))
            else:
                path[operand] = iter(self.gates[operand].operands)

    def name_of(self, wire: int) -> str:
        return self.names.get(wire, f"wire {wire}")


def _words(ports: Mapping[str, list[int]]) -> dict[str, list[int]]:
    """Single wires `a[0]`, `a[1]`, … become the word `a`, if none between is missing."""
    groups: dict[str, dict[int, str]] = {}
    for name, wires in ports.items():
        found = _BIT_OF_A_WORD.fullmatch(name)
        if found and len(wires) == 1 and found[1] not in ports:
            groups.setdefault(found[1], {})[int(found[2])] = name
    whole = {word: bits for word, bits in groups.items() if max(bits) - min(bits) < len(bits)}
    word_of = {name: word for word, bits in whole.items() for name in bits.values()}
    words = {word: [ports[bits[at]][0] for at in sorted(bits)] for word, bits in whole.items()}
    return {word_of.get(n, n): words[word_of[n]] if n in word_of else w for n, w in ports.items()}
