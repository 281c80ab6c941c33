"""`configuration --trace` and `--keep`."""

import math
from pathlib import Path

import pytest
import traces
from traces import bootstrap, watch

from orpheus.assessment import assess
from orpheus.audit.readers import read_configuration
from orpheus.cost import load_cost_model
from orpheus.generation.configuration import configuration
from orpheus.libraries.tfhe_formats.configuration import compute_set, configuration_to_rust
from orpheus.parameter_file.words import to_words

DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
WHOLE = "V1_8_META_PARAM_CPU_2_2_KS_PBS_PKE_TO_SMALL_ZKV2_TUNIFORM_2M128"
KS32 = "PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128"
SEARCH = "configuration", "orpheus", "reference", "2^-128"
WITH_SIDE_KEYS = """
use tfhe::shortint::parameters::*;
fn config() -> Config {
    ConfigBuilder::with_custom_parameters(PARAM_MESSAGE_2_CARRY_2_KS_PBS)
        .use_dedicated_compact_public_key_parameters((
            PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
            PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        ))
        .enable_compression(COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128)
        .build()
}
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("main.rs").write_text(WITH_SIDE_KEYS)


def trace(name=DEFAULT, notes=None, **each):
    """Ten seconds of bootstraps, one after another."""
    old = read_configuration(name)
    key = watch(2 * old.arguments["p"], 2 * old.values["N"], int(old.arguments["norm"]))
    records = [bootstrap(start=2 * at, seconds=1, error=at / 1e4, **each) for at in range(10)]
    return traces.write(
        Path("run.trace"), traces.notes(to_words(old) | (notes or {})), key, *records
    )


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
def test_the_run_is_priced_before_and_after(orpheus, library):
    run = orpheus(
        "configuration",
        library,
        "reference",
        "2^-128",
        "--trace",
        trace(),
        "--format=json",
        "--output=new.json",
    )

    def in_reference_operations(library, parameters):
        model = load_cost_model(library, "reference", "cjp")
        (pace,) = model.pace_ms.values()
        return model.predicted_ms(parameters) / pace

    before = in_reference_operations("tfhe-rs", read_configuration(DEFAULT))
    after = in_reference_operations(library, compute_set(read_configuration("new.json")))
    assert run.json["watched_s"] == 10 and run.json["predicted_s"] < 10
    assert run.json["predicted_s"] == pytest.approx(10 * after / before)
    assert "with this set" in orpheus(*SEARCH, "--trace=run.trace").out


def test_batches_are_priced_as_batches():
    alone, batched = (configuration(*SEARCH[1:], trace=trace(width=w)) for w in (1, 8))
    assert batched.parameters.arguments["together"] == 8
    assert batched.run.predicted_s < 0.95 * alone.run.predicted_s


def test_wide_batches_get_a_multi_bit_key_unless_ciphertexts_are_kept():
    asked = {"trace": trace(width=8)}
    found = configuration(*SEARCH[1:], **asked).parameters
    assert found.values["grouping"] > 1
    assert "MultiBitPBSParameters" in configuration_to_rust(found)
    kept = configuration(*SEARCH[1:], **asked, keep=read_configuration(DEFAULT))
    assert kept.parameters.values["grouping"] == 1


def test_the_set_suits_the_program():
    def arguments(*words, **each):
        return configuration(*SEARCH[1:], trace=trace(*words, **each)).parameters.arguments

    assert (arguments(level=1)["norm"], arguments(level=12)["norm"]) == (5, 12)
    one_bit = arguments("V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128")
    assert (one_bit["p"], one_bit["message_modulus"], one_bit["norm"]) == (4, 2, 3)
    assert arguments(notes={"has_compression": "true"})["compression"]


@pytest.mark.parametrize("name", [DEFAULT, KS32, "main.rs"])
def test_the_secrets_stay_and_the_old_ciphertexts_meet_the_target(name):
    old = read_configuration(name)
    found = configuration("tfhe-rs", "reference", "2^-128", keep=old, security="tfhe-rs")
    new = found.parameters
    for kept in {
        "k",
        "N",
        "keyswitch_bits",
        "packing_k",
        "packing_N",
        "public_n",
    } & old.values.keys():
        assert new.values[kept] == old.values[kept]
    paths = {probe.name: probe.log2_perr for probe in assess(new).critical_probes}
    assert max(paths.values()) <= -128 and "after_keeping" in paths
    assert (paths.keys() >= {"after_kept_casting", "before_kept_decompression"}) == (
        name == "main.rs"
    )
    assert any(f"--range n={old.values['n']}" in warning for warning in found.warnings)


def test_noisier_old_ciphertexts_cost_more_and_are_remembered(orpheus):
    """The old set's own rotation is far noisier than a search would make it."""
    noisy = (
        "--choice=keyswitch_bits=64",
        "--range=pbs_base_log=22",
        "--range=pbs_level=1",
        "--range=N=2048",
    )
    assert orpheus(*SEARCH, *noisy, "--output=old.json").status == 0
    free = configuration(*SEARCH[1:], keep=read_configuration(DEFAULT)).parameters
    assert orpheus(*SEARCH, "--keep=old.json", "--output=new.json").status == 0
    new = read_configuration("new.json")
    old_output = read_configuration("old.json").circuit.keys["pbs"].rotation_noise()
    assert new.arguments["kept_log2_sigma"] == pytest.approx(
        64 + math.log2(sum(old_output.values())) / 2, abs=0.25
    )
    assert new.arguments["kept_log2_sigma"] > free.arguments["kept_log2_sigma"]
    third = configuration(*SEARCH[1:], keep=new).parameters
    assert third.arguments["kept_log2_sigma"] == new.arguments["kept_log2_sigma"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("--keep", DEFAULT, "--security", 192), 1, "no new set can raise"),
        (("--keep", DEFAULT, "--range", "N=4096"), 2, "need N = 2048"),
        (("--keep", DEFAULT, "--choice", "keyswitch_bits=32"), 2, "need keyswitch_bits = 64"),
        (("--keep", DEFAULT, "--message-modulus", 2), 2, "leave out --message-modulus"),
        (("--keep", WHOLE), 2, "no search covers"),
        (("--keep", "aes-cbs-128"), 2, "no search covers"),
        (("--keep", KS32, "--trace", "run.trace"), 2, "the set that the program runs under"),
        (("--keep", DEFAULT, "--trace", "run.trace"), 2, "the watched key has compression"),
        (("--trace", "probed.trace"), 2, "no watched bootstrap"),
        (("--trace", "main.rs"), 2, "not a probe trace"),
    ],
)
def test_a_mistake_is_named(orpheus, words, status, cause):
    trace(notes={"has_compression": "true"})
    traces.write(Path("probed.trace"), traces.noisy("sum", [0.001, 0.002]))
    run = orpheus(*SEARCH, *words)
    assert (run.status, cause in " ".join(run.err.split())) == (status, True), run.err
