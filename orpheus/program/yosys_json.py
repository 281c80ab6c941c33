"""A netlist from Yosys's `write_json`, at any stage of its synthesis."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from orpheus.errors import InputError
from orpheus.program.netlist import Netlist
from orpheus.program.verilog_text import CELL_START
from orpheus.program.yosys import started
from orpheus.program.yosys_cells import PINS, compact, netlist_of, read_cells
from orpheus.storage.documents import parse_json


def read_yosys_json(text: str, path: Path, top: str | None) -> Netlist:
    found = parse_json(text, path)
    if not (isinstance(found, dict) and isinstance(found.get("modules"), dict)):
        raise InputError("it has no `modules`: give a netlist from Yosys's `write_json`")
    # A flat netlist of gates needs no Yosys. Any other, and any fault, is left to it.
    with suppress(ValueError, LookupError, TypeError, AttributeError, InputError):
        ((name, module),) = found["modules"].items()
        if top in (name, None) and all(map(_is_a_gate, module["cells"].values())):
            cells = {name: compact(cell) for name, cell in module["cells"].items()}
            (netlist := netlist_of(module | {"cells": cells}, None)).ordered()
            return netlist
    # Yosys's parser takes less than JSON allows.
    text = json.dumps({"modules": found.pop("modules")}, ensure_ascii=False)
    with started() as yosys:
        yosys.run("json", text, top or "")
        rtlil = yosys.result().replace("  attribute \\init ", f"  attribute \\{CELL_START} ")
        return read_cells(yosys.gates(rtlil))


def _is_a_gate(cell: dict[str, Any]) -> bool:
    widths = {pin: len(bits) for pin, bits in cell["connections"].items()}
    return widths == dict.fromkeys(PINS[cell["type"]] + "Y", 1)
