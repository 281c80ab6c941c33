"""No predicted time stands without its model's error, and no gain without its price."""

import csv
import json
import re
from pathlib import Path

import pytest

from orpheus.cost import load_cost_model
from orpheus.storage.places import bundled

REQUEST = "tfhe-rs", "rough", "cjp", "2^-40", 4


@pytest.fixture
def rough(orpheus):
    """The machine `rough` has a model with an error of 34 %."""
    model = json.loads(bundled("models/tfhe-rs/reference/cjp.json").read_text())
    model["machine"], model["holdout"]["latency"]["mean_error"] = "rough", 0.34
    Path("models/tfhe-rs/rough").mkdir(parents=True)
    Path("models/tfhe-rs/rough/cjp.json").write_text(json.dumps(model))
    return orpheus


def times_in(tree):
    if isinstance(tree, dict):
        yield from [tree] * ("predicted_ms" in tree)
    for part in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from times_in(part)


@pytest.mark.parametrize(
    "words",
    [
        "parameter_generation tfhe-rs rough cjp 2^-40 4 --range N=512 --front",
        "configuration tfhe-rs rough 2^-40 --message-modulus 2",
        "sweep tfhe-rs rough cjp --perr 2^-40 --p 2,4",
        "explain DEFAULT_PARAMETERS --machine rough",
        "compare tfhe-rs rough 2^-40 --method kreyvium",
        "audit TFHE_LIB_PARAMETERS --machine rough",
    ],
)
def test_in_json(rough, words):
    run = rough(*words.split(), "--format", "json")
    assert {each["predicted_error"] for each in times_in(run.json)} == {0.34}


def test_in_tables_and_pages(rough):
    out = rough("parameter_generation", *REQUEST, "--report", "page.html").out
    assert len(re.findall(r"\d ms ± 34 %", out)) == len(re.findall(r"\d ms", out)) == 5
    assert "ms ± 34 %" in Path("page.html").read_text()
    assert "s ± 34 %" in rough("compare", *REQUEST[:2], 40, "--method", "kreyvium").out
    table = rough("sweep", *REQUEST[:3], "--perr", 40, "--p", 4, "--format", "csv").out
    assert float(next(csv.DictReader(table.splitlines()))["time error"]) == 0.34


def test_in_an_audit_and_a_compilation(rough):
    out = rough("audit", "TFHE_LIB_PARAMETERS", "--machine", "rough").out
    assert len(re.findall(r"\d ms ± 34 %", out)) == len(re.findall(r"\d ms", out)) == 2
    Path("and.v").write_text("module m(input a, input b, output c); assign c = a & b; endmodule")
    words = "program", "compile", "and.v", "--output", "and.json"
    assert re.search(r"\d ms ± \d+ %", rough(*words).out)
    assert all(each["predicted_error"] for each in times_in(rough(*words, "--format=json").json))


def test_a_pattern_that_was_never_measured_gets_the_machines_largest_error():
    measured = bundled("models/tfhe-rs/reference").glob("*.json")
    errors = [load_cost_model("tfhe-rs", "reference", path.stem).error() for path in measured]
    assert load_cost_model("tfhe-rs", "reference", "chain").error() == max(errors) > min(errors)


def test_a_hint_says_what_falls(orpheus):
    words = "parameter_generation tfhe-rs reference cjp 2^-128 64 --format json"
    hints = orpheus(*words.split()).json["hints"]
    assert hints and all(re.search(r"\(± \d+ %\), but .*(falls|rises) from", h) for h in hints)
