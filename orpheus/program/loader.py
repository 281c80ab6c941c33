"""Finding a program by name or by path."""

from collections.abc import Mapping
from pathlib import Path

from orpheus.circuit.loader import SIZE_LIMIT, execute
from orpheus.circuit.mistakes import blaming
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.program.aiger import read_aiger
from orpheus.program.bristol import read_bristol
from orpheus.program.builder import Declaration
from orpheus.program.netlist import Netlist
from orpheus.program.source import Program
from orpheus.program.yosys import read_with_yosys
from orpheus.storage.files import MIB, read_bytes, read_text
from orpheus.storage.places import bundled

NETLIST_LIMIT = 128 * MIB
_FORMATS = {
    ".v": "verilog",
    ".sv": "systemverilog",
    ".blif": "blif",
    ".aig": "aiger",
    ".aag": "aiger",
    ".txt": "bristol",
    ".bristol": "bristol",
}


def bundled_programs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("programs").glob("*.py"))}


def load_program(
    source: str | Path | Program | Declaration, arguments: Mapping[str, Argument] | None = None
) -> Program:
    """A bundled program by name, a netlist, or a Python file, which is executed."""
    arguments = dict(arguments or {})
    if isinstance(source, Declaration):
        return source(**arguments)
    if isinstance(source, Program):
        if arguments:
            raise InputError("this program is built already, and takes no more arguments")
        return source
    path = bundled_programs().get(str(source).replace("-", "_"), Path(source))
    if path.suffix.lower() == ".py":
        return _python_file(path, arguments)
    if path.suffix.lower() not in _FORMATS:
        names = "".join(f", {name}" for name in bundled_programs())
        raise InputError(
            f"{source} is not a program: give a file in .py, {', '.join(_FORMATS)}{names}"
        )
    return _netlist_file(path, arguments)


def _python_file(path: Path, arguments: dict[str, Argument]) -> Program:
    text = read_text(path, SIZE_LIMIT)
    with blaming(path):
        module = execute(path, text)
        found = [
            item
            for item in vars(module).values()
            if isinstance(item, Declaration) and item.declare.__module__ == module.__name__
        ]
        if len(found) != 1:
            raise InputError(f"it must hold one function decorated with @program, not {len(found)}")
        return found[0](**arguments)


def _netlist_file(path: Path, arguments: dict[str, Argument]) -> Program:
    top, cycles = arguments.pop("top", None), arguments.pop("cycles", None)
    for name in arguments:
        raise InputError(f"a netlist has no argument `{name}`; it takes cycles and top")
    if cycles is not None and not (str(cycles).isdecimal() and 1 <= float(cycles) <= 2**20):
        raise InputError(f"cycles is a whole number from 1 to 2^20, not {cycles}")
    suffix = path.suffix.lower()
    kind = _FORMATS[suffix]
    data = read_bytes(path, NETLIST_LIMIT) if suffix == ".aig" else None
    text = "" if data is not None else read_text(path, NETLIST_LIMIT) + "\n"
    try:
        netlist: Netlist
        if kind == "aiger":
            netlist = read_aiger(text.encode() if data is None else data)
        elif kind == "bristol":
            netlist = read_bristol(text)
        else:
            netlist = read_with_yosys(text, kind, path, (top and str(top)) or None)
        return netlist.program(path.stem, None if cycles is None else int(cycles))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
