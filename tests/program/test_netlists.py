"""Each format gives the function that it states, or a refusal that names the fault."""

import pytest
from manual import ROOT

from orpheus.errors import InputError
from orpheus.program import load_program

#: The bits of a + b, for two bits of `a` and one of `b`.
ADDERS = {
    "add.v": "module add(input [1:0] a, input b, output [2:0] s);\n assign s = a + b;\nendmodule\n",
    "add.sv": "module add(input logic [2:1] a, input logic b, output logic [2:0] s);\n"
    "always_comb s = 3'(a) + 3'(b);\nendmodule",
    "add.blif": ".model add\n.inputs a[1] a[0] b\n.outputs s[0] s[1] s[2]\n"
    ".names a[0] b s[0]\n10 1\n01 1\n.names a[0] b c\n11 1\n"
    ".names a[1] c s[1]\n00 0\n11 0\n.names a[1] c s[2]\n11 1\n.end\n",
    "add.aag": "aag 9 3 0 3 6\n2\n4\n6\n12\n18\n14\n8 2 6\n10 3 7\n12 9 11\n14 4 8\n16 5 9\n"
    "18 15 17\ni0 a[0]\ni1 a[1]\ni2 b\no0 s[0]\no1 s[1]\no2 s[2]\n",
    "add.txt": "4 7\n2 2 1\n1 3\n\n2 1 0 2 3 AND\n2 1 0 2 4 XOR\n2 1 1 3 5 XOR\n2 1 1 3 6 AND\n",
}
SAVED = {
    "clean": lambda text: text.encode(),
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.fixture
def read(tmp_path):
    def from_text(name, text, **arguments):
        (path := tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load_program(path, arguments)

    return from_text


def check_adder(program):
    x, y, total = ("in0", "in1", "out0") if program.inputs[0].name == "in0" else "abs"
    for a in range(4):
        for b in range(2):
            assert program.evaluate({x: a, y: b}) == {total: a + b}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ADDERS)
def test_every_text_format(read, name, saved):
    check_adder(read(name, SAVED[saved](ADDERS[name])))


def test_binary_aiger(read):
    gates = bytes([2, 4, 3, 4, 1, 2, 6, 4, 7, 4, 1, 2])
    symbols = b"i0 a[0]\ni1 a[1]\ni2 b\no0 s[0]\no1 s[1]\no2 s[2]\n"
    check_adder(read("add.aig", b"aig 9 3 0 3 6\n12\n18\n14\n" + gates + symbols))


def test_blifs_dont_cares_change_nothing(read):
    text = ADDERS["add.blif"].replace(".end", ".exdc\n.names a[0] b s[0]\n11 1\n.end")
    check_adder(read("add.blif", text))


@pytest.mark.parametrize("clock", ["NIL", "clk"])
def test_blifs_clocks_and_an_input_that_is_an_output(read, clock):
    text = f".model m\n.inputs a\n.clock clk\n.outputs q a\n.latch a q re {clock} 1\n.end"
    assert read("m.blif", text, cycles=3).evaluate({"a": [0, 1, 1]}) == {
        "q": [1, 0, 1],
        "a": [0, 1, 1],
    }


def test_systemverilog_that_is_saved_as_verilog(read):
    check_adder(read("add.v", ADDERS["add.sv"]))


def test_bristols_other_gates(read):
    text = "4 9\n1 4\n1 5\n4 2 0 1 2 3 4 5 MAND\n1 1 1 6 EQ\n1 1 0 7 EQW\n1 1 0 8 INV\n"
    program = read("gates.txt", text)
    assert [program.evaluate({"in0": x})["out0"] for x in (0b0101, 0b1010)] == [0b01101, 0b10110]


def test_the_example():
    program = load_program(ROOT / "examples/programs/compare.v")
    assert program.evaluate({"a": 2**32 - 1, "b": 5}) == {"sum": 4, "greater": 1}
    # The sum and the comparison share a rotation for each bit. A few more refresh the carries.
    assert 32 <= min(each.rotations for each in program.graph.map("selectors")) <= 36


COUNTER = """module counter(input clock, reset, input [1:0] step, output reg [3:0] count = 9);
  always @(posedge clock or posedge reset) if (reset) count <= 2; else count <= count + step;
endmodule"""


def test_flip_flops_run_for_so_many_cycles(read):
    program = read("counter.v", COUNTER, cycles="5")
    assert program.evaluate({"reset": 0, "step": 3}) == {"count": [9, 12, 15, 2, 5]}
    assert program.evaluate({"reset": "0,1,0,0,0", "step": 1}) == {"count": [9, 2, 2, 3, 4]}
    with pytest.raises(InputError, match="--arg cycles=N"):
        read("counter.v", COUNTER)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.blif", ".model t\n.inputs x\n.outputs q\n.latch d q 1\n.names x q d\n10 1\n01 1\n.end"),
        ("t.aag", "aag 5 1 1 1 3\n2\n4 10 1\n4\n6 2 4\n8 3 5\n10 7 9\ni0 x\no0 q\n"),
    ],
)
def test_latches_of_gate_formats_are_flip_flops(read, name, text):
    assert read(name, text, cycles=4).evaluate({"x": "1,0,1,0"}) == {"q": [1, 0, 0, 1]}


