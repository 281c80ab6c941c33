"""Verilog gives what a simulator shows, with an x and an unset register as 0, or it is refused."""

import csv
import random
from pathlib import Path

import numpy as np
import pytest
from icarus import Pin, needs_icarus, simulate
from random_verilog import Design

from orpheus.errors import InputError
from orpheus.program import compile_program, load_program, run_program

DESIGNS = Path(__file__).with_name("designs")
CYCLES = 24
with (DESIGNS / "expected.csv").open() as file:
    ROWS = list(csv.DictReader(file))


def named(text):
    return dict(pair.split("=") for pair in text.split() if pair != "--arg")


@pytest.mark.parametrize("files", dict.fromkeys(row["file"] for row in ROWS))
def test_designs_as_users_write_them(files):
    rows = [row for row in ROWS if row["file"] == files]
    program = load_program([DESIGNS / name for name in files.split()], named(rows[0]["options"]))
    for row in rows:
        found = program.evaluate(named(row["inputs"]))
        texts = {name: ",".join(map(str, np.ravel(value))) for name, value in found.items()}
        assert texts == named(row["outputs"])


def read(folder, text, cycles=CYCLES, suffix=".sv"):
    (path := folder / f"top{suffix}").write_text(text)
    return load_program(path, {"cycles": cycles})


def simulated(folder, design, values):
    ports = design.inputs, design.outputs
    return simulate(folder, design.for_simulator, *ports, values, design.idle_clock)


@needs_icarus
@pytest.mark.parametrize("seed", range(10))
def test_a_random_design(tmp_path, seed):
    design = Design(seed, parts=4)
    values = design.values(CYCLES)
    assert read(tmp_path, design.text).evaluate(values) == simulated(tmp_path, design, values)


@needs_icarus
@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_design_under_encryption(tmp_path, seed):
    design = Design(seed, parts=1)
    values = design.values(2)
    program = read(tmp_path, design.text, 2)
    compiled = compile_program(program, perr="2^-40", security=80, proof_seconds=0).compiled
    assert run_program(compiled, values).outputs == simulated(tmp_path, design, values)


def top(body):
    return f"module top(input clk, input [3:0] a, b, output [7:0] y);\n{body}\nendmodule\n"


def held(statement, start="0"):
    return f"reg [7:0] q = {start}; assign y = q;\nalways @(posedge clk) {statement}"


Q = "reg q; assign y = q; "
SECTIONS = (DESIGNS / "bodies.sv").read_text().split("\n//: ")[1:]
AS_SIMULATED = dict(section.split("\n", 1) for section in SECTIONS)


@needs_icarus
@pytest.mark.parametrize("name", AS_SIMULATED)
def test_where_synthesis_and_simulation_differ(tmp_path, name):
    text, draw = top(AS_SIMULATED[name]), random.Random(name)
    values = {port: draw.sample(list(range(16)) * 4, 64) for port in "ab"}
    expected = simulate(tmp_path, text, [Pin("a", 4), Pin("b", 4)], [Pin("y", 8)], values, 0)
    clock = {} if "posedge" in text else {"clk": 0}
    assert read(tmp_path, text, 64).evaluate(values | clock) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("reg [7:0] q; assign y = q;\nalways @(a) q = a & b;", "line 3: this reads `b`"),
        ("function f(input x); f = x & b[0]; endfunction assign y = f(a[0]);", "as an argument"),
        ("reg q, t; assign y = q; always @* begin q = t; t = a[0]; end", "reads `t` before"),
        (Q + "always @(a[0] or b) q = a > b;", "this reads `a`"),
        (Q + "reg t; always @(a) begin t <= a; q <= t; end", "this reads `t`"),
        (Q + "reg t; always @* begin if (a) t = 1; q = t; t = b; end", "reads `t` before"),
        (Q + "reg [1:0] t; always @* begin t[0] = a; q = ^t; t[1] = b; end", "reads `t` before"),
        (Q + "always @(posedge clk) begin q <= a; q = b; end", "with = after <="),
        (Q + "always @* casex ({a, 1'bx}) 3: q = 1; default: q = 0; endcase", "the subject"),
        ("logic [7:0] q = a + b; assign y = q;", "a start value reads `a`"),
        (Q + "initial begin q = 0; #5 q = 1; end", "has a delay"),
        ("assign y = a == 4'b1xx0;", "line 2: `==` and `!=` never match"),
        (Q + "always @* if (a[0]) q = 1;", "a latch"),
        (Q + "always @* (* full_case *) case (a) 0: q = 1; 1: q = 0; endcase", "a latch"),
        ("reg m [-2:1]; initial m[0] = 1; assign y = m[b];", "`m` has indices below 0"),
        ("reg [0:7] r, m [0:1]; initial m[0] = 1; assign y = m[b][0:3];", "on its own"),
        (held("q <= clk;"), "one clock"),
        (held("q <= p;") + "reg p; always @(negedge clk) p <= a;", "one clock"),
        (Q + "always @(posedge clk or negedge clk) q <= a;", "one clock"),
        (Q + "always @(posedge clk, posedge a[0]) if (a[0]) q <= ^b; else q <= 0;", "computed"),
        (held("#1 q <= a;"), "waits for a delay"),
        (held("q <= a;") + "always @(posedge clk) q <= b;", "`q` is driven twice"),
        (held("for (int i = 0; i < 4; i++) if (a[i]) begin q <= i; i = 4; end"), "its counter `i`"),
        (
            "integer i; function f(input [3:0] v); for (i = 0; i < 4; i++) f = v[i]; endfunction "
            + held("for (i = 0; i < 2; i++) q = q + f(a);"),
            "its counter `i`",
        ),
        (held("for (logic [1:0] i = 0; i < 4; i++) q[i] <= a[i];"), "counter overflows"),
        (
            "reg n; function f(input v); begin n = !n; f = v; end endfunction "
            + held("q <= a ? f(b) : n;"),
            "`f` assigns `n`",
        ),
        (
            "task t(output z); reg k; begin if (a) k = b; z = k; end endtask " + held("t(q);"),
            "may read `k` before",
        ),
        (
            "localparam GAIN = 0.5;\nassign y = a * GAIN;",
            "line 3: a signal is combined with a real",
        ),
        (
            "part p(clk, a, y); initial p.q = 7; endmodule\n"
            "module part(input clk, input [3:0] a, output [7:0] y); " + held("q <= a;"),
            "`p.q` reaches into another module",
        ),
    ],
)
def test_what_has_no_one_answer_is_refused(tmp_path, body, cause):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, top(body))
    assert cause in str(refusal.value)


