"""Files as people hold them, with answers that were worked out apart from ORPHEUS."""

import csv
from pathlib import Path

import pytest

from orpheus.audit import audit

INPUTS = Path(__file__).parent / "inputs"
ROWS = list(csv.DictReader((INPUTS / "expected.csv").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['file']} {row['options']}".strip())
def test_each_input_gets_its_answer(orpheus, monkeypatch, row):
    # The search for a better set takes most of the time, and is tested elsewhere.
    monkeypatch.setattr("orpheus.audit.MAX_REPLACEMENTS", 0)
    run = orpheus("audit", INPUTS / row["file"], *row["options"].split(), "--format", "json")
    assert run.status == int(row["exit_status"]), run.err
    for figure in ("security_bits", "log2_perr"):
        if row[figure]:
            assert run.json[figure] == pytest.approx(float(row[figure]), abs=0.25)


def test_a_missing_key_order_is_asked_for_and_cannot_be_ignored(orpheus):
    run = orpheus("audit", INPUTS / "no_key_order.toml", "--ignore", "key_order")
    assert (run.status, "--key-order big or small" in run.err) == (2, True)
    assert "--ignore" not in run.err
    assert "DEPENDS ON A MISSING FIELD" in run.out.splitlines()[0]


def test_a_sparse_secret_is_bounded_by_how_few_there_are():
    # 12 ones in 860 are 2^88 secrets, and half of them are 2^44.
    found = audit(INPUTS / "sparse_weight.py", mend=False).to_json()
    assert 44 < found["security_bits_at_most"] < 60
    assert found["cheapest_attack"] == "meet-in-the-middle"
