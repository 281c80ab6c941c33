"""A claim covers whichever FFT plan a process picks."""

import runpy
from pathlib import Path

import pytest
from manual import ROOT

from orpheus import _native
from orpheus.audit import audit
from orpheus.circuit.bounds import log2_perr_of
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_formats import to_tfhe_json

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/fft_plans.py"))


@pytest.fixture
def any_plan():
    yield
    _native.pin_fft_plans()


@pytest.mark.parametrize(
    ("step", "shape"),
    [("rotation", (1, 256, 20, 3)), ("rotation", (1, 2048, 29, 1)), ("packing", (1, 2048, 28, 1))],
)
def test_the_allowance_covers_the_worst_plan_and_little_more(any_plan, step, shape):
    wire, plans = BENCHMARK["declared"](step, *shape), _native.fft_plans()
    assert len(plans) == 16
    covered = [BENCHMARK["error_over_formula"](wire, plan, keys=3)[1] for plan in plans[4::3]]
    assert 0.8 < max(covered) < 1.08


def test_a_label_that_holds_under_the_usual_plan_alone_is_missed(tmp_path):
    request = "tfhe-rs", "reference", "cjp", "2^-64", 16
    parameters = parameter_generation(*request, arguments={"norm": 1e6}, hints=False).parameters
    Path(path := tmp_path / "set.json").write_text(to_tfhe_json(parameters))
    assert audit(path).holds
    usual = audit(path).log2_perr
    assert usual < log2_perr_of(parameters.circuit, "bootstrap") - 2
    (found,) = audit(path, perr=usual, mend=False).sets
    assert "least accurate plan" in found.causes[0]
