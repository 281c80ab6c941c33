import json
import math
from pathlib import Path

import numpy as np
import pytest
import traces
from traces import noisy

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.parameter_file import ParameterFile
from orpheus.parameter_file.words import to_words
from orpheus.parameters import Gaussian

SET = ParameterSet(load_pattern("linear"), {"p": 8, "norm": 4}, {"n": 500}, {"fresh": Gaussian(54)})
NOISE = np.random.default_rng(0).normal(0, 2**-10, 300)
SEEN = noisy("fresh", NOISE) + noisy("own", NOISE) + noisy("decryption", 4 * NOISE)


def notes(**changes):
    words = to_words(SET) | changes
    return b"".join(traces.record(4, traces.named(k) + v.encode()) for k, v in words.items())


@pytest.mark.parametrize("source", ["--pattern=linear", "--parameters=set.json"])
def test_the_prediction_stands_beside_the_probes_of_its_names(orpheus, source):
    Path("set.json").write_text(json.dumps(ParameterFile.of(SET).to_json()))
    trace = traces.write(Path("trace"), notes() if "pattern" in source else b"", SEEN)
    run = orpheus("probe", trace, source, "--format=json")
    fresh, own, last = (probe["predicted"] for probe in run.json["probes"])
    assert (fresh["sigma"], own, last["sigma"]) == (2**-10, None, 2**-8)
    assert last["log2_perr"] == pytest.approx(math.log2(math.erfc(16 / math.sqrt(2))))
    assert not run.json["warnings"]
    assert "predicted" in orpheus("probe", trace, source, "--plots=plots").out


def test_more_noise_than_predicted_is_pointed_out(orpheus):
    run = orpheus(
        "probe", traces.write(Path("t"), notes(), SEEN), "--pattern=linear", "--arg=norm=2"
    )
    assert "σ at 'decryption' is 2.0" in run.err


def test_probes_of_other_names_get_a_warning(orpheus):
    run = orpheus("probe", traces.write(Path("t"), notes(), noisy("x", NOISE)), "--pattern=linear")
    assert "no probe is named like one of linear's: fresh, decryption" in run.err


@pytest.mark.parametrize("noted", [b"", notes() + notes(n="600")], ids=["no set", "two sets"])
def test_no_prediction_is_guessed(orpheus, noted):
    run = orpheus("probe", traces.write(Path("t"), noted, SEEN), "--pattern=linear")
    assert (run.status, "--parameters" in run.err) == (2, True)
