"""Other netlists for the same function, from ABC. The compiler maps them beside the user's own.

ABC counts gates, and not rotations, so its netlists are sometimes better and sometimes worse. It
sees the logic of one cycle, where a flip-flop is an input and an output.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from orpheus import _native
from orpheus.errors import InputError
from orpheus.program.abc import find_abc, run_abc
from orpheus.program.bench import read_bench
from orpheus.program.netlist import FlipFlop, Netlist, NetlistProgram
from orpheus.program.source import Program

#: The likeliest to win comes first. All merge equal gates. A cover by small tables keeps
#: multiplexers and full adders whole, and `mfs2` then uses their don't-cares.
_SCRIPTS = (
    "dch; if -K 3 -a; mfs2",
    "dch; if -K 4 -a; mfs2",
    "ifraig; dc2; resub -K 8; dc2; logic",
)
#: Each netlist is mapped anew. Together they have about so many nodes, which takes some seconds.
_MOST_NODES = 15_000
#: For each run of ABC.
_SECONDS = 3


def shorter_mappings(
    program: Program,
    method: str,
    rotations: int,
    mapped: Callable[[Program, str], list[_native.ProgramMapping]],
) -> Iterator[tuple[Program, _native.ProgramMapping]]:
    """Mappings with fewer rotations, each of a program that is proved equal to this one."""
    if not (isinstance(program, NetlistProgram) and rotations and (abc := find_abc())):
        return
    for script in _SCRIPTS[: _MOST_NODES // program.graph.nodes]:
        if (netlist := rewritten(abc, program.netlist, script)) is None:
            return
        other = netlist.program(program.name, program.cycles)
        mappings = [each for each in mapped(other, method) if each.rotations < rotations]
        # If one proof is too hard, so are the others.
        if mappings and not are_equal(abc, program.netlist, netlist):
            return
        yield from ((other, each) for each in sorted(mappings, key=lambda each: each.rotations))


def are_equal(abc: Path, one: Netlist, other: Netlist) -> bool:
    """False also if ABC cannot tell in its time."""
    files = {"one.bench": _as_bench(one), "other.bench": _as_bench(other)}
    report, _ = run_abc(abc, "cec one.bench other.bench", files, "none", _SECONDS)
    return "Networks are equivalent" in (report or "")


def rewritten(abc: Path, netlist: Netlist, script: str) -> Netlist | None:
    """None if ABC runs out of time, or cannot work on it, as on logic with no inputs."""
    script = f"read given.bench; strash; {script}; write_bench found.bench"
    files = {"given.bench": _as_bench(netlist)}
    report, text = run_abc(abc, script, files, "found.bench", _SECONDS)
    try:
        (found := read_bench(text)).ordered()
    except InputError:
        return None
    if report is None or [*map(len, found.ends())] != [*map(len, netlist.ends())]:
        return None
    given, wanted = map(iter, found.ends())
    inputs = {name: [*islice(given, len(wires))] for name, wires in netlist.inputs.items()}
    outputs = {name: [*islice(wanted, len(wires))] for name, wires in netlist.outputs.items()}
    starts = (each.start for each in netlist.flip_flops.values())
    flip_flops = dict(zip(given, map(FlipFlop, wanted, starts), strict=True))
    return Netlist(inputs, outputs, netlist.signed, found.gates, flip_flops)


def _as_bench(netlist: Netlist) -> bytes:
    """Inputs and outputs are named by their places, so no name of the user's gets to ABC."""
    given, wanted = netlist.ends()
    order = netlist.ordered()
    names = {wire: f"w{place}" for place, wire in enumerate([*given, *order])}
    lines = [f"INPUT({names[wire]})" for wire in given]
    lines += (f"OUTPUT(o{at})\no{at} = BUFF({names[wire]})" for at, wire in enumerate(wanted))
    for wire in order:
        values, operands = netlist.gates[wire]
        table = sum(value << case for case, value in enumerate(values))
        read = ", ".join(names[operand] for operand in operands[::-1])
        gate = f"LUT 0x{table:0{max(len(values) // 4, 1)}x} ({read})"
        lines.append(
            f"{names[wire]} = {gate if len(set(values)) > 1 else ('gnd', 'vdd')[values[0]]}"
        )
    return "\n".join([*lines, ""]).encode()
