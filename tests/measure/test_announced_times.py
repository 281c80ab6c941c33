"""Announced times against the times that follow, on a clock that only the work advances."""

import time
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from toy_sets import cjp_set

from orpheus.circuit import ParameterSet, pattern
from orpheus.cli import output
from orpheus.libraries import openfhe, outside
from orpheus.libraries.tfhe_rs import TfheRs
from orpheus.measure.retest import retest
from orpheus.operators import Encoding, decryption, encryption
from orpheus.operators.dot_product import DotProduct
from orpheus.parameters import Gaussian
from orpheus.progress import until


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for name in ("perf_counter", "monotonic"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    return clock


def padded_set(clock):
    @dataclass(frozen=True)
    class Padded(DotProduct):
        """Like dense packing, whose call does far more than its ciphertexts' share."""

        def clear_run(self, *inputs):
            return list(inputs)

        def run(self, bench, *inputs):
            clock.now += 1
            with bench.clock():
                clock.now += len(inputs[0]) / 2048
            return list(inputs)

    @pattern
    def padded(c, p: int):
        x = encryption(c, c.lwe_secret("lwe"), Encoding(p))
        decryption(c.apply(Padded(x.form.secret, 1.0), x, name="padded")[0], Encoding(p))

    return ParameterSet(padded, {"p": 2}, {"n": 256}, {"fresh": Gaussian(50)})


def test_a_retest_announces_the_work_that_a_step_leaves_off_its_clock(clock):
    said = []
    retest(
        padded_set(clock), n_tests=640, seed=0, announce=lambda text: said.append((text, clock.now))
    )
    ((text, start),) = said
    assert clock.now - start > 100
    assert float(text.split()[2]) == pytest.approx(clock.now - start, rel=0.05)


def test_a_retest_s_progress_follows_its_time_and_not_its_steps(monkeypatch):
    parameters, seen = cjp_set(n=32), []
    plan = TfheRs().plan_retest(parameters, 8)
    monkeypatch.setattr(
        TfheRs, "plan_retest", lambda *_: type(plan)(50, plan.memory_bytes, (1, 1, 1, 1, 46))
    )
    retest(parameters, n_tests=8, seed=0, progress=lambda *step: seen.append(step))
    assert len(plan.steps) == 5 and plan.seconds == sum(plan.steps)
    assert seen == [(2, 100), (4, 100), (6, 100), (8, 100), (100, 100)]


@pytest.mark.parametrize("runs", [8, 64, 8192])
def test_an_outside_program_s_plan_counts_its_keys_and_its_probes(clock, runs):
    def start(parameters, count, seed, limit_s):
        # Keys take 3 s. Each run takes 50 ms, of which 1 ms is timed.
        clock.now += 3 + 0.05 * count
        return SimpleNamespace(ms=1.0)

    plan = outside.OutsideProgram.plan_retest(SimpleNamespace(_run=start), cjp_set(), runs)
    assert plan.seconds == pytest.approx(outside.KEYS * 3 + 0.05 * runs)


@pytest.mark.parametrize("slowness", [1, 10])
def test_openfhe_s_plan_follows_the_machine(clock, monkeypatch, slowness):
    def run_gates(sets, count):
        clock.now += slowness * (5 + 0.03 * count)
        return [openfhe.Gates([slowness * 30.0] * count, [], 0)]

    monkeypatch.setattr(openfhe, "run_gates", run_gates)
    monkeypatch.setattr(openfhe, "interpreter", lambda: "python")
    plan = openfhe.OpenFhe().plan_retest(cjp_set(), 1200)
    assert plan.seconds == pytest.approx(slowness * (openfhe.KEYS * 5 + 0.03 * 1200))


def test_the_time_left_starts_anew_with_each_job(clock, capsys):
    with output.progress("measure") as progress:
        for seconds in (1000, 20):
            for done in (1, 2, 3, 4):
                clock.now += seconds
                progress(done, 4)
    assert capsys.readouterr().err.splitlines()[-3] == "measure: 2/4, 40 s left"


def test_steps_of_uneven_length_announce_no_time(clock, capsys):
    with output.progress("cells", is_even=False) as progress:
        for done, seconds in enumerate((1, 20, 900), 1):
            clock.now += seconds
            progress(done, 3)
    assert capsys.readouterr().err.splitlines() == ["cells: 1/3", "cells: 2/3", "cells: 3/3"]


def test_the_time_left_stops_at_the_time_limit(clock, capsys):
    with output.progress("measuring") as progress:
        limited = until(300, progress)
        for done in (1, 2):
            clock.now += 20
            limited(done, 720)
    assert capsys.readouterr().err.splitlines()[-1] == "measuring: 2/15, 260 s left"
