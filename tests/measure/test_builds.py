"""The tuned and the portable build are told apart, whichever of them runs these tests."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from manual import ROOT

from orpheus import _native
from orpheus.circuit import load_pattern
from orpheus.cost import CostModel, load_cost_model
from orpheus.generation import parameter_generation
from orpheus.measure.dataset import read_dataset
from orpheus.storage.places import bundled

SMALL = "--range=N=512", "--range=k=2", "--range=pbs_level=1", "--n_tests=1", "--max_n_sets"
DATASET = "datasets/tfhe-rs/box/cjp.csv"


@pytest.fixture
def build(monkeypatch):
    return lambda name: monkeypatch.setattr(_native, "BUILD", name)


def measure(orpheus, library="tfhe-rs", sets=1):
    return orpheus("data_generation", library, "box", "cjp", 4, *SMALL, sets)


@pytest.mark.parametrize(("first", "second"), [("tuned", "portable"), ("portable", "tuned")])
def test_a_machines_name_has_one_build(orpheus, build, first, second):
    build(first)
    assert ("make install" in measure(orpheus, sets=5).err) == (first == "portable")
    assert set(pd.read_csv(DATASET)["library_build"]) == {first}
    build(second)
    assert orpheus("training_cost_model", "tfhe-rs", "box", "cjp").status == 0
    assert load_cost_model("tfhe-rs", "box", "cjp").build == first
    before = Path(DATASET).read_text()
    refusals = [measure(orpheus, sets=6), measure(orpheus, "orpheus"), orpheus("calibrate", "box")]
    assert Path(DATASET).read_text() == before
    shutil.rmtree("datasets")
    for run in (*refusals, measure(orpheus)):
        assert run.status == 2 and f"measured on the {first} build" in run.err
    shutil.rmtree("models")
    assert measure(orpheus).status == 0


def test_files_that_name_no_build_are_portable():
    stored = ROOT / "tests/data/version_1"
    assert CostModel.read(stored / "model.json").build == "portable"
    assert read_dataset(stored / "hippogryph.csv", load_pattern("hippogryph")).build == "portable"
    assert load_cost_model("openfhe", "reference", "ginx").build is None


def test_rows_and_models_of_two_builds_are_never_joined(orpheus):
    for kind in ("datasets", "models"):
        shutil.copytree(bundled(kind, "tfhe-rs", "reference"), f"{kind}/tfhe-rs/box")
    table = pd.read_csv(DATASET)
    table.loc[3, "library_build"] = None
    table.to_csv(DATASET, index=False)
    assert "mixes" in orpheus("training_cost_model", "tfhe-rs", "box", "cjp").err
    table.head(12).drop(columns="library_build").to_csv(DATASET, index=False)
    assert orpheus("training_cost_model", "tfhe-rs", "box", "cjp").status == 0
    model = load_cost_model("tfhe-rs", "box", "cjp")
    assert model.build == "portable" and "cmux_fft" not in model.pricing().subroutines


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
def test_the_bundled_models_are_of_the_tuned_build(library):
    paths = list(bundled("models", library, "reference").glob("*.json"))
    assert paths and {json.loads(path.read_text())["build"] for path in paths} == {"tuned"}


@pytest.mark.parametrize(
    ("measured", "here", "remedy"),
    [
        ("tuned", "tuned", None),
        ("tuned", "portable", "make install"),
        ("portable", "portable", "make install"),
        ("portable", "tuned", "orpheus calibrate"),
    ],
)
def test_a_retest_says_what_its_time_is_worth(build, measured, here, remedy):
    build(here)
    found = parameter_generation("tfhe-rs", "reference", "linear", 40, 4, hints=False)
    found = replace(found, model=found.model.model_copy(update={"build": measured}))
    assert not any("build" in warning for warning in found.warnings)
    told = [warning for warning in found.retested(seed=1).warnings if "build" in warning]
    assert [remedy in warning for warning in told] == ([True] if remedy else [])


@pytest.mark.parametrize(
    "line",
    [
        "race.py control",
        "kernel.py",
        "aes_engine.py time",
        "ciphers.py whole",
        "program_examples.py",
        "main_job.py retest",
        "rotations.py",
        "everything.py",
    ],
)
def test_a_benchmark_refuses_the_portable_build(build, monkeypatch, capsys, line):
    build("portable")
    monkeypatch.setattr(sys, "argv", words := line.split())
    # As Python does for a script.
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(ROOT / "benchmarks" / words[0]), run_name="__main__")
    assert "make install" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("goals", "builds"),
    [
        (["install", ".venv/dev", "install"], ["tuned", "tuned"]),
        ([".venv/dev", "install", ".venv/dev"], ["portable", "tuned"]),
        (["install .venv/dev"], ["tuned", "tuned"]),
    ],
)
def test_make_never_swaps_the_tuned_build_for_a_portable_one(tmp_path, goals, builds):
    """Its Python only notes how pip would have been called."""
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text(
        '#!/bin/sh\n[ $2 != pip ] || echo "$RUSTFLAGS|$MATURIN_PEP517_ARGS" >> calls\n'
    )
    python.chmod(0o755)
    (tmp_path / "pyproject.toml").touch()
    for goal in goals:
        command = ["make", "-f", ROOT / "Makefile", "NATIVE_SOURCES=", *goal.split()]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    names = {"|": "portable", " -C target-cpu=native|--profile tuned": "tuned"}
    assert [names[line] for line in (tmp_path / "calls").read_text().splitlines()] == builds
