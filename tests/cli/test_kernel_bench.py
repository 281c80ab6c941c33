"""`orpheus kernel bench`, on toy sets. No test depends on a time."""

import json
from pathlib import Path

import pytest
from toy_sets import cjp_set

from orpheus import _native, kernel
from orpheus.errors import InputError
from orpheus.libraries import kernel_race
from orpheus.libraries.tfhe_formats import shipped_set, to_rust, to_tfhe_json
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import Gaussian

TOY = cjp_set(n=16)


def own_file(parameters):
    return json.dumps(ParameterFile.of(parameters).to_json())


def bench(orpheus, text, *options):
    Path("set").write_text(text)
    return orpheus("kernel", "bench", "--parameters", "set", *options)


@pytest.mark.parametrize("form", [own_file, to_tfhe_json, to_rust])
def test_a_file_of_each_form_is_timed_and_decrypted(orpheus, form):
    run = bench(orpheus, form(TOY), "--batch", 3, "--format", "json")
    assert run.status == 0, run.err
    result = run.json
    assert all(result[f"{name}_ms"] > 0 for name in ("single", "batch", "tfhe_rs"))
    assert result["batch_speedup"] == result["tfhe_rs_ms"] / result["batch_ms"]
    assert result["single_speedup"] == result["tfhe_rs_ms"] / result["single_ms"]
    assert result["decryptions"] == 15 * (5 + 5 + 3)
    # 16 GGSWs of 4 polynomials, and 1024 rows of 17 narrow words, padded to 32.
    assert result["key_bytes"] == 16 * 4 * 256 * 8 + 1024 * 32 * 4


def test_a_multi_bit_set_is_timed_with_all_its_ggsws(orpheus):
    struct = json.loads(to_tfhe_json(TOY))
    del struct["modulus_switch_noise_reduction_params"]
    struct |= {"grouping_factor": 4, "deterministic_execution": False}
    run = bench(orpheus, json.dumps(struct), "--batch", 2, "--format", "json")
    assert run.status == 0, run.err
    assert run.json["key_bytes"] == 4 * 16 * 4 * 256 * 8 + 1024 * 32 * 4


def test_the_table_for_people(orpheus):
    run = bench(orpheus, own_file(TOY))
    assert run.status == 0
    assert "In a batch of 16" in run.out
    assert "390, all right" in run.out


@pytest.mark.parametrize("build", ["tuned", "portable"])
def test_it_names_the_build_of_its_baseline(orpheus, monkeypatch, build):
    monkeypatch.setattr(_native, "BUILD", build)
    run = bench(orpheus, own_file(TOY), "--format", "json")
    assert (run.json["build"], "make install" in run.err) == (build, build == "portable")


def test_the_call_takes_a_set_and_reports_each_round():
    seen = []
    result = kernel.bench(TOY, batch=2, rounds=2, progress=lambda *step: seen.append(step))
    assert (result.decryptions, seen) == (24, [(1, 2), (2, 2)])


def test_an_error_in_the_progress_callback_stops_the_call():
    with pytest.raises(ZeroDivisionError):
        kernel.bench(TOY, progress=lambda done, total: 1 / 0)


def test_the_default_is_tfhe_rs_own_and_a_name_is_run_as_shipped(monkeypatch):
    monkeypatch.setattr(kernel, "race_kernel", lambda name, struct, *rest: struct)
    assert kernel.bench() == shipped_set("PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128")
    with_drift = "V1_0_PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128"
    assert kernel.bench(with_drift.lower()) == shipped_set(with_drift)


def test_a_wrong_decryption_is_an_answer_of_no(orpheus):
    run = bench(orpheus, own_file(cjp_set(n=16, lwe_noise=Gaussian(60))), "--format", "json")
    assert (run.status, run.out) == (1, "")
    assert "wrong decryptions" in run.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--batch", 0], "from 1 to 1024"),
        (["--batch", 1025], "from 1 to 1024"),
        (["--parameters", "PARAM_MESSAGE_2_CARRY_9"], "the nearest names"),
        (["--parameters", "missing.json"], "missing.json"),
        (["--parameters", "DEFAULT_PARAMETERS"], "give a shortint set"),
        (["--parameters", "hippogryph-128"], "the pattern cjp"),
    ],
)
def test_bad_options(orpheus, options, cause):
    run = orpheus("kernel", "bench", *options)
    assert run.status == 2
    assert cause in run.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (own_file(cjp_set(pbs=(3, 8))), "noisier than tfhe-rs"),
        (own_file(cjp_set(p=5)), "not a power of two"),
        (f"[{to_tfhe_json(TOY)}, {to_tfhe_json(cjp_set())}]", "holds 2 sets"),
    ],
)
def test_bad_files(orpheus, text, cause):
    run = bench(orpheus, text)
    assert run.status == 2
    assert cause in run.err


def test_keys_that_do_not_fit_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(kernel_race, "available_bytes", lambda: 10**8)
    with pytest.raises(InputError, match=r"needs 0\.4 GB"):
        kernel.bench()
