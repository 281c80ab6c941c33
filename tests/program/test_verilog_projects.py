"""Designs of several files, with includes, parameters, files of words, and assertions."""

import re
from pathlib import Path
from random import Random

import pytest
from icarus import Pin, needs_icarus, simulate
from random_verilog import Design

from orpheus.program import load_program


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def files(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode() if isinstance(text, str) else text)

    return files


CHECKS = [
    "assert (in0 < 3);",
    'assert (in1 != 2) else $error("in1 is %d; else", in1);',
    'assume (in0) $display("ok"); else begin : told $warning("no"); $fatal(1); end',
    "cover (in2 == $past(in2));",
    "assert final (in3);",
    '$fdisplay(2, "%t", $time);',
]
BENCH = (
    "module bench; reg clk = 0; always #5 clk = !clk; top t(.clk(clk)); initial #9 $stop; endmodule"
)


@needs_icarus
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (3, 7))])
def test_a_random_design_in_many_files(save, seed):
    """Its constants become parameters and macros, and checks come between its statements."""
    design, draw, given, macros = Design(seed, parts=4), Random(seed), {}, []
    design.instance("extra")
    design.show(design.inputs[0], "in0 * -7 >>> 2")
    design.write()
    *modules, top = re.findall(r"(?s)module.*?endmodule", design.text)

    def hidden(found):
        if draw.random() < 0.5:
            macros.append(f"`define M{len(macros)} {found[0]}")
            return f"`M{len(macros) - 1}"
        given[f"P{len(given)}"] = found[0]
        return f"P{len(given) - 1}"

    top = re.sub(r"\b\d'[sd]+\d+|-7\b", hidden, top)
    top = top.replace(
        "top(", f"top #(parameter UNUSED = 1{''.join(f', {p} = 0' for p in given)}) ("
    )
    top = re.sub(r"\bbegin ", lambda _: f"begin {draw.choice(CHECKS)} ", top)
    parts = {f"parts/{number}.v": text for number, text in enumerate(modules)}
    save(parts | {"rtl/top.sv": f'`include "all.vh"\n{top}', "bench.v": BENCH})
    save({"headers/all.vh": '`include "sub/macros.vh"', "headers/sub/macros.vh": "\n".join(macros)})
    sources = draw.sample([*parts, "rtl/top.sv", "bench.v"], len(parts) + 2)
    program = load_program(sources, given | {"cycles": 16}, include=["headers"])
    values, ports = design.values(16), (design.inputs, design.outputs)
    expected = simulate(Path.cwd(), design.for_simulator, *ports, values, design.idle_clock)
    assert (program.name, program.evaluate(values)) == ("top", expected)


@needs_icarus
@pytest.mark.parametrize("seed", range(4))
def test_a_random_file_of_words(save, seed):
    draw, base = Random(seed), "hb"[seed % 2]
    first, size = draw.randrange(3), draw.randint(9, 12)
    ends = draw.sample([first, first + size - 1], 2)
    words = [
        f"{draw.getrandbits(8):{draw.choice('xX') if base == 'h' else '_b'}}" for _ in range(7)
    ]
    span = draw.choice([f", {first + 1}", f", {first + 7}, {first + 1}"]) if seed > 1 else ""
    words[4:4] = [] if span else [f"@{first + 6:x}"]
    data = "".join(word + draw.choice([" ", "\n", " // 11\n", " /* 1\n0 */ "]) for word in words)
    text = f"""module top #(parameter FILE = "none", parameter [159:0] PADDED = "words") (
        input clk, input [3:0] a, output [7:0] y);
      reg [7:0] m [{ends[0]}:{ends[1]}]; assign y = m[a];
      initial $readmem{base}(NAME, m{span});
    endmodule"""
    name = ['"../data/words"', "FILE", '{"../data/", FILE}', "PADDED"][seed]
    save({"rtl/top.v": text.replace("NAME", name), "plain": data})
    save({"data/words": data.replace("\n", "\r\n").encode(draw.choice(["utf-16", "utf-8-sig"]))})
    arguments = {"cycles": 16, "FILE": "words"}
    program = load_program("rtl/top.v", arguments, include=["data"] * (seed % 2))
    values, text = {"a": list(range(16))}, text.replace("NAME", f'"{Path("plain").absolute()}"')
    expected = simulate(Path.cwd(), text, [Pin("a", 4)], [Pin("y", 8)], values, 0)
    assert len(set(expected["y"])) > 5
    assert program.evaluate(values | {"clk": 0}) == expected


