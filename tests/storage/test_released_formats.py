"""Files that users stored with an earlier release."""

import json
import shutil
from pathlib import Path

import pytest
from toy_sets import DATA

from orpheus.assessment import assess
from orpheus.circuit import load_pattern
from orpheus.cost import CostModel
from orpheus.errors import InputError
from orpheus.measure.dataset import read_dataset
from orpheus.parameter_file import read_parameters
from orpheus.security import LweInstance
from orpheus.security.survey import attack_costs
from orpheus.security.table import SecurityTable
from orpheus.storage.rows import read_rows

VERSION_1 = DATA / "version_1"


def test_a_parameter_file_and_its_model():
    stored = json.loads((VERSION_1 / "parameters.json").read_text())
    parameters = read_parameters(VERSION_1 / "parameters.json")
    assert parameters.values == stored["values"]
    assert assess(parameters).log2_perr == pytest.approx(stored["log2_perr"], abs=0.01)
    model = CostModel.read(VERSION_1 / "model.json")
    assert model.predicted_ms(parameters) == pytest.approx(stored["predicted_ms"], rel=1e-3)


def test_a_dataset():
    dataset = read_dataset(VERSION_1 / "dataset.csv", load_pattern("cjp"))
    assert (len(dataset.samples), dataset.library_version) == (6, "1.8.2")
    for sample in dataset.samples:
        assert sample.measurement.ms == pytest.approx(
            sum(sample.measurement.node_ms.values()), 1e-3
        )


def test_hippogryphs_files_from_before_it_had_a_choice_of_keyswitch_and_packing(orpheus):
    stored = json.loads((VERSION_1 / "hippogryph.json").read_text())
    parameters = read_parameters(VERSION_1 / "hippogryph.json")
    assert (parameters.values, parameters.key_bytes) == (stored["values"], stored["key_bytes"])
    assert assess(parameters).log2_perr == pytest.approx(stored["log2_perr"], abs=1e-6)
    dataset = read_dataset(VERSION_1 / "hippogryph.csv", load_pattern("hippogryph"))
    assert len(dataset.samples) == 3

    Path("models/tfhe-rs/old").mkdir(parents=True)
    shutil.copy(VERSION_1 / "hippogryph-model.json", "models/tfhe-rs/old/hippogryph.json")
    command = "parameter_generation tfhe-rs old hippogryph 2^-128 17 --range N=2048 --format json"
    run = orpheus(*command.split())
    # The FFT's worst plan now counts, which moves one base at no cost.
    changes = {"keyswitch": "lwe", "packing": "keyswitch", "tree_pbs_base_log": 15}
    assert run.json["values"] == stored["values"] | changes
    assert "never timed it: packing=automorphisms; keyswitch=ring." in run.err


def test_a_security_table_and_its_points():
    table = SecurityTable.read(VERSION_1 / "security.json")
    assert table.security(LweInstance(768, 46.9)).bits == pytest.approx(128, abs=0.5)
    (costs,) = attack_costs(read_rows(VERSION_1 / "points.csv", 1), "27a581b").values()
    assert len(costs) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "upgrade ORPHEUS"),
        ('"pattern": "cjp"', '"pattern": "../evil.py"', "does not ship"),
        ('"N": 2048', '"N": 2000', "power of two"),
        ('"N": 2048', '"N": 2048.5', "`values.N`: 2048.5 is not a value"),
        ('"N": 2048', '"N": "2 048"', "N must be a whole number"),
        ('"N": 2048', '"N": 2048, "N": 4096', "twice"),
        ('"N": 2048', '"degree": 2048', "needs a value for `N`"),
        ('"pbs_level": 1', '"pbs_level": 3', "pbs_base_log × pbs_level"),
        ('"log2_q": 32', '"log2_q": 64', "lives modulo"),
    ],
)
def test_an_edited_parameter_file_is_refused_with_the_cause(tmp_path, old, new, message):
    text = (VERSION_1 / "parameters.json").read_text()
    assert old in text
    (tmp_path / "edited.json").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_parameters(tmp_path / "edited.json")


def test_whole_numbers_may_have_a_point(tmp_path):
    for name, old in (("parameters.json", '"N": 2048'), ("points.csv", "753")):
        (tmp_path / name).write_text((VERSION_1 / name).read_text().replace(old, f"{old}.0"))
    assert read_parameters(tmp_path / "parameters.json").values["N"] == 2048
    (instance,) = attack_costs(read_rows(tmp_path / "points.csv", 1), "27a581b")
    assert instance.n == 753


def test_a_table_of_published_sets_keeps_its_verdicts(orpheus):
    gaps = "--key-order=big", "--norm=1"
    run = orpheus("audit", VERSION_1 / "published_sets.csv", *gaps, "--format=json")
    assert run.status == 1, run.err
    assert [each["name"] for each in run.json["sets"] if each["holds"]] == ["hippogryph_128"]
    printed = [-15.8, -197.3, -9.7, -32.6, -16.7, -61.0, -59.7, -61.5, -104.2, -95.9]
    assert [each["log2_perr"] for each in run.json["sets"]] == pytest.approx(printed, abs=0.06)


def test_an_exported_constant_still_meets_its_target(orpheus):
    run = orpheus("audit", VERSION_1 / "parameters.rs")
    assert run.status == 0, run.out
