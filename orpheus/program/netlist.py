"""Gates and flip-flops on numbered wires, and the program that they compute."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES, Graph
from orpheus.program.ports import Port
from orpheus.program.source import Program

#: Each gate's values, where the last operand runs fastest.
BUFFER, NOT, AND, OR, XOR = (0, 1), (1, 0), (0, 0, 0, 1), (0, 1, 1, 1), (0, 1, 1, 0)
ZERO, ONE = (0,), (1,)
#: The third operand selects the first or the second.
MUX = (0, 0, 0, 1, 1, 0, 1, 1)
UNDRIVEN = "`{}` is read, and nothing drives it: connect it"
DRIVEN_TWICE = "`{}` is driven twice: keep one driver"
LOOP = "`{}` is part of a loop with no flip-flop in it, or reads one: break the loop"
ONE_CLOCK = (
    "all flip-flops must take one edge of one clock, which is an input and nothing else reads: "
    "replace a gated or a second clock by an enable"
)
REAL = (
    "line {}: a signal is combined with a real number: scale that number, and make it an integer "
    "with $rtoi"
)
TRI_STATE = "a signal is `z`, and a program has no tri-state wires: use a multiplexer"
_BIT_OF_A_WORD = re.compile(r"(.+)\[(\d{1,7})\]")


class Gate(NamedTuple):
    values: tuple[int, ...]
    operands: tuple[int, ...] = ()


class FlipFlop(NamedTuple):
    next: int
    start: int


@dataclass(frozen=True, kw_only=True)
class NetlistProgram(Program):
    netlist: "Netlist" = field(repr=False)
    cycles: int | None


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

    def add(self, values: tuple[int, ...], *operands: int) -> int:
        """A gate on a wire of its own, whose number is negative so that no file has it."""
        self.gates[wire := ~len(self.gates)] = Gate(values, operands)
        return wire

    def ends(self) -> tuple[list[int], list[int]]:
        """The wires that one cycle starts from, and those that it must compute."""
        given = [wire for wires in self.inputs.values() for wire in wires]
        results = [wire for wires in self.outputs.values() for wire in wires]
        return [*given, *self.flip_flops], [*results, *(f.next for f in self.flip_flops.values())]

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
        order, turns = self.ordered(), range(cycles or 1)
        pins = sum(map(len, (*inputs.values(), *outputs.values())))
        if len(turns) * (len(order) + pins) > MAX_NODES:
            raise InputError(f"a program has at most {MAX_NODES:,} gates, over all of its cycles")

        # A wire's value is twice its node, plus 1 for the complement: an inverter takes no node.
        graph = Graph()
        given: list[dict[int, int]] = [{} for _ in turns]
        for wires in inputs.values():
            for own in given:
                own |= {wire: 2 * graph.input(0, 1, self.names[wire]) for wire in wires}
        # A constant is a bit here too, so that every gate's table has the same cases.
        constants = [2 * graph.remainder(graph.sum({}, bit, ""), 2, "") for bit in (0, 1)]
        state = {wire: constants[each.start] for wire, each in self.flip_flops.items()}
        results: dict[str, list[int]] = {port: [] for port in outputs}
        for own in given:
            own |= state
            self._write(graph, order, own, constants)
            state = {wire: own[each.next] for wire, each in self.flip_flops.items()}
            for port, wires in outputs.items():
                for wire in wires:
                    node, is_inverted = divmod(own[wire], 2)
                    results[port] += [
                        graph.table([node], NOT, self.names[wire]) if is_inverted else node
                    ]
            own.clear()
        ends = [node for nodes in results.values() for node in nodes]

        def ports(words: Mapping[str, list[int]]) -> list[Port]:
            each = (cycles,) if cycles else ()
            return [
                Port(name=word, form="bits", shape=(*each, len(wires)), signed=word in self.signed)
                for word, wires in words.items()
            ]

        parts = name, ports(inputs), ports(outputs), *graph.finish(ends, [])
        return NetlistProgram(*parts, netlist=self, cycles=cycles)

    def _write(
        self, graph: Graph, order: Iterable[int], own: dict[int, int], constants: list[int]
    ) -> None:
        for wire in order:
            values, operands = self.gates[wire]
            if 1 - values[0] not in values:
                own[wire] = constants[values[0]]
            elif values in (BUFFER, NOT):
                own[wire] = own[operands[0]] ^ values[0]
            else:
                nodes, inverted = [], 0
                for operand in operands:
                    nodes.append(own[operand] >> 1)
                    inverted += inverted + (own[operand] & 1)
                name = self.names.get(wire, "")
                own[wire] = 2 * graph.table(nodes, _of_inverted(values, inverted), name)

    def ordered(self) -> list[int]:
        """The gates that matter, depth first, so that each comes shortly before its readers."""
        given, wanted = self.ends()
        done, path, order, stack = set(given), dict[int, None](), [], wanted[::-1]
        if len(done) < len(given) or not done.isdisjoint(self.gates):
            raise InputError("an input is also driven from inside the design: drive each wire once")
        while stack:
            if (wire := stack.pop()) in path:
                del path[wire]
                done.add(wire)
                order.append(wire)
            elif wire not in done:
                if wire not in self.gates:
                    raise InputError(UNDRIVEN.format(self.name_of(wire)))
                path[wire], operands = None, self.gates[wire].operands
                if not path.keys().isdisjoint(operands):
                    named = next(filter(self.names.__contains__, reversed(path)), wire)
                    raise InputError(LOOP.format(self.name_of(named)))
                stack += (wire, *operands[::-1])
        return order

    def name_of(self, wire: int) -> str:
        return self.names.get(wire, f"wire {wire}")


def truth_table(function: Callable[..., int], operands: int) -> tuple[int, ...]:
    """Of the lowest bit of its result, so that `~` inverts."""
    return tuple(function(*bits) & 1 for bits in product((0, 1), repeat=operands))


@cache
def _of_inverted(values: tuple[int, ...], inverted: int) -> tuple[int, ...]:
    return tuple(values[case ^ inverted] for case in range(len(values)))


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
