"""The `.bench` format of the ISCAS circuits, with the constants and the LUTs that ABC adds."""

import re
from collections import defaultdict
from functools import reduce
from itertools import count

from orpheus.errors import InputError
from orpheus.program.netlist import (
    AND,
    BUFFER,
    DRIVEN_TWICE,
    ONE,
    OR,
    XOR,
    ZERO,
    FlipFlop,
    Gate,
    Netlist,
)

_NAME = r"[^\s=(),]+"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*\(\s*({_NAME})\s*\)", re.IGNORECASE)
_GATE = re.compile(
    rf"({_NAME})\s*=\s*(\w+)(?:\s+0[xX]([0-9a-fA-F]+))?"
    rf"(?:\s*\(\s*((?:{_NAME}(?:\s*,\s*{_NAME})*)?)\s*\))?"
)
#: Each gate's operation, and whether its result is inverted.
_OF_MANY = {"AND": (AND, 0), "NAND": (AND, 1), "OR": (OR, 0), "NOR": (OR, 1)}
_OF_MANY |= {"XOR": (XOR, 0), "XNOR": (XOR, 1), "NXOR": (XOR, 1)}
_OF_ONE = {"BUF": 0, "BUFF": 0, "NOT": 1, "INV": 1}
_CONSTANTS = {"GND": ZERO, "VDD": ONE}
_MAX_LUT = 16


def read_bench(text: str) -> Netlist:
    netlist, wires = Netlist(), defaultdict[str, int](count().__next__)
    driven: set[str] = set()
    for number, whole in enumerate(text.split("\n"), 1):
        if not (line := whole.partition("#")[0].strip()):
            continue
        try:
            if port := _PORT.fullmatch(line):
                name, is_input = port[2], port[1].upper() == "INPUT"
                (netlist.inputs if is_input else netlist.outputs)[name] = [wires[name]]
                if not is_input:
                    continue
            elif gate := _GATE.fullmatch(line):
                name, kind, table, operands = gate.groups("")
                read = [wires[each] for each in operands.replace(",", " ").split()]
                if kind.upper() == "DFF" and len(read) == 1 and not table:
                    netlist.flip_flops[wires[name]] = FlipFlop(read[0], 0)
                else:
                    netlist.gates[wires[name]] = _gate(netlist, kind.upper(), table, read)
            else:
                raise InputError(f"{line!r:.60}: write `INPUT(a)`, `OUTPUT(y)` or `y = AND(a, b)`")
            if name in driven:
                raise InputError(DRIVEN_TWICE.format(name))
            driven.add(name)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    netlist.names = {wire: name for name, wire in wires.items()}
    return netlist


def _gate(netlist: Netlist, kind: str, table: str, operands: list[int]) -> Gate:
    if table:
        if kind != "LUT" or len(operands) > _MAX_LUT or int(table, 16) >> 2 ** len(operands):
            raise InputError(f"a LUT has up to {_MAX_LUT} operands, and a bit for each case")
        # Its first operand is the lowest bit of the index.
        bits = f"{int(table, 16):0{2 ** len(operands)}b}"
        return Gate(tuple(map(int, bits[::-1])), tuple(operands[::-1]))
    if kind in _CONSTANTS and not operands:
        return Gate(_CONSTANTS[kind])
    values: tuple[int, ...]
    if kind in _OF_MANY and operands[1:]:
        values, inverted = _OF_MANY[kind]
        operands = [reduce(lambda a, b: netlist.add(values, a, b), operands[:-1]), operands[-1]]
    elif kind in _OF_MANY | _OF_ONE and len(operands) == 1:
        values, inverted = BUFFER, _OF_ONE[kind] if kind in _OF_ONE else _OF_MANY[kind][1]
    else:
        # Tools disagree on the order of a MUX's operands, so it is not among these.
        raise InputError(
            f"there is no gate {kind:.20} of {len(operands)} operand(s): use AND, NAND, OR, NOR, "
            "XOR, XNOR or LUT, or NOT, BUFF or DFF of one operand"
        )
    return Gate(tuple(value ^ inverted for value in values), tuple(operands))
