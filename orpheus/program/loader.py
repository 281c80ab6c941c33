"""Finding a program by name or by path."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from orpheus.circuit.loader import SIZE_LIMIT, execute
from orpheus.circuit.mistakes import blaming
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.program.aiger import read_aiger
from orpheus.program.bench import read_bench
from orpheus.program.blif import read_blif
from orpheus.program.bristol import read_bristol
from orpheus.program.declaration import Declaration
from orpheus.program.function import picked
from orpheus.program.netlist import Netlist
from orpheus.program.source import Program
from orpheus.program.verilog import read_verilog
from orpheus.program.verilog_files import SIZE_LIMIT as NETLIST_LIMIT
from orpheus.program.yosys_json import read_yosys_json
from orpheus.storage.files import read_bytes, read_text
from orpheus.storage.places import bundled

#: A bundled program's name, a file, the files of one design, or functions in Python.
Source = str | Path | Program | Declaration | Sequence[str | Path] | Sequence[Program | Declaration]
_FORMATS = {
    **dict.fromkeys((".v", ".sv", ".vh", ".svh"), "Verilog"),
    ".blif": "BLIF",
    ".json": "JSON",
    ".bench": ".bench",
    **dict.fromkeys((".aig", ".aag"), "AIGER"),
    **dict.fromkeys((".txt", ".bristol"), "Bristol"),
}


def bundled_programs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("programs").glob("*.py"))}


def load_program(
    source: Source,
    arguments: Mapping[str, Argument] | None = None,
    *,
    include: Sequence[str | Path] = (),
    function: str | None = None,
) -> Program:
    """A bundled program by name, a netlist in one file or several, or a Python file.

    A Python file is executed, and `function` picks one of several. `include` has more folders for
    Verilog's includes and `$readmemh`.
    """
    programs = load_programs(source, arguments, include=include)
    return picked({program.name: program for program in programs}, function)


def load_programs(
    source: Source,
    arguments: Mapping[str, Argument] | None = None,
    *,
    include: Sequence[str | Path] = (),
) -> list[Program]:
    """The same, with every function."""
    arguments = dict(arguments or {})
    items = [source] if isinstance(source, str | Path | Program | Declaration) else list(source)
    written = [item for item in items if isinstance(item, Program | Declaration)]
    if written and len(written) == len(items):
        return _built(written, arguments)
    paths = [bundled_programs().get(name.replace("-", "_"), Path(name)) for name in map(str, items)]
    for path in paths:
        if path.suffix.lower() not in (".py", *_FORMATS):
            listed = ", ".join([".py", *_FORMATS, *bundled_programs()])
            raise InputError(f"{path} is not a program: give a file in {listed}")
    kinds = {_FORMATS.get(path.suffix.lower(), "Python") for path in paths}
    if len(paths) != 1 and kinds not in ({"Verilog"}, {"BLIF"}):
        raise InputError("give one source, or several that are all Verilog or all BLIF")
    folders = [Path(each) for each in ([include] if isinstance(include, str | Path) else include)]
    if folders and kinds != {"Verilog"}:
        raise InputError("only Verilog has includes: leave out --include")
    for folder in (each for each in folders if not each.is_dir()):
        raise InputError(f"--include takes a folder, and {folder} is none")
    if kinds == {"Python"}:
        return _python_file(paths[0], arguments)
    # A file that is named twice, as by `top.v *.v`, is read once.
    first = {path.resolve(): path for path in paths[::-1]}
    paths = [*dict.fromkeys(first[path.resolve()] for path in paths)]
    return [_netlist(paths, kinds.pop(), folders, arguments)]


def _built(items: Sequence[Program | Declaration], arguments: dict[str, Argument]) -> list[Program]:
    """Each function gets the arguments that it takes. The first refuses one that none takes."""
    declarations = [item for item in items if isinstance(item, Declaration)]
    if arguments and not declarations:
        raise InputError("this program is built already, and takes no more arguments")
    known = {name for item in declarations for name in item.parameters}

    def built(item: Declaration) -> Program:
        others = known - set(item.parameters)
        return item(**{n: v for n, v in arguments.items() if n.replace("-", "_") not in others})

    return [built(item) if isinstance(item, Declaration) else item for item in items]


def _python_file(path: Path, arguments: dict[str, Argument]) -> list[Program]:
    text = read_text(path, SIZE_LIMIT)
    with blaming(path):
        module = execute(path, text)
        found = [
            item
            for item in vars(module).values()
            if isinstance(item, Declaration) and item.declare.__module__ == module.__name__
        ]
        if not found:
            raise InputError("it must hold a function decorated with @program")
        return _built([*dict.fromkeys(found)], arguments)


def _netlist(
    paths: list[Path], kind: str, include: list[Path], arguments: dict[str, Argument]
) -> Program:
    top, cycles = str(arguments.pop("top", None) or "") or None, arguments.pop("cycles", None)
    for name in arguments if kind != "Verilog" else ():
        raise InputError(f"this netlist has no argument `{name}`; it takes cycles and top")
    if cycles is not None and not (str(cycles).isdecimal() and 1 <= float(cycles) <= 2**20):
        raise InputError(f"cycles is a whole number from 1 to 2^20, not {cycles}")
    path = paths[0]
    data = read_bytes(path, NETLIST_LIMIT) if path.suffix.lower() == ".aig" else None
    texts = {each: read_text(each, NETLIST_LIMIT) + "\n" for each in paths if data is None}
    try:
        netlist: Netlist
        if kind == "Verilog":
            netlist, path = read_verilog(texts, include, top, arguments)
        elif kind == "BLIF":
            netlist = read_blif("".join(texts.values()), top)
        elif kind == "JSON":
            netlist = read_yosys_json(texts[path], path, top)
        elif kind == "AIGER":
            netlist = read_aiger(texts[path].encode() if data is None else data)
        else:
            netlist = (read_bench if kind == ".bench" else read_bristol)(texts[path])
        return netlist.program(path.stem, None if cycles is None else int(cycles))
    except InputError as error:
        is_placed = str(error).startswith(
            tuple(f"{each}{sign}" for each in paths for sign in ",: ")
        )
        raise InputError(f"{'' if is_placed else f'{path}: '}{error}") from error
