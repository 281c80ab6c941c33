"""Failures at 2^-40 cannot be counted, so margins are narrowed until they can."""

import numpy as np
import pytest
from toy_sets import cjp_set, failure_of

from orpheus.circuit import Margin
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.whole_runs import execute
from orpheus.operators import Encoding
from orpheus.parameters import Gaussian


def wrong_results(parameters, keys, samples):
    """The share of real bootstraps that decrypt to another message."""
    circuit, encoding, wrong = parameters.circuit, Encoding(parameters.arguments["p"]), 0
    (start,) = circuit.loops
    for seed in range(keys):
        bench = NativeBench(parameters.noise, seed)
        bench.parallel = True
        inputs = bench.noiseless(start.form, bench.random.choice(encoding.plaintexts, samples))
        result = execute(circuit, bench, {start: inputs})[circuit.loop_end(start)]
        wrong += np.sum(np.abs(bench.errors(result)) > 1 / (2 * encoding.period))
    return wrong / (keys * samples)


def average_rate(parameters):
    """Many keys are counted here, where a claim is for a heavy one."""
    probe = parameters.circuit.probes["before_rotation"]
    return 2 ** probe.margin.average_log2_perr(
        probe.wire.noise.variance, probe.wire.noise.key_spread
    )


@pytest.mark.parametrize(("switch", "n"), [("centered", 96), ("standard", 48)])
def test_bootstraps_fail_as_often_as_predicted(switch, n):
    parameters = cjp_set(n=n, p=32, switch=switch, ks=(6, 2), lwe_noise=Gaussian(44))
    predicted = average_rate(parameters)
    assert 2**-8 < predicted < 2**-6
    assert wrong_results(parameters, 100, 200) / predicted == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("switch", "n"), [("centered", 160), ("standard", 80)])
def test_an_odd_modulus_fails_no_more_than_its_worst_window(switch, n):
    parameters = cjp_set(n=n, p=29, switch=switch, ks=(6, 2), lwe_noise=Gaussian(44))
    counted = wrong_results(parameters, 30, 300)
    assert 0.75 * 2 ** failure_of(parameters, plain=True) < counted
    assert counted < average_rate(parameters) <= 2 ** failure_of(parameters)


@pytest.mark.parametrize("log2_rate", [-6, -9, -12])
def test_the_tails_are_gaussian_at_a_real_sets_shares(log2_rate, errors_and_variance):
    errors, variance = errors_and_variance
    width = np.sqrt(variance / Margin(1.0).budget(log2_rate))
    expected = len(errors) * 2.0**log2_rate
    assert (
        abs(np.sum(np.abs(errors) > width) - expected) < 3.5 * np.sqrt(expected) + 0.04 * expected
    )


@pytest.fixture(scope="module")
def errors_and_variance():
    parameters = cjp_set(n=200, N=128, ks=(5, 2), lwe_noise=Gaussian(46), p=2)
    nodes, errors = parameters.circuit.nodes, []
    for seed in range(100):
        bench = NativeBench(parameters.noise, seed)
        bench.parallel = True
        batch = bench.noiseless(nodes["keyswitch"].inputs[0].form, np.zeros(2500, np.uint64))
        (batch,) = nodes["keyswitch"].operator.run(bench, batch)
        (batch,) = nodes["modulus_switch"].operator.run(bench, batch)
        # Before the body is rounded the error is continuous; a dither restores that.
        errors.append(bench.errors(batch) + bench.random.uniform(-0.5, 0.5, 2500) / 256)
    variance = parameters.circuit.probes["before_rotation"].wire.noise.variance
    return np.concatenate(errors), variance + 2 / (12 * 256**2)
