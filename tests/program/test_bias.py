"""Roundings to a word, which add up with their weights and not in quadrature."""

from pathlib import Path

import pytest

from orpheus.errors import NegativeAnswer
from orpheus.program import Builder, Client, Compiled, Server, compile_program, retest
from orpheus.program.judged import Judged

#: 745000 times a sum of 4096 bits, as 572e894 compiled it. The file claims 2^-185.
BIASED = Path(__file__).parent / "samples/biased_sum.json"
WEIGHT, COUNT = 745_000, 4096


def weighted_sum(weight, count):
    b = Builder()
    b.output("total", weight * b.bit("x", count).sum())
    return compile_program(b.build(), methods=["integers"], proof_seconds=0).compiled


def totals_of_ones(compiled, folder, runs):
    client = Client.generate(compiled, folder / "c", folder / "s", insecure_seed=0)
    client.encrypt([{"x": 1}] * runs, folder / "inputs", insecure_seed=1)
    Server(compiled, folder / "s").evaluate(folder / "inputs", folder / "results")
    return [run["total"] for run in client.decrypt(folder / "results")]


@pytest.mark.parametrize(("weight", "count"), [(WEIGHT, COUNT), (-(7**7), 901)])
def test_a_wide_sum_of_ones_is_right(tmp_path, weight, count):
    compiled = weighted_sum(weight, count)
    assert compiled.log2_perr <= -128
    assert totals_of_ones(compiled, tmp_path, 8) == [weight * count] * 8


@pytest.mark.long
def test_the_declared_bias_is_met_from_both_sides(tmp_path, monkeypatch):
    compiled = Compiled.read(BIASED)
    for guard in ("refuse_unless", "refuse_if_biased"):
        monkeypatch.setattr(Judged, guard, lambda *_: None)
    monkeypatch.setattr(Compiled, "_refuse_if_wrong", lambda *_: None)
    totals = totals_of_ones(compiled, tmp_path, runs := 24)
    wrong = sum(total != WEIGHT * COUNT for total in totals)
    assert 0.4 < 2**compiled.log2_perr < 0.6
    # Three and a half standard errors.
    assert 3 < wrong < runs - 3


def test_a_stored_program_with_a_bias_gets_no_keys_and_does_not_run(tmp_path):
    compiled = Compiled.read(BIASED)
    with pytest.raises(NegativeAnswer, match="compile it again"):
        Client.generate(compiled, tmp_path / "c", tmp_path / "s")
    with pytest.raises(NegativeAnswer, match="roundings of this program add up"):
        Server(compiled, tmp_path / "s")


def test_powers_of_two_have_no_bias():
    b = Builder()
    b.output("y", b.bit("x", 7).sum())
    compiled = compile_program(b.build(), methods=["integers"]).compiled
    assert {points.bias for points in compiled.summary.worst().points.values()} == {0}


@pytest.mark.long
def test_the_retest_of_a_wide_sum_takes_few_samples():
    result = retest(weighted_sum(WEIGHT, COUNT), seed=0)
    assert result.passed and [node.samples for node in result.nodes] == [32]
