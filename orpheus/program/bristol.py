"""Bristol circuits: a line of counts, the ports' widths, and a gate a line.

Bristol Fashion has a line for the inputs and one for the outputs, each with its count first. The
older format has one line: the widths of two inputs and of one output.
"""

from itertools import accumulate, pairwise

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES
from orpheus.program.netlist import AND, BUFFER, NOT, ONE, OR, XOR, ZERO, Gate, Netlist

_GATES = {"XOR": XOR, "AND": AND, "MAND": AND, "OR": OR, "INV": NOT, "NOT": NOT}
_GATES |= {"EQW": BUFFER, "EQ": BUFFER}


def read_bristol(text: str) -> Netlist:
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    counts, first, second = ([_numbers(line.split()) for _, line in lines[:3]] + [[]] * 3)[:3]
    if len(counts) == 2 and all(each[:1] == [len(each) - 1] for each in (first, second)):
        input_widths, output_widths, body = first[1:], second[1:], lines[3:]
    elif len(counts) == 2 and len(first) == 3 and not second:
        # A circuit of one input gives the other no wires.
        input_widths, output_widths = [width for width in first[:2] if width], first[2:]
        body = lines[2:]
    else:
        raise InputError(
            "this is no Bristol circuit, whose first lines are `GATES WIRES`, then the count and "
            "the widths of the inputs, then those of the outputs"
        )
    gates, wires = counts
    widths = *input_widths, *output_widths
    if max(sum(input_widths), sum(output_widths)) > min(wires, MAX_NODES) or 0 in widths:
        raise InputError(f"its ports must have from 1 to {min(wires, MAX_NODES):,} wires")
    if len(body) != gates:
        raise InputError(f"it announces {gates} gates and has {len(body)}: copy it again")
    netlist = Netlist(
        _ports("in", 0, input_widths), _ports("out", wires - sum(output_widths), output_widths)
    )
    for number, line in body:
        *words, kind = line.split()
        if kind not in _GATES:
            raise InputError(f"line {number}: the gates are {', '.join(_GATES)}, not {kind!r:.20}")
        numbers = _numbers(words)
        reads, writes, *ends = numbers if numbers[1:] else (0, 0)
        arity = len(_GATES[kind]) // 2
        is_counted = reads == arity * writes and len(ends) == reads + writes
        if not (is_counted and (writes == 1 or (kind == "MAND" and writes)) and max(ends) < wires):
            raise InputError(f"line {number}: its counts or its wires do not suit {kind}")
        if kind == "EQ" and ends[0] > 1:
            raise InputError(f"line {number}: EQ sets a wire to 0 or 1, and EQW copies a wire")
        for place, wire in enumerate(ends[reads:]):
            gate = Gate(_GATES[kind], tuple(ends[place:reads:writes]))
            gate = Gate(ONE if ends[0] else ZERO) if kind == "EQ" else gate
            if netlist.gates.setdefault(wire, gate) is not gate:
                raise InputError(f"line {number}: wire {wire} is driven twice")
            netlist.names[wire] = f"wire {wire}"
    return netlist


def _numbers(words: list[str]) -> list[int]:
    """Empty unless all are."""
    are_numbers = "".join(words).isdecimal() and max(map(len, words)) < 12
    return list(map(int, words)) if are_numbers else []


def _ports(prefix: str, start: int, widths: list[int]) -> dict[str, list[int]]:
    spans = pairwise(accumulate(widths, initial=start))
    return {f"{prefix}{number}": list(range(*span)) for number, span in enumerate(spans)}
