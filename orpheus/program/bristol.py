"""Bristol Fashion: a line of counts, the inputs' widths, the outputs' widths, and a gate a line."""

from itertools import accumulate, pairwise

from orpheus.errors import InputError
from orpheus.program.graph import MAX_NODES
from orpheus.program.netlist import AND, BUFFER, NOT, ONE, XOR, ZERO, Gate, Netlist

_GATES = {"XOR": XOR, "AND": AND, "MAND": AND, "INV": NOT, "NOT": NOT, "EQW": BUFFER, "EQ": BUFFER}


def read_bristol(text: str) -> Netlist:
    lines = [(n, line.split()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    header = [_numbers(words) for _, words in lines[:3]]
    if len(header) < 3 or len(header[0]) != 2 or any(h[:1] != [len(h) - 1] for h in header[1:]):
        raise InputError(
            "this is not Bristol Fashion, whose first lines are `GATES WIRES`, then the count and "
            "the widths of the inputs, then those of the outputs"
        )
    (gates, wires), (_, *input_widths), (_, *output_widths) = header
    widths = *input_widths, *output_widths
    if max(sum(input_widths), sum(output_widths)) > min(wires, MAX_NODES) or 0 in widths:
        raise InputError(f"its ports must have from 1 to {min(wires, MAX_NODES):,} wires")
    if len(lines) - 3 != gates:
        raise InputError(f"it announces {gates} gates and has {len(lines) - 3}: copy it again")
    netlist = Netlist(
        _ports("in", 0, input_widths), _ports("out", wires - sum(output_widths), output_widths)
    )
    for number, (*words, kind) in lines[3:]:
        if kind not in _GATES:
            raise InputError(f"line {number}: the gates are {', '.join(_GATES)}, not {kind!r:.20}")
        reads, writes, *ends = _numbers(words) + [0, 0] * (len(_numbers(words)) < 2)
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
    return [int(w) for w in words] if all(w.isdecimal() and len(w) < 12 for w in words) else []


def _ports(prefix: str, start: int, widths: list[int]) -> dict[str, list[int]]:
    spans = pairwise(accumulate(widths, initial=start))
    return {f"{prefix}{number}": list(range(*span)) for number, span in enumerate(spans)}
