import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_sets import cjp_set

from orpheus.cost import load_cost_model
from orpheus.cost.fitting import Observation, fit
from orpheus.measure.training import training_cost_model
from orpheus.parameters import Work
from orpheus.storage.places import bundled

REFERENCE = bundled("datasets", "tfhe-rs", "reference", "cjp.csv")


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Some reference rows, and the path of a machine `mine` to save them to."""
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "datasets/tfhe-rs/mine/cjp.csv"
    path.parent.mkdir(parents=True)
    return pd.read_csv(REFERENCE).head(30), path


def test_known_coefficients_and_a_cache_step_are_recovered_despite_outliers():
    random, observations = np.random.default_rng(0), []
    for index in range(200):
        compute, read, footprint = *random.uniform(1e6, 1e8, 2), 2.0 ** random.integers(20, 29)
        ms = (0.3 * compute + (2.0 if footprint > 2**24 else 0.5) * read) * 1e-6
        ms *= 1.6 if index % 20 == 0 else 1
        work = [Work("compute", compute), Work("read", read, footprint)]
        observations.append(Observation(work, ms, ms))
    model = fit(observations)
    works = [Work("compute", 1e6), Work("read", 1e6, 2**22), Work("read", 1e6, 2**27)]
    assert [model.ms(work) for work in works] == pytest.approx([0.3, 0.5, 2.0], rel=0.03)


@pytest.mark.long
def test_the_shipped_model_is_what_the_shipped_dataset_gives(orpheus):
    shipped = json.loads(bundled("models", "tfhe-rs", "reference", "cjp.json").read_text())
    result = orpheus("training_cost_model", "tfhe-rs", "reference", "cjp", "--format", "json").json
    assert result["holdout"]["latency"] == pytest.approx(shipped["holdout"]["latency"], abs=2e-3)
    assert result["holdout_error"] <= 0.03
    assert result["holdout"]["throughput"]["mean_error"] <= 0.08
    for path in bundled("models", "tfhe-rs", "reference").glob("*.json"):
        trained = json.loads(Path(result["model"]).with_name(path.name).read_text())["holdout"]
        for goal, figures in json.loads(path.read_text())["holdout"].items():
            assert trained[goal]["mean_error"] == pytest.approx(figures["mean_error"], abs=2e-3)
    assert result["holdout_error"] < result["holdout"]["latency"]["operation_count_mean_error"] / 2


def test_training_one_bundled_model_again_does_not_hide_the_others(rows):
    own = Path("models/tfhe-rs/reference/cjp.json")
    own.parent.mkdir(parents=True)
    own.write_text(text := bundled(str(own)).read_text())
    assert load_cost_model("tfhe-rs", "reference", "aes_cbs").pattern == "aes_cbs"
    # Somebody's own machine of that name borrows nothing from ours.
    own.write_text(text.replace("AMD", "Other"))
    assert load_cost_model("tfhe-rs", "reference", "aes_cbs").pattern == "cjp"


def test_a_machines_datasets_share_the_speed_of_the_largest(rows):
    table, path = rows
    gates = pd.read_csv(REFERENCE.with_name("gate.csv")).head(10)
    times = [name for name in gates if name.startswith(("ms", "busy_", "reference_ms"))]
    predicted = []
    for slowdown, others in ((1, table), (1.5, table), (1, table.head(5)), (1.5, table.head(5))):
        others.to_csv(path, index=False)
        slowed = gates.assign(**{name: gates[name] * slowdown for name in times})
        slowed.to_csv(path.with_name("gate.csv"), index=False)
        predicted.append(
            training_cost_model("tfhe-rs", "mine", "gate").model.predicted_ms(cjp_set())
        )
    assert predicted[1] == pytest.approx(predicted[0], rel=1e-3)
    assert predicted[3] == pytest.approx(1.5 * predicted[2], rel=1e-3)


def test_held_out_sets_are_really_held_out(rows):
    table, path = rows
    noise = np.random.default_rng(0).uniform(0.5, 1.5, len(table))
    times = [name for name in table if name.startswith("ms")]
    table.assign(**{name: table[name] * noise for name in times}).to_csv(path, index=False)
    assert training_cost_model("tfhe-rs", "mine", "cjp").model.holdout["latency"].mean_error > 0.22


def test_a_dataset_reads_the_same_after_a_spreadsheet(rows):
    table, path = rows
    table.to_csv(path, index=False)
    clean = training_cost_model("tfhe-rs", "mine", "cjp").model
    saved = table.assign(notes="fine")[[*reversed(table.columns), "notes"]]
    saved.to_csv(
        path, sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    path.write_text("sep=;\nMy server;;\n\n" + path.read_text("utf-8-sig"))
    assert training_cost_model("tfhe-rs", "mine", "cjp").model == clean


def test_rows_from_a_busy_machine_are_left_out(rows, orpheus):
    table, path = rows
    table.loc[:2, "reference_ms"] *= 3
    table.to_csv(path, index=False)
    run = orpheus("training_cost_model", "tfhe-rs", "mine", "cjp", "--format", "json")
    assert run.json["spoiled_sets"] == 3
    assert "busy machine" in run.err


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("log2_sigma.after_rotation", "1e20", "log2 of a σ"),
        ("ms.keyswitch", "1e308", "not a time"),
        ("machine.cpu", "Other", "mixes"),
        ("ms", "2,420", "row 3"),
        ("N", "1000", "power of two"),
    ],
)
def test_a_bad_row_is_named(rows, orpheus, column, value, message):
    table, path = rows
    table = table.astype(object)
    table.loc[2, column] = value
    table.to_csv(path, index=False)
    run = orpheus("training_cost_model", "tfhe-rs", "mine", "cjp")
    assert run.status == 2
    assert message in run.err


def test_a_prediction_outside_the_measured_range_says_so():
    model = load_cost_model("tfhe-rs", "reference", "cjp")
    assert model.caveats(cjp_set(n=800, N=2048)) == []
    (caveat,) = model.caveats(cjp_set(n=3000, N=2048))
    assert "n = 3000 is outside the measured range" in caveat


def test_a_model_works_elsewhere_without_the_training_libraries(tmp_path):
    shutil.copytree(bundled("models", "tfhe-rs", "reference"), tmp_path / "models/tfhe-rs/far")
    code = (
        "import sys; from orpheus.cli import main\n"
        "try: main('parameter_generation tfhe-rs far cjp 40 16'.split())\n"
        "finally: assert not {'pandas', 'sklearn', 'sage', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_no_subroutine_is_free():
    observations = [
        Observation([Work("call", 1), Work("pass", n)], ms, ms) for n, ms in ((500, 1.1), (900, 1))
    ]
    assert 0 < fit(observations).ms(Work("pass", 900)) < 1e-3


def test_of_two_rows_of_a_set_the_calmer_counts(rows):
    table, path = rows
    table.to_csv(path, index=False)
    once = training_cost_model("tfhe-rs", "mine", "cjp")
    slowed = table.assign(
        **{name: table[name] * 1.1 for name in table if name.startswith(("ms", "reference_ms"))}
    )
    pd.concat([slowed, table]).to_csv(path, index=False)
    assert training_cost_model("tfhe-rs", "mine", "cjp") == once


def test_a_core_that_was_taken_away_is_not_learnt_as_a_cost(rows):
    table, path = rows
    table = table.assign(busy_reference_ms=1.6 * table["reference_ms"])
    table.to_csv(path, index=False)
    calm = training_cost_model("tfhe-rs", "mine", "cjp").model.predicted_ms(cjp_set(), "throughput")
    table.loc[::2, [name for name in table if name.startswith("busy_")]] *= 1.2
    table.to_csv(path, index=False)
    model = training_cost_model("tfhe-rs", "mine", "cjp").model
    assert model.predicted_ms(cjp_set(), "throughput") == pytest.approx(calm, rel=1e-3)
