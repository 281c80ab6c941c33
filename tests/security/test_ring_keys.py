"""A key under a ring secret has four bits more than the level, and is judged as a ring key."""

import json
from pathlib import Path

import numpy as np
import pytest

from orpheus.assessment import assess
from orpheus.audit import audit
from orpheus.circuit import load_pattern, pattern
from orpheus.generation import parameter_generation
from orpheus.operators import Encoding, decryption, encryption
from orpheus.parameter_file import read_parameters
from orpheus.parameters import Range
from orpheus.search.problem import secure_set
from orpheus.security import LweInstance, SecurityLevel, ring_security_of, security_of
from orpheus.storage.places import bundled

SHIPPED = [path for kind in ("aes", "stream") for path in bundled("models", kind).glob("*.json")]


def assert_at_level(keys, level):
    assert any(key.degree > 1 for key in keys)
    for key in keys:
        assert key.security.bits >= level + (4 if key.degree > 1 else 0), key
        assert (key.ring_security is not None) == (key.degree > 1)
        assert (key.ring_security or key.security).bits >= level


@pytest.mark.parametrize("path", sorted(SHIPPED), ids=lambda path: path.stem)
def test_the_shipped_sets(path):
    assert_at_level(assess(read_parameters(path)).keys, 128)


def test_the_examples_constant():
    (result,) = audit(bundled("examples/drop_in/src/parameters.rs")).sets
    assert_at_level(result.assessment.keys, 128)


@pytest.mark.parametrize(
    ("library", "name", "p", "level", "noise"),
    [
        ("tfhe-rs", "cjp", 4, 80, "gaussian"),
        ("tfhe-rs", "cjp", 4, 128, "tuniform"),
        ("tfhe-rs", "cjp", 4, 256, "gaussian"),
        ("tfhe-rs", "public_key", 16, 128, "gaussian"),
        ("tfhe-rs", "circuit_bootstrap", 4, 128, "gaussian"),
    ],
)
def test_a_search(library, name, p, level, noise):
    options = {"security": level, "noise": noise, "runners_up": 0, "hints": False}
    found = parameter_generation(library, "reference", name, -40, p, **options)
    assert_at_level(found.assessment.keys, level)
    for key in found.assessment.keys:
        written = found.to_json()["keys"][key.name]["ring_security_bits"]
        assert written == (key.ring_security and key.ring_security.bits)
        if key.degree == 1 and noise == "gaussian":
            assert key.security.bits < level + 1


def test_openfhes_ring_modulus():
    values = {"N": 1024, "Q_bits": 26, "coarse_steps": 600, "fine_steps": 1}
    values |= {"pbs_base_log": 7, "pbs_level": 3, "fine_base_log": 7, "fine_level": 3}
    values |= {"ks_base": 32, "ks_level": 3}
    assert_at_level(assess(secure_set(load_pattern("ginx"), {}, values, SecurityLevel())).keys, 128)


def test_a_plain_view_of_a_ring_secret_is_a_ring_key():
    @pattern
    def flattened(c, p):
        ring = c.ring_secret("glwe")
        flat = c.subring_secret("flat", ring, "flat_N", degrees=Range(1, 1))
        decryption(encryption(c, flat, Encoding(p)), Encoding(p))

    found = secure_set(flattened, {"p": 4}, {"k": 1, "N": 1024, "flat_N": 1}, SecurityLevel())
    (key,) = assess(found).keys
    assert key.security.bits >= 132 and key.ring_security.bits >= 128


def test_tfhe_rs_curve_is_the_same_for_both():
    rule = SecurityLevel("tfhe-rs")
    assert rule.noise(2048, 64, 2048) == rule.noise(2048, 64)


def test_an_array_of_degrees_gets_each_ones_noise():
    rule = SecurityLevel()
    both = rule.variance(1024, 64, np.array([1, 1024]))
    alone = [float(rule.variance(1024, 64, degree)) for degree in (1, 1024)]
    assert list(both) == pytest.approx(alone, rel=1e-12, abs=0)
    assert both[0] < both[1]


def test_the_command_judges_a_ring_key_as_one(orpheus):
    words = "security", 2048, "--log2-sigma", 13.918
    plain = orpheus(*words, "--format", "json").json
    ring = orpheus(*words, "--ring-degree", 512, "--format", "json").json
    assert ring["estimator_bits"] == plain["estimator_bits"] == plain["security_bits"] > 128
    assert ring["security_bits"] == pytest.approx(plain["security_bits"] - 4)
    assert ring["security_bits"] == ring_security_of(LweInstance(2048, 13.918), 512).bits
    assert "attacks on the ring" in orpheus(*words, "--ring-degree", 512).out


def test_a_ring_keys_curve(orpheus):
    line = orpheus("security", "--curve", 128, "--ring-degree", 256, "--format", "json").json
    for n in (768, 1024, 2048):
        assert 132 < security_of(LweInstance(n, line["intercept"] + line["slope"] * n)).bits < 135


def test_a_stored_set_is_audited_by_the_estimators_figure(orpheus):
    file = json.loads(bundled("models/stream/transistor-128.json").read_text())
    file["noise"]["pbs"]["log2_sigma"] = 13.918
    Path("old.json").write_text(json.dumps(file))
    run = orpheus("audit", "old.json", "--format", "json")
    assert run.status == 0, run.err
    assert run.json["keys"]["pbs"]["ring_security_bits"] < 128 < run.json["security_bits"]


def test_a_matching_level_is_no_weaker_by_either_figure():
    for bits, ring_bits in ((134.7, 130.7), (124.1, 124.1), (130.0, 128.5)):
        rule = SecurityLevel.matching(bits, ring_bits)
        plain = security_of(LweInstance.with_noise(900, rule.noise(900, 64))).bits
        ring = security_of(LweInstance.with_noise(2048, rule.noise(2048, 64, 2048))).bits
        assert bits <= plain < bits + 0.1
        assert ring_bits + 4 <= ring < ring_bits + 4.1