def test_a_file_beside_the_one_that_names_it_comes_first(save):
    def part(name):
        return f"""`include "k.vh"
        module {name}(output [7:0] y); reg [3:0] m [0:0]; initial $readmemh("m.hex", m);
          assign y = {{m[0], `K}}; endmodule"""

    save({"a/p.v": part("p"), "a/k.vh": "\ufeff`define K 4'd1\r\n", "a/m.hex": "2"})
    save({"b/q.v": part("q"), "b/k.vh": "`define K 4'd3", "b/m.hex": "4"})
    save({"c/r.v": part("r"), "d/k.vh": "`define K 4'd5", "d/m.hex": "6"})
    save({"t.v": "module t(output [23:0] y); p p(y[7:0]); q q(y[15:8]); r r(y[23:16]); endmodule"})
    program = load_program(["a/p.v", "t.v", "b/q.v", "c/r.v", "./b/../t.v"], include=["d"])
    assert program.evaluate({}) == {"y": 0x654321}


TUNABLE = """module m #(parameter W = 4, parameter [3:0] K = 1, localparam TOP = W - 1,
  parameter real GAIN = 1.0, parameter string NAME = "n") (input signed [TOP:0] a, output [79:0] y);
  localparam HIDDEN = 2;
  assign y = a < W ? W : K + $rtoi(GAIN * 2) + 100 * (NAME == "fast");
endmodule"""


@pytest.mark.parametrize(
    ("arguments", "a", "y"),
    [
        ({"W": 6}, -32, 6),
        ({"W": "0x8", "K": "4'hf", "GAIN": "2.5", "NAME": "fast"}, 100, 120),
    ],
)
def test_parameters(save, arguments, a, y):
    save({"m.sv": TUNABLE})
    assert load_program("m.sv", arguments).evaluate({"a": a}) == {"y": y}


def test_parameters_in_the_body_and_of_any_size(save):
    text = """module m(y, z); parameter BIG = 0, SMALL = {2'd1, 2'd2}; output signed [79:0] y, z;
      if (BIG == 0) missing part(); assign y = BIG, z = SMALL; endmodule
      module unused(input a, b, output reg y); always @* if (a) #1 y = b; endmodule"""
    save({"m.v": text})
    program = load_program("m.v", {"top": "m", "BIG": 2**70 + 1, "SMALL": "-5"})
    assert program.evaluate({}) == {"y": 2**70 + 1, "z": -5}


def loading(name):
    return f'module m(output [7:0] y); reg [7:0] w [0:1];\ninitial $readmemh("{name}", w); ' + (
        "assign y = w[0]; endmodule"
    )


