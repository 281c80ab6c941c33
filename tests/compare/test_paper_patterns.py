import math

import numpy as np
import pytest
from rig import AverageBench, typical_variance
from toy_sets import cjp_set

from orpheus.assessment import assess_probe
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.parameters import Gaussian, TUniform

CASES = [
    ("gadget", 11, {"norm": 16}),
    ("large_lut", 5, {"terms": 84}),
    ("transistor", 17, {}),
    ("to_uint8", 16, {}),
]


def search(pattern, p, arguments):
    return parameter_generation(
        "tfhe-rs", "reference", pattern, "2^-128", p, arguments=arguments, runners_up=0, hints=False
    )


@pytest.mark.parametrize(("pattern", "p", "arguments"), CASES)
def test_the_search_spends_its_whole_budget(pattern, p, arguments):
    assessment = search(pattern, p, arguments).assessment
    assert -134 < assessment.log2_perr <= -128
    assert assessment.security_bits >= 128


@pytest.mark.long
@pytest.mark.parametrize(("pattern", "p", "arguments"), CASES)
def test_every_probe_has_its_predicted_noise_on_ciphertexts(pattern, p, arguments):
    """The searched set, cut to a short n: insecure, and quick."""
    found = search(pattern, p, arguments).parameters
    short = ParameterSet(found.pattern, found.arguments, {**found.values, "n": 48}, found.noise)
    by_key = [
        probed_errors(short.circuit, AverageBench(short.noise, seed), 50) for seed in range(3)
    ]
    for name, probe in short.circuit.probes.items():
        errors = np.concatenate([errors[name] for errors in by_key])
        # 1,200 samples have an error of 0.04.
        assert np.mean(errors**2) / typical_variance(probe) == pytest.approx(1, abs=0.2), name
        assert probe.margin is None or np.abs(errors).max() < probe.margin.width


def test_large_lut_takes_every_weight_at_its_largest():
    found = search("large_lut", 17, {"terms": 61})
    probes = {probe.name: probe.variance for probe in found.assessment.probes}
    assert probes["after_dot_product"] / probes["after_rotation"] == pytest.approx(8**2 * 61)


def test_transistor_adds_the_registers_noise_of_the_thesis():
    """Equation 6.3: cells × ((p − 1)/2)² × the variance of a fresh cell."""
    found = search("transistor", 17, {}).parameters
    noisy = {**found.noise, "key_schedule": Gaussian(44), "whitening": Gaussian(46)}
    loud = ParameterSet(found.pattern, found.arguments, {**found.values, "n": 16}, noisy)
    errors = probed_errors(loud.circuit, NativeBench(loud.noise, 0), 100)
    rotation = assess_probe(loud.circuit.probes["substituted"]).variance
    for name, expected in [
        ("keyed", 7 * rotation + 64 * 8**2 * 4.0**-20),
        ("keystream", rotation + 32 * 8**2 * 4.0**-18),
    ]:
        assert assess_probe(loud.circuit.probes[name]).variance == pytest.approx(expected)
        assert np.mean(errors[name] ** 2) / expected == pytest.approx(1, abs=0.2)


def test_a_transistor_round_fails_with_any_of_its_16_bootstraps():
    assessment = search("transistor", 17, {}).assessment
    assert assessment.log2_perr_block == pytest.approx(assessment.log2_perr + math.log2(16))


def test_a_converted_block_is_as_clean_as_the_default_keys_own_bootstrap():
    default = cjp_set(n=918, N=2048, lwe_noise=TUniform(45, 64), glwe_noise=TUniform(17, 64), p=16)
    own = assess_probe(default.circuit.probes["after_rotation"], plain=True).log2_sigma
    assert load_pattern("to_uint8").bind({"p": 16})["out_log2_sigma"] == math.floor(100 * own) / 100
    block = search("to_uint8", 16, {}).parameters.circuit.probes["block"]
    assert assess_probe(block).log2_sigma <= own


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("gadget", "2^-40", 16), "must be odd"),
        (("large_lut", "2^-40", 9), "odd prime"),
        (("large_lut", "2^-40", 2), "odd prime"),
        (("large_lut", "2^-40", 17, "--arg", "terms=0"), "terms must be from 1"),
        (("transistor", "2^-40", 16), "P = 17"),
        (("to_uint8", "2^-40", 64, "--message-modulus", 8), "message modulus 2 or 4"),
        (("to_uint8", "2^-40", 16, "--arg", "out_degree=1000"), "a power of two"),
    ],
)
def test_a_wrong_argument_is_named(orpheus, words, message):
    run = orpheus("parameter_generation", "tfhe-rs", "reference", *words)
    assert run.status == 2
    assert message in run.err
