"""Runs Yosys in a process of its own, since Yosys ends its process on an error.

    python yosys_worker.py STAGE [TOP, or Verilog's options]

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
#: None of these passes chooses a value for an x. The wrapper's one instance is the top module.
_ELABORATE = """
hierarchy -simcheck -top orpheus$wrapper
setattr -mod -set top 1 orpheus$wrapper/c:* %M
delete orpheus$wrapper
proc_clean
proc_prune
proc_init
proc_arst
write_rtlil -readable result
"""
#: A memory's ports become cells, as they are in a design that comes from Verilog.
_OF_JSON = """
hierarchy -simcheck -auto-top
memory_nordff
memory_narrow
memory_unpack
write_rtlil -readable result
"""
#: Yosys's own flip-flops start at 0 unless told otherwise, and lose their resets and enables.
_FLAT = """
delete t:$check t:$print t:$assert t:$assume t:$cover t:$live t:$fair
flatten
check
async2sync t:$*dff* t:$_*DFF*
dffunmap
zinit -all
setundef -zero
"""
_MEMORIES = """
opt -noff
memory_collect
setundef -zero -params
memory_map
"""
#: Optimising would hide an undriven wire, so `check` comes first. Then every x becomes 0 before a
#: pass can optimise on it, and `-noff` leaves flip-flops and latches as they are.
_TO_GATES = f"""
proc -noopt
{_FLAT}
{_MEMORIES}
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
_OF_GATES = f"""
{_FLAT}
techmap
opt_expr
opt_clean
write_json result
"""
#: Each stage's reader, and the passes after it.
_STAGES = {
    "preprocess": ("read_verilog -sv -nosynthesis -defer -ppdump", ""),
    "verilog": ("read_verilog -noblackbox -icells -defer", _ELABORATE),
    "rtlil": ("read_rtlil", _TO_GATES),
    "gates": ("read_rtlil", _OF_GATES),
    "json": ("read_json", _OF_JSON),
    "blif": ("read_blif -sop", f"hierarchy -simcheck -auto-top{_OF_GATES}"),
}


def main(stage: str, *options: str) -> None:
    design = yosys.Design()
    Path("ripple.v").write_text(_RIPPLE)
    reader, passes = _STAGES[stage]
    if stage == "preprocess":
        options = tuple(f"-I folder{n}" for n, _ in enumerate(Path().glob("folder*")))
    if "-auto-top" in passes:
        yosys.run_pass(f"{reader} design", design)
        _mark_the_top(design, *options)
    else:
        yosys.run_pass(" ".join((reader, *options, "design")), design)
    if not any(module.memories for module in design.modules_.values()):
        passes = passes.replace(_MEMORIES, "")
    for command in filter(None, passes.splitlines()):
        yosys.run_pass(command, design)


def _mark_the_top(design: yosys.Design, top: str) -> None:
    every = {name.str().removeprefix("\\"): module for name, module in design.modules_.items()}
    modules = {name: each for name, each in every.items() if not each.get_blackbox_attribute()}
    if not modules:
        sys.exit("ERROR: it holds no module")
    marked = [name for name, module in modules.items() if module.get_bool_attribute("\\top")]
    choices = [top] if top else marked or list(modules)
    if choices[1:]:
        cells = (cell for module in modules.values() for cell in module.cells_.values())
        used = {cell.type.str().removeprefix("\\") for cell in cells}
        choices = [name for name in choices if name not in used]
    if len(choices) != 1 or choices[0] not in modules:
        listed = ", ".join(list(modules)[:20]) or "none"
        sys.exit(f"ERROR: name its top module with --arg top=NAME. Its modules are: {listed}")
    for name, module in modules.items():
        module.set_bool_attribute("\\top", name == choices[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
