"""The driver, against a stand-in for the estimator; and the real one where there is a checkout."""

import os
import subprocess
import sys

import pytest

from orpheus.errors import NegativeAnswer
from orpheus.security import LweInstance, security_table
from orpheus.security.estimator import Estimator
from orpheus.security.survey import survey
from orpheus.storage.rows import read_rows

FAKE_SAGE = """
import math
oo = math.inf
class RR(float):
    def log2(self):
        return math.log2(self)
"""
FAKE_ESTIMATOR = """
import math, os, time
from pathlib import Path
from types import SimpleNamespace as Space

def attack(name, extra):
    def run(problem, **models):
        print("chatter that must not be taken for an answer")
        with open("calls.log", "a") as log:
            log.write(name + "\\n")
        fault = Path("fault").read_text() if name == "bdd" and Path("fault").exists() else ""
        if fault == "raise":
            raise ValueError("no block size")
        if fault == "hang":
            time.sleep(60)
        if fault == "die":
            os._exit(1)
        bits = problem.n / (0.297 * (math.log2(problem.q / problem.Xe) + 2.8))
        return {"rop": 2 ** (bits + extra)}
    return run

def Parameters(**fields):
    return Space(normalize=lambda: Space(**fields))

LWE = Space(
    Parameters=Parameters, dual_hybrid=attack("dual_hybrid", 1), dual=attack("dual", math.inf),
    primal_bdd=attack("bdd", 0), primal_usvp=attack("usvp", 3), primal_hybrid=attack("hybrid", 4),
    coded_bkw=attack("bkw", -1), arora_gb=attack("arora", 9),
)
ND = Space(Uniform=lambda low, high: None, DiscreteGaussian=float, TUniform=lambda b: 2**b / 3)
RC, Simulator = Space(MATZOV=None), Space(GSA=None)
"""
INSTANCE = LweInstance(800, 46.0, 64.0)


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "estimator/__init__.py": FAKE_ESTIMATOR,
        "estimator/lwe.py": "",
        "estimator/lwe_guess.py": "def guess_composition(attack):\n    return attack\n",
        "sage/__init__.py": "",
        "sage/all.py": FAKE_SAGE,
    }
    checkout = tmp_path / "checkout"
    for name, text in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(text)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "stand-in"]):
        subprocess.run(["git", *words], cwd=checkout, check=True)
    monkeypatch.setenv("ORPHEUS_ESTIMATOR", str(checkout))
    monkeypatch.setenv("ORPHEUS_SAGE_PYTHON", sys.executable)
    return Estimator.locate()


@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", "no block size"), ("hang", "within 1 s"), ("die", "died")]
)
def test_a_failed_attack_is_never_dropped_and_alone_is_retried(fake, tmp_path, fault, cause):
    (tmp_path / "fault").write_text(fault)
    points = tmp_path / "points.csv"
    with pytest.raises(NegativeAnswer, match=cause):
        survey([INSTANCE], points, fake, time_limit_s=1)
    assert [row["attack"] for row in read_rows(points, 1) if row["failure"]] == ["bdd"]
    (tmp_path / "fault").unlink()
    (tmp_path / "calls.log").unlink()
    (found,) = survey([INSTANCE], points, fake)
    assert (found.attack, found.bits) == ("bdd", pytest.approx(800 / 0.297 / 20.8, abs=1e-3))
    assert (tmp_path / "calls.log").read_text() == "bdd\n"


def test_only_a_named_cache_stands_in_for_the_estimator(fake, orpheus, tmp_path):
    words = ["security", "800", "--log2-sigma", "46", "--exact", "--format", "json"]
    cache = tmp_path / "datasets/security/exact.csv"
    true = orpheus(*words, "--cache", cache).json["security_bits"]
    cache.write_text(cache.read_text().replace(str(true), "50"))
    assert orpheus(*words, "--cache", cache).json["security_bits"] == 50
    assert orpheus(*words).json["security_bits"] == true


def test_exact_judges_a_ring_key_as_one(fake, orpheus):
    words = ["security", 1024, "--log2-sigma", 40, "--ring-degree", 512, "--exact", "--format=json"]
    found = orpheus(*words).json
    assert found["security_bits"] == pytest.approx(found["estimator_bits"] - 4)


def test_exact_answers_are_cached(fake, orpheus, tmp_path):
    words = ["security", "800", "--log2-sigma", "46", "--exact", "--format=json", "--cache=a.csv"]
    first, second = orpheus(*words).json, orpheus(*words).json
    assert first == second
    assert (first["attack"], first["estimator_commit"]) == ("bdd", fake.commit)
    assert len((tmp_path / "calls.log").read_text().split()) == 4
    assert orpheus(*words, "--all-attacks").json["attack"] == "bkw"


def test_exact_takes_the_real_noise_and_the_attacks_that_it_calls_for(fake, orpheus, tmp_path):
    def asked(*words):
        (tmp_path / "calls.log").write_text("")
        found = orpheus("security", *words, "--exact", "--format=json", "--cache=a.csv").json
        return found, set((tmp_path / "calls.log").read_text().split())

    bounded, calls = asked(800, "--tuniform", 3)
    assert bounded["estimator_bits"] == pytest.approx(800 / 0.297 / (61 + 1.585 + 2.8), abs=0.01)
    assert "arora" in calls
    # A Gaussian of the same σ is another instance, so it is not answered from the cache.
    assert "arora" in asked(800, "--log2-sigma", repr(bounded["log2_sigma"]))[1]
    assert "bkw" in asked(400, "--log2-sigma", 24, "--log2-q", 32)[1]


def test_a_table_built_here_is_used_once_it_is_named(fake, orpheus, monkeypatch):
    assert "ORPHEUS_SECURITY_TABLES=" in orpheus("security_table", "--jobs", 2).out
    assert security_table().estimator_commit != fake.commit
    monkeypatch.setenv("ORPHEUS_SECURITY_TABLES", "models")
    table = security_table()
    assert table.estimator_commit == fake.commit
    assert table.security(INSTANCE).bits == pytest.approx(800 / 0.297 / 20.8, abs=0.1)


def test_what_is_missing_is_named(fake, orpheus, monkeypatch):
    words = ["security", "800", "--log2-sigma", "46", "--exact"]
    (fake.checkout / "estimator/__init__.py").write_text("import a_missing_sage")
    run = orpheus(*words)
    assert run.status == 2
    assert "`sage` extra" in run.err
    monkeypatch.delenv("ORPHEUS_ESTIMATOR")
    assert "ORPHEUS_ESTIMATOR" in orpheus(*words).err


@pytest.mark.skipif(
    "ORPHEUS_ESTIMATOR" not in os.environ,
    reason="needs SageMath, and a lattice-estimator checkout in ORPHEUS_ESTIMATOR",
)
def test_the_real_estimator(orpheus):
    found = orpheus(
        *["security", "450", "--log2-sigma", "55.09", "--exact", "--format", "json"]
    ).json
    assert found["estimator_bits"] == pytest.approx(129.06, abs=0.5)
    found = orpheus("security", 4096, "--tuniform", 0, "--exact", "--format", "json").json
    assert (found["attack"], round(found["estimator_bits"], 1)) == ("arora-gb", 66.8)
    sparse = ["security", 512, "--log2-sigma", 1.67, "--log2-q", 20, "--exact", "--format", "json"]
    found, dense = (orpheus(*sparse, "--secret", each).json for each in ("sparse:32", "ternary"))
    assert "hybrid" in found["attack"] and found["security_bits"] < dense["security_bits"] - 5