def test_a_port_is_signed_however_it_is_declared(tmp_path):
    text = """module top(a, b, y, z); input [3:0] a; wire signed [3:0] a; input signed [0:2] b;
      output signed [7:0] y; output integer z; assign y = a * b; always @* z = -a; endmodule"""
    program = read(tmp_path, text, 1, ".v")
    assert program.evaluate({"a": 7, "b": -4}) == {"y": [-28], "z": [-7]}
    assert program.evaluate({"a": -8, "b": 3}) == {"y": [-24], "z": [8]}


def test_a_narrow_counter_leaves_verilog_its_names(tmp_path):
    text = """module top(input [3:0] byte, output reg [7:0] y); reg [2:0] bit; always @* begin
      y = 0; for (bit = 0; bit < 4; bit = bit + 1) y = y + {byte[bit], bit}; end endmodule"""
    assert read(tmp_path, text, 1, ".v").evaluate({"byte": 14}) == {"y": [0 + 9 + 10 + 11]}


def test_a_memory_is_read_from_a_file_beside_the_design(tmp_path):
    (tmp_path / "words.hex").write_text("01 // a comment\n22\n@3\nff\n")
    body = 'reg [7:0] m [0:4]; initial $readmemh("words.hex", m); assign y = m[a];'
    values = {"clk": 0, "a": list(range(6)), "b": 0}
    assert read(tmp_path, top(body), 6).evaluate(values) == {"y": [1, 0x22, 0, 0xFF, 0, 0]}
    with pytest.raises(InputError, match="start values besides"):
        read(tmp_path, top("initial m[0] = 9; " + body))


def test_unique_if_takes_the_first_branch(tmp_path):
    body = held("unique if (a[0]) q <= 1; else if (a[1]) q <= 2;")
    program = read(tmp_path, top(body), 4)
    assert program.evaluate({"a": [3, 2, 0, 0], "b": 0}) == {"y": [0, 1, 2, 2]}


def test_an_index_has_the_width_of_its_operands(tmp_path):
    """The standard makes an index self-determined. Icarus widens it, and reads past the end."""
    body = "reg [7:0] m [0:3]; initial m[0] = 9; assign y = m[a[1:0] + 1'b1];"
    assert read(tmp_path, top(body), 1).evaluate({"clk": 0, "a": 3, "b": 0}) == {"y": [9]}


def test_an_x_is_0_where_it_arises(tmp_path):
    program = read(tmp_path, top("assign y = ~(b / a) + ~b[a];"), 1)
    assert program.evaluate({"clk": 0, "a": 0, "b": 6}) == {"y": [254]}
