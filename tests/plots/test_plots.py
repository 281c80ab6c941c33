from pathlib import Path

import numpy as np
import pytest
from executables import ROOT

from orpheus.generation import parameter_generation
from orpheus.security import LweInstance, security_table


@pytest.fixture
def where(orpheus):
    """A machine with the reference's first rows."""
    rows = (ROOT / "datasets/tfhe-rs/reference/cjp.csv").read_text().splitlines(keepends=True)
    Path("datasets/tfhe-rs/m").mkdir(parents=True)
    Path("datasets/tfhe-rs/m/cjp.csv").write_text("".join(rows[:41]))
    return "tfhe-rs", "m", "cjp"


def test_times_are_the_held_out_ones_that_training_reports(orpheus, where):
    drawn = orpheus("plot", "times", *where, "--format=json").json
    error = np.mean(np.abs(np.divide(drawn["predicted_ms"], drawn["measured_ms"]) - 1))
    trained = orpheus("training_cost_model", *where, "--format=json").json
    assert error == pytest.approx(trained["holdout_error"], abs=1e-4)
    assert Path("times.png").read_bytes().startswith(b"\x89PNG")


def test_the_error_falls_as_the_training_set_grows(orpheus, where):
    drawn = orpheus("plot", "learning", *where, "--output=plots/it.svg", "--format=json").json
    assert drawn["holdout_error"][-1] < drawn["holdout_error"][0]
    assert "<svg" in Path("plots/it.svg").read_text()


def test_a_security_curve_has_its_level(orpheus):
    drawn = orpheus("plot", "security", "--security=128", "--log2-q=32", "--format=json").json
    log2_sigma = drawn["log2_sigma"]["128 bits"][drawn["n"].index(800)]
    assert 128 <= security_table().security(LweInstance(800, log2_sigma, 32)).bits < 130


def test_a_stricter_target_is_never_faster(orpheus):
    drawn = orpheus("plot", "perr", "tfhe-rs", "reference", "cjp", 4, "--format=json").json
    times = drawn["ms_by_modulus"]["4"]
    best = parameter_generation("tfhe-rs", "reference", "cjp", -40, 4, runners_up=0, hints=False)
    assert times == sorted(times)
    assert times[drawn["log2_perrs"].index(-40)] == best.predicted_ms


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["security", "--output=plot.jpg"], ".png or .svg"),
        (["security", "--log2-q=128"], "up to q = 2^64"),
        (["security", "--security=strong"], "number of bits"),
        (["times", "tfhe-rs", "unknown", "cjp"], "data_generation"),
    ],
)
def test_bad_input_exits_2_and_draws_nothing(orpheus, words, complaint):
    run = orpheus("plot", *words)
    assert (run.status, complaint in run.err) == (2, True)
    assert not list(Path().iterdir())
