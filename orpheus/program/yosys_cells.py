"""The gates and flip-flops that Yosys ends with, from its JSON."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from orpheus.errors import InputError
from orpheus.program.netlist import (
    AND,
    BUFFER,
    DRIVEN_TWICE,
    MUX,
    NOT,
    ONE,
    ONE_CLOCK,
    OR,
    TRI_STATE,
    XOR,
    ZERO,
    FlipFlop,
    Gate,
    Netlist,
    truth_table,
)

GATES = {
    "$_BUF_": BUFFER,
    "$_NOT_": NOT,
    "$_AND_": AND,
    "$_OR_": OR,
    "$_XOR_": XOR,
    "$_MUX_": MUX,
    "$_NAND_": truth_table(lambda a, b: ~(a & b), 2),
    "$_NOR_": truth_table(lambda a, b: ~(a | b), 2),
    "$_XNOR_": truth_table(lambda a, b: ~(a ^ b), 2),
    "$_ANDNOT_": truth_table(lambda a, b: a & ~b, 2),
    "$_ORNOT_": truth_table(lambda a, b: a | ~b, 2),
    "$_NMUX_": truth_table(lambda a, b, s: ~(b if s else a), 3),
    "$_AOI3_": truth_table(lambda a, b, c: ~(a & b | c), 3),
    "$_OAI3_": truth_table(lambda a, b, c: ~((a | b) & c), 3),
    "$_AOI4_": truth_table(lambda a, b, c, d: ~(a & b | c & d), 4),
    "$_OAI4_": truth_table(lambda a, b, c, d: ~((a | b) & (c | d)), 4),
}
#: Each gate's inputs, in the order of its table.
PINS = {
    kind: "ABS" if "MUX" in kind else "ABCD"[: len(values).bit_length() - 1]
    for kind, values in GATES.items()
}
#: The pins that select among A, B, C, …, lowest first.
_WIDE_MUXES = {"$_MUX4_": "ST", "$_MUX8_": "STU", "$_MUX16_": "STUV"}
_FLIP_FLOPS = ("$_FF_", "$_DFF_P_", "$_DFF_N_")
#: Yosys numbers its wires from 2. A bit that the design leaves open as `x` is 0.
_CONSTANTS = {"0": 0, "1": 1, "x": 0}
_LINE = re.compile(r"(?:^|\|)design:(\d+)")


class _Cell(NamedTuple):
    kind: str
    #: One bit for each pin.
    pins: dict[str, Any]
    place: str


def read_cells(
    text: str, name_of_line: Callable[[int], str] | None = None, *, is_blif: bool = False
) -> Netlist:
    # A cell shrinks as soon as it is parsed, which saves gigabytes on a large design.
    modules = json.loads(text, object_hook=compact)["modules"]
    top = next(module for module in modules.values() if "top" in module["attributes"])
    # BLIF may list an input among the outputs, which Yosys takes for an inout port.
    both = [name for name, port in top["ports"].items() if is_blif and port["direction"] == "inout"]
    for name in both:
        top["ports"][name]["direction"] = "input"
    netlist = netlist_of(top, name_of_line)
    netlist.outputs |= {name: netlist.inputs[name] for name in both if name in netlist.inputs}
    return netlist


def compact(members: dict[str, Any]) -> Any:
    if not (isinstance(members.get("type"), str) and "connections" in members):
        return members
    pins = {sys.intern(pin): bits[0] for pin, bits in members["connections"].items() if bits}
    return _Cell(sys.intern(members["type"]), pins, members.get("attributes", {}).get("src", ""))


def _wire(bit: int | str) -> int:
    if bit == "z":
        raise InputError(TRI_STATE)
    return bit if isinstance(bit, int) else _CONSTANTS[bit]


def netlist_of(module: dict[str, Any], name_of_line: Callable[[int], str] | None) -> Netlist:
    netlist, starts = Netlist(gates={0: Gate(ZERO), 1: Gate(ONE)}), set[int]()
    for name, net in module["netnames"].items():
        bits, first = net["bits"], net.get("offset", 0)
        # A wire may have several names, and only one of them has its start value.
        start = net["attributes"].get("init", "")[::-1]
        starts |= {bit for bit, value in zip(bits, start, strict=False) if value == "1"}
        for place, bit in enumerate([] if net["hide_name"] else bits, first):
            netlist.names[_wire(bit)] = f"{name}[{place}]" if bits[1:] else name
    for name, port in module["ports"].items():
        if port["direction"] == "inout":
            raise InputError(f"`{name}` is an inout port: make it an input or an output")
        side = netlist.inputs if port["direction"] == "input" else netlist.outputs
        side[name] = list(map(_wire, port["bits"]))
        netlist.signed |= {name} if port.get("signed") else set()
    clocks = set()
    for kind, pins, place in module["cells"].values():
        if kind == "$scopeinfo":
            continue
        line, wire = _LINE.search(place), _wire(pins.get("Y", pins.get("Q", "0")))
        if line and name_of_line and wire > 1 and wire not in netlist.names:
            netlist.names[wire] = sys.intern(name_of_line(int(line[1])))
        if kind in ("$_TBUF_", "$tribuf"):
            raise InputError(TRI_STATE)
        if not (kind in GATES or kind in _WIDE_MUXES or kind in _FLIP_FLOPS):
            is_latch = "LATCH" in kind.upper() or kind.startswith("$_SR_")
            raise InputError(
                f"{f'line {line[1]}: ' if line and name_of_line else ''}"
                f"{'a latch' if is_latch else f'the construct {kind}'} is not supported: use "
                "gates and flip-flops, and assign a signal in every branch"
            )
        if wire in netlist.gates or wire in netlist.flip_flops:
            raise InputError(DRIVEN_TWICE.format(netlist.name_of(wire)))
        if kind in GATES:
            operands = tuple(_wire(pins[pin]) for pin in PINS[kind])
            netlist.gates[wire] = Gate(GATES[kind], operands)
        elif kind in _WIDE_MUXES:
            data = [_wire(pins[pin]) for pin in "ABCDEFGHIJKLMNOP" if pin in pins]
            for select in (_wire(pins[pin]) for pin in _WIDE_MUXES[kind]):
                pairs = zip(data[::2], data[1::2], strict=True)
                data = [netlist.add(MUX, *pair, select) for pair in pairs]
            netlist.gates[wire] = Gate(BUFFER, (data[0],))
        else:
            netlist.flip_flops[wire] = FlipFlop(_wire(pins["D"]), int(wire in starts))
            clocks |= {(kind, pins["C"])} if "C" in pins else set()
    _drop_the_clock(netlist, clocks)
    return netlist


def _drop_the_clock(netlist: Netlist, clocks: set[tuple[str, int]]) -> None:
    """A cycle stands for the clock, so it is no input of the program."""
    if not clocks:
        return
    clock = next(iter(clocks))[1]
    ports = [name for name, wires in netlist.inputs.items() if wires == [clock]]
    read = [gate.operands for gate in netlist.gates.values()]
    read += [(each.next,) for each in netlist.flip_flops.values()]
    if len(clocks) > 1 or not ports or any(clock in w for w in (*read, *netlist.outputs.values())):
        raise InputError(ONE_CLOCK)
    del netlist.inputs[ports[0]]