FAULTY = {
    "m.sv": TUNABLE,
    "top.v": "// One.\n// Two.\nmodule top(input a, output y); part p(a, y); endmodule",
    "part.v": '`include "two.vh"\nmodule part(input a, output y);\nassign y = a +; endmodule',
    "two.vh": "`define ONE \\\n 1\n\n`define TWO 2\n",
    "header.v": 'module m(input a, output reg y);\n\n\n`include "body.vh"\nendmodule',
    "body.vh": "\nalways @(y) y = a;",
    "gone.v": loading("gone.hex"),
    "commas.v": loading("commas.hex"),
    "commas.hex": "// Two words.\n1,2\n",
    "acts.sv": "module m(output reg y);\nassert property (@(posedge y) y) y = 0; endmodule",
    "m.bench": "INPUT(a)\nOUTPUT(a)",
}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("m.sv --arg w=3", "no parameter `w`; --arg takes cycles, top, W, K, GAIN, NAME"),
        ("m.sv --arg TOP=3", "no parameter `TOP`"),
        ("m.sv --arg HIDDEN=3", "no parameter `HIDDEN`"),
        ("m.sv --arg K=16", "`K` has 4 bits, and 16 does not fit"),
        ("m.sv --arg W=1,024", "`W` takes a number"),
        ("m.sv --arg W=4),.K(2", "`W` takes a number"),
        ('m.sv --arg NAME=a"),.K("', "a quote"),
        ("top.v", "module `part` is missing: add its file"),
        ("top.v part.v", "orpheus: part.v, line 3: syntax error"),
        ("header.v", "header.v: body.vh, line 2: this reads `a`"),
        ("gone.v", "gone.v: line 2: there is no file 'gone.hex'"),
        ("commas.v", "commas.hex, line 2: '1,2' is no hexadecimal word"),
        ("acts.sv", "line 2: this assertion acts on the design"),
        ("top.v m.sv", "--arg top=NAME"),
        ("top.v m.bench", "all Verilog or all BLIF"),
        ("top.v --include gone", "gone is none"),
        ("m.bench --include .", "only Verilog"),
        ("m.bench --arg W=3", "no argument `W`"),
    ],
)
def test_a_fault_is_named_in_its_own_file(orpheus, save, words, cause):
    save(FAULTY)
    run = orpheus("program", "compile", *words.split(), "--output", "out.json")
    assert run.status == 2
    assert cause in run.err


CHECKED = """module m(input clk, input [1:0] a, output reg [3:0] y, misses);
  localparam IDLE = 0;
  default clocking main @(posedge clk); endclocking : main
  default disable iff (a == 3);
  sequence rises(x); !x ##1 x; endsequence
  property settles; @(posedge clk) rises(a[0]) |-> ##[1:3] y != 0; endproperty : settles
  covergroup seen @(posedge clk); coverpoint a; endgroup
  in_time: assert property (settles) else $error("late");
  if (IDLE == 0) cover property (@(negedge clk) a ##1 !a);
  always @(negedge clk) assume (!$isunknown(a));
  integer log;
  initial log = $fopen("log", "w");
  final $fclose(log);
  always_ff @(posedge clk) begin
    case (a)
      IDLE: assert (y < 15);
      1: kept: assert #0 (y) else $fatal;
      default: y <= y + a;
    endcase
    if (a == 1) assert (y); else if (a == 0) y <= 1;
    counted: assert (a != 2) else misses <= misses + 1;
    $fwrite(log, "%d", y);
  end
endmodule"""


def test_assertions_are_left_out_and_their_actions_are_not(save):
    save({"m.sv": CHECKED})
    found = load_program("m.sv", {"cycles": 6}).evaluate({"a": [2, 3, 1, 0, 2, 0]})
    assert found == {"y": [0, 2, 5, 5, 1, 3], "misses": [0, 1, 1, 1, 1, 2]}


def test_verilog_may_use_those_words_as_names(save):
    text = """module m(input [1:0] sequence, final, output reg [1:0] property, assume);
      task cover(input [1:0] v); property = v; endtask
      always @* begin cover(sequence ^ final); assume = ~final; assert(assume != 1); end
    endmodule"""
    save({"m.v": text})
    assert load_program("m.v").evaluate({"sequence": 1, "final": 2}) == {"property": 3, "assume": 1}


def test_blif_in_several_files(save):
    save({"top.blif": ".model top\n.inputs a\n.outputs y\n.subckt flip x=a z=y\n.end"})
    save({"flip.blif": ".model flip\n.inputs x\n.outputs z\n.names x z\n0 1\n.end"})
    assert load_program(["top.blif", "flip.blif"]).evaluate({"a": 0}) == {"y": 1}
