import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from executables import heed_ctrl_c
from toy_sets import DATA

from orpheus.libraries.tfhe_rs import timing
from orpheus.storage.places import bundled

APP = str(Path(__file__).parents[2] / "app.py")
SMALL = ["--range", "N=512:512", "--range", "k=2:2", "--range", "pbs_level=1:1", "--n_tests", "1"]
MEASURE = ["data_generation", "tfhe-rs", "box", "cjp", "4", *SMALL, "--max_n_sets"]
STUCK = """
import hashlib
from orpheus.circuit import pattern

@pattern
def stuck(c, p):
    print(flush=True)
    hashlib.pbkdf2_hmac("sha256", b"a native call", b"that takes hours", 2**31 - 1)
"""


def test_ctrl_c_ends_a_command_that_is_inside_native_code(tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    command = [
        sys.executable,
        APP,
        *["parameter_generation", "tfhe-rs", "reference", "stuck.py", "40", "4"],
    ]
    options = {"stderr": subprocess.PIPE, "preexec_fn": heed_ctrl_c}
    with subprocess.Popen(command, cwd=tmp_path, **options) as process:
        # What a pattern prints goes to standard error.
        process.stderr.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            assert (process.wait(30), process.stderr.read()) == (130, b"")
        finally:
            process.kill()


def test_a_second_writer_is_refused_and_a_kill_loses_no_row(orpheus, tmp_path):
    path = tmp_path / "datasets/tfhe-rs/box/cjp.csv"
    with subprocess.Popen([sys.executable, APP, *MEASURE, "500"], stderr=subprocess.PIPE) as first:
        # The portable build warns first.
        assert b"1/500" in next(line for line in first.stderr if b"measuring" in line)
        second = orpheus(*MEASURE, 3)
        first.kill()
    assert second.status == 2
    assert "another run is writing" in second.err
    before = pd.read_csv(path)
    assert orpheus(*MEASURE, len(before) + 1).status == 0
    # A row that was disturbed is timed again. All else of it stays.
    kept = [name for name in before if not re.search(r"\bms|_ms|visits", name)]
    assert pd.read_csv(path)[kept].iloc[:-1].equals(before[kept])


def test_a_set_that_would_outgrow_memory_is_skipped(orpheus, monkeypatch):
    free = iter([10**6, 10**10])
    monkeypatch.setattr(timing, "available_bytes", lambda: next(free))
    run = orpheus(*MEASURE, 2, "--format", "json")
    assert (run.json["rows"], run.json["skipped"]) == (1, 1)
    assert "MB of memory and 1 MB is free" in run.err


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [("1.8.2", "1.7.0", "measured on tfhe-rs 1.7.0"), ("AMD", "Other", "not for this one")],
)
def test_a_model_of_another_version_or_machine_warns(orpheus, tmp_path, old, new, warning):
    path = tmp_path / "models/tfhe-rs/old/cjp.json"
    path.parent.mkdir(parents=True)
    path.write_text(bundled("models/tfhe-rs/reference/cjp.json").read_text().replace(old, new))
    run = orpheus("parameter_generation", "tfhe-rs", "old", "cjp", 40, 4, "--format", "json")
    assert warning in run.err
    assert any(warning in each for each in run.json["warnings"])
    audited = orpheus(
        "audit", "PARAM_MESSAGE_2_CARRY_2_KS_PBS", "--machine", "old", "--format", "json"
    )
    assert any(warning in each for each in audited.json["notes"])


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_a_terminal_without_greek_letters(encoding):
    command = [sys.executable, APP, "security", "800", "--log2-sigma", "46.7"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": encoding})
    assert printed.startswith(b"n = 800, sigma = 2^46.70, q = 2^64: ~ 13")


@pytest.mark.parametrize("spared", [None, "keyswitch_row_64"])
def test_a_model_whose_costs_are_zero(orpheus, tmp_path, spared):
    model = json.loads((DATA / "version_1/model.json").read_text())
    for goal in model["coefficients"].values():
        for name, curve in goal["subroutines"].items():
            curve["ns"] = [ns * (name == spared) for ns in curve["ns"]]
    (path := tmp_path / "models/tfhe-rs/box/cjp.json").parent.mkdir(parents=True)
    path.write_text(json.dumps(model))
    run = orpheus("parameter_generation", "tfhe-rs", "box", "cjp", 40, 4, "--keyswitch-bits", 32)
    assert (run.status, "cost is zero" in run.err) == ((0, False) if spared else (2, True))


@pytest.mark.parametrize("options", [(), ("--keyswitch-bits", 32), ("--retest",)])
def test_a_modulus_too_small_to_switch_from_is_refused_for_that(orpheus, options):
    request = "parameter_generation", "tfhe-rs", "reference", "cjp", 40, 4
    run = orpheus(*request, "--arg", "ks32_log2_q=8", *options)
    assert (run.status, "2N is below the modulus" in run.err) == (2, True)


def test_the_rust_version_is_one_that_tfhe_builds_with():
    metadata = subprocess.check_output(
        ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"],
        cwd=Path(APP).parent,
    )
    needs = {each["name"]: each["rust_version"] for each in json.loads(metadata)["packages"]}
    newest = max(filter(None, needs.values()), key=lambda text: [*map(int, text.split("."))])
    assert needs["orpheus-binding"] == newest
    assert f"Rust {newest}+" in (Path(APP).parent / "README.md").read_text()
