"""`watch`, through real programs."""

import json
import math
import os
import re
import stat
import subprocess
from pathlib import Path

import pytest
import traces
from executables import rust_program

from orpheus.trace import read_trace

ENGINES = ["stock", "accelerated"]


def watch(scene, engine="stock", threads=2, **settings):
    """Runs in the test's own folder."""
    settings = os.environ | settings | {"RAYON_NUM_THREADS": str(threads)}
    command = [rust_program("watched"), scene, "run.trace", engine]
    return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300)


def profile_of(*words, **settings):
    done = watch(*words, **settings)
    assert done.returncode == 0, done.stderr
    report = read_trace("run.trace")
    assert report.complete
    return report.profile


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_function(profile):
    counts = {}
    for each in profile.call_sites:
        name = each.site.calls[0].function if each.site.calls else str(each.site)
        counts[name] = counts.get(name, 0) + each.bootstraps
    return counts


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("engine", [*ENGINES, "then accelerated"])
def test_each_bootstrap_is_put_down_to_the_user_s_call(engine, threads):
    profile = profile_of("profile", engine, threads)
    counts = by_function(profile)
    assert counts == {"masked": 5 * 8, "multiplied": profile.bootstraps - 5 * 8}
    assert profile.library == ("tfhe-rs" if engine == "stock" else "orpheus")
    assert (profile.wrong, sum(profile.batch_widths.values())) == (0, profile.bootstraps)
    assert 0 < profile.watched_s <= profile.processor_s * 1.001
    if threads == 1:
        assert max(profile.batch_widths) == 8 and profile.batch_widths[1] < profile.bootstraps / 2


@pytest.mark.parametrize("threads", [1, 3])
def test_concurrent_requests_are_all_counted(threads):
    assert by_function(profile_of("concurrent", "accelerated", threads)) == {"masked": 40 * 8}


def test_a_trace_is_small_and_private_and_holds_no_key_or_message():
    profile = profile_of("overflow")
    assert profile.first_wrong.message is None
    assert traces.kinds(Path("run.trace")) == {4, 5, 8, 9, 10}
    assert profile_of("overflow", ORPHEUS_TRACE_SECRETS="1").first_wrong.message == 6 * 3
    count, status = profile_of("profile").bootstraps, Path("run.trace").stat()
    assert (status.st_size < 50 * count, stat.S_IMODE(status.st_mode)) == (True, 0o600)


@pytest.mark.parametrize("threads", [1, 64])
def test_no_operation_of_tfhe_rs_is_called_wrong(threads):
    """It picks other algorithms for many threads."""
    profile = profile_of("every operation", "accelerated", threads)
    integer = read_trace("run.trace.integer").profile
    assert (profile.wrong, integer.wrong) == (0, 0)
    assert profile.bootstraps > 5000 and integer.bootstraps > 500


@pytest.mark.parametrize("engine", ENGINES)
def test_an_overflowed_carry_is_caught(orpheus, engine):
    assert watch("overflow", engine).stdout.split() == ["true", "false"]
    run = orpheus("probe", "run.trace", "--format=json")
    first = run.json["first_wrong"]
    assert (run.status, first["cause"]) == (1, "overflow")
    assert first["calls"][0]["function"] == "carelessly_summed"
    # It is in the second sum, of six terms.
    assert first["index"] >= run.json["bootstraps"] / 2 - 1 and first["noise_level"] == 6
    assert re.search(
        r"First problem at carelessly_summed.*overflowed",
        " ".join(orpheus("probe", "run.trace").out.split()),
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_a_noisy_set_s_failures_are_those_that_its_program_saw(orpheus, engine):
    wrong = json.loads(watch("noisy", engine).stdout)
    run = orpheus("probe", "run.trace", "--format=json")
    assert (run.status, run.json["bootstraps"], run.json["wrong"]) == (1, 800, len(wrong))
    assert (run.json["first_wrong"]["index"], run.json["first_wrong"]["cause"]) == (
        wrong[0],
        "noise",
    )
    assert run.json["noise_levels"][0]["log2_perr"] == pytest.approx(
        math.log2(len(wrong) / 800), abs=1
    )
    assert run.json["log2_perr_run"] == 0 and "too noisy" in run.json["conclusion"]


@pytest.mark.parametrize(
    ("scene", "engine"),
    [(s, e) for s in ("classic", "small key", "ks32", "multi-bit") for e in ENGINES],
)
def test_the_noise_before_each_rotation_is_the_predicted_one(scene, engine):
    """The program also checks that watching leaves tfhe-rs's results as they are, to the bit."""
    profile = profile_of(scene, engine)
    (level,) = profile.noise_levels
    assert level.rotation_sigma == pytest.approx(level.predicted_rotation_sigma, rel=0.17)
    assert profile.log2_perr_run == pytest.approx(level.log2_perr + math.log2(profile.bootstraps))


def test_noise_past_the_budget_is_a_risk_before_it_is_a_failure(orpheus):
    within, past = profile_of("over budget").noise_levels
    assert (within.level, past.level) == (1, 800)
    assert past.input_sigma == pytest.approx(past.predicted_input_sigma, rel=0.4)
    run = orpheus("probe", "run.trace", "--perr=2^-64", "--format=json")
    assert run.status == 1 and "the set allows 5" in run.json["conclusion"]


@pytest.mark.parametrize(("scene", "is_complete"), [("exit", True), ("abort", False)])
def test_no_bootstrap_is_lost_when_the_process_ends(scene, is_complete):
    watch(scene)
    report = read_trace("run.trace")
    assert (report.profile.bootstraps, report.complete) == (4, is_complete)


def test_a_refusal_names_its_cause_and_replaces_nothing():
    Path("run.trace").write_text("mine")
    assert "is not a trace" in watch("profile").stderr
    assert "not made from this client key" in watch("no pair").stderr
    assert Path("run.trace").read_text() == "mine"
