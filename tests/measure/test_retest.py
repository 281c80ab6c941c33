import itertools
import signal
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from executables import heed_ctrl_c
from toy_sets import cjp_set, failure_of

from orpheus.circuit import Form, Noise, ParameterSet, pattern
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs import stages
from orpheus.measure import retest as retest_module
from orpheus.measure.retest import retest
from orpheus.operators import Encoding, blind_rotation, bootstrap_key, keyswitch, keyswitch_key
from orpheus.operators import modulus_switch as switch
from orpheus.operators.dot_product import DotProduct
from orpheus.parameters import Gaussian

#: All three stages have a real share of its noise.
TOY = cjp_set(n=200, pbs=(16, 1), ks=(6, 2), lwe_noise=Gaussian(46), norm=8, p=4)


def test_the_bodys_rounding_in_a_centered_switch_is_no_cause_of_failure():
    """It would add a quarter to this set's variance, nearly all of which is the switch's."""
    parameters = cjp_set(n=16, ks=(4, 6), lwe_noise=Gaussian(20), p=32)
    result = retest(parameters, seed=1, n_tests=8)
    assert result.log2_perr == pytest.approx(result.typical_log2_perr, rel=0.07)


@pytest.mark.long
def test_the_measurement_meets_the_prediction_and_a_seed_repeats_it():
    said = []
    result = retest(TOY, failure_of(TOY), seed=1, n_tests=200, announce=said.append)
    low, high = result.log2_perr_interval
    assert low < failure_of(TOY) < high
    assert high - low < 0.07 * abs(result.log2_perr)
    assert result.passed
    assert (result.evidence.decryptions, result.evidence.wrong_decryptions) == (224, 0)
    assert " s and " in said[0]
    again = stages.precise_noise(TOY, 1)["before_rotation"]
    assert again.variance == pytest.approx(result.evidence.noise["before_rotation"].variance, 1e-3)


@pytest.mark.long
def test_the_announced_time_allows_for_the_draws_that_are_made(monkeypatch):
    # On this clock every draw takes a second.
    monkeypatch.setattr(stages, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    announced, made, draw = stages.precise_seconds(TOY), [], stages.Stage.draw
    monkeypatch.setattr(stages.Stage, "draw", lambda *given: made.append(draw(*given)))
    stages.precise_noise(TOY, 1)
    assert 0.5 < announced / len(made) < 1.5


def test_a_set_that_misses_its_target_fails():
    result = retest(TOY, failure_of(TOY) * 1.2, seed=2, n_tests=32)
    assert "the failure probability is at least" in result.contradictions[0]


def test_wrong_decryptions_are_counted():
    result = retest(cjp_set(p=128), -40, seed=3, n_tests=200)
    assert result.evidence.wrong_decryptions > 20
    assert "decryptions were wrong" in result.contradictions[-1]


class Understated(DotProduct):
    def noise(self, added, *inputs):
        return [Noise.total([inputs[0].noise])]


@pattern
def forgets_its_norm(c, p):
    short, long = c.lwe_secret("lwe"), c.ring_secret("glwe")
    pbs, start = bootstrap_key(c, "pbs", short, long), c.loop(Form(long), Encoding(p).plaintexts)
    (x,) = c.apply(Understated(long, 20), start, name="sum")
    x = switch(keyswitch(x, keyswitch_key(c, "ks", long, short)), pbs, "centered")
    c.close(start, blind_rotation(x, pbs, Encoding(p)))


def test_whole_runs_expose_a_formula_that_the_stages_agree_with():
    values = {name: TOY.values[name] for name in TOY.circuit.ranges}
    result = retest(
        ParameterSet(forgets_its_norm, {"p": 2}, values, TOY.noise), seed=4, n_tests=400
    )
    assert "leaves something out" in result.contradictions[0]


def test_a_set_that_cannot_fit_is_refused_before_it_runs(monkeypatch):
    monkeypatch.setattr(retest_module, "available_bytes", lambda: 2 * 10**9)
    large = replace(TOY, values={**TOY.values, "n": 1100, "N": 65536})
    with pytest.raises(InputError, match=r"needs 3\.5 GB of memory and 2\.0 GB"):
        retest(large)


def test_ctrl_c_stops_native_key_generation():
    # Left alone, this key takes half a minute of one core.
    code = (
        "import numpy, sys; from orpheus import _native\n"
        "bits = numpy.ones(16384, numpy.uint64); print(flush=True)\n"
        "recipe = bits[:1024], bits, ('gaussian', 0.0), 0\n"
        "_native.BootstrapKey((1024, 1, 16384), (9, 1), 64, 1, recipe)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], preexec_fn=heed_ctrl_c, **pipes) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.7)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_a_failure_is_counted_once_and_not_on_every_later_turn():
    parameters = cjp_set(n=96, p=32, ks=(6, 2), lwe_noise=Gaussian(44))
    result = retest(parameters, failure_of(parameters) + 0.3, seed=5, n_tests=12_000)
    counted = result.evidence.wrong_decryptions / result.evidence.decryptions
    assert counted / 2 ** failure_of(parameters) == pytest.approx(1, abs=0.4)
    assert (result.passed, result.worst_probe) == (True, "before_rotation")


def test_an_export_prints_the_verdict_of_its_retest(orpheus):
    request = "parameter_generation", "tfhe-rs", "reference", "cjp", "2^-6", 2, "--security", 80
    run = orpheus(*request, "--retest", "--n_tests", 32, "--seed", 0, "--format", "rust")
    assert (run.status, run.out.startswith("use tfhe")) == (0, True)
    assert "Retest on real ciphertexts: passed" in run.err
    assert "worst probe  before_rotation" in run.err
