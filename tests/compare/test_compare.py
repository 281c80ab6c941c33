import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from orpheus import _native, aes, stream
from orpheus.aes.parameters import STREAMS
from orpheus.circuit import load_pattern
from orpheus.compare import METHODS, compare, pricing, whole_runs
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.parameter_file import read_parameters
from orpheus.program import compile_program

TINY = Path(__file__).parent.parent / "aes" / "samples" / "tiny-insecure.json"
QUICK = ("--method", "kreyvium", "--method", "transistor")


def test_every_method_names_a_pattern_and_arguments_that_it_takes():
    for method in METHODS:
        arguments = load_pattern(method.pattern).bind({**method.arguments, "p": method.p})
        circuit = load_pattern(method.pattern).trace(arguments, {}, lambda *_: 0.0)
        assert any(probe.margin for probe in circuit.probes.values())
    by_hand = {method.pattern for method in METHODS if method.program is None}
    assert by_hand <= {*_native.AesParameters.PATTERNS, *STREAMS.patterns}


def test_a_programs_counts_follow_from_the_ciphers_structure():
    boolean, *_, kreyvium, transistor = METHODS
    # 160 S-boxes of 115 gates, 36 columns of 92, and 11 round keys.
    assert boolean.program.rotations() == 160 * 115 + 36 * 92 + 11 * 128
    # 40 S-boxes and 160 XORs of bytes, less the gates that occur twice.
    assert 0.95 < boolean.program.setup_runs / (40 * 115 + 160 * 8) <= 1
    # The 64 steps before the first output come with it.
    assert (kreyvium.setup_runs, transistor.setup_runs) == ((1152 - 64) / 128, 0)


def test_a_row_is_its_own_best_set_or_program(orpheus, tmp_path):
    words = "orpheus", "reference", "-40", *QUICK, "--method", "full_lut", "--format", "json"
    rows = {row["method"]: row for row in orpheus("compare", *words).json["rows"]}
    assert [row["ms"] for row in rows.values()] == sorted(row["ms"] for row in rows.values())
    assert not any(row["run_whole"] for row in rows.values())
    assert (rows["kreyvium"]["rotations"], rows["transistor"]["rotations"]) == (3 * 128, 128 + 32)

    alone = parameter_generation("orpheus", "reference", "kreyvium", -40, 2, hints=False)
    row = rows["kreyvium"]
    assert row["ms"] == pytest.approx(alone.predicted_ms)
    assert row["setup_ms"] == pytest.approx(8.5 * row["ms"])
    assert row["key_bytes"] == alone.parameters.key_bytes
    assert row["log2_perr_block"] == alone.assessment.log2_perr_block
    (tmp_path / "row.json").write_text(json.dumps(row["parameters"]))
    assert read_parameters(tmp_path / "row.json").values == alone.parameters.values

    program, row = compile_program("aes_full_lut", perr=-40), rows["full-lut"]
    assert row["ms"] == pytest.approx(program.predicted_ms)
    assert row["rotations"] == row["program"]["rotations"] == program.compiled.rotations
    assert row["log2_perr_block"] == program.compiled.log2_perr_block
    assert 0.1 < row["setup_ms"] / row["ms"] < 0.25


def test_a_target_per_block_bounds_all_128_bits():
    for row in compare(perr="2^-64", per="block", methods=["full-lut", "transistor"]).rows:
        assert -70 < row.log2_perr_block <= -64


def test_the_table_and_the_plot_say_that_nothing_was_run(orpheus, tmp_path):
    run = orpheus("compare", *QUICK, "--plot", "methods.svg")
    assert run.status == 0
    for text in run.out, (tmp_path / "methods.svg").read_text():
        assert "modelled kreyvium" in text
        assert "run whole" not in text
    assert "Nothing was run" in run.out


@pytest.mark.long
def test_a_run_computes_each_kind_of_row_whole(monkeypatch):
    transistor = compare(perr=-40, methods=["transistor"]).rows[0].generation
    tiny = replace(transistor, chosen=replace(transistor.chosen, parameters=read_parameters(TINY)))
    found = {"hippogryph": tiny, "transistor_bits": transistor, "gate": transistor}
    short = compile_program("aes_boolean", arguments={"rounds": 1}, perr=-30, security=80)
    monkeypatch.setattr(pricing, "parameter_generation", lambda _, __, name, *a, **k: found[name])
    monkeypatch.setattr(pricing, "compile_program", lambda *a, **k: short)
    results = {}

    def record(module, name):
        call = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: results.setdefault(name, call(*a, **k)))

    for module, name in ((aes, "bench"), (stream, "trial"), (whole_runs, "run_program")):
        record(module, name)
    methods = ["hippogryph", "transistor", "boolean"]
    assert not any(row.run_whole for row in compare(methods=methods).rows)
    assert not results
    rows = {row.method.name: row for row in compare(methods=methods, run=True).rows}
    assert {row.basis for row in rows.values()} == {"run whole"}
    seconds = [results["bench"].seconds_per_block, results["trial"].seconds]
    seconds.append(results["run_program"].seconds)
    assert [rows[name].ms / 1e3 for name in methods] == pytest.approx(seconds)
    assert results["run_program"].is_correct


def test_a_method_that_the_machine_has_not_calibrated_is_left_out_with_the_mend(orpheus, tmp_path):
    folder = tmp_path / "models" / "tfhe-rs" / "mine"
    folder.mkdir(parents=True)
    # A model of `cjp` alone.
    shutil.copy(Path(__file__).parents[1] / "data/version_1/model.json", folder / "cjp.json")
    words = "compare", "tfhe-rs", "mine", "2^-40", "--method", "full-lut"
    result = orpheus(*words, "--method", "kreyvium", "--format", "json").json
    assert [row["method"] for row in result["rows"]] == ["kreyvium"]
    assert "data_generation tfhe-rs mine tree_lut 16" in result["left_out"]["full-lut"]
    assert orpheus(*words).status == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--method", "des"), "use one of boolean"),
        (("tfhe-rs", "nowhere"), "has no cost model"),
        (("tfhe-rs", "reference", "often"), "often"),
        (("--security", "12"), "security is a number of bits"),
        (("--plot", "methods.gif"), ".png or .svg"),
    ],
)
def test_bad_input_is_refused_before_any_search(orpheus, words, message):
    run = orpheus("compare", *words)
    assert run.status == 2
    assert message in run.err
    assert "searching" not in run.err


def test_the_target_is_per_bootstrap_or_per_block():
    with pytest.raises(InputError, match="per bootstrap or per block"):
        compare(per="byte")
