"""What Yosys writes: its cells in Verilog, JSON and BLIF, against their models in Icarus."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from random import Random

import pytest
from icarus import Pin, needs_icarus, simulate

from orpheus.program import load_program

pytestmark = needs_icarus
CYCLES, WIDTH = 24, 6
LIBRARY = (Path(find_spec("pyosys").origin).with_name("share") / "simcells.v").read_text()
MODELS = {
    name: (pins.split(", "), model)
    for model, name, pins in re.findall(r"(?ms)^(module \\(\S+) \((.*?)\);.*?^endmodule)", LIBRARY)
}
GATES = [name for name, (pins, _) in MODELS.items() if "Y" in pins and name != "$_TBUF_"]
FLIP_FLOPS = [name for name in MODELS if re.match(r"\$_(S?DFFC?E?|DFFSRE?)_P", name)]


def random_cells(seed, flip_flops):
    """Each cell's kind and wires, and the start values. A wire is a bit of `w`."""
    draw = Random(seed)
    # The clock, two resets, the inputs and the flip-flops come first.
    stored = range(3 + WIDTH, count := 3 + WIDTH + flip_flops)
    cells = []
    # Without flip-flops and wide multiplexers, it is read without Yosys.
    kinds = [kind for kind in GATES * 2 if flip_flops or not re.search(r"MUX\d", kind)]
    for kind in draw.sample(kinds, len(kinds)):
        cells.append((kind, {pin: draw.randrange(3, count) for pin in MODELS[kind][0]}))
        cells[-1][1]["Y"], count = count, count + 1
    for wire in stored:
        kind = draw.choice([each for each in FLIP_FLOPS if "DFFSR" not in each or wire % 4 == 0])
        pins = {pin: draw.randrange(3, count) for pin in MODELS[kind][0]} | {"C": 0, "Q": wire}
        pins |= {pin: 1 + (pin == "S") for pin in "RS" if pin in pins and "SDFF" not in kind}
        cells.append((kind, pins))
    return cells, {wire: draw.choice("011x") for wire in stored}, count


def as_verilog(cells, starts, count):
    lines = [f"module top(input clk, reset0, reset1, input [{WIDTH - 1}:0] a,"]
    lines.append(f"  output [{count - 4}:0] y);")
    lines += [f"(* init = 1'h{start} *)\nwire w{w};" for w, start in starts.items()]
    lines += [f"wire w{w};" for w in range(count) if w not in starts]
    lines.append(f"assign {{{', '.join(f'w{w}' for w in range(2 + WIDTH, -1, -1))}}}")
    lines.append("  = {a, reset1, reset0, clk};")
    lines.append(f"assign y = {{{', '.join(f'w{w}' for w in range(count - 1, 2, -1))}}};")
    for number, (kind, pins) in enumerate(cells):
        tied = ", ".join(f".{pin}(w{wire})" for pin, wire in pins.items())
        lines.append(f"\\{kind}  c{number} /* _{number}_ */ ({tied});")
    return "\n".join([*lines, "endmodule\n"])


def as_json(cells, starts, count):
    bits = list(range(2, count + 2))
    inputs = {"clk": [2], "reset0": [3], "reset1": [4], "a": bits[3 : 3 + WIDTH]}
    module = {
        "ports": {name: {"direction": "input", "bits": own} for name, own in inputs.items()}
        | {"y": {"direction": "output", "bits": bits[3:]}},
        "cells": {
            f"c{n}": {"type": kind, "connections": {pin: [w + 2] for pin, w in pins.items()}}
            for n, (kind, pins) in enumerate(cells)
        },
        "netnames": {
            f"w{w}": {"bits": [w + 2], "attributes": {"init": start}} for w, start in starts.items()
        },
    }
    return json.dumps({"modules": {"top": module}})


