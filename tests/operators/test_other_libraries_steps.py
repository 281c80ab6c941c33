"""The steps of `cggi` that tfhe-rs lacks, against ciphertexts that numpy computes."""

from dataclasses import replace

import numpy as np
import pytest
from float_torus import rotation_errors, table_keyswitch_errors
from toy_sets import cjp_set

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.errors import InputError
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_rs import whole_runs
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.parameters import Gaussian


def cggi_set(*, n=48, N=64, pbs=(6, 4), ks=(2, 8), log2_sigmas=(24, 24), **arguments):
    values = {"n": n, "k": 1, "N": N, "pbs_base_log": pbs[0], "pbs_level": pbs[1]}
    values |= {"ks_base_log": ks[0], "ks_level": ks[1], "modulus_switch": "standard"}
    noise = dict(zip(("pbs", "ks"), map(Gaussian, log2_sigmas), strict=True))
    return ParameterSet(load_pattern("cggi"), {"p": 2, **arguments}, values, noise)


def assert_leads(terms, term, share):
    assert terms[term] > share * sum(terms.values())


def measured_over_predicted(operator, errors, term, keys, count, share=0.9):
    assert_leads(operator.added_noise(), term, share)
    random = np.random.default_rng(0)
    squares = [np.mean(errors(operator.key, random, count) ** 2) for _ in range(keys)]
    return np.mean(squares) / sum(operator.added_noise().values())


@pytest.mark.parametrize(
    ("lwe", "glwe"),
    [
        ("ternary", "ternary"),
        ("ternary", "gaussian:3.19"),
        ("sparse:16", "sparse:32"),
        ("block:3", "binary"),
    ],
)
@pytest.mark.parametrize(
    ("term", "shape"),
    [("key_noise", {"pbs": (8, 2), "log2_sigmas": (45, 24)}), ("rounding", {"pbs": (14, 1)})],
    ids=["key_noise", "rounding"],
)
def test_a_rotation_by_another_secret(lwe, glwe, term, shape):
    nodes = cggi_set(lwe_secret=lwe, glwe_secret=glwe, **shape).circuit.nodes
    ratio = measured_over_predicted(nodes["blind_rotation"].operator, rotation_errors, term, 30, 4)
    assert ratio == pytest.approx(1, abs=0.2)


def test_a_rotation_with_truncated_digits():
    operator = cggi_set(pbs=(8, 2), rotation_digits="truncated").circuit.nodes["blind_rotation"]
    ratio = measured_over_predicted(operator.operator, rotation_errors, "truncation", 60, 8)
    assert ratio == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("glwe", ["binary", "ternary"])
@pytest.mark.parametrize(
    ("term", "shape"),
    [("key_noise", {"ks": (2, 8), "log2_sigmas": (24, 52)}), ("rounding", {"ks": (3, 3)})],
    ids=["key_noise", "rounding"],
)
def test_a_keyswitch_that_picks_rows(glwe, term, shape):
    parameters = cggi_set(n=16, keyswitch_rows="every_multiple", glwe_secret=glwe, **shape)
    operator = parameters.circuit.nodes["keyswitch"].operator
    ratio = measured_over_predicted(operator, table_keyswitch_errors, term, 150, 30)
    assert ratio == pytest.approx(1, abs=0.2)


def test_under_binary_secrets_it_is_the_loop_that_tfhe_rs_runs():
    shape = {"n": 600, "N": 2048, "pbs": (23, 1), "ks": (3, 5)}
    ours = cggi_set(log2_sigmas=(14, 40), **shape).circuit
    theirs = cjp_set(switch="standard", p=2, **shape).circuit
    for node in ("keyswitch", "modulus_switch", "blind_rotation"):
        terms = [each.nodes[node].operator.added_noise() for each in (ours, theirs)]
        assert terms[0] == pytest.approx(terms[1], rel=1e-9, abs=0)


def test_a_gaussian_secret_has_no_rotation():
    with pytest.raises(InputError, match="no noise formula for a rotation by a gaussian"):
        cggi_set(lwe_secret="gaussian:3.19")


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
def test_our_libraries_do_not_claim_to_run_it(library):
    assert "other_rotation" in load_library(library).limits.objection(cggi_set().circuit)


@pytest.mark.parametrize(
    "arguments",
    [
        {"lwe_secret": "ternary", "glwe_secret": "gaussian:3.19"},
        {"lwe_secret": "sparse:16", "glwe_secret": "sparse:32"},
        {"lwe_secret": "block:3"},
        {"rotation_digits": "truncated"},
        {"glwe_secret": "ternary", "log2_q": 40, "lwe_log2_q": 64},
    ],
    ids=str,
)
@pytest.mark.parametrize(("gadget", "log2_ratio"), [((8, 3), -22), ((18, 1), -38)])
def test_the_run_that_a_retest_makes_of_such_a_rotation(arguments, gadget, log2_ratio):
    parameters = cggi_set(n=24, N=128, pbs=gadget)
    log2_q = arguments.get("log2_q", 64)
    noise = {**parameters.noise, "pbs": Gaussian(log2_q + log2_ratio, log2_q)}
    parameters = replace(parameters, arguments={"p": 2, **arguments}, noise=noise)
    circuit, squares = parameters.circuit, []
    for seed in range(40):
        errors = whole_runs.probed_errors(circuit, NativeBench(noise, seed), 2)
        assert len(errors["after_rotation"]) == 16
        squares.append(errors["after_rotation"] ** 2)
    variance = circuit.probes["after_rotation"].wire.noise.variance
    assert np.mean(squares) / variance == pytest.approx(1, abs=0.25)
