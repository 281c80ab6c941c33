"""Verilog and BLIF, read by Yosys and cut into gates."""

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
    NOT,
    ONE,
    ONE_CLOCK,
    OR,
    TRI_STATE,
    UNDRIVEN,
    XOR,
    ZERO,
    FlipFlop,
    Gate,
    Netlist,
)
from orpheus.program.rtlil import check_reals, with_nothing_open
from orpheus.program.verilog_events import check_events
from orpheus.program.verilog_text import NO_DIMENSION, as_simulated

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
    # A process's own wires, `$1\x`, lose their driver in a branch that is never taken.
    rf"Wire (?!\S*\.\$\d+[\\$]){_WIRE} is used but has no driver": UNDRIVEN,
    rf"multiple conflicting drivers for {_WIRE}:": DRIVEN_TWICE,
    r"Drivers conflicting with a (constant) ": "a wire has a {} and another driver: keep one",
    rf"Dimension {NO_DIMENSION} out of range in `\\?(\S+)'": "`{}` has indices below 0: start at 0",
    r":(\d+): ERROR: ?Right hand side of 3rd": "line {}: a loop's counter overflows, or its step "
    "is no constant: count with an `integer`, in constant steps",
    r"Identifier `\\(\S+\.\S+)' is implicitly": "`{}` reaches into another module: use a port",
}
_EXPANDED = re.compile(r"-- Verilog code after preprocessor --\n(.*)-- END OF DUMP --", re.DOTALL)


class _Cell(NamedTuple):
    kind: str
    #: One bit for each pin.
    pins: dict[str, Any]
    place: str


def read_with_yosys(text: str, kind: str, path: Path, top: str | None) -> Netlist:
    if find_spec("pyosys") is None:
        raise InputError("reading it needs Yosys: install ORPHEUS with its `netlists` extra")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "folder").symlink_to(path.absolute().parent)
        if kind == "blif":
            _run(folder, kind, _plain_blif(text), top)
        else:
            text, is_sv = as_simulated(_preprocessed(folder, text), kind == "systemverilog")
            log = _run(folder, "systemverilog" if is_sv else "verilog", text, top)
            check_events(log)
            check_reals(log, _result(folder))
            _run(folder, "rtlil", with_nothing_open(_result(folder)))
        gates = _result(folder)
    # A cell shrinks as soon as it is parsed, which saves gigabytes on a large design.
    modules = json.loads(gates, object_hook=_compact)["modules"]
    return _netlist(next(m for m in modules.values() if "top" in m["attributes"]), path.name)


def _start(folder: Path, stage: str, text: str, top: str | None = None) -> tuple[str, int]:
    (folder / "design").write_text(text, encoding="utf-8")
    worker = Path(__file__).with_name("yosys_worker.py")
    command = [sys.executable, "-P", str(worker), stage, top or ""]
    run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return (run.stdout + run.stderr).decode(errors="replace"), run.returncode


def _run(folder: Path, stage: str, text: str, top: str | None = None) -> str:
    """Returns Yosys's log."""
    log, status = _start(folder, stage, text, top)
    _refuse_its_faults(log, status)
    return log


def _result(folder: Path) -> str:
    return (folder / "result").read_text(encoding="utf-8", errors="replace")


def _preprocessed(folder: Path, text: str) -> str:
    """With its macros and includes expanded. Like a simulator, it defines no SYNTHESIS."""
    if "`" not in text:
        return text
    # Yosys goes on to parse the text, which is judged later, once its hints are gone.
    log, _ = _start(folder, "preprocess", f"`undef YOSYS {text}")
    if (expanded := _EXPANDED.search(log)) is None:
        raise _failure(log)
    return expanded[1]


def _plain_blif(text: str) -> str:
    """Without comments, which Yosys takes for names. What it would misread is refused."""
    text = re.sub(r"(?m)^[ \t]+|#.*", "", text)
    # Where nobody cares, the network's own value is as good as any.
    text = re.sub(r"(?ms)^\.exdc\b.*?(?=^\.end\b|\Z)", "", text)
    driven: set[str] = set()
    for line in re.sub(r"\\\s*\n", "", text).splitlines():
        command, *words = line.split() or [""]
        if command == ".model":
            driven.clear()
        elif command == ".names" and words:
            if words[-1] in driven:
                raise InputError(DRIVEN_TWICE.format(words[-1]))
            driven.add(words[-1])
        elif command == ".latch":
            if not re.fullmatch(r"\S+ \S+( (re|fe|ah|al) \S+)?( [0-3])?", " ".join(words)):
                raise InputError(f"{line!r:.60}: write `.latch INPUT OUTPUT [re CLOCK] [START]`")
        elif not command.startswith(".") and (command.strip("01-") or words[1:]):
            raise InputError(f"{line!r:.60}: a row is its inputs in 0, 1 and -, then its output")
    return text


def _refuse_its_faults(log: str, status: int) -> None:
    for pattern, message in _FAULTS.items():
        if found := re.search(pattern, log):
            raise InputError(message.format(found[1].replace(" [", "[")))
    if status:
        raise _failure(log)


def _failure(log: str) -> InputError:
    found = re.search(r"^(?:design:(\d+): |.*?)ERROR: ?(.*)", log, re.MULTILINE)
    line = f"line {found[1]}: " if found and found[1] else ""
    return InputError(
        f"{line}{found[2]:.400}" if found else "Yosys cannot read it: check that it is complete"
    )


def _compact(members: dict[str, Any]) -> Any:
    if not (isinstance(members.get("type"), str) and "connections" in members):
        return members
    pins = {sys.intern(pin): bits[0] for pin, bits in members["connections"].items() if bits}
    return _Cell(sys.intern(members["type"]), pins, members["attributes"].get("src", ""))


def _wire(bit: int | str) -> int:
    if bit == "z":
        raise InputError(TRI_STATE)
    return bit if isinstance(bit, int) else _CONSTANTS[bit]


def _netlist(module: dict[str, Any], file: str) -> Netlist:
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
