"""Whatever a stored file holds, the command that reads it answers or refuses it in a line."""

import json
import os
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from manual import ROOT
from toy_sets import DATA

from orpheus import _native, aes, runtime
from orpheus.errors import InputError
from orpheus.security.survey import attack_costs
from orpheus.storage import documents, rows

STORED, KEYS = DATA / "version_1", ROOT / "tests/aes/samples/version-1"
SEARCH = "parameter_generation tfhe-rs box cjp 40 4 --runners-up 0 --range N=512 --range k=3"
SEARCH += " --range n=700:720 --range pbs_level=1 --keyswitch-bits 32 --modulus-switch centered"
#: A good file, where it goes, and a command that uses all of it.
READERS = {
    "parameters": (STORED / "parameters.json", "set.json", "audit set.json --perr 2^-2"),
    "model": (STORED / "model.json", "models/tfhe-rs/box/cjp.json", SEARCH),
    "table": (STORED / "security.json", "models/security.json", "security 800 --log2-sigma 46"),
    "curve": (STORED / "security.json", "models/security.json", "security --curve 128"),
    "dataset": (
        STORED / "dataset.csv",
        "datasets/tfhe-rs/box/cjp.csv",
        "training_cost_model tfhe-rs box cjp",
    ),
    "pattern": (ROOT / "examples/one_lookup.py", "own.py", "patterns own.py --p 4"),
    "engine": (
        KEYS.parent / "tiny-insecure-ring.json",
        "set.json",
        "aes keygen --parameters set.json --unchecked --replace",
    ),
}
ODD_NUMBERS = [0, -1, 1, 3, 63, 64, 0.5, -1e9, 1e308, 5e-324, 2**64, 10**400]
ODD_VALUES = [*ODD_NUMBERS, "", "x", "=1+1", "../x", None, True, [], [0], {}, {"x": 1}]
ODD_CELLS = [*map(str, ODD_NUMBERS), "", "nan", "inf", "#N/A", "TRUE", "01/02/2024", '"1,5"', "x"]
examples = settings(max_examples=40, suppress_health_check=list(HealthCheck))


def run_reader(orpheus, reader, *options):
    _, place, command = READERS[reader]
    named = {"ORPHEUS_SECURITY_TABLES": "models"} if place == "models/security.json" else {}
    with mock.patch.dict(os.environ, named):
        return orpheus(*command.split(), *options)


def assert_answers(orpheus, reader, content):
    _, place, _ = READERS[reader]
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    Path(place).write_bytes(content)
    # The fixture lets any other exception through.
    run = run_reader(orpheus, reader, "--format", "json")
    assert run.status in (0, 1, 2)
    assert run.json if run.status == 0 else run.err.splitlines()[-1].strip()
    return run


@st.composite
def spliced(draw, whole):
    """A few bytes replaced by others, anywhere."""
    start, length = draw(st.integers(0, len(whole))), draw(st.integers(0, 8))
    return whole[:start] + draw(st.binary(max_size=8)) + whole[start + length :]


@st.composite
def edited(draw, node):
    """One part of a JSON document, at any depth, dropped or replaced."""
    key = draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    copy, inner = node.copy(), node[key]
    if inner and isinstance(inner, dict | list) and draw(st.integers(0, 5)):
        copy[key] = draw(edited(inner))
    elif draw(st.integers(0, 5)):
        copy[key] = draw(st.sampled_from(ODD_VALUES))
    else:
        del copy[key]
    return copy


@pytest.mark.parametrize("reader", READERS)
def test_the_good_file_is_answered_and_an_empty_one_refused(orpheus, reader):
    assert assert_answers(orpheus, reader, READERS[reader][0].read_bytes()).status == 0
    assert assert_answers(orpheus, reader, b"").status == 2


@pytest.mark.parametrize("reader", READERS)
@examples
@given(data=st.data())
def test_any_bytes(orpheus, reader, data):
    assert_answers(orpheus, reader, data.draw(spliced(READERS[reader][0].read_bytes())))


@pytest.mark.parametrize("reader", ["parameters", "model", "table", "curve", "engine"])
@examples
@given(data=st.data())
def test_any_value_in_a_document(orpheus, reader, data):
    document = json.loads(READERS[reader][0].read_text())
    if reader == "parameters":
        read_back = "format", "version", "pattern", "arguments", "values", "noise", "targets"
        document = {key: document[key] for key in read_back}
    assert_answers(orpheus, reader, json.dumps(data.draw(edited(document))).encode())


