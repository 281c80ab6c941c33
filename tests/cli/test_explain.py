import json
import re
from pathlib import Path

import pytest

from orpheus.audit import audit
from orpheus.storage.places import bundled

DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
GENERATE = "parameter_generation", "tfhe-rs", "reference"


def test_steps_shapes_and_gains(orpheus):
    # A machine whose keyswitches are three times as slow.
    model = json.loads(bundled("models/tfhe-rs/reference/cjp.json").read_text())
    for name, curve in model["coefficients"]["latency"]["subroutines"].items():
        curve["ns"] = [ns * (3 if "keyswitch" in name else 1) for ns in curve["ns"]]
    Path("models/tfhe-rs/slow").mkdir(parents=True)
    Path("models/tfhe-rs/slow/cjp.json").write_text(json.dumps(model | {"machine": "slow"}))
    orpheus(*GENERATE, "cjp", "2^-128", 16, "--message-modulus", 4, "--output", "ours.json")
    words = "explain", "ours.json", "--against", DEFAULT, "--machine=reference", "--machine=slow"
    result = orpheus(*words, "--format", "json").json
    ours, theirs = (audit(each).sets[0].predicted_ms for each in ("ours.json", DEFAULT))
    assert sum(result["steps"].values()) == pytest.approx(ours)
    assert max(result["steps"], key=result["steps"].get) == "blind_rotation"
    assert result["gain"] == pytest.approx(theirs / ours)
    on_slow = audit("ours.json", machine="slow").sets[0].predicted_ms
    assert result["machines"][1]["gain_over_first_machine"] == pytest.approx(ours / on_slow)
    assert on_slow > 1.1 * ours
    shapes = {(each["k"], each["N"]): each for each in result["shapes"]}
    assert result["shapes"][0]["best"]["values"] == result["values"]
    assert "blind_rotation takes" in shapes[1, 4096]["reason"]
    assert "limiting term is modulus_switch.rounding" in shapes[2, 1024]["reason"]


@pytest.mark.parametrize("name", [DEFAULT, "TFHE_LIB_PARAMETERS"])
def test_an_offered_set_is_no_weaker(orpheus, name):
    result = orpheus("explain", name, "--format", "json").json
    for offered in filter(None, [result["fastest"], *(each["best"] for each in result["shapes"])]):
        assert offered["security_bits"] >= result["security_bits"]
        assert offered["ring_security_bits"] >= result["ring_security_bits"]
        assert offered["log2_perr"] <= result["log2_perr"]
    assert result["fastest"]["losses"] == []


def test_a_gain_over_a_stronger_set_says_what_falls(orpheus):
    ranges = "--range=N=2048", "--range=k=1"
    orpheus(*GENERATE, "cjp", "2^-64", 16, *ranges, "--output", "ours.json")
    said = " ".join(orpheus("explain", "ours.json", "--against", DEFAULT).out.split())
    assert re.search(
        r"\(± \d+ %\), but security falls from 134.7 to 128.8 bits and failure rises", said
    )


def test_the_table_for_people(orpheus):
    run = orpheus("explain", "DEFAULT_PARAMETERS", "--against", "TFHE_LIB_PARAMETERS")
    assert run.status == 0, run.err
    assert "Time by step" in run.out and "as fast as TFHE_LIB_PARAMETERS" in run.out


def test_a_mistake_is_named(orpheus):
    table = Path(__file__).parents[2] / "examples/published_sets.csv"
    assert "give a file with one" in orpheus("explain", table).err
    assert "has no cost model" in orpheus("explain", DEFAULT, "--machine", "nowhere").err


def test_an_infeasible_search_names_patterns_that_have_a_set(orpheus):
    run = orpheus(*GENERATE, "cjp", "2^-128", 4096)
    offered = [each.split() for each in re.findall(r"`((?:tree_lut|circuit_boot).*?)`", run.err)]
    assert (run.status, "circuit_bootstrap" in [words[0] for words in offered]) == (1, True)
    for words in offered:
        assert orpheus(*GENERATE, *words, "--runners-up", 0).status == 0
