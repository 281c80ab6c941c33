"""Claims at 2^-128 against the true tails of a real modulus switch."""

import math
import runpy

import pytest
from manual import ROOT
from toy_sets import cjp_set, failure_of

from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.parameters import Gaussian

Switch = runpy.run_path(str(ROOT / "benchmarks/tails.py"))["Switch"]


@pytest.mark.parametrize(("switch", "n"), [("centered", 900), ("standard", 400)])
def test_a_claim_is_just_above_the_true_tail_of_a_heavy_key(switch, n):
    parameters = cjp_set(n=n, N=2048, p=16, ks=(3, 5), lwe_noise=Gaussian(45), switch=switch)
    key = Switch.of(parameters, math.floor((n + HEAVY_KEY_SCORE * math.sqrt(n)) / 2))
    true = key.saddlepoint_log2_perr()
    assert key.sampled_log2_perr(6000, seed=0) == pytest.approx(true, abs=0.5)
    assert -150 < true <= failure_of(parameters) < true + 6


@pytest.mark.parametrize("norm", [6, 10, 20, 30, 60])
def test_the_slack_that_pays_for_the_worst_plan_is_really_there(norm):
    noise = {"lwe_noise": Gaussian(44), "glwe_noise": Gaussian(2)}
    parameters = cjp_set(n=900, N=2048, p=16, ks=(3, 6), pbs=(24, 1), norm=norm, **noise)
    true = Switch.of(parameters, 450).saddlepoint_log2_perr()
    assert true <= failure_of(parameters) < true + 1.5
