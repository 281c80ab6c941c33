"""What version 0.1.0 offered still works. freeze_release.py made `frozen`: never edit it."""

import inspect
import json
import pkgutil
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import traces
from executables import ROOT, compile_cpp
from freeze_release import digest, offered_commands, parameters_of
from toy_sets import cjp_set

from orpheus import circuit, operators
from orpheus.parameter_file.words import to_words
from orpheus.trace import read_trace

FROZEN = Path(__file__).parent / "frozen"
EXAMPLES = FROZEN / "examples"
NAMES, COMMANDS, HASHES = (
    json.loads((FROZEN / f"{name}.json").read_text()) for name in ("names", "commands", "hashes")
)
#: Whole programs, and something that each prints.
PROGRAMS = {
    "auditing-1": "hippogryph_40",
    "probing-1": "[0.002",
    "python-api-1": "pub const",
    "python-api-2": "13",
    "python-api-3": "of q = 2^64",
}


def block(name):
    return (FROZEN / f"manual/{name}.py").read_text()


def main_job(orpheus, library, pattern, p, *options, sets=6, n_tests=64):
    where = library, "here", pattern
    runs = [
        orpheus("data_generation", *where, p, f"--max_n_sets={sets}", "--n_tests=2"),
        orpheus("training_cost_model", *where),
        orpheus(
            *("parameter_generation", *where, "2^-40", p, *options, "--retest"),
            *("--seed=1", f"--n_tests={n_tests}", "--runners-up=0", "--format=json"),
        ),
    ]
    assert [run.status for run in runs] == [0, 0, 0], [run.err for run in runs]
    result = runs[-1].json
    assert result["security_bits"] >= 128
    assert result["log2_perr"] <= -40
    assert result["measured"]["decryptions"] >= n_tests
    assert result["measured"]["wrong_decryptions"] == 0
    return result


def test_the_frozen_copies_are_the_released_bytes():
    assert {name: digest(FROZEN / name) for name in HASHES["frozen"]} == HASHES["frozen"]


