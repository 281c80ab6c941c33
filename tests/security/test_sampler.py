"""Keys are judged by the noise that tfhe-rs really draws, and by every attack that it invites."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from security.test_table import recorded

from orpheus import _native
from orpheus.assessment import assess
from orpheus.circuit.bench import as_rows
from orpheus.parameter_file import read_parameters
from orpheus.parameters import Gaussian, TUniform
from orpheus.security import LweInstance, SecurityLevel, security_of, security_table
from orpheus.security.judge import with_exact_noise
from orpheus.security.other_attacks import BKW_BELOW_GAP, arora_gb_bits, bkw_bits
from orpheus.security.sampler import ANY_RING, bias_bits, parity_attack_bits
from orpheus.storage.places import bundled


def real_samples(noise, secret, count):
    """Encryptions of zero from a real keyswitch key: the digit 1 picks out one row, negated."""
    size, rows = 256, []
    inputs = np.zeros((size, size + 1), np.uint64)
    inputs[np.arange(size), np.arange(size)] = 2**60
    for seed in range(count // size):
        recipe = np.zeros(size, np.uint64), secret, noise.sampler, seed
        key = _native.KeyswitchKey((size, len(secret)), (4, 1), 64, recipe)
        rows.append(as_rows(key.apply(inputs, False), size))
    return np.concatenate(rows)


@pytest.mark.parametrize("noise", [*map(Gaussian, (49, 51.5, 52, 53, 55, 58.27)), TUniform(59)])
def test_the_share_of_even_errors_is_as_derived(noise):
    secret = np.ones(2, np.uint64)
    rows = real_samples(noise, secret, 2**17)
    is_even = (rows[:, -1] - rows[:, :-1] @ secret) % 2 == 0
    bias = 0 if isinstance(noise, TUniform) else 2 ** -bias_bits(noise.log2_sigma)
    assert 2 * is_even.mean() - 1 == pytest.approx(bias, abs=4.5 / np.sqrt(len(rows)))


def test_a_key_past_the_bound_really_falls_modulo_two():
    n, noise = 321, Gaussian(58.27)
    secret = np.random.default_rng(0).integers(2, size=n, dtype=np.uint64)
    equations = [int("".join(map(str, row)), 2) for row in real_samples(noise, secret, 2**12) % 2]
    wanted, random = int("".join(map(str, secret)), 2), np.random.default_rng(1)

    def solved():
        pivots = {}
        for index in random.permutation(len(equations)):
            equation = equations[index]
            while equation > 1 and equation.bit_length() in pivots:
                equation ^= pivots[equation.bit_length()]
            if equation > 1:
                pivots[equation.bit_length()] = equation
            if len(pivots) == n:
                break
        found = 0
        for length in sorted(pivots):
            parity = ((pivots[length] >> 1 & found).bit_count() + pivots[length]) % 2
            found |= parity << length - 2
        return found

    assert any(solved() == wanted for _ in range(600))
    assert security_table().security(LweInstance(n, 58.27)).bits > 128
    assert security_of(LweInstance(n, 58.27)).bits < 1


@given(st.integers(256, 2000), st.floats(48, 52), st.integers(0, 10))
def test_the_parity_attack_is_monotonic(n, log2_sigma, log2_degree):
    bits = parity_attack_bits(n, log2_sigma, 2**log2_degree)
    assert parity_attack_bits(n + 1, log2_sigma, 2**log2_degree) >= bits
    assert parity_attack_bits(n, log2_sigma + 0.1, 2**log2_degree) <= bits
    assert parity_attack_bits(n, log2_sigma, 2 ** (log2_degree + 1)) <= bits


@pytest.mark.parametrize("distribution", ["gaussian", "tuniform"])
@pytest.mark.parametrize(("log2_q", "degree"), [(16, 1), (21, 1), (32, 32), (64, 1), (64, 64)])
@pytest.mark.parametrize("level", [80, 128, 192, 256, "tfhe-rs"])
def test_generated_noise_stands_every_attack(level, log2_q, degree, distribution):
    rule, dimensions = SecurityLevel(level, distribution), np.arange(256, 3000)
    usable = dimensions[rule.variance(dimensions, log2_q, degree) < 1]
    for n in map(int, [*usable[:20], *usable[::97]]):
        found = security_of(LweInstance.with_noise(n, rule.noise(n, log2_q, degree)), degree)
        assert found.bits >= (131.5 if level == "tfhe-rs" else level), n


def test_a_levelled_set_stays_inside_the_bound_and_the_old_one_fails_the_audit(orpheus):
    words = "parameter_generation", "tfhe-rs", "reference", "linear", "2^-128", 2
    file = orpheus(*words, "--format", "json").json
    assert 51.9 < file["noise"]["fresh"]["log2_sigma"] <= 52
    for n, log2_sigma in ((321, 58.27), (2048, 52.1)):
        file["values"]["n"], file["noise"]["fresh"]["log2_sigma"] = n, log2_sigma
        Path("old.json").write_text(json.dumps(file))
        run = orpheus("audit", "old.json", "--format", "json")
        assert (run.status, run.json["keys"]["fresh"]["attack"]) == (1, "parity")
        assert "over the sampler's bound of 2^52" in run.err


def test_the_commands_say_so(orpheus):
    run = orpheus("security", 321, "--log2-sigma", 58.27, "--format", "json")
    assert run.json["security_bits"] < 1 < 128 < run.json["estimator_bits"]
    assert "f64" in run.err
    assert not orpheus("security", 800, "--log2-sigma", 46.7).err
    plain = orpheus("security", 576, "--log2-sigma", 51.883, "--format", "json").json
    ring = orpheus("security", 576, "--log2-sigma", 51.883, "--ring-degree", 64, "--format", "json")
    assert ring.json["security_bits"] < 90 < 128 < plain["security_bits"]

    assert "sampler" in orpheus("security", "--curve", 128).out
    curve = orpheus("security", "--curve", 128, "--format", "json").json
    first = LweInstance(curve["first_n"], curve["most_log2_sigma"])
    assert security_of(first, ANY_RING).bits >= 128


@pytest.mark.parametrize("path", sorted(bundled("models/aes").glob("*.json")), ids=lambda p: p.stem)
def test_the_shipped_aes_sets_are_inside_the_bound_and_meet_their_names(path):
    found = assess(read_parameters(path))
    assert found.security_bits >= 128.5
    assert found.log2_perr <= -int(path.stem.rpartition("-")[2])
    assert max(key.noise.log2_sigma for key in found.keys) < 51.1


def test_a_level_above_the_seeds_is_warned_of(orpheus):
    words = "parameter_generation", "tfhe-rs", "reference", "linear", "2^-40", 2
    assert "seeds its generator with 128 bits" in orpheus(*words, "--security", 192).err
    assert "seeds its generator" not in orpheus(*words).err
    assert "seeds its generator" in orpheus("security", "--curve", 192).err
    run = orpheus("audit", "PARAM_MESSAGE_2_CARRY_2_KS_PBS", "--security", 130)
    assert "seeds its generator" in run.out


def test_no_attack_of_the_eight_beats_our_figure():
    points = recorded("all_attacks.csv")
    assert len(points) >= 12
    assert {"bkw", "usvp", "dual_hybrid"} <= {point.attack for point in points}
    for point in points:
        ours = with_exact_noise(point.instance)
        assert ours.bits <= point.bits + 0.5, point
        assert ours.attack == "bkw" or ours.bits >= point.bits - 1, point


def test_the_floor_lies_just_under_bkw_at_its_best_modulus():
    least = {}
    for point in recorded("bkw.csv"):
        shape = point.instance.n, point.instance.noise_gap
        least[shape] = min(least.get(shape, np.inf), point.bits)
    for (n, gap), bits in least.items():
        if gap < BKW_BELOW_GAP:
            assert 2 <= bits - bkw_bits(n, gap) <= 8
        else:
            assert bits > security_table().security(LweInstance(n, 64 - gap)).bits + 10


def test_arora_gb_bounds_a_long_key_with_narrow_noise():
    # The estimator at 27a581b gives 277.54 bits for this n, where lattices give less.
    assert arora_gb_bits(2048, 3) == pytest.approx(277.54, abs=0.01)
    found = security_of(LweInstance.with_noise(1400, TUniform(3, 16)))
    assert (found.attack, found.bits) == ("arora-gb", pytest.approx(258.9, abs=0.1))
