"""Runs Yosys in a process of its own, since Yosys ends its process on an error.

    python yosys_worker.py STAGE [TOP]

It reads `design` in the working directory and writes `result`. No text of the user's gets into
a Yosys command: the file has a fixed name, and the top module is marked through the API.
"""

import sys
from pathlib import Path

from pyosys import libyosys as yosys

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
#: None of these passes chooses a value for an x.
_ELABORATE = """
hierarchy -simcheck -auto-top
proc_clean
proc_prune
proc_init
proc_arst
write_rtlil -readable result
"""
#: Optimising would hide an undriven wire, so `check` comes first. Then every x becomes 0 before a
#: pass can optimise on it, and `-noff` leaves flip-flops and latches as they are.
_TO_GATES = """
proc -noopt
delete t:$check
flatten
check
setundef -zero
opt -noff
memory_collect
setundef -zero -params
memory_map
setundef -zero -undriven
opt -noff
wreduce
alumacc
techmap -map ripple.v -map +/techmap.v
opt_expr -mux_bool
opt_clean
write_json result
"""
#: A file of gates needs none of that.
_OF_GATES = """
hierarchy -simcheck -auto-top
flatten
techmap
write_json result
"""
_VERILOG = "read_verilog -noblackbox -dump_ast1 -no_dump_ptr"
#: Each stage's reader, and the passes after it.
_STAGES = {
    "preprocess": ("read_verilog -sv -nosynthesis -defer -ppdump -I folder", ""),
    "verilog": (_VERILOG, _ELABORATE),
    "systemverilog": (f"{_VERILOG} -sv", _ELABORATE),
    "rtlil": ("read_rtlil", _TO_GATES),
    "blif": ("read_blif -sop", _OF_GATES),
}


def main(stage: str, top: str = "") -> None:
    design = yosys.Design()
    Path("ripple.v").write_text(_RIPPLE)
    reader, passes = _STAGES[stage]
    yosys.run_pass(f"{reader} design", design)
    if "hierarchy" in passes:
        _mark_the_top(design, top)
    for command in passes.strip().splitlines():
        yosys.run_pass(command, design)


def _mark_the_top(design: yosys.Design, top: str) -> None:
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


if __name__ == "__main__":
    main(*sys.argv[1:])
