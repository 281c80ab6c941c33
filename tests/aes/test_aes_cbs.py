"""The engine's second method, circuit bootstrapping: vectors, shapes, files and noise."""

import json
from pathlib import Path

import numpy as np
import pytest
from aes.conftest import Parties
from aes.test_aes_vectors import BLOCKS, EXPANSIONS, KEYS, NIST_KEY, NIST_PLAINTEXT, oracle
from cbs_sets import cbs_set
from cryptography.hazmat.primitives.ciphers import modes
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus import aes
from orpheus.aes.parameters import parameter_path
from orpheus.ciphers.rijndael import mix_columns_terms
from orpheus.errors import InputError
from orpheus.parameter_file import read_parameters

SAMPLES = Path(__file__).parent / "samples"
TINY = SAMPLES / "tiny-insecure-cbs.json"


@pytest.fixture(scope="module")
def tiny():
    """Also what the fixture `changed` starts from, in this module."""
    return TINY


@pytest.fixture(scope="module")
def parties(tmp_path_factory):
    return Parties.generate(TINY, tmp_path_factory.mktemp("cbs"), seed=0)


def gadgets(**pairs):
    return {
        f"{key}_{part}": value
        for key, pair in pairs.items()
        for part, value in zip(("base_log", "level"), pair, strict=True)
    }


def gaussian(log2_sigma, log2_q=64):
    return {"distribution": "gaussian", "log2_sigma": log2_sigma, "log2_q": log2_q}


@pytest.mark.parametrize("expansion", EXPANSIONS)
def test_fips_197_and_sp_800_38a(parties, expansion):
    server, block = parties.server(NIST_KEY, expansion), "3243f6a8885a308d313198a2e0370734"
    ciphertext = parties.enciphered(server, bytes.fromhex(block))
    assert ciphertext.hex() == "3925841d02dc09fbdc118597196a0b32"
    ciphertext = bytes.fromhex("874d6191b620e3261bef6864990db6ce 9806f66b7970fdff8617187bb9fffdff")
    iv = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
    assert parties.transciphered(server, iv, ciphertext) == NIST_PLAINTEXT[:32]


@pytest.mark.parametrize("expansion", EXPANSIONS)
@pytest.mark.parametrize(
    ("length", "ciphertext"),
    [(24, "dda97ca4864cdfe06eaf70a0ec0d7191"), (32, "8ea2b7ca516745bfeafc49904b496089")],
)
def test_fips_197_with_longer_keys(parties, expansion, length, ciphertext):
    server, block = parties.server(bytes(range(length)), expansion), bytes(range(0, 256, 17))
    assert parties.enciphered(server, block).hex() == ciphertext


@settings(max_examples=6)
@given(key=KEYS, iv=BLOCKS, data=st.binary(max_size=40), expansion=st.sampled_from(EXPANSIONS))
def test_random_keys_and_data(parties, key, iv, data, expansion):
    ciphertext = oracle(key, modes.CTR(iv), data)
    assert parties.transciphered(parties.server(key, expansion), iv, ciphertext) == data


def test_every_input_of_the_sbox(parties):
    # Under the zero key, the first round substitutes the plaintext itself.
    key, data = bytes(16), bytes(range(256))
    assert parties.enciphered(parties.server(key), data) == oracle(key, modes.ECB(), data)


def test_a_counter_that_wraps(parties):
    iv, data = b"\xff" * 15 + b"\xfe", NIST_PLAINTEXT[:47]
    ciphertext = oracle(NIST_KEY, modes.CTR(iv), data)
    assert parties.transciphered(parties.server(NIST_KEY, threads=9), iv, ciphertext) == data


@pytest.mark.parametrize(
    ("values", "noise"),
    [
        ({"k": 2, "N": 256, "lwe_N": 64, "n": 64}, {}),
        ({"N": 256} | gadgets(selector=(4, 3), pbs=(15, 2), trace=(10, 4)), {}),
        (gadgets(selector=(12, 1), pbs=(12, 3), trace=(12, 3), scheme_switch=(13, 3)), {}),
        ({}, {"ks": {"distribution": "tuniform", "bound_log2": 30, "log2_q": 64}}),
        ({"keyswitch": "lwe", "n": 37} | gadgets(ks=(4, 4)), {"ks": gaussian(2, 32)}),
        ({"unrolling": 2} | gadgets(pbs=(15, 2), pbs_body=(24, 1)), {}),
        ({"unrolling": 3, "k": 2, "N": 256} | gadgets(pbs=(15, 2), pbs_body=(14, 2)), {}),
    ],
)
def test_every_shape_of_parameters(changed, new_parties, values, noise):
    parties, block = new_parties(changed(values, noise)), NIST_PLAINTEXT[:16]
    server = parties.server(NIST_KEY, "server")
    assert parties.enciphered(server, block) == oracle(NIST_KEY, modes.ECB(), block)


@pytest.mark.parametrize(
    ("values", "noise", "message"),
    [
        ({"n": 48}, {}, "multiple of lwe_N"),
        ({"lwe_N": 128, "n": 128}, {}, "must divide"),
        ({"lwe_N": 16}, {}, "lwe_N is 16"),
        ({"N": 96}, {}, "power of two"),
        ({"k": 16, "N": 16384, "n": 16384}, {}, "8 GiB"),
        (gadgets(pbs=(33, 1)), {}, "at most 32"),
        ({"unrolling": 4}, {}, "unrolling is 4"),
        ({"unrolling": 2}, {}, "pbs_body_base_log is missing"),
        ({"unrolling": 2, "pbs_extension": 2} | gadgets(pbs_body=(24, 1)), {}, "extended"),
        (gadgets(selector=(32, 2)), {}, "selector"),
        (gadgets(selector=(1, 33)), {}, "selector_level is 33"),
        ({}, {"ks": gaussian(4.0, 32)}, "log2_q of ks"),
    ],
)
def test_a_set_that_cannot_run_is_refused(changed, new_parties, values, noise, message):
    with pytest.raises(InputError, match=message):
        new_parties(changed(values, noise))


