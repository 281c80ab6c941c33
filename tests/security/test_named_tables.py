"""Nothing in the working directory replaces the shipped tables, unless it is named."""

import json
from pathlib import Path

import pytest

from orpheus.aes.parameters import parameter_path
from orpheus.storage.places import bundled

VARIABLE = "ORPHEUS_SECURITY_TABLES"
COMMANDS = [
    "security 700 --log2-sigma 46.7",
    "security 700 --log2-sigma 46.7 --secret ternary",
    "audit PARAM_MESSAGE_2_CARRY_2_KS_PBS",
]


def write_flattering_tables():
    for name in ("models/security.json", "models/security/ternary.json"):
        table = json.loads(bundled(name).read_text())
        for row in table["rows"]:
            row["bits"] = [bits + 20 for bits in row["bits"]]
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(json.dumps(table))


@pytest.mark.parametrize("command", COMMANDS)
def test_another_table_counts_only_when_named_and_is_then_shown(orpheus, monkeypatch, command):
    before = orpheus(*command.split(), "--format", "json").json
    write_flattering_tables()
    assert orpheus(*command.split(), "--format", "json").json == before
    assert before["security_table"] == "shipped"
    monkeypatch.setenv(VARIABLE, "models")
    named = orpheus(*command.split(), "--format", "json").json
    assert named["security_bits"] == pytest.approx(before["security_bits"] + 20, abs=0.02)
    assert str(Path("models/security.json").resolve()) in named["security_table"]
    shown = orpheus(*command.split())
    assert "security.json" in "".join((shown.out + shown.err).split())


def test_a_search_follows_the_same_rule(orpheus, monkeypatch):
    words = ["parameter_generation", "tfhe-rs", "reference", "linear", 40, 4096, "--format=json"]
    before = orpheus(*words).json
    write_flattering_tables()
    assert orpheus(*words).json == before
    monkeypatch.setenv(VARIABLE, "models")
    named = orpheus(*words).json
    assert named["values"]["n"] < before["values"]["n"]
    assert VARIABLE in named["warnings"][0]


def test_no_file_stands_in_for_a_shipped_set(orpheus):
    Path("aes-cbs-128").write_text(bundled("models/aes/aes-cbs-40.json").read_text())
    assert parameter_path("aes-cbs-128") == bundled("models/aes/aes-cbs-128.json")
    assert parameter_path("./aes-cbs-128") == Path("aes-cbs-128")
    assert orpheus("audit", "aes-cbs-128", "--format=json").json["log2_perr"] <= -128
    assert orpheus("audit", "./aes-cbs-128", "--format=json").json["log2_perr"] > -64


def test_a_named_folder_without_a_table_is_refused(orpheus, monkeypatch):
    monkeypatch.setenv(VARIABLE, "nowhere")
    for command in COMMANDS:
        run = orpheus(*command.split())
        assert run.status == 2 and VARIABLE in run.err
