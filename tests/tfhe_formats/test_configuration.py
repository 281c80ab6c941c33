"""A whole configuration: emitted, compiled, run on FheUint64, and audited again."""

import shutil
import subprocess
from pathlib import Path

import pytest
from manual import ROOT

from orpheus.audit import audit
from orpheus.generation.configuration import configuration
from orpheus.libraries.tfhe_formats.configuration import configuration_to_rust, sizes

STOCK = "V1_8_META_PARAM_CPU_2_2_KS_PBS_PKE_TO_SMALL_ZKV2_TUNIFORM_2M128"
EMIT = "configuration", "tfhe-rs", "reference", "2^-128"


@pytest.fixture(scope="module")
def emitted():
    options = {"public_key": True, "compression": True, "security": "tfhe-rs"}
    return configuration("tfhe-rs", "reference", "2^-128", **options).parameters


@pytest.mark.long
def test_it_compiles_computes_and_has_its_stated_sizes(emitted, rustc, tmp_path):
    (tmp_path / "parameters.rs").write_text(configuration_to_rust(emitted))
    program = rustc(Path(shutil.copy(ROOT / "benchmarks/configuration.rs", tmp_path / "main.rs")))
    printed = subprocess.check_output([program], text=True).splitlines()
    real = {name: float(value) for _, name, value in map(str.split, printed)}
    assert real["seconds_to_decompress_and_decrypt"] > 0
    # Each of an integer's blocks has a header, and a list has one.
    headers = {"fhe_uint64": 32 * 130, "stored_fhe_uint64": 16 * 130}
    headers |= {"fhe_uint64_in_a_long_list": 70}
    for name, size in sizes(emitted).items():
        assert 0 <= real[name] - size <= headers.get(name, 400) + size / 1000, name


def test_no_key_or_ciphertext_is_larger_than_the_stock_one(emitted):
    stock = sizes(audit(STOCK).sets[1].stated.parameters)
    assert all(size <= stock[name] for name, size in sizes(emitted).items())


@pytest.mark.parametrize(
    "options",
    [
        "--message-modulus 2 --public-key --compression --noise tuniform",
        "--public-key --cast-to big",
        "--compression",
        "",
    ],
)
def test_the_audit_reads_it_back_from_rust_and_from_json(orpheus, options):
    found = orpheus(*EMIT, *options.split(), "--format", "json", "--output", "c.json").json
    assert found["log2_perr"] <= -128 and found["security_bits"] >= 128
    assert not [each for each in found["warnings"] if "reaches no" in each]
    assert audit("c.json").holds
    Path("c.rs").write_text(configuration_to_rust(audit("c.json").sets[0].stated.parameters))
    result = audit("c.rs")
    assert result.holds, result.unjudged
    assert result.security_bits == pytest.approx(found["security_bits"], abs=0.02)
    assert result.sets[-1].assessment.to_json()["probes"].keys() >= {
        name for name, probe in found["probes"].items() if probe["margin"]
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*EMIT, "--message-modulus", 8), "2 or 4"),
        ((*EMIT, "--bootstraps", 0), "start at 1"),
        (("configuration", "./mine", "reference", "2^-128"), "tfhe-rs or orpheus"),
    ],
)
def test_a_mistake_is_named(orpheus, words, cause):
    run = orpheus(*words)
    assert (run.status, cause in run.err) == (2, True), run.err