def test_a_memory_and_a_case_statement(read):
    text = """module m(input [1:0] i, output reg [3:0] y, output [3:0] z);
      reg [3:0] rom [0:3];
      initial begin rom[0] = 7; rom[1] = 1; rom[2] = 12; rom[3] = 5; end
      assign z = rom[i];
      always @* case (i) 0: y = 3; 1: y = 9; default: y = i * i; endcase
    endmodule"""
    program = read("m.v", text)
    found = [tuple(program.evaluate({"i": i}).values()) for i in range(4)]
    assert found == [(3, 7), (9, 1), (4, 12), (9, 5)]


def module(body, ports="input a, b, output y"):
    return f"module m({ports});\n{body}\nendmodule\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.v", module("wire w = a & y; assign y = w ^ b;"), "loop"),
        ("m.v", module("wire w; assign y = a & w;"), "`w` is read, and nothing drives it"),
        ("m.v", module(""), "`y` is read, and nothing drives it"),
        ("m.v", module("assign y = a & b; assign y = a | b;"), "driven twice"),
        ("m.v", module("assign y = a; assign y = b;"), "driven twice"),
        ("m.v", module("assign y = 0; assign y = a & b;"), "another driver"),
        ("m.v", module("reg y; always @* if (a) y = b;"), "a latch is not supported"),
        ("m.v", module("assign y = a ? b : 1'bz;"), "tri-state"),
        ("m.v", module("", "input a, inout y"), "inout"),
        ("m.v", module("missing part(a, y);"), "missing"),
        ("m.v", module("assign y = a +;"), "line 2: syntax error"),
        ("m.v", module("reg y; always @(posedge (a & b)) y <= ~y;"), "one clock"),
        (
            "m.v",
            module("assign y = a;") + "module n(output y); assign y = 1; endmodule",
            "top=NAME",
        ),
        ("m.v", "", "no module"),
        ("m.blif", ".model m\n.inputs a\n.outputs y\n.names a w y\n11 1\n.end", "`w` is read"),
        (
            "m.blif",
            ".model m\n.inputs a\n.outputs y\n.names a y y\n11 1\n.end",
            "`y` is part of a loop",
        ),
        ("m.blif", ".model m\n.inputs a b\n.outputs y\n.names a b y\n11 1\n", "no `.end`"),
        ("m.blif", ".model m\n.inputs a b\n.outputs y\n.names a b y\n1 1\n.end", "a row is"),
        ("m.blif", ".model m\n.inputs a\n.outputs y\n.names a y\n1 1\n0 0\n.end", "or 0 in all"),
        ("m.aig", b"aig 9 3 0 3 6\n12\n18\n14\n\x02\x04", "cut short"),
        ("m.aag", ADDERS["add.aag"][:40], "cut short"),
        ("m.aig", b"PK", "not AIGER"),
        ("m.aag", "aag 2 1 0 1 2\n2\n4\n4 2 2\n4 3 3\n", "driven twice"),
        ("m.aag", "aag 2 2 0 1 0\n2\n4\n2\ni0 a\ni1 a\n", "two ports are named `a`"),
        ("m.aag", "aag 2 1 0 1 0\n2\n2\n4 2 2\n", "no symbol"),
        ("m.blif", ".model m\n.outputs y\n.names y\n1\n.names y\n.end", "`y` is driven twice"),
        ("m.blif", ".model m\n.inputs a\n.outputs y\n.names a y\n2 1\n.end", "in 0, 1 and -"),
        ("m.blif", ".model m\n.inputs a c\n.outputs y\n.latch a y as c\n.end", "write `.latch"),
        ("m.txt", "1 4\n1 3\n1 1\n1 1 2 3 EQ\n", "EQ sets a wire to 0 or 1"),
        ("m.aag", "aag 3 1 0 1 1\n2\n6\n6 2 4\n", "nothing drives it"),
        ("m.txt", ADDERS["add.txt"].rpartition("2 1 1 3 6")[0], "announces 4 gates and has 3"),
        ("m.txt", ADDERS["add.txt"].replace("0 2 3 AND", "0 5 3 AND"), "loop"),
        ("m.txt", ADDERS["add.txt"].replace("3 AND", "3 NAND"), "line 5: the gates are"),
        ("m.txt", ADDERS["add.txt"].replace("2 3 AND", "3 AND"), "line 5: its counts"),
        ("m.txt", "4 7\n2 1 3\n\n2 1 0 2 3 AND\n", "announces 4 gates and has 1"),
        ("m.txt", "1 4\n2 1\n\n2 1 0 2 3 AND\n", "no Bristol circuit"),
        ("m.txt", "1 4\n2 2 1\n2 1\n2 1 0 2 3 AND\n", "no Bristol circuit"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = AND(a, w)", "`w` is read"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = AND(a, y)", "`y` is part of a loop"),
        ("m.bench", "INPUT(a)\nOUTPUT(a)\na = NOT(a)", "line 3: `a` is driven twice"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = MUX(a, a, a)", "line 3: there is no gate MUX"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = NOT(a, a)", "no gate NOT of 2"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = LUT 0x8 (a)", "a bit for each case"),
        ("m.bench", "INPUT(a)\nOUTPUT(y)\ny = AND(a,", "line 3: 'y = AND(a,': write"),
        ("m.json", '{"format": "orpheus-program"}', "give a netlist from Yosys"),
        ("m.json", '{"modules": {"m": {"ports"', "not valid JSON"),
        ("m.json", '{"modules": {"m": {"ports": {"a": 3}}}}', "not a dictionary"),
        ("m.json", '{"modules": {}}', "no module"),
        ("m.v", module("\\$_DLATCH_P_ l(.E(a), .D(b), .Q(y));"), "line 2: a latch"),
        ("m.v", module("\\$_TBUF_ t(.E(a), .A(b), .Y(y));"), "tri-state"),
        ("m.v", module("\\$_AND_ g(.A(a), .Y(y));"), "$_AND_"),
        ("m.v", module("\\$_XAND_ g(.A(a), .B(b), .Y(y));"), "$_XAND_"),
        ("m.v", module("assign y = a;") * 2, "line 4: module `m` is defined twice"),
        ("m.v", module("assign y = a;")[:-4], "no `endmodule`"),
        ("m.v", '\n`include "gone.vh"\n' + module(""), "line 2: there is no file 'gone.vh'"),
    ],
)
def test_a_fault_is_named(read, name, text, cause):
    with pytest.raises(InputError) as refusal:
        read(name, text)
    assert cause in str(refusal.value)


def test_names_stay_text(read, tmp_path):
    top = f"x;write_json${tmp_path}/made"
    text = f"module \\{top} (input \\a;b , output y); assign y = ~\\a;b ; endmodule\n"
    program = read('my "design"; shell.v', text + module("assign y = a;"), top=top)
    assert program.evaluate({"a;b": 0}) == {"y": 1}
    assert [path.suffix for path in tmp_path.iterdir()] == [".v"]


def test_an_include_is_found_beside_the_design(read, tmp_path):
    (tmp_path / "width.vh").write_text("`define WIDTH 3\n")
    text = '`include "width.vh"\n' + module(
        "assign y = ~a;", "input [`WIDTH-1:0] a, output [2:0] y"
    )
    assert read("m.v", text).evaluate({"a": 1}) == {"y": 6}
