"""The library `openfhe`: its files, its shipped sets, and the three commands on real gates."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openfhe_rig import needs_openfhe, toy_context

from orpheus.assessment import assess
from orpheus.circuit import load_pattern
from orpheus.errors import InputError
from orpheus.libraries import load_library, made_for
from orpheus.libraries.openfhe import Context, OpenFhe, shipped
from orpheus.libraries.openfhe.process import PYTHON_VARIABLE, ask
from orpheus.measure.retest import retest
from orpheus.measure.sampling import Sampler
from orpheus.parameter_file import read_parameters
from orpheus.parameters.primes import is_prime, smallest_root, transform_prime
from orpheus.search import Space

SETS = shipped.shipped_sets()
FOR_GINX = [name for name, each in SETS.items() if each.context.method == "GINX"]


@needs_openfhe
def test_the_recorded_sets_are_the_librarys_own():
    files = shipped.files_from_library(shipped.NAMES)
    assert {name: Context.from_file(tree) for name, tree in files.items()} == {
        name: each.context for name, each in SETS.items()
    }
    # The order of the keys counts too.
    assert json.dumps(SETS["STD128"].context.to_file()) == json.dumps(files["STD128"])


@pytest.mark.parametrize("name", [name for name in FOR_GINX if "TOY" not in name])
def test_a_shipped_set_survives_the_way_through_ginx(name):
    context = SETS[name].context
    parameters = context.parameter_set(SETS[name].p)
    assert Context.of(parameters) == context == Context.from_file(context.to_file())
    assert made_for(parameters) == "openfhe"


@pytest.mark.parametrize("name", ["STD128", "STD128Q", "STD192", "STD256", "LPF_STD128"])
def test_openfhes_own_failure_figures_are_reproduced(name):
    found = assess(SETS[name].context.parameter_set()).log2_perr
    assert found == pytest.approx(SETS[name].claimed_log2_perr, abs=1)


@pytest.mark.parametrize(("name", "inputs"), [("STD128", 2), ("STD128_3", 3), ("STD128_4", 4)])
def test_any_context_but_openfhes_own_is_judged_for_copies(name, inputs):
    def gain(context):
        probes = context.parameter_set(2 * inputs).circuit.probes
        return (
            probes["before_rotation"].wire.noise.variance / probes["after_gate"].wire.noise.variance
        )

    context = SETS[name].context
    assert gain(context) == pytest.approx(inputs)
    assert gain(context.model_copy(update={"q_ks": context.q_ks - 1})) == pytest.approx(inputs**2)


def test_only_openfhes_own_claim_is_judged_for_independent_inputs(orpheus):
    words = "audit", "LPF_STD128Q", "--ignore", "quantum", "--format", "json"
    own, asked = orpheus(*words), orpheus(*words, "--perr", "2^-80")
    assert own.status == 0 and any("independent" in each for each in own.json["assumptions"])
    assert asked.status == 1
    assert asked.json["log2_perr"] == pytest.approx(own.json["log2_perr"] / 2, abs=3)


def test_another_method_has_keys_but_no_formula():
    context = SETS["STD192_LMKCDEY"].context
    with pytest.raises(InputError, match="no noise formula for OpenFHE's LMKCDEY"):
        context.parameter_set()
    short = context.instances()["ks"]
    assert (short.n, short.log2_q, short.secret.name) == (716, 15, "gaussian:3.19")


def test_ciphertexts_count_when_they_are_weaker_than_the_switching_key():
    assert "ciphertexts" not in toy_context().instances()
    assert toy_context(q_ks=512).instances()["ciphertexts"].log2_q == 10


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"bN": 1024', '"bN": 2048', "halves disagree"),
        ('"n": 554', '"n": -1', "the context's n"),
        ('"sigmaKS": 3.19', '"sigmaKS": 0', "the context's sigmas"),
        ("baseGMap", "other", "before OpenFHE 1.6"),
        ("lweparams", "other", "not a context of OpenFHE"),
    ],
)
def test_a_damaged_context_is_refused(old, new, cause):
    text = json.dumps(SETS["STD128"].context.to_file()).replace(old, new)
    with pytest.raises(InputError, match=cause):
        Context.from_file(json.loads(text))


@given(st.integers(0, 200_000))
def test_primality(number):
    divisors = [each for each in range(2, int(number**0.5) + 1) if number % each == 0]
    assert is_prime(number) == (number > 1 and not divisors)


@given(st.integers(2**20, 2**60), st.sampled_from([256, 1024]))
def test_a_transforms_prime_has_its_root(most, degree):
    prime = transform_prime(most, degree)
    assert 0.9 * most < prime <= most
    assert pow(smallest_root(prime, degree), degree, prime) == prime - 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("openfhe reference cjp 2^-40 4", "runs the pattern ginx, not cjp"),
        ("tfhe-rs reference cjp 2^-40 4 --format openfhe", "runs the pattern ginx, not cjp"),
        ("tfhe-rs reference ginx 2^-40 2", "lacks openfhe_gate"),
        ("openfhe reference ginx 2^-40 16", "a gate works on bits"),
        ("openfhe reference ginx 2^-40 2 --noise tuniform", "no tuniform noise"),
        ("openfhe reference ginx 2^-40 2 --arg sigma=1", "sigma must be from 2"),
    ],
)
def test_what_it_cannot_do_is_refused(orpheus, words, cause):
    run = orpheus("parameter_generation", *words.split())
    assert run.status == 2 and cause in " ".join(run.err.split())


def test_a_missing_openfhe_names_the_remedy(orpheus, monkeypatch):
    monkeypatch.setenv(PYTHON_VARIABLE, "no-such-python")
    run = orpheus("data_generation", "openfhe", "box", "ginx", 2)
    assert run.status == 2 and "make openfhe" in " ".join(run.err.split())


def test_a_users_own_library_of_that_name_still_opens(orpheus):
    assert isinstance(load_library("openfhe"), OpenFhe)
    Path("datasets/openfhe/box").mkdir(parents=True)
    Path("datasets/openfhe/box/gate.csv").touch()
    assert not isinstance(load_library("openfhe"), OpenFhe)


def test_a_set_for_2_to_the_minus_128_is_written_for_openfhe(orpheus):
    words = ["parameter_generation", "openfhe", "reference", "ginx", "2^-128", 2, "--range=N=1024"]
    run = orpheus(*words, "--runners-up", 0, "--format", "openfhe")
    judged = assess(Context.from_file(run.json).parameter_set(norm=2))
    assert judged.log2_perr <= -128 and judged.ring_security_bits >= 128


@needs_openfhe
def test_a_retest_fails_a_set_that_misses_its_target():
    parameters = toy_context(n=16, q_ks=2**11).parameter_set()
    result = retest(parameters, -40, library="openfhe", n_tests=800)
    assert result.evidence.wrong_decryptions > 0 and not result.passed


@needs_openfhe
@pytest.mark.long
def test_the_three_commands(orpheus):
    small = ["--range=N=1024", "--range=ks_base=32", "--choice=word_bits=32"]
    made = orpheus("data_generation", "openfhe", "box", "ginx", 2, "--max_n_sets=6", *small)
    assert made.status == 0, made.err
    assert orpheus("training_cost_model", "openfhe", "box", "ginx").status == 0
    words = ["parameter_generation", "openfhe", "box", "ginx", "2^-40", 2, *small]
    run = orpheus(*words, "--retest", "--n_tests=200", "--runners-up=1", "--output=set.json")
    assert run.status == 0, run.err
    file = json.loads(Path("set.json").read_text())
    assert file["library"] == "openfhe" and file["security_bits"] >= 128
    assert file["measured"]["decryptions"] >= 200 and file["measured"]["wrong_decryptions"] == 0
    tree = Context.of(read_parameters("set.json")).to_file()
    (gates,) = ask("gates", circuits=[(tree, 2)], count=20, seed=0, burst=1)
    assert gates["wrong"] == 0


def test_calibration_skips_a_word_size_that_the_ranges_make_insecure():
    ginx = load_pattern("ginx")
    sampler = Sampler(ginx, ginx.bind({"p": 2}), Space({"N": (1024, 1024)}), 0)
    assert len(sampler.variants) == 2
    assert {sampler.sample(index).values["word_bits"] for index in range(2)} == {32}
