"""A library says what it cannot do, and calibration, the search and the retest keep within it."""

from pathlib import Path

import pytest
from toy_sets import cjp_set

from orpheus.circuit import Limits, load_pattern
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import parameter_generation
from orpheus.libraries import load_library
from orpheus.libraries.tfhe_rs import TfheRs
from orpheus.measure.data_generation import data_generation
from orpheus.measure.race import race
from orpheus.measure.retest import retest
from orpheus.measure.sampling import Sampler
from orpheus.search import Space

NARROW = Limits(lacks=("centered_modulus_switch",), log2_moduli=(64,), samplers=("tuniform",))


def limited(limits):
    return type("Limited", (TfheRs,), {"limits": limits})()


def generated(library, pattern="cjp", **options):
    return parameter_generation(library, "reference", pattern, "40", 16, hints=False, **options)


def test_the_search_keeps_within_them():
    free = generated("tfhe-rs", noise="tuniform")
    assert NARROW.objection(free.parameters.circuit)
    result = generated(limited(NARROW), noise="tuniform")
    for each in (result.chosen, *result.runners_up):
        assert each.parameters.values["modulus_switch"] == "standard"
        assert {noise.log2_q for noise in each.parameters.noise.values()} == {64}
    assert result.predicted_ms > free.predicted_ms


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(lacks=("blind_rotation",)), "lacks blind_rotation"),
        (Limits(log2_moduli=(54,)), "no modulus 2"),
        (Limits(samplers=("tuniform",)), "no gaussian noise"),
        (Limits(secrets=("ternary",)), "no binary secret"),
    ],
)
def test_what_cannot_be_avoided_is_named(limits, message):
    with pytest.raises(InputError, match=message):
        generated(limited(limits))
    with pytest.raises(InputError, match=message):
        retest(cjp_set(), library=limited(limits))


def test_calibration_keeps_within_them():
    pattern = load_pattern("cjp")
    sampler = Sampler(pattern, pattern.bind({"p": 16}), Space(limits=NARROW), seed=0)
    for each in map(sampler.sample, range(6)):
        assert not NARROW.objection(each.circuit, [noise.name for noise in each.noise.values()])


def program(*lines):
    Path("toy").write_text(
        '#!/bin/sh\n[ "$1" = --version ] || exit 1\n' + "".join(f"echo {line}\n" for line in lines)
    )
    Path("toy").chmod(0o700)
    return "./toy"


def test_a_program_states_them_after_its_version_and_its_name_remembers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy = program(
        "2.1", "lacks=centered_modulus_switch", "built=today", "log2_moduli=64", "samplers=tuniform"
    )
    assert (load_library(toy).version, load_library(toy).limits) == ("2.1", NARROW)
    with pytest.raises(NegativeAnswer, match="none of the 1 sets"):
        data_generation(toy, "here", "cjp", 16, max_n_sets=1)
    assert load_library("toy").limits == NARROW
    with pytest.raises(InputError, match="log2_moduli"):
        _ = load_library(program("2.1", "log2_moduli=large")).limits


def test_the_race_is_the_librarys():
    class Other(TfheRs):
        def race(self, sets, goal):
            return [float(each.values["n"]) for each in sets]

    assert race([cjp_set(n=300), cjp_set(n=400)], library=Other()) == [300, 400]
