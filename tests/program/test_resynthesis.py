"""ABC's netlists are candidates, but only those that are proved equal to the user's."""

from dataclasses import replace

import pytest
from icarus import needs_icarus, simulate
from random_verilog import Design

from orpheus.program import compile_program, load_program, resynthesis
from orpheus.program.abc import find_abc
from orpheus.program.netlist import XOR, Gate
from orpheus.program.resynthesis import are_equal, rewritten, shorter_mappings

ABC = find_abc()
#: The two sums are equal, which only a proof shows.
TWICE = """module twice(input [4:0] a, b, c, output [1:0] y);
  wire [4:0] one = a + b + c, other = c + (a ^ b) + 2 * (a & b);
  assign y = {one == other, a[0] & b[0]};
endmodule"""


@pytest.fixture
def twice(tmp_path):
    (tmp_path / "twice.v").write_text(TWICE)
    return load_program(tmp_path / "twice.v")


@needs_icarus
@pytest.mark.parametrize(("seed", "script"), list(enumerate(resynthesis._SCRIPTS)))
def test_a_rewritten_design_is_as_simulated(tmp_path, seed, script):
    design = Design(seed, parts=2)
    values, ports = design.values(16), (design.inputs, design.outputs)
    (tmp_path / "top.sv").write_text(design.text)
    program = load_program(tmp_path / "top.sv", {"cycles": 16})
    netlist = rewritten(ABC, program.netlist, script)
    other = netlist.program("top", 16)
    assert (other.inputs, other.outputs) == (program.inputs, program.outputs)
    expected = simulate(tmp_path, design.for_simulator, *ports, values, design.idle_clock)
    assert other.evaluate(values) == expected
    assert are_equal(ABC, program.netlist, netlist)


def test_the_compiler_takes_a_better_netlist(twice):
    result = compile_program(twice, methods=["gadgets"], perr="2^-30", security=80)
    assert result.compiled.rotations == 1 < result.attempts[0].rotations
    assert result.is_proved
    for seed in range(8):
        values = twice.random_inputs(seed)
        assert result.compiled.program.evaluate(values) == {"y": 2 | values["a"] & values["b"] & 1}


def mapped(program, method):
    return program.graph.map(method)


def test_a_wrong_netlist_is_no_candidate(twice, monkeypatch):
    def wrong(*arguments):
        netlist = rewritten(*arguments)
        gate = Gate(XOR, (netlist.inputs["a"][0], netlist.inputs["b"][0]))
        return replace(netlist, gates=netlist.gates | {netlist.outputs["y"][0]: gate})

    assert list(shorter_mappings(twice, "gadgets", 5, mapped))
    monkeypatch.setattr(resynthesis, "rewritten", wrong)
    assert not list(shorter_mappings(twice, "gadgets", 5, mapped))


@pytest.mark.parametrize("body", ["output y); assign y = 1", "input a, output y); assign y = a"])
def test_a_netlist_with_no_logic_is_left_alone(tmp_path, body):
    (tmp_path / "m.v").write_text(f"module m({body}; endmodule")
    program = load_program(tmp_path / "m.v")
    for other, _ in shorter_mappings(program, "gadgets", 5, mapped):
        assert other.evaluate(values := program.random_inputs(0)) == program.evaluate(values)
