from collections import Counter

import numpy as np
import pandas as pd
import pytest

from orpheus.circuit import load_pattern
from orpheus.measure.data_generation import data_generation
from orpheus.measure.sampling import Sampler
from orpheus.search import Space

SMALL = ["--range", "N=512:1024", "--range", "k=2:2", "--range", "pbs_level=1:1", "--n_tests", "1"]
DATASET = "datasets/tfhe-rs/my-box/cjp.csv"


def test_the_three_commands(orpheus):
    run = orpheus("data_generation", "tfhe-rs", "my_box", "cjp", 4, "--max_n_sets", 6, *SMALL)
    assert run.status == 0
    assert "s left" in run.err
    orpheus("data-generation", "tfhe_rs", "my-box", "cjp", 7, "--max-n-sets", 2, *SMALL)
    table = pd.read_csv(DATASET)
    assert Counter(table["arg.p"]) == {4: 6, 7: 2}
    assert (table[["ms", "ms.keyswitch", "busy_ms.blind_rotation", "reference_ms"]] > 0).all().all()
    assert set(table["library_version"]) == {"v1.8.2"}
    for probe in ("after_keyswitch", "before_rotation", "after_rotation"):
        excess = table[f"log2_sigma.{probe}"] - table[f"predicted_log2_sigma.{probe}"]
        assert 0 < np.abs(excess).max() < 0.5
    assert orpheus("training_cost_model", "tfhe-rs", "my_box", "cjp").status == 0
    result = orpheus("parameter_generation", "tfhe-rs", "my_box", "cjp", 40, 64, "--format", "json")
    assert result.json["log2_perr"] <= -40
    assert f"N = {result.json['values']['N']} is outside the measured range" in result.err


def test_an_interrupted_run_resumes_with_the_same_sets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space = Space({"N": (512, 512), "k": (2, 2), "pbs_level": (1, 1)})
    options = {"max_n_sets": 3, "n_tests": 1, "space": space}

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        data_generation("tfhe-rs", "my-box", "cjp", 4, progress=interrupt, **options)
    # A row that was disturbed is timed again. All else of it stays.
    before = pd.read_csv(DATASET).filter(regex=r"^(?!ms|.*_ms|visits)")
    assert data_generation("tfhe-rs", "my-box", "cjp", 4, **options).measured == 1
    assert pd.read_csv(DATASET)[before.columns].head(2).equals(before)
    assert list(pd.read_csv(DATASET)["sample"]) == [0, 1, 2]


def test_two_machines_never_share_a_name(orpheus, tmp_path):
    orpheus("data_generation", "tfhe-rs", "my-box", "cjp", 4, "--max_n_sets", 1, *SMALL)
    pd.read_csv(DATASET).assign(**{"machine.threads": 999}).to_csv(DATASET, index=False)
    before = (tmp_path / DATASET).read_text()
    for pattern in ("cjp", "gate"):
        run = orpheus("data_generation", "tfhe-rs", "my-box", pattern, 2, "--max_n_sets", 2, *SMALL)
        assert run.status == 2
        assert "is another machine" in run.err
    assert (tmp_path / DATASET).read_text() == before


def test_samples_cover_every_degree_and_variant_whatever_the_modulus():
    cjp = load_pattern("cjp")
    sampler = Sampler(cjp, cjp.bind({"p": 256}), Space(), seed=0)
    values = [sampler.sample(index).values for index in range(36)]
    assert Counter(each["N"] for each in values) == {1 << e: 4 for e in range(8, 17)}
    assert len({(each["keyswitch_bits"], each["modulus_switch"]) for each in values}) == 4
    assert {each["pbs_level"] for each in values} == {1, 2, 3, 4}
