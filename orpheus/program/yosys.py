"""Verilog, BLIF and AIGER, read by Yosys and cut into gates."""

import json
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from orpheus.errors import InputError
from orpheus.program.netlist import (
    AND,
    BUFFER,
    DRIVEN_TWICE,
    LOOP,
    NOT,
    ONE,
    OR,
    UNDRIVEN,
    XOR,
    ZERO,
    FlipFlop,
    Gate,
    Netlist,
)

_GATES = {
    "$_BUF_": BUFFER,
    "$_NOT_": NOT,
    "$_AND_": AND,
    "$_OR_": OR,
    "$_XOR_": XOR,
    "$_XNOR_": (1, 0, 0, 1),
    "$_MUX_": (0, 0, 0, 1, 1, 0, 1, 1),
}
_FLIP_FLOPS = ("$_FF_", "$_DFF_P_", "$_DFF_N_")
#: Yosys numbers its wires from 2. A bit that the design leaves open as `x` is 0.
_CONSTANTS = {"0": 0, "1": 1, "x": 0}
#: What `check` warns of, and what is said instead.
_WIRE = r"\S*?\.?\\?([^\s.\\]+(?: \[\d+\])?)"
_FAULTS = {
    rf"Wire {_WIRE} is used but has no driver": UNDRIVEN,
    rf"multiple conflicting drivers for {_WIRE}:": DRIVEN_TWICE,
    r"Drivers conflicting with a (constant) ": "a wire has a {} and another driver: keep one",
    r"(?s)found logic loop in module.*?wire \\([^\n]+)": LOOP,
}


class _Cell(NamedTuple):
    kind: str
    #: One bit for each pin.
    pins: dict[str, Any]
    place: str


def read_with_yosys(content: bytes, kind: str, path: Path, top: str | None) -> Netlist:
    if find_spec("pyosys") is None:
        raise InputError("reading it needs Yosys: install ORPHEUS with its `netlists` extra")
    if kind == "aiger":
        _refuse_a_short_aiger(content)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "design").write_bytes(content)
        (folder / "folder").symlink_to(path.absolute().parent)
        worker = Path(__file__).with_name("yosys_worker.py")
        command = [sys.executable, "-P", str(worker), kind, top or ""]
        run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        _refuse_its_faults((run.stdout + run.stderr).decode(errors="replace"), run.returncode)
        # A cell shrinks as soon as it is parsed, which saves gigabytes on a large design.
        text = (folder / "gates.json").read_text(errors="replace")
        modules = json.loads(text, object_hook=_compact)["modules"]
    return _netlist(next(m for m in modules.values() if "top" in m["attributes"]), path.name)


def _refuse_a_short_aiger(content: bytes) -> None:
    """Yosys reads on for ever past the end of such a file."""
    header = re.match(rb"a([ai])g \d+ (\d{1,9}) (\d{1,9}) (\d{1,9}) (\d{1,9})\b", content)
    if header is None:
        raise InputError("it is not AIGER, which starts with `aig` or `aag` and five numbers")
    inputs, latches, outputs, gates = map(int, header.groups()[1:])
    is_binary = header[1] == b"i"
    lines = 1 + latches + outputs + (0 if is_binary else inputs + gates)
    parts = content.split(b"\n", lines)
    # A binary gate is two numbers, and each ends in a byte under 128.
    numbers = len(parts[-1].translate(None, bytes(range(128, 256))))
    if len(parts) <= lines or (is_binary and numbers < 2 * gates):
        raise InputError("it is cut short: copy it again")


def _refuse_its_faults(log: str, status: int) -> None:
    for pattern, message in _FAULTS.items():
        if found := re.search(pattern, log):
            raise InputError(message.format(found[1].replace(" [", "[")))
    if status:
        found = re.search(r"^(?:design:(\d+): |.*?)ERROR: (.*)", log, re.MULTILINE)
        line = f"line {found[1]}: " if found and found[1] else ""
        raise InputError(
            f"{line}{found[2]:.400}" if found else "Yosys cannot read it: check that it is complete"
        )


def _compact(members: dict[str, Any]) -> Any:
    if not (isinstance(members.get("type"), str) and "connections" in members):
        return members
    pins = {sys.intern(pin): bits[0] for pin, bits in members["connections"].items() if bits}
    return _Cell(sys.intern(members["type"]), pins, members["attributes"].get("src", ""))


def _wire(bit: int | str) -> int:
    if bit == "z":
        raise InputError("a signal is `z`, and a program has no tri-state wires: use a multiplexer")
    return bit if isinstance(bit, int) else _CONSTANTS[bit]


def _netlist(module: dict[str, Any], file: str) -> Netlist:
    netlist, starts = Netlist(gates={0: Gate(ZERO), 1: Gate(ONE)}), dict[int, str]()
    for name, net in module["netnames"].items():
        bits, first = net["bits"], net.get("offset", 0)
        starts |= dict(zip(bits, net["attributes"].get("init", "")[::-1], strict=False))
        for place, bit in enumerate([] if net["hide_name"] else bits, first):
            netlist.names[_wire(bit)] = f"{name}[{place}]" if bits[1:] else name
    for name, port in module["ports"].items():
        if port["direction"] == "inout":
            raise InputError(f"`{name}` is an inout port: make it an input or an output")
        side = netlist.inputs if port["direction"] == "input" else netlist.outputs
        side[name] = list(map(_wire, port["bits"]))
    clocks = set()
    for kind, pins, place in module["cells"].values():
        line = re.search(r"(?:^|\|)design:(\d+)", place)
        wire = _wire(pins.get("Y", pins.get("Q", "0")))
        if line and wire > 1:
            netlist.names.setdefault(wire, f"{file}, line {line[1]}")
        if kind not in _GATES and kind not in (*_FLIP_FLOPS, "$scopeinfo"):
            what = "a latch" if "LATCH" in kind.upper() else f"the construct {kind}"
            raise InputError(
                f"{f'line {line[1]}: ' if line else ''}{what} is not supported: use gates and "
                "flip-flops, and assign a signal in every branch"
            )
        if kind != "$scopeinfo" and (wire in netlist.gates or wire in netlist.flip_flops):
            raise InputError(DRIVEN_TWICE.format(netlist.name_of(wire)))
        if kind in _GATES:
            operands = tuple(_wire(pins[pin]) for pin in "ABS" if pin in pins)
            netlist.gates[wire] = Gate(_GATES[kind], operands)
        elif kind in _FLIP_FLOPS:
            netlist.flip_flops[wire] = FlipFlop(_wire(pins["D"]), int(starts.get(wire) == "1"))
            clocks |= {(kind, pins["C"])} if "C" in pins else set()
    _drop_the_clock(netlist, clocks)
    return netlist


def _drop_the_clock(netlist: Netlist, clocks: set[tuple[str, int]]) -> None:
    """A cycle stands for the clock, so it is no input of the program."""
    if not clocks:
        return
    clock = next(iter(clocks))[1]
    ports = [name for name, wires in netlist.inputs.items() if wires == [clock]]
    read = (gate.operands for gate in netlist.gates.values())
    if len(clocks) > 1 or not ports or any(clock in w for w in (*read, *netlist.outputs.values())):
        raise InputError(
            "all flip-flops must take one edge of one clock, which is an input and nothing else "
            "reads: replace a gated or a second clock by an enable"
        )
    del netlist.inputs[ports[0]]
