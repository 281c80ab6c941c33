import time
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.libraries import Measurement
from orpheus.libraries.tfhe_rs import TfheRs
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.measure.data_generation import data_generation
from orpheus.measure.training import training_cost_model
from orpheus.measure.visits import lacking, pooled
from orpheus.search import Space

DATASET = "datasets/tfhe-rs/box/cjp.csv"
SPACE = Space({"N": (512, 512), "k": (2, 2), "pbs_level": (1, 1)})


def visit(ms, reference, nodes=("step",)):
    times = dict.fromkeys(nodes, ms)
    return Measurement(ms, {}, "made up", times, times, reference, reference, "made up", 1)


@given(st.lists(st.tuples(st.floats(1, 9), st.floats(1, 2)), min_size=2, max_size=8))
def test_pooling_one_by_one_gives_the_weighted_mean_of_all(pairs):
    found = reduce(pooled, (visit(*pair) for pair in pairs))
    times, references = np.array(pairs).T
    expected = np.average(times / references, weights=references**-6)
    assert found.visits == len(pairs)
    assert found.node_ms["step"] / found.reference_ms == pytest.approx(expected)
    assert found.busy_node_ms["step"] / found.busy_reference_ms == pytest.approx(expected)


def test_a_disturbed_row_lacks_more_visits_but_not_without_end():
    rows = [(4, 1.0), (4, 1.0), (1, 1.0), (4, 1.5), (11, 3.0), (12, 3.0)]
    measurements = [replace(visit(1, reference), visits=count) for count, reference in rows]
    assert lacking(measurements, 4) == [0, 0, 3, 4, 1, 0]


class OnABusyHost(TfheRs):
    """Every step takes 1 ms. In the spells of load it takes 2.4, and the reference doubles."""

    def __init__(self, stop_at=None):
        self.calls, self.stop_at = 0, stop_at

    def measure(self, parameters, runs, seed):
        return self.retime(parameters, seed)

    def retime(self, parameters, seed):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        is_loaded = self.calls % 11 < 5
        return visit(*((2.4, 2.0) if is_loaded else (1.0, 1.0)), parameters.circuit.nodes)


def test_rows_are_measured_until_they_are_steady_also_across_an_interruption(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"max_n_sets": 8, "space": SPACE}
    with pytest.raises(KeyboardInterrupt):
        data_generation(OnABusyHost(stop_at=13), "box", "cjp", 4, **options)
    table = pd.read_csv(DATASET)
    assert table["visits"].sum() == 12 and table["ms.keyswitch"].max() == pytest.approx(2.4)
    table.assign(notes="mine").to_csv(DATASET, index=False)
    assert data_generation(OnABusyHost(), "box", "cjp", 4, **options).left == 0
    table = pd.read_csv(DATASET)
    assert list(table["ms.keyswitch"] / table["reference_ms"]) == pytest.approx([1] * 8, abs=0.02)
    assert set(table["notes"]) == {"mine"}
    assert training_cost_model("tfhe-rs", "box", "cjp").spoiled == 0
    data_generation(again := OnABusyHost(), "box", "cjp", 4, **options)
    assert again.calls == 0


def test_a_time_limit_counts_the_rows_that_are_not_steady(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data_generation(OnABusyHost(), "box", "cjp", 4, max_n_sets=3, n_tests=1, space=SPACE)
    late = data_generation(OnABusyHost(), "box", "cjp", 4, max_n_sets=5, max_seconds=0, space=SPACE)
    assert (late.measured, late.left) == (0, 5)


def test_the_clock_can_leave_out_the_time_without_a_processor():
    seconds = []
    for cores in (None, 1):
        bench = NativeBench({}, 0)
        bench.cores = cores
        used = time.process_time()
        with bench.clock():
            time.sleep(0.05)
        seconds.append(bench.seconds)
    assert seconds[0] >= 0.05 and seconds[1] <= time.process_time() - used
