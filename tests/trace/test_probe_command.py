import stat
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
import traces
from traces import noisy

COPY = "import os, sys; open(os.environ['ORPHEUS_TRACE'], 'ab').write(open('trace', 'rb').read())"


@pytest.fixture
def trace(tmp_path):
    rng = np.random.default_rng(1)
    steps = [noisy(name, rng.normal(0, 0.001, 100)) for name in ("[red]in", r"$\frac$ <b>")]
    return traces.write(tmp_path / "trace", *steps, noisy("once", 0.0))


def test_a_sound_trace_exits_0_and_names_stay_text(orpheus, trace):
    run = orpheus("probe", trace, "--plots", "plots", "--plot-format", "svg")
    assert run.status == 0
    assert "[red]in" in run.out and "No failure seen" in run.out
    for name in ("noise", "histograms"):
        assert ElementTree.parse(f"plots/{name}.svg").getroot().tag.endswith("svg")


def test_the_target_decides_what_is_at_risk(orpheus, tmp_path):
    noise = np.random.default_rng(1).normal(0, 1 / 160, 500)
    trace = traces.write(tmp_path / "trace", noisy("x", noise))
    assert orpheus("probe", trace).status == 0
    run = orpheus("probe", trace, "--perr", "-128", "--format", "json")
    assert (run.status, run.json["first_problem"]) == (1, "x")


def test_a_trace_that_others_can_read_gets_a_warning(orpheus, trace):
    assert "secret keys" not in orpheus("probe", trace).err
    trace.chmod(0o644)
    assert "secret keys" in orpheus("probe", trace).err


def test_a_program_s_output_stays_out_of_the_json_and_its_trace_is_private(orpheus, trace):
    program = [sys.executable, "-c", f"{COPY}; print('hello')"]
    run = orpheus("probe", "--format", "json", "--keep", "kept", "--", *program)
    assert (run.status, run.json["probes"][0]["samples"]) == (0, 100)
    assert "hello" in run.err
    assert stat.S_IMODE(Path("kept").stat().st_mode) == 0o600
    assert sorted(path.name for path in Path().iterdir()) == ["kept", "trace"]


def test_a_hung_program_is_stopped_with_its_children_and_still_read(orpheus, trace):
    script = 'cat trace >> "$ORPHEUS_TRACE"; sleep 60 & echo $! > child; wait'
    run = orpheus("probe", "--format", "json", "--timeout", 1, "--", "sh", "-c", script)
    assert (run.status, run.json["program_failure"]) == (1, "was stopped after 1 s")
    assert len(run.json["probes"]) == 3
    child = int(Path("child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["missing.trace"], "cannot read missing.trace"),
        (["."], "Is a directory"),
        (["notes.txt"], "not a probe trace"),
        (["trace", "trace"], "join them"),
        (["--", "true"], "-DORPHEUS_PROBES"),
        (["--", "./missing", "x"], "cannot start"),
        (["--keep", "notes.txt", "--", "true"], "is not a trace"),
        (["--keep", "no/folder", "--", "true"], "cannot write"),
    ],
)
def test_bad_input_exits_2(orpheus, trace, words, complaint):
    Path("notes.txt").write_text("mine")
    run = orpheus("probe", *words)
    assert run.status == 2
    assert complaint in run.err
    assert Path("notes.txt").read_text() == "mine"
