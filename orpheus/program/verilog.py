"""Verilog and SystemVerilog, from their files to gates."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.program.netlist import Netlist
from orpheus.program.rtlil import check_reals
from orpheus.program.verilog_assertions import without_assertions
from orpheus.program.verilog_events import check_events
from orpheus.program.verilog_files import Files
from orpheus.program.verilog_gates import read_gates
from orpheus.program.verilog_modules import check_parameters, under_the_top
from orpheus.program.verilog_text import as_simulated, without_hints
from orpheus.program.yosys import started
from orpheus.program.yosys_cells import read_cells

#: SystemVerilog is often saved as `.v`.
_SYSTEMVERILOG = re.compile(r"\b(always_comb\s+\w|always_ff\s*@|(in|out)put\s+logic\s+[\w\[])")
#: A design without these words is wires alone, and has no order of events to check.
_PROCEDURAL = re.compile(r"\b(always\w*|initial|function|task|reg|integer|real|time)\b")


def read_verilog(
    sources: Mapping[Path, str],
    include: Sequence[Path],
    top: str | None,
    parameters: Mapping[str, Argument],
) -> tuple[Netlist, Path]:
    """Also the file that holds the top module."""
    is_sv = any(path.suffix.lower().startswith(".sv") for path in sources)
    with started() as yosys:
        files = Files(yosys, sources, include)

        def name(line: int) -> str:
            path, own = files.origin(line)
            return f"{path.name}, line {own}"

        try:
            text = without_hints(files.text)
            if len(sources) == 1 and not parameters and (netlist := read_gates(text, top)):
                return netlist, next(iter(sources))
            is_sv = is_sv or bool(_SYSTEMVERILOG.search(text))
            design = under_the_top(text, top, parameters)
            text, is_sv = as_simulated(without_assertions(design.text, is_sv), is_sv)
            options = ["-sv"] * is_sv
            if is_sv or _PROCEDURAL.search(text):
                options += "-dump_ast1", "-no_dump_ptr"
            log = files.run("verilog", text, *options)
            check_events(log)
            check_parameters(rtlil := yosys.result(), design.integers)
            check_reals(log, rtlil)
            return read_cells(yosys.gates(rtlil), name), files.origin(design.line)[0]
        except InputError as error:
            # Up to here, a line is one of the joined text.
            placed = re.sub(r"^line (\d+)", lambda found: files.place(int(found[1])), str(error))
            raise InputError(placed) from error
