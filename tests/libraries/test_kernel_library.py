"""The kernel as the library `orpheus`: the three commands, its limits, and its versions."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_sets import cjp_set, failure_of, unrolled

from orpheus import _native
from orpheus.circuit import load_pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.circuit.outline import explain_pattern
from orpheus.cost import load_cost_model
from orpheus.cost.model import unpriced
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.kernel import bench
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.measure.race import race
from orpheus.measure.retest import retest
from orpheus.parameter_file import read_parameters
from orpheus.search import Space
from orpheus.search.space import variants

SMALL = ["--range", "N=512:1024", "--range", "k=2:2", "--range", "pbs_level=1:1", "--n_tests", "1"]


def test_the_three_commands_and_an_audit(orpheus):
    assert (
        orpheus("data_generation", "orpheus", "box", "cjp", 4, "--max_n_sets", 6, *SMALL).status
        == 0
    )
    table = pd.read_csv("datasets/orpheus/box/cjp.csv")
    assert set(table["library_version"]) == {f"vkernel.{_native.KERNEL_REVISION}"}
    for probe in ("after_keyswitch", "before_rotation", "after_rotation"):
        excess = table[f"log2_sigma.{probe}"] - table[f"predicted_log2_sigma.{probe}"]
        assert 0 < np.abs(excess).max() < 0.5
    assert orpheus("training_cost_model", "orpheus", "box", "cjp").status == 0
    assert (
        orpheus(
            "parameter_generation", "orpheus", "box", "cjp", 40, 4, "--output", "set.json"
        ).status
        == 0
    )
    file = json.loads(Path("set.json").read_text())
    assert (file["library"], read_parameters("set.json").pattern.backend) == ("orpheus", "orpheus")
    audited = orpheus("audit", "set.json", "--machine", "box", "--format", "json").json
    assert audited["log2_perr"] == pytest.approx(file["log2_perr"], abs=1e-9)
    assert audited["predicted_ms"] == pytest.approx(file["predicted_ms"], rel=1e-3)


@pytest.mark.parametrize("name", sorted({*bundled_patterns()} - {"cggi", "ginx"}))
def test_the_reference_model_prices_every_bundled_pattern(name):
    pattern, arguments = load_pattern(name).on("orpheus"), explain_pattern(name).arguments
    outlines = [each.outline for each in variants(pattern, arguments, Space())]
    pricing = load_cost_model("orpheus", "reference", name).pricing().completed(outlines)
    assert not [missing for outline in outlines for missing in unpriced(outline, pricing)]


@given(
    base_log=st.integers(4, 32),
    level=st.integers(1, 4),
    k=st.integers(1, 4),
    log2_degree=st.integers(8, 16),
)
def test_a_set_for_the_kernel_holds_on_tfhe_rs_too(base_log, level, k, log2_degree):
    stock = cjp_set(n=600, k=k, N=1 << log2_degree, pbs=(base_log, min(level, 53 // base_log)))
    own = stock.on("orpheus")
    assert min(own.circuit.keys["pbs"].rotation_noise().values()) > 0
    assert failure_of(stock) - 1e-9 <= failure_of(own) <= 0.998 * failure_of(stock)


def test_a_retest_and_a_race_run_on_the_library_that_is_named(monkeypatch):
    asked, real = set(), _native.KeyswitchKey
    monkeypatch.setattr(
        _native, "KeyswitchKey", lambda *given: asked.add(given[-1]) or real(*given)
    )
    assert (
        retest(cjp_set(p=2), library="orpheus", n_tests=32, seed=0).evidence.wrong_decryptions == 0
    )
    assert asked == {True}
    asked.clear()
    race([cjp_set().on("orpheus")], library="tfhe-rs")
    assert asked == {False}


@pytest.mark.parametrize("gadget", [(3, 8), (33, 1), (27, 2)])
def test_a_gadget_that_the_kernel_would_run_with_more_noise_is_refused(gadget):
    with pytest.raises(InputError, match="pbs_base_log"):
        retest(cjp_set(pbs=gadget), library="orpheus")


@given(
    bits=st.integers(2, 4),
    base_log=st.integers(12, 26),
    k=st.integers(1, 4),
    log2_degree=st.integers(8, 15),
)
def test_a_multi_bit_set_fails_no_more_often_than_on_tfhe_rs(bits, base_log, k, log2_degree):
    stock = cjp_set(n=600, k=k, N=1 << log2_degree, pbs=(base_log, 2), grouping=bits)
    terms = [each.circuit.keys["pbs"].rotation_noise() for each in (stock, stock.on("orpheus"))]
    assert sum(terms[1].values()) == pytest.approx(sum(terms[0].values()))


def searched(p, **how):
    request = "orpheus", "reference", "cjp", "2^-128", p
    return parameter_generation(*request, runners_up=0, hints=False, **how).parameters


def test_a_large_table_keeps_a_small_ring_and_a_third_of_the_key():
    found, classic = searched(64), searched(64, space=Space(choices={"unrolling": 1}))
    assert found.values["pbs_extension"] * found.values["N"] == classic.values["N"] == 8192
    assert found.key_bytes < classic.key_bytes / 3


@pytest.mark.parametrize("p", [16, 64])
def test_a_limit_on_the_keys_counts_both_gadgets(p):
    most = searched(p).key_bytes - 1
    assert searched(p, max_key_mb=most / 1e6).key_bytes <= most


def test_an_export_is_never_unrolled(orpheus):
    search = "parameter_generation", "orpheus", "reference", "cjp", "2^-128", 64
    assert orpheus(*search, "--format", "tfhe-json").json["polynomial_size"] == 8192
    assert orpheus(*search, "--format", "rust", "--choice", "unrolling=2").status == 2


@pytest.mark.parametrize(("bits", "extension"), [(2, 1), (3, 4)])
def test_the_bench_times_an_unrolled_set(bits, extension):
    parameters = unrolled(cjp_set(n=31, ks=(5, 4)), bits, body=(20, 1), extension=extension)
    result = bench(parameters, batch=3, rounds=2)
    assert result.decryptions == 2 * (5 + 5 + 3)
    assert result.key_bytes > parameters.circuit.keys["pbs"].size_bytes > 0


def test_a_multi_bit_set_runs_on_the_kernel():
    evidence = retest(cjp_set(grouping=2, p=2), library="orpheus", n_tests=32, seed=0).evidence
    assert (evidence.decryptions, evidence.wrong_decryptions) == (32, 0)


@pytest.mark.parametrize("gadget", [(4, 4), (3, 6), (2, 10), (7, 3), (5, 4), (9, 2), (1, 20)])
def test_the_cost_model_knows_which_keyswitch_keys_are_rounded(gadget):
    parameters = cjp_set(n=900, ks=gadget).on("orpheus")
    node, bench = parameters.circuit.nodes["keyswitch"], NativeBench(parameters.noise, 0)
    (output,) = node.operator.run(
        bench, *node.operator.noiseless_inputs(bench, 1, node.inputs[0].form)
    )
    is_wide = bool((output.ciphertexts[0, :-1] % 2**32).any())
    work = {each.subroutine: each.amount for each in node.operator.work()}
    assert is_wide == (work["kernel_keyswitch_wide_multiply"] > 0)


@pytest.mark.parametrize("library", ["orpheus", "tfhe-rs"])
@pytest.mark.parametrize(("name", "p"), [("aes_cbs", 2), ("hippogryph", 17)])
def test_a_ring_below_degree_256_is_searched_only_on_request(library, name, p):
    def degrees(**ranges):
        found = variants(load_pattern(name).on(library), {"p": p}, Space(ranges))
        return {each.choices.get("lwe_N") for each in found}

    assert degrees() - {None} == {256}
    assert degrees(lwe_N=(32, 64)) == {32, 64}


def test_only_the_patterns_that_use_the_kernel_go_stale_with_it(orpheus):
    measure = "data_generation", "tfhe-rs", "box"
    ring = "circuit_bootstrap", 2, "--n_tests", 1, "--range", "N=512:512", "--max_n_sets"
    assert orpheus(*measure, *ring, 1).status == 0
    path = "datasets/tfhe-rs/box/circuit_bootstrap.csv"
    table = pd.read_csv(path)
    assert set(table["library_version"]) == {f"v1.8.2+kernel.{_native.KERNEL_REVISION}"}
    table.assign(library_version="v1.8.2").to_csv(path, index=False)
    assert orpheus(*measure, "cjp", 4, "--max_n_sets", 1, *SMALL).status == 0
    assert "was measured with library version 1.8.2," in orpheus(*measure, *ring, 2).err


def test_a_program_cannot_take_the_kernels_name(tmp_path):
    (program := tmp_path / "orpheus").touch()
    with pytest.raises(InputError, match="built-in orpheus: rename it"):
        load_library(str(program))


@pytest.mark.long
@pytest.mark.parametrize(("name", "status"), [("portable", 0), ("emulated512", 0), ("sse9", 2)])
def test_the_engine_computes_aes_on_the_instructions_that_are_named(name, status):
    tiny = Path(__file__).parents[1] / "aes/samples/tiny-insecure-cbs.json"
    command = [sys.executable, "-c", "from orpheus.cli import main; main()", "aes", "bench"]
    run = subprocess.run(
        [*command, "--parameters", tiny, "--unchecked"],
        env=os.environ | {"ORPHEUS_INSTRUCTIONS": name},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    assert ("checked against AES" in run.stdout) if status == 0 else ("ORPHEUS_INSTR" in run.stderr)


def test_a_set_for_the_kernel_is_exported_and_holds_on_tfhe_rs(orpheus):
    request = ["orpheus", "reference", "cjp", "2^-128", 16, "--message-modulus=4"]
    assert orpheus("parameter_generation", *request, "--format=rust", "--output=set.rs").status == 0
    judged = orpheus("audit", "set.rs", "--format=json")
    assert judged.status == 0 and judged.json["log2_perr"] <= -128
