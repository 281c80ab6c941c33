"""Formulas read a secret's moments: real ciphertexts under secrets that are not uniform bits."""

from functools import partialmethod

import numpy as np
import pytest
from cbs_sets import cbs_set
from toy_sets import cjp_set

from orpheus.assessment import assess
from orpheus.circuit import Circuit, load_pattern
from orpheus.errors import InputError
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.parameters import TERNARY, Gaussian, SecretDistribution
from orpheus.search.problem import secure_set
from orpheus.security import SecurityLevel
from orpheus.security.instance import NotJudged

LIGHT = SecretDistribution("light", (0, 0, 0, 1))


def with_secrets(monkeypatch, kind, distribution):
    declare = partialmethod(getattr(Circuit, kind), distribution=distribution)
    monkeypatch.setattr(Circuit, kind, declare)


def measured_over_predicted(parameters, node, term, keys, samples, share=0.9):
    stand_in = StandIn.within(parameters.circuit.nodes[node], key_bytes=1e5)
    terms, squares = stand_in.node.operator.added_noise(), []
    assert terms[term] > share * sum(terms.values())
    for seed in range(keys):
        bench = NativeBench(parameters.noise, seed)
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, samples))
        squares.append(np.mean(bench.errors(output) ** 2))
    return np.mean(squares) / sum(stand_in.operator.added_noise().values())


@pytest.mark.parametrize("distribution", [TERNARY, LIGHT], ids=lambda each: each.name)
@pytest.mark.parametrize(
    ("kind", "node", "shape"),
    [
        ("ring_secret", "keyswitch", {"ks": (4, 3), "lwe_noise": Gaussian(30)}),
        ("ring_secret", "blind_rotation", {"pbs": (12, 1), "N": 256}),
        ("lwe_secret", "modulus_switch", {"switch": "standard", "n": 600}),
    ],
)
def test_the_classic_steps(monkeypatch, distribution, kind, node, shape):
    with_secrets(monkeypatch, kind, distribution)
    ratio = measured_over_predicted(cjp_set(**shape), node, "rounding", 40, 100)
    assert ratio == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("distribution", [TERNARY, LIGHT], ids=lambda each: each.name)
@pytest.mark.parametrize(
    ("node", "changes", "samples"),
    [
        ("trace", {"trace": (11, 2)}, 4),
        ("scheme_switch", {"scheme_switch": (12, 2)}, 30),
        ("lookup", {"selector": (4, 3)}, 80),
    ],
)
def test_the_steps_of_circuit_bootstrapping(monkeypatch, distribution, node, changes, samples):
    with_secrets(monkeypatch, "ring_secret", distribution)
    parameters = cbs_set({"p": 256, "outputs": 1}, **changes)
    ratio = measured_over_predicted(parameters, node, "rounding", 40, samples)
    assert ratio == pytest.approx(1, abs=0.15)


def test_no_level_is_claimed_for_another_secret(monkeypatch):
    with_secrets(monkeypatch, "lwe_secret", LIGHT)
    with pytest.raises(NotJudged, match="light secret is not judged"):
        assess(cjp_set())
    with pytest.raises(NotJudged, match="light secret is not judged"):
        secure_set(load_pattern("linear"), {"p": 8}, {"n": 600}, SecurityLevel())


def test_a_rotation_by_a_ternary_secret_is_not_taken_for_tfhe_rss(monkeypatch):
    with_secrets(monkeypatch, "lwe_secret", TERNARY)
    assert "other_rotation" in load_library("tfhe-rs").limits.objection(cjp_set().circuit)
    with pytest.raises(InputError, match="takes a binary secret"):
        cjp_set(grouping=2)


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
@pytest.mark.parametrize("distribution", [TERNARY, SecretDistribution.parse("gaussian:3.19")])
def test_the_ffts_error_grows_with_the_secret(monkeypatch, distribution, library):
    with_secrets(monkeypatch, "ring_secret", distribution)
    parameters = cjp_set(pbs=(27, 1), N=512, k=2, glwe_noise=Gaussian(2)).on(library)
    terms = parameters.circuit.keys["pbs"].rotation_noise()
    ratio = measured_over_predicted(parameters, "blind_rotation", "fft", 10, 100, share=0.6)
    assert ratio < 1.1 and ratio * sum(terms.values()) == pytest.approx(terms["fft"], rel=0.3)
