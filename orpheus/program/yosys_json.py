"""A netlist from Yosys's `write_json`, at any stage of its synthesis."""

import json
from pathlib import Path

from orpheus.errors import InputError
from orpheus.program.netlist import Netlist
from orpheus.program.rtlil import with_nothing_open
from orpheus.program.verilog_text import CELL_START
from orpheus.program.yosys import started
from orpheus.program.yosys_cells import read_cells
from orpheus.storage.documents import parse_json


def read_yosys_json(text: str, path: Path, top: str | None) -> Netlist:
    found = parse_json(text, path)
    if not (isinstance(found, dict) and isinstance(found.get("modules"), dict)):
        raise InputError("it has no `modules`: give a netlist from Yosys's `write_json`")
    # Yosys's parser takes less than JSON allows.
    text = json.dumps({"modules": found.pop("modules")}, ensure_ascii=False)
    with started() as yosys:
        yosys.run("json", text, top or "")
        rtlil = yosys.result().replace("  attribute \\init ", f"  attribute \\{CELL_START} ")
        yosys.run("rtlil", with_nothing_open(rtlil))
        return read_cells(yosys.result())