@pytest.mark.parametrize("seed", range(4))
def test_random_cells(tmp_path, seed):
    cells, starts, count = design = random_cells(seed, 8 * bool(seed))
    draw = Random(seed)
    values = {"a": [draw.getrandbits(WIDTH) for _ in range(CYCLES)]}
    values |= {f"reset{i}": [draw.getrandbits(1) for _ in range(CYCLES)] for i in (0, 1)}
    # A cell's set and reset act by level, and the library's model misses one that outlasts another.
    models = "\n".join(
        model.replace("\nendmodule", f"\n{level(kind)}endmodule")
        for kind, (_, model) in MODELS.items()
        if any(kind == each for each, _ in cells)
    )
    initial = "".join(
        f"initial c{n}.Q = {int(starts[pins['Q']] == '1')};\n"
        for n, (_, pins) in enumerate(cells)
        if "Q" in pins
    )
    text = models + "\n" + as_verilog(*design).replace("endmodule", f"{initial}endmodule")
    clock = {} if seed else {"clk": 0}
    pins = [Pin("a", WIDTH), Pin("reset0", 1), Pin("reset1", 1)]
    expected = simulate(tmp_path, text, pins, [Pin("y", count - 3)], values, 0)
    for name, written in (("top.v", as_verilog), ("top.json", as_json)):
        (tmp_path / name).write_text(written(*design))
        assert (
            load_program(tmp_path / name, {"cycles": CYCLES}).evaluate(values | clock) == expected
        )


def level(kind):
    if not (found := re.match(r"\$_DFFSRE?_P(.)(.)", kind)):
        return ""
    is_set, is_reset = (
        f"{pin} == {int(p == 'P')}" for pin, p in zip("SR", found.groups(), strict=True)
    )
    return f"always @(R) if ({is_set} && !({is_reset})) Q <= 1;\n"


DESIGN = """
module scaled #(parameter BY = 1) (input clk, input signed [3:0] x, output reg signed [7:0] y = -3);
  always @(posedge clk) if (x != 2) y <= x * BY + (y >>> 1);
endmodule
module top(input clk, reset, input signed [3:0] a, input [2:0] b, output signed [7:0] y,
           output reg [3:0] n = 9, output reg [3:0] z, output [3:0] stored, kept);
  scaled #(-3) first(clk, a, y);
  always @(posedge clk or posedge reset) if (reset) n <= 5; else if (b) n <= n + b;
  always @* case (b) 0: z = a; 1: z = n / (b | 2); 2, 5: z = n << a[1:0]; default: z = ~n; endcase
  reg [3:0] m [0:7], late = 6;
  integer i;
  initial for (i = 0; i < 8; i = i + 1) m[i] = 3 * i;
  always @(posedge clk) begin
    if (a[0]) m[b] <= a;
    if (b == 3) late <= 1; else late <= m[n[2:0]];
  end
  assign stored = m[a[3:1]], kept = late;
endmodule
"""
#: Each file, and the commands that go on from the one before to write it.
FLOWS = {
    "elaborated.json": "read_verilog source.v; hierarchy -top top; proc; write_json",
    "words.json": "opt; memory -nomap; alumacc; opt; write_json",
    "words.v": "memory_map; opt; write_verilog -noexpr",
    "gates.json": "techmap; opt -fast; write_json",
    "gates.v": "write_verilog -noexpr",
    "expressions.v": "write_verilog",
    # BLIF has start values only for plain flip-flops.
    "gates.blif": "async2sync; dffunmap; write_blif",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("flows"), Random(0)
    (folder / "source.v").write_text(DESIGN)
    script = "".join(f"{flow} {name}\n" for name, flow in FLOWS.items())
    (folder / "flows.ys").write_text(script)
    code = "from pyosys import libyosys as y; y.run_pass('script flows.ys')"
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True)
    inputs = [Pin("a", 4, True), Pin("b", 3), Pin("reset", 1)]
    values = {pin.name: [pin.draw(draw) for _ in range(64)] for pin in inputs}
    values["reset"] = [int(cycle % 9 == 5) for cycle in range(64)]
    outputs = [Pin("y", 8, True), *(Pin(name, 4) for name in ("n", "z", "stored", "kept"))]
    return folder, values, simulate(folder, DESIGN, inputs, outputs, values, 0)


@pytest.mark.long
@pytest.mark.parametrize("name", FLOWS)
def test_a_design_at_each_stage_of_its_synthesis(written, name):
    folder, values, expected = written
    if name.endswith(".blif"):
        # BLIF has no signs.
        values = values | {"a": [a % 16 for a in values["a"]]}
        expected = expected | {"y": [y % 256 for y in expected["y"]]}
    assert load_program(folder / name, {"cycles": 64}).evaluate(values) == expected