@pytest.mark.parametrize(
    ("reader", "old", "new"),
    [
        ("curve", r'"noise_gap": 62.5', '"noise_gap": 1e308'),
        ("curve", r'\d+\s*\],\s*"bits"', f'{10**30}], "bits"'),
        ("model", r'"ns": \[\s*[\d.e-]+\s*\]', '"ns": [1e308]'),
    ],
)
def test_a_number_that_would_overflow_is_refused(orpheus, reader, old, new):
    text = re.sub(old, new, READERS[reader][0].read_text(), count=1)
    run = assert_answers(orpheus, reader, text.encode())
    assert run.status == 2
    assert "less than or equal" in run.err


def with_any_cell(data, path):
    table = [line.split(",") for line in path.read_text().splitlines()]
    row = data.draw(st.sampled_from(table))
    row[data.draw(st.sampled_from(range(len(row))))] = data.draw(st.sampled_from(ODD_CELLS))
    return "".join(",".join(row) + "\n" for row in table).encode()


@examples
@given(data=st.data())
def test_any_cell_of_a_dataset(orpheus, data):
    assert_answers(orpheus, "dataset", with_any_cell(data, STORED / "dataset.csv"))


@examples
@given(data=st.data())
def test_any_cell_of_the_estimators_points(tmp_path, data):
    (tmp_path / "points.csv").write_bytes(with_any_cell(data, STORED / "points.csv"))
    try:
        costs = attack_costs(rows.read_rows(tmp_path / "points.csv", 1), "27a581b")
    except InputError:
        return
    assert all(bits == bits for attacks in costs.values() for bits in attacks.values())


@pytest.mark.parametrize(
    "name", ["client.key", "server.key", "aes.key.tfhe", "data.tfhe", "conversion.key"]
)
@examples
@given(data=st.data())
def test_any_change_to_a_file_of_the_engine_is_refused(tmp_path, monkeypatch, name, data):
    monkeypatch.chdir(shutil.copytree(KEYS, tmp_path, dirs_exist_ok=True))
    whole = Path(name).read_bytes()
    # The header and the parameters are parsed, so they get half of the changes.
    head = data.draw(st.sampled_from([min(1200, len(whole)), len(whole)]))
    changed = data.draw(spliced(whole[:head]).filter(lambda part: part != whole[:head]))
    Path(name).write_bytes(changed + whole[head:])
    with pytest.raises(InputError, match=name):
        aes.Server("server.key", "aes.key.tfhe", threads=1)
        aes.Client("client.key").decrypt("data.tfhe", "output")
        aes.Converter("conversion.key", threads=1)


@examples
@given(data=st.data())
def test_any_bytes_as_a_tfhe_rs_key(tmp_path, data):
    whole = (KEYS / "tfhe.key").read_bytes()
    # Its secrets lie between its header and its parameters.
    start = data.draw(st.sampled_from([0, len(whole) - 400]))
    changed = whole[:start] + data.draw(spliced(whole[start : start + 400])) + whole[start + 400 :]
    (tmp_path / "tfhe.key").write_bytes(changed)
    try:
        with runtime.files.reading(tmp_path / "tfhe.key") as source:
            assert len(_native.TfheClientKey(source).bootstrap) == 6
    except InputError as error:
        assert "tfhe.key" in str(error)


@given(st.binary(max_size=40) | st.text("0123456789abcdefx:\n key=", max_size=50).map(str.encode))
def test_any_bytes_as_an_aes_key(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.key"
    path.write_bytes(content)
    try:
        assert len(aes.read_aes_key(path)) == 16
    except InputError as error:
        assert "32 hexadecimal digits" in str(error)


@pytest.mark.parametrize("reader", READERS)
def test_a_file_past_its_limit_is_refused(orpheus, reader):
    _, place, _ = READERS[reader]
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    with Path(place).open("wb") as sparse:
        sparse.truncate(1 + (rows if reader == "dataset" else documents).SIZE_LIMIT)
    run = run_reader(orpheus, reader)
    assert run.status == 2
    assert "MiB, the limit" in run.err
