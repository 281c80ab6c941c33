"""A claim covers whichever FFT plan a process picks."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from manual import ROOT
from rig import Rig

from orpheus import _native
from orpheus.audit import audit
from orpheus.circuit.bounds import log2_perr_of
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_formats import to_tfhe_json
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.operators import Encoding, packing, packing_key
from orpheus.operators.glwe import glwe_batch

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
    # The FFT's error on a key stays with that key: 16 of them have an error of 0.03.
    covered = [BENCHMARK["error_over_formula"](wire, plan, keys=16)[1] for plan in plans[4::3]]
    assert max(covered) == pytest.approx(0.94, abs=0.14)


def test_the_packings_allowance_is_two_to_four_times_the_gap_between_plans(any_plan):
    """It is too small a share to show in a total, so both plans get the same keys and inputs."""
    rig, digit = Rig(BENCHMARK["SILENT"], n=2, N=512, gap_base_log=28, gap_level=1), Encoding(17)
    key = packing_key(rig.circuit, "gap", rig.short, rig.ring)
    node = packing([[rig.input(digit)] * digit.p], key, digit, "centered")[0].node

    def mean_square(plan, seed):
        _native.pin_fft_plans(plan)
        bench = NativeBench(rig.noise, seed)
        inputs = node.operator.noiseless_inputs(bench, 4, *(wire.form for wire in node.inputs))
        glwes = node.operator.run(bench, *inputs)[0].ciphertexts
        zeros = np.zeros((4, 512), np.uint64)
        return np.mean(bench.errors(glwe_batch(bench, rig.ring, glwes, zeros)) ** 2)

    worst, best = (
        np.mean([mean_square(plan, seed) for seed in range(400)])
        for plan in ("Dit16/512", "Dif4/512")
    )
    gap = (worst - best) / node.operator.added_noise()["fft_allowance"]
    assert 2 * gap == pytest.approx(0.75, abs=0.25)


def test_a_label_that_holds_under_the_usual_plan_alone_is_missed(tmp_path):
    request = "tfhe-rs", "reference", "cjp", "2^-64", 16
    parameters = parameter_generation(*request, arguments={"norm": 1e6}, hints=False).parameters
    Path(path := tmp_path / "set.json").write_text(to_tfhe_json(parameters))
    assert audit(path).holds
    usual = audit(path).log2_perr
    assert usual < log2_perr_of(parameters.circuit, "bootstrap") - 2
    (found,) = audit(path, perr=usual, mend=False).sets
    assert "least accurate plan" in found.causes[0]
