"""The protocol for other libraries, with shell scripts that behave and misbehave."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import traces
from executables import ROOT, compile_cpp, rust_program
from traces import noisy, timing

from orpheus.circuit import load_pattern
from orpheus.libraries import load_library, outside
from orpheus.measure.retest import retest
from orpheus.parameter_file.words import from_words, to_words
from orpheus.search.problem import secure_set
from orpheus.security import SecurityLevel

NOISE = np.random.default_rng(0).normal(0, 2**-10, 64)
TIME, SEEN = timing("total", 0.002), noisy("decryption", NOISE)
WRITE = 'cat {} >> "$ORPHEUS_TRACE"'


def script(second_row="", good=TIME + SEEN):
    """A library whose row number 1 runs this shell line instead of writing a good trace."""
    traces.write(Path("good"), good)
    Path("toy").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo 2.1 && exit\necho "$@" >> calls\n'
        f'if [ "$3" = seed=1 ]; then {second_row or WRITE.format("good")}\n'
        f"else {WRITE.format('good')}; fi\n"
    )
    Path("toy").chmod(0o700)
    return "./toy"


def measure(orpheus, library, sets=3):
    return orpheus(
        "data_generation", library, "here", "linear", 8, f"--max_n_sets={sets}", "--n_tests=5"
    )


def linear_set():
    return secure_set(load_pattern("linear"), {"p": 8}, {"n": 600}, SecurityLevel())


def test_the_program_gets_the_set_and_its_answers_fill_the_row(orpheus):
    assert measure(orpheus, script(), 1).status == 0
    (row,) = pd.read_csv("datasets/toy/here/linear.csv").to_dict("records")
    assert Path("calls").read_text().split() == [
        *("protocol=1", "runs=5", "seed=0", "pattern=linear", "arg.p=8", "arg.norm=1.0"),
        *(f"n={row['n']}", "key_log2_q.fresh=64"),
        f"key_log2_sigma.fresh={row['key_log2_sigma.fresh']}",
    ]
    assert (row["ms"], row["library_version"]) == (2, "v2.1")
    assert row["log2_sigma.decryption"] == pytest.approx(
        64 + np.log2(np.mean(NOISE**2)) / 2, abs=1e-3
    )


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("echo out of keys >&2; exit 3", "exited with status 3, saying: out of keys"),
        ("kill -SEGV $$", "killed by signal 11"),
        ("sleep 60", "stopped after 1 s (set ORPHEUS_PROGRAM_TIMEOUT"),
        ("head -c 2000000 /dev/zero; sleep 60", "after writing 1 MiB"),
        ("true", "the trace is empty"),
        ('rm "$ORPHEUS_TRACE"', "cannot read"),
        ('echo 12.5 ms > "$ORPHEUS_TRACE"', "not a probe trace"),
        ('head -c 999 good > "$ORPHEUS_TRACE"', "before the end record"),
        (SEEN, "must time `total`"),
        (timing("total", 0) + SEEN, "time is zero"),
        (timing("total", -1) + SEEN, "-1.0 seconds"),
        (TIME, "probe `decryption` needs a ciphertext"),
        (TIME + noisy("decryption", NOISE[:2]), "each of the 5 runs"),
        (TIME + noisy("decryption", NOISE, expect=False), "expected message"),
        (TIME + noisy("decryption", 0 * NOISE), "no noise at all"),
        (TIME + noisy("decryption", NOISE, secret=[0, 1, 1, 0]), "decrypts to nonsense"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_costs_one_row(orpheus, monkeypatch, fault, complaint):
    monkeypatch.setenv("ORPHEUS_PROGRAM_TIMEOUT", "1" if fault == "sleep 60" else "30")
    monkeypatch.setattr(outside, "MAX_BYTES", 1 << 20)
    if isinstance(fault, bytes):
        fault = WRITE.format(traces.write(Path("bad"), fault))
    run = measure(orpheus, script(fault))
    assert run.status == 0
    assert complaint in run.err
    assert list(pd.read_csv("datasets/toy/here/linear.csv")["sample"]) == [0, 2]


def test_a_retest_holds_the_program_to_the_pattern_s_margin(orpheus):
    # The program claims a margin of 1/4; the pattern's is 1/16.
    library = script(good=TIME + noisy("decryption", [*NOISE, 0.07], margin=0.25))
    result = retest(linear_set(), -40, library=library, n_tests=64, seed=0)
    assert (result.evidence.wrong_decryptions, result.evidence.decryptions) == (8, 520)
    assert not result.passed
    # Two starts estimate the time, and each of the others has a seed of its own.
    seeds = [call.split()[2] for call in Path("calls").read_text().splitlines()[2:]]
    assert len(seeds) == len(set(seeds)) == 8


def test_a_bias_counts_as_noise(orpheus):
    library = load_library(script(good=TIME + noisy("decryption", NOISE + 0.02)))
    assert library.measure(linear_set(), 5, 0).noise["decryption"] == pytest.approx(4e-4, rel=0.05)


def test_training_and_searching_need_no_program(orpheus):
    measure(orpheus, script(), 6)
    Path("toy").unlink()
    assert orpheus("training_cost_model", "toy", "here", "linear").status == 0
    run = orpheus("parameter_generation", "toy", "here", "linear", 40, 8, "--format=json")
    assert (run.status, run.json["library_version"]) == (0, "2.1")
    run = orpheus("parameter_generation", "toy", "here", "linear", 40, 8, "--retest")
    assert (run.status, "give the path of its program" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("library", "complaint"),
    [
        ("./missing", "build it first"),
        ("seal", "such as ./seal"),
        ("openfhe", "runs the pattern ginx"),
        ("./good", "cannot start"),
        ("./silent", "printed nothing"),
        ("./tfhe_rs", "rename it"),
    ],
)
def test_a_library_that_cannot_be_used_exits_2(orpheus, library, complaint):
    script()
    for name in ("silent", "tfhe_rs"):
        Path(name).write_text("#!/bin/sh\n")
        Path(name).chmod(0o700)
    run = measure(orpheus, library)
    assert (run.status, complaint in run.err) == (2, True)


@pytest.mark.parametrize("noise", ["gaussian", "tuniform"])
def test_words_give_the_set_back(noise):
    values = {"n": 800, "k": 1, "N": 2048, "pbs_base_log": 23, "pbs_level": 1, "ks_base_log": 3}
    values |= {"ks_level": 5, "grouping": 2, "modulus_switch": "standard"}
    cjp = load_pattern("cjp")
    parameters = secure_set(cjp, {"p": 16, "threads": 2}, values, SecurityLevel(128, noise))
    assert from_words(to_words(parameters), cjp, {}) == parameters


@pytest.mark.long
def test_the_cpp_example_goes_through_all_three_commands(orpheus):
    shutil.copy(ROOT / "examples/cpp_library/tally.py", ".")
    compile_cpp(ROOT / "examples/cpp_library/tally.cpp", "tally", "-DORPHEUS_PROBES")
    # By path, and by the name alone, which runs the pattern's PROGRAM.
    assert (
        orpheus("data_generation", "./tally", "m", "tally.py", 128, "--max_n_sets=12").status == 0
    )
    assert orpheus("training_cost_model", "./tally", "m", "tally.py").status == 0
    run = orpheus(
        *("parameter_generation", "tally", "m", "tally.py", "2^-40", 128),
        *("--retest", "--n_tests=1024", "--seed=1", "--format=json"),
    )
    assert run.status == 0, run.err
    assert (run.json["library"], run.json["measured"]["decryptions"]) == ("tally", 1024)
    for name, probe in run.json["probes"].items():
        assert run.json["measured"]["log2_sigma"][name] == pytest.approx(
            probe["log2_sigma"], abs=0.15
        )


@pytest.mark.parametrize(("bits", "switch"), [(32, "centered"), (64, "standard")])
def test_the_rust_template_measures_what_cjp_predicts(bits, switch):
    values = {"n": 600, "k": 3, "N": 512, "pbs_base_log": 18, "pbs_level": 1, "ks_base_log": 4}
    values |= {"ks_level": 3, "keyswitch_bits": bits, "modulus_switch": switch}
    parameters = secure_set(load_pattern("cjp"), {"p": 2, "norm": 3}, values, SecurityLevel(100))
    library = load_library(rust_program("rust_library"))
    measured = library.measure(parameters, 120, 1)
    assert (library.name, library.version, len(measured.noise)) == ("rust-library", "0.1.0", 3)
    for name, variance in measured.noise.items():
        assert 0.6 < variance / parameters.circuit.probes[name].wire.noise.variance < 1.5
