"""A mapping is proved equal to its source, or the compiler says that it was not."""

import functools
import operator

import pytest

from orpheus import _native
from orpheus.program import METHODS, Builder, compile_program, proof, table
from orpheus.program.proof import prove

WIDTH = 40


def adder():
    b, carry, sums = Builder(), 0, []
    for x, y in zip(b.bits("x", WIDTH), b.bits("y", WIDTH), strict=True):
        sums.append(x ^ y ^ carry)
        carry = (x & y) | ((x ^ y) & carry)
    b.output_bits("sum", [*sums, carry])
    return b.build()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_proved_on_too_many_inputs_to_try(method):
    mappings = adder().graph.map(method, 10**6)
    assert {prove(mapping).proved_by for mapping in mappings} <= {"abc"}
    assert mappings or method in ("trees", "fields", "mixed")


def test_rough_sums_and_their_tails_are_proved(monkeypatch):
    monkeypatch.setattr(_native.ProgramMapping, "check", lambda _: (0, False, None))
    b = Builder()
    total = b.integer("x", 0, 7, 5).sum()
    b.output("y", total)
    mappings = b.build().graph.map("mixed")
    assert "less 2 before" in str(mappings[0])
    assert {prove(mapping).proved_by for mapping in mappings} == {"abc"}


def test_a_fault_on_one_input_in_2_to_the_40_is_found():
    b = Builder()
    bits = b.bits("x", WIDTH)
    # Irregular, so that no sample with a bias toward runs of ones finds it.
    wanted = [0x9E3779B97F >> place & 1 for place in range(WIDTH)]
    hit = functools.reduce(operator.and_, (x ^ (1 - y) for x, y in zip(bits, wanted, strict=True)))
    b.output("y", table([0, 2, 2, 0, 2, 0, 2, 2], 6 * hit + b.bit("z")))
    mapping = b.build().graph.map("integers", 10**6)[0]
    assert prove(mapping).proved_by == "abc"
    # The mapping's table: its period, and its seven windows. The last is read only on a hit.
    head, found, tail = mapping.to_bytes(3).rpartition(bytes([3, 7, 0, 2, 2, 0, 2, 0, 2]))
    wrong = _native.ProgramMapping(head + found[:-1] + b"\0" + tail, 3)
    assert wrong.check()[2] is None
    assert prove(wrong).counterexample == [*wanted, 0]


def test_few_inputs_are_all_tried():
    b = Builder()
    b.output("y", b.integer("x", 0, 9) % 3)
    result = compile_program(b.build(), methods=["integers"]).to_json()
    assert (result["proved_by"], result["checked_inputs"]) == ("exhaustion", 10)


@pytest.mark.parametrize(("seconds", "proved_by"), [(0, None), (60, "abc")])
def test_the_compiler_says_when_the_proof_runs_out_of_time(seconds, proved_by):
    result = compile_program(adder(), methods=["gadgets"], proof_seconds=seconds)
    assert (result.proof.proved_by, result.is_proved) == (proved_by, bool(proved_by))
    assert any("ran out of its 0 s" in each for each in result.warnings) != result.is_proved


def test_abc_is_stopped_at_its_limit(monkeypatch):
    # A multiplier has no small BDD, so this stands for a hard proof in any release of ABC.
    monkeypatch.setattr(proof, "_SCRIPT", "gen -m -N 32 m.blif; read m.blif; strash; collapse")
    assert "ran out of its 1 s" in prove(adder().graph.map("gates", 10**6)[0], 1).why_unproved
