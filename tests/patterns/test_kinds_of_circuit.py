"""The bundled and example patterns, from measurement to a retest on real ciphertexts."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from executables import ROOT
from rig import AverageBench, typical_variance

from orpheus.circuit import load_pattern
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.search import Space
from orpheus.search.problem import secure_set
from orpheus.security import SecurityLevel


def main_job(orpheus, pattern, p, *options, ranges=()):
    where = "tfhe-rs", "here", pattern
    runs = [
        orpheus("data_generation", *where, p, "--max_n_sets=6", "--n_tests=2", *ranges),
        orpheus("training_cost_model", *where),
        orpheus(
            *("parameter_generation", *where, "2^-40", p, *options, *ranges),
            *("--retest", "--seed=1", "--n_tests=64", "--runners-up=0", "--format=json"),
        ),
    ]
    assert [run.status for run in runs] == [0, 0, 0], [run.err for run in runs]
    result = runs[-1].json
    assert result["security_bits"] >= 128
    assert result["log2_perr"] <= -40
    assert result["measured"]["log2_perr"] == pytest.approx(result["log2_perr"], rel=0.1)
    assert result["measured"]["wrong_decryptions"] == 0
    return result


def test_no_bootstrap_at_all(orpheus):
    result = main_job(orpheus, "linear", 256, "--norm=1000")
    # Decryption tolerates 1/512 of the torus, which is 7.14 σ at 2^-40.
    most_log2_sigma = 64 - math.log2(512 * 7.1436 * 1000)
    n = result["values"]["n"]
    needed = [SecurityLevel().noise(each, 64).log2_sigma for each in (n, n - 1)]
    assert needed[0] <= most_log2_sigma < needed[1]


@pytest.mark.long
def test_a_new_pattern_in_under_30_lines(orpheus):
    path = ROOT / "examples/one_lookup.py"
    assert len(path.read_text().splitlines()) < 30
    main_job(orpheus, path, 2, "--norm=3", ranges=["--range=N=256:1024"])


def test_a_new_operator(orpheus):
    result = main_job(orpheus, ROOT / "examples/new_operator.py", 32, "--norm=10")
    assert result["probes"]["decryption"]["shares"]["compression.rounding"] > 0.3


def test_a_chain_keeps_its_bounds_and_pays_for_tighter_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    rings = Space({"k_1": (1, 2), "N_1": (1024, 2048), "k_2": (1, 4), "N_2": (512, 2048)})

    def best(**bounds):
        return parameter_generation(
            "tfhe-rs",
            "reference",
            "chain",
            40,
            8,
            arguments=bounds,
            space=rings,
            runners_up=0,
            hints=False,
        )

    loose = best(in_log2_sigma=40, out_log2_sigma=56)
    for bounds in ({"in_log2_sigma": 56}, {"out_log2_sigma": 40}):
        arguments = {"in_log2_sigma": 40, "out_log2_sigma": 56} | bounds
        tight = best(**arguments)
        sigmas = {probe.name: probe.log2_sigma for probe in tight.assessment.probes}
        assert sigmas["input"] == arguments["in_log2_sigma"]
        assert sigmas["output"] <= arguments["out_log2_sigma"]
        assert tight.assessment.log2_perr <= -40
        assert tight.predicted_ms > loose.predicted_ms


def test_a_chain_s_formula_matches_real_ciphertexts_at_every_probe():
    stage = {"k_{}": 2, "N_{}": 512, "n_{}": 600, "pbs_{}_base_log": 18, "pbs_{}_level": 1}
    stage |= {"ks_{}_base_log": 4, "ks_{}_level": 3}
    values = {name.format(i): value for name, value in stage.items() for i in (1, 2)}
    values |= {"k_2": 4, "N_2": 256, "modulus_switch": "centered"}
    arguments = {"p": 3, "norm": 2, "second_p": 2, "in_log2_sigma": 55}
    parameters = secure_set(load_pattern("chain"), arguments, values, SecurityLevel(100))
    # Cut to a short n, it is insecure and quick.
    parameters = replace(parameters, values={**parameters.values, "n_1": 64, "n_2": 64})
    errors = probed_errors(parameters.circuit, AverageBench(parameters.noise, 1), 200)
    for name, probe in parameters.circuit.probes.items():
        ratio = np.mean(errors[name] ** 2) / typical_variance(probe)
        # 1,600 samples have an error of 0.035.
        assert ratio == pytest.approx(1, abs=0.16), name


def test_the_manual_s_pattern_is_the_example():
    page = (ROOT / "docs/writing-a-pattern.md").read_text()
    body = Path(ROOT / "examples/one_lookup.py").read_text().partition("@pattern")[2]
    assert body in page