def test_every_block_of_the_manual_is_accounted_for():
    with_tests_of_their_own = {"probe-format-1", "writing-a-pattern-1", "writing-a-pattern-2"}
    found = {path.stem for path in FROZEN.glob("manual/*.py")}
    assert found == {*PROGRAMS, *with_tests_of_their_own, "clusters-1"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_of_the_manual(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    rows = (EXAMPLES / "published_sets.csv").read_text().splitlines()[:2]
    # The block gives p and the claim itself.
    Path("table.csv").write_text("\n".join(row.rsplit(",", 3)[0] for row in rows))
    notes = [traces.record(4, traces.named(k) + v.encode()) for k, v in to_words(cjp_set()).items()]
    traces.write(Path("run.trace"), *notes, traces.noisy("sum", [0.001, -0.002, 0.003]))
    exec(block(name), {})
    assert PROGRAMS[name] in capsys.readouterr().out


def test_the_manuals_trace_writer(orpheus):
    exec(block("probe-format-1"), {})
    (probe,) = read_trace("toy.trace").probes
    assert (probe.name, probe.wrong) == ("fresh", 0)


def test_the_manuals_pattern_given_its_imports(orpheus):
    imports = (EXAMPLES / "one_lookup.py").read_text().partition("@pattern")[0]
    Path("mine.py").write_text(imports + block("writing-a-pattern-1"))
    run = orpheus("parameter_generation", "tfhe-rs", "reference", "mine.py", 40, 4, "--format=json")
    assert run.status == 0, run.err
    assert {"sum", "decryption"} <= run.json["probes"].keys()


def test_the_manuals_formula_given_the_names_around_it():
    c = circuit.Circuit({"n": 600}, lambda *_: 0.0)
    counter = c.lwe_secret("counter")
    x = operators.formula(c, "sum", circuit.Form(counter, 32))
    names = {"c": c, "counter": counter, "x": x, "Form": circuit.Form, "formula": operators.formula}
    exec(block("writing-a-pattern-2"), names)
    assert names["x"].node.inputs == (x,)
    assert list(names["x"].node.operator.added_noise()) == ["key_noise"]


def test_the_slurm_block_calls_what_exists():
    """It cannot run without Slurm, so its call of ORPHEUS is only bound to the signature."""
    lines = block("clusters-1").splitlines()
    names = {"cluster": SimpleNamespace(scheduler_address="")}
    exec(next(line for line in lines if line.startswith("from orpheus")), names)
    names["data_generation"] = inspect.signature(names["data_generation"]).bind
    assert "scheduler" in eval(lines[-1].strip(), names).arguments


def test_the_example_of_a_pattern(orpheus):
    """Data generation runs it on ciphertexts. Its retest would take a minute."""
    where, ranges = ("tfhe-rs", "here", EXAMPLES / "one_lookup.py"), ["--range=N=256:512"]
    runs = [
        orpheus("data_generation", *where, 2, "--max_n_sets=5", "--n_tests=1", *ranges),
        orpheus("training_cost_model", *where),
        orpheus("parameter_generation", *where, "2^-40", 2, *ranges, "--format=json"),
    ]
    assert [run.status for run in runs] == [0, 0, 0], [run.err for run in runs]
    assert runs[-1].json["security_bits"] >= 128
    assert runs[-1].json["log2_perr"] <= -40
    measured = pd.read_csv("datasets/tfhe-rs/here/one_lookup.csv")
    for probe in ("sum", "decryption"):
        excess = measured[f"log2_sigma.{probe}"] - measured[f"predicted_log2_sigma.{probe}"]
        assert abs(excess.mean()) < 0.25


def test_the_example_of_an_operator(orpheus):
    result = main_job(orpheus, "tfhe-rs", EXAMPLES / "new_operator.py", 32, "--norm=10")
    assert result["probes"]["decryption"]["shares"]["compression.rounding"] > 0.3
    assert result["measured"]["log2_perr"] == pytest.approx(result["log2_perr"], rel=0.1)


def test_the_example_of_a_library(orpheus):
    shutil.copy(EXAMPLES / "cpp_library/tally.py", ".")
    compile_cpp(EXAMPLES / "cpp_library/tally.cpp", "tally", "-DORPHEUS_PROBES")
    result = main_job(orpheus, "./tally", "tally.py", 128, sets=12, n_tests=512)
    for name, probe in result["probes"].items():
        # The sampling error of log2 σ is 0.045.
        assert result["measured"]["log2_sigma"][name] == pytest.approx(probe["log2_sigma"], abs=0.2)


def test_the_published_sets_keep_their_verdicts(orpheus):
    # The table gives neither, and a verdict that depends on them is no longer guessed.
    gaps = "--key-order=big", "--norm=1"
    run = orpheus("audit", EXAMPLES / "published_sets.csv", *gaps, "--format=json")
    assert run.status == 1, run.err
    assert [each["name"] for each in run.json["sets"] if each["holds"]] == ["hippogryph_128"]
    printed = [-15.8, -197.3, -9.7, -32.6, -16.7, -61.0, -59.7, -61.5, -104.2, -95.9]
    assert [each["log2_perr"] for each in run.json["sets"]] == pytest.approx(printed, abs=0.06)


def test_the_rust_examples_that_other_tests_run_are_the_released_ones():
    found = {name: digest(ROOT / "examples" / name) for name in HASHES["workspace"]}
    assert found == HASHES["workspace"]


def test_the_released_constant_still_meets_its_target(orpheus):
    run = orpheus("audit", EXAMPLES / "drop_in/src/parameters.rs")
    assert run.status == 0, run.out


def breaks(old, new):
    """The old parameters that a caller can no longer give as before, and new ones that it must."""
    old, new = old.split(), new.split()
    now = {word.strip("/*:="): word for word in new}
    broken = []
    for place, word in enumerate(old):
        found = now.pop(word.strip("/*:="), "")
        shapes = {word, word.lstrip("/"), word.replace(":", "")}
        has_moved = ":" not in word and "**" not in word and new[place : place + 1] != [found]
        if has_moved or not {found, found.removesuffix("=")} & shapes:
            broken.append(word)
    return broken + [word for word in now.values() if word[-1] != "=" and word[0] != "*"]


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ("a b= c:=", []),
        ("a= b= c= d:= **more", []),
        ("x b= c:=", ["a", "x"]),
        ("a b c:=", ["b="]),
        ("a d= b= c:=", ["b="]),
        ("a b:= c:=", ["b="]),
        ("a b=", ["c:="]),
        ("a b= c:= d:", ["d:"]),
    ],
)
def test_a_change_of_signature_is_judged_as_a_caller_would(new, broken):
    assert breaks("a b= c:=", new) == broken


def test_every_name_is_there_and_takes_what_it_took():
    broken = {}
    for name, old in NAMES.items():
        try:
            new = parameters_of(pkgutil.resolve_name(name))
        except (AttributeError, ImportError):
            broken[name] = "gone"
            continue
        if old is not None and (new is None or breaks(old, new)):
            broken[name] = f"({old}) became ({new})"
    assert not broken


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_what_it_took(name, offered):
    old, new = COMMANDS[name], offered[name]
    assert len(new["arguments"]) >= len(old["arguments"])
    pairs = list(zip(old["arguments"], new["arguments"], strict=False))
    pairs += [(how, new["flags"].get(flag, f"no {flag}")) for flag, how in old["flags"].items()]
    for was, now in pairs:
        assert now in (was, was.replace("required", "optional"))
    added = [how for flag, how in new["flags"].items() if flag not in old["flags"]]
    added += new["arguments"][len(old["arguments"]) :]
    assert all(how.startswith("optional") for how in added)


@pytest.fixture(scope="module")
def offered():
    return offered_commands()
