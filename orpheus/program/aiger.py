"""AIGER 1.9, as text and in binary (Biere, Heljanko and Wieringa, 2011).

A literal is twice a variable, plus 1 for its complement. Each literal is a wire here.
"""

import io
import re

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES
from orpheus.program.netlist import AND, DRIVEN_TWICE, NOT, ONE, ZERO, FlipFlop, Gate, Netlist

_CUT_SHORT = "it is cut short: copy it again"


def read_aiger(content: bytes) -> Netlist:
    file = io.BytesIO(content)
    header = re.fullmatch(rb"a([ai])g((?: +\d{1,9}){5,9})\s*", file.readline())
    if header is None:
        raise InputError("it is not AIGER, which starts with `aig` or `aag` and five numbers")
    is_binary = header[1] == b"i"
    counts = [*map(int, header[2].split()), 0, 0, 0, 0][:9]
    _, inputs, latches, outputs, gates, bad, constraints, justice, fairness = counts
    if inputs + latches + gates > MAX_NODES:
        raise InputError(f"a program has at most {MAX_NODES:,} gates")
    netlist = Netlist(gates={0: Gate(ZERO), 1: Gate(ONE)})
    # The binary format leaves out the literal that a line defines: they count up from 2.
    implied = iter(range(2, 2 * MAX_NODES + 2, 2))

    def define(literal: int) -> int:
        if literal % 2:
            raise InputError(f"it defines the literal {literal}, which must be even")
        if literal + 1 in netlist.gates:
            raise InputError(DRIVEN_TWICE.format(netlist.name_of(literal)))
        netlist.gates[literal + 1] = Gate(NOT, (literal,))
        return literal

    given = [define(next(implied) if is_binary else _line(file, 1)[0]) for _ in range(inputs)]
    for _ in range(latches):
        words = [next(implied), *_line(file, 1, 2)] if is_binary else _line(file, 2, 3)
        literal, following, start = [*words, 0][:3]
        if start not in (0, 1, literal):
            raise InputError(f"latch {literal} must start at 0, at 1 or at its own literal")
        netlist.flip_flops[define(literal)] = FlipFlop(following, int(start == 1))
    results = [_line(file, 1)[0] for _ in range(outputs + bad)]
    # Constraints, justice and fairness speak to a model checker, and change no output.
    sizes = [_line(file, 1)[0] for _ in range(constraints + justice)][constraints:]
    for _ in range(sum(sizes) + fairness):
        _line(file, 1)
    for _ in range(gates):
        if is_binary:
            left = (literal := next(implied)) - _delta(file)
            right = left - _delta(file)
        else:
            literal, left, right = _line(file, 3)
        if right < 0:
            raise InputError(f"gate {literal} reads a literal below 0: copy the file again")
        netlist.gates[define(literal)] = Gate(AND, (left, right))

    symbols = _symbols(file)
    input_names = [symbols.get(f"i{i}", f"$aiger$i{wire // 2}") for i, wire in enumerate(given)]
    places = [*(f"o{i}" for i in range(outputs)), *(f"b{i}" for i in range(bad))]
    netlist.inputs = _ports(input_names, given)
    netlist.outputs = _ports([symbols.get(place, f"$aiger${place}") for place in places], results)
    return netlist


def _line(file: io.BytesIO, *lengths: int) -> list[int]:
    line = file.readline()
    if not line.endswith(b"\n"):
        raise InputError(_CUT_SHORT)
    words = line.split()
    if len(words) not in lengths or not all(w.isdigit() and len(w) < 12 for w in words):
        text = line.decode(errors="replace").strip()
        raise InputError(f"the line {text!r:.40} does not suit its header, or {_CUT_SHORT}")
    return list(map(int, words))


def _delta(file: io.BytesIO) -> int:
    """Seven bits a byte, lowest first. The last byte is under 128."""
    value = 0
    for shift in range(0, 35, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return value
    raise InputError(_CUT_SHORT)


def _symbols(file: io.BytesIO) -> dict[str, str]:
    """Names by their place, such as `i0`. A line `c` starts the comments."""
    symbols = {}
    for line in filter(None, (raw.decode(errors="replace").strip() for raw in file)):
        if found := re.fullmatch(r"([ilobcjf]\d+) +(.+)", line):
            symbols[found[1]] = found[2]
        elif line.startswith("c"):
            break
        else:
            raise InputError(f"{line!r:.40} is no symbol: check the counts in its header")
    return symbols


def _ports(names: list[str], wires: list[int]) -> dict[str, list[int]]:
    ports: dict[str, list[int]] = {}
    for name, wire in zip(names, wires, strict=True):
        if name in ports:
            raise InputError(f"two ports are named `{name}`: rename one")
        ports[name] = [wire]
    return ports