def test_an_insecure_set_is_not_run_unasked(orpheus, tmp_path):
    run = orpheus("aes", "bench", "--parameters", TINY)
    assert run.status != 0
    assert "--unchecked" in run.err


def test_the_other_methods_files_are_refused(parties, new_parties):
    other = new_parties(SAMPLES / "tiny-insecure.json")
    other.server(NIST_KEY)
    with pytest.raises(InputError, match="key"):
        aes.Server(parties.folder / "server.key", other.folder / "aes.key.tfhe")


def test_a_damaged_server_key_is_refused(parties, tmp_path):
    parties.server(NIST_KEY)
    whole = bytearray((parties.folder / "server.key").read_bytes())
    whole[len(whole) // 2] ^= 1
    for content, message in [(whole, "damaged"), (whole[: len(whole) // 3], "short")]:
        (tmp_path / "server.key").write_bytes(content)
        with pytest.raises(InputError, match=message):
            aes.Server(tmp_path / "server.key", parties.folder / "aes.key.tfhe")


@pytest.mark.parametrize("sample", ["version-1-cbs", "version-1-ring", "unrolled"])
def test_stored_keys_still_work(tmp_path, sample):
    folder, iv, data = SAMPLES / sample, bytes(16), b"sixteen bytes..."
    (tmp_path / "input").write_bytes(oracle(NIST_KEY, modes.CTR(iv), data))
    server = aes.Server(folder / "server.key", folder / "aes.key.tfhe")
    server.transcipher(iv, tmp_path / "input", tmp_path / "output.tfhe")
    aes.Client(folder / "client.key").decrypt(tmp_path / "output.tfhe", tmp_path / "output")
    assert (tmp_path / "output").read_bytes() == data


def test_the_engines_noise_is_the_patterns(changed):
    # The keyswitch and the modulus switch share the critical probe here, so neither can hide.
    # The look-up is quiet, or its own scatter would drown what they add.
    values = {"N": 128, "k": 2} | gadgets(ks=(3, 3), pbs=(23, 1), selector=(4, 3))
    path = changed(values)
    probes = read_parameters(path).circuit.probes
    runs = [aes.probe_noise(path, unchecked=True, seed=seed) for seed in range(6)]
    measured = {name: np.mean([run[name] ** 2 for run in runs]) for name in runs[0]}
    declared = {name: probes[name].wire.noise.variance for name in measured}
    assert len(runs[0]["before_rotation"]) == probes["before_rotation"].count == 1280
    assert measured["after_lookup"] / declared["after_lookup"] == pytest.approx(1, abs=0.15)
    # The sum is declared for the noisiest bit of MixColumns and of a round key.
    average_sum = lookups_in_an_average_bit() * declared["after_lookup"]
    assert measured["after_xor"] / average_sum == pytest.approx(1, abs=0.15)
    assert measured["after_xor"] < declared["after_xor"]
    for name in ("after_keyswitch", "before_rotation"):
        added = (measured[name] - measured["after_xor"]) / (declared[name] - declared["after_xor"])
        assert added == pytest.approx(1, abs=0.15), name


def test_the_sample_is_the_declared_pattern():
    circuit = read_parameters(TINY).circuit
    assert [circuit.nodes[name].repeat for name in ("rotation", "lookup")] == [1280, 160]
    counts = {name: probe.count for name, probe in circuit.probes.items() if probe.margin}
    assert counts == {"before_rotation": 1280, "decryption": 128}
    with pytest.raises(InputError, match="P = 2"):
        cbs_set({"p": 17}, pattern="aes_cbs")


@pytest.mark.parametrize("exponent", [40, 128])
def test_a_shipped_set_meets_its_name(orpheus, exponent):
    path = parameter_path(f"aes-cbs-{exponent}")
    result = orpheus("audit", path, "--format", "json")
    assert result.status == 0
    assert result.json["security_bits"] >= 128
    assert result.json["log2_perr"] <= -exponent
    assert json.loads(path.read_text())["targets"]["log2_perr"] == -exponent


@pytest.mark.long
def test_the_shipped_set_at_full_size():
    path = parameter_path("aes-cbs-128")
    probes, errors = read_parameters(path).circuit.probes, aes.probe_noise(path, seed=0)
    declared = {name: probes[name].wire.noise.variance for name in errors}
    # The pattern budgets for the noisiest bit, and the probe sees them all.
    average_sum = declared["after_lookup"] * lookups_in_an_average_bit()
    expected = {
        "after_lookup": declared["after_lookup"],
        "after_xor": average_sum,
        "before_rotation": declared["before_rotation"] - declared["after_xor"] + average_sum,
    }
    for name, variance in expected.items():
        ratio = np.mean(errors[name] ** 2) / variance
        assert ratio == pytest.approx(1, abs=3 * np.sqrt(2 / len(errors[name])) + 0.05), name


def lookups_in_an_average_bit():
    """Over the ten rounds' inputs, under round keys that the server expands."""
    words = [set()] * 4
    for index in range(4, 40):
        words.append(words[-4] ^ (words[-1] if index % 4 else {index}))
    mixed = np.mean([len(terms) for terms in mix_columns_terms()])
    # The first round's input is fresh.
    return 9 / 10 * mixed + np.mean([len(word) for word in words])
