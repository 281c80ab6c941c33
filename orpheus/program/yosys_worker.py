"""Runs Yosys in a process of its own, since Yosys ends its process on an error.

    python yosys_worker.py FORMAT [TOP]

It reads `design` in the working directory and writes `gates.json`. No text of the user's gets into
a Yosys command: the file has a fixed name, and the top module is marked through the API.
"""

import sys
from pathlib import Path

from pyosys import libyosys as yosys

_READERS = {
    "verilog": "read_verilog -noblackbox -I folder design",
    "systemverilog": "read_verilog -noblackbox -sv -I folder design",
    "blif": "read_blif -sop design",
    "aiger": "read_aiger -module_name design design",
}
#: Under encryption the count of gates matters more than their depth, so a carry ripples.
_RIPPLE = """
(* techmap_celltype = "$lcu" *)
module _50_ripple #(parameter WIDTH = 2)
    (input [WIDTH-1:0] P, G, input CI, output [WIDTH-1:0] CO);
  wire [WIDTH:0] carry = {CO, CI};
  genvar i;
  for (i = 0; i < WIDTH; i = i + 1) assign CO[i] = G[i] | P[i] & carry[i];
endmodule
"""
#: Optimising would hide an undriven wire, so `check` sees a copy that has only been cut into bits.
_TO_GATES = """
hierarchy -simcheck -auto-top
proc
flatten
memory_collect
design -push-copy
memory_map
techmap
check
design -pop
opt -nodffe -nosdff
wreduce
alumacc
memory -nordff
techmap -map ripple.v -map +/techmap.v
async2sync t:$_*DFF*
dffunmap
opt_expr -mux_bool
opt_clean
write_json gates.json
"""
#: A file of gates needs none of that.
_OF_GATES = """
hierarchy -simcheck -auto-top
flatten
techmap
write_json gates.json
"""


def main(kind: str, top: str = "") -> None:
    design = yosys.Design()
    Path("ripple.v").write_text(_RIPPLE)
    yosys.run_pass(_READERS[kind], design)
    modules = {name.str().removeprefix("\\"): module for name, module in design.modules_.items()}
    if not modules:
        sys.exit("ERROR: it holds no module")
    cells = (cell for module in modules.values() for cell in module.cells_.values())
    used = {cell.type.str().removeprefix("\\") for cell in cells}
    choices = [top] if top else [name for name in modules if name not in used]
    if len(choices) != 1 or choices[0] not in modules:
        listed = ", ".join(list(modules)[:20]) or "none"
        sys.exit(f"ERROR: name its top module with --arg top=NAME. Its modules are: {listed}")
    for name, module in modules.items():
        module.set_bool_attribute("\\top", name == choices[0])
    for command in (_TO_GATES if "verilog" in kind else _OF_GATES).strip().split("\n"):
        yosys.run_pass(command, design)


if __name__ == "__main__":
    main(*sys.argv[1:])
