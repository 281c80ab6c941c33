"""The library `paper`, the counts, the goals that are sizes, and a retest of what can run."""

import json
import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from manual import ROOT
from toy_sets import cjp_set

from orpheus import operators as op
from orpheus.circuit import Form, Operator, ParameterSet, load_pattern, pattern
from orpheus.circuit.bounds import log2_perr_of
from orpheus.circuit.loader import bundled_patterns
from orpheus.circuit.outline import explain_pattern
from orpheus.cost.operations import operations, own_subroutines, word_operations
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.libraries import measured_on
from orpheus.measure.probing import probe_pattern
from orpheus.measure.retest import retest
from orpheus.parameters import Gaussian, Key, Range
from orpheus.search import Space
from orpheus.search.problem import secure_set
from orpheus.search.space import variants
from orpheus.security import SecurityLevel

NTRU = ROOT / "examples/ntru.py"
SEARCH = "parameter_generation", "paper", "any"


def searched(declared, p=4, library="paper", **options):
    options = {"runners_up": 0, "hints": False} | options
    return parameter_generation(library, "reference", declared, -40, p, **options)


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
def test_the_counts_of_a_bootstrap_are_the_textbooks(library):
    counts = operations(cjp_set(n=600, k=2, N=1024, pbs=(10, 3), ks=(4, 5)).on(library).circuit)
    assert counts["transforms"] == 600 * 3 * (3 + 1)
    assert counts["products"] == 600 * 3 * 3**2
    assert counts["key_bytes"] == 8 * (600 * 3 * 3**2 * 1024 + 2048 * 5 * 601)


@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
@pytest.mark.parametrize("name", bundled_patterns())
def test_every_bundled_subroutine_has_its_unit(name, library):
    arguments = explain_pattern(name).arguments | ({"threads": 2} if name == "cjp" else {})
    for variant in variants(load_pattern(name).on(library), arguments, Space(), unasked=True):
        assert not own_subroutines(variant.outline)


def test_every_library_prints_them(orpheus):
    words = "parameter_generation", "tfhe-rs", "reference", "cjp", 40, 4, "--runners-up", 0
    result = orpheus(*words, "--format", "json").json
    n, k, degree, level = (result["values"][name] for name in ("n", "k", "N", "pbs_level"))
    assert result["operations"]["fft"] == n * (k + 1) * level * degree * math.log2(degree)
    assert f"transforms  {n * (k + 1) * (level + 1):,}" in orpheus(*words).out


@pytest.mark.parametrize(
    ("arguments", "is_judged"),
    [
        ("glwe_secret=ternary", True),
        ("lwe_secret=ternary glwe_secret=gaussian:3.19 log2_q=26.9 lwe_log2_q=15", True),
        ("keyswitch_rows=every_multiple log2_q=32 rotation_digits=truncated", True),
        ("lwe_secret=block:3", False),
        ("log2_q=32 lwe_log2_q=15", False),
    ],
)
def test_it_takes_what_no_library_runs(orpheus, arguments, is_judged):
    given = [word for each in arguments.split() for word in ("--arg", each)]
    words = "cggi", 40, 2, *given, "--runners-up", 0, "--range", "N=1024:2048"
    refused = orpheus("parameter_generation", "tfhe-rs", "reference", *words)
    assert refused.status == 2 and "`paper`" in refused.err
    run = orpheus(*SEARCH, *words, "--format", "json", "--output", "set.json")
    assert run.json["log2_perr"] <= -40 and run.json["predicted_ms"] is None
    assert (run.json.get("security_bits", 0) >= 128) == is_judged == ("not judged" not in run.err)
    assert orpheus("audit", "set.json").status == (0 if is_judged else 2)


def test_a_secret_that_an_attack_refutes_gets_no_set(orpheus):
    run = orpheus(*SEARCH, "cggi", 40, 2, "--arg", "lwe_secret=sparse:12", "--output", "set.json")
    assert run.status == 1 and "has at most" in run.err and not Path("set.json").exists()


def test_it_has_nothing_to_time(orpheus):
    run = orpheus("data_generation", "paper", "here", "cjp", 4)
    assert run.status == 2 and "priced by counts" in run.err and not list(Path().iterdir())


def test_ntru_is_searched_and_never_called_secure(orpheus):
    run = orpheus(*SEARCH, NTRU, 40, 2, "--output", "set.json", "--report", "page.html")
    assert run.status == 0 and " ms" not in run.out
    assert "NOT JUDGED for key `rotation`" in run.out and "was not judged" in run.err
    assert "NOT EVERYTHING IS JUDGED" in Path("page.html").read_text()
    file = json.loads(Path("set.json").read_text())
    assert "security_bits" not in file and file["keys"]["rotation"]["security_bits"] is None
    n, level = file["values"]["n"], file["values"]["rotation_level"]
    assert file["operations"]["transforms"] == n * (level + 1)
    audited = orpheus("audit", "set.json", "--pattern", NTRU)
    assert audited.status == 2 and "rests on NTRU" in " ".join(audited.err.split())
    file["noise"]["rotation"]["log2_sigma"] = 5
    Path("set.json").write_text(json.dumps(file))
    assert "fixes the noise" in orpheus("audit", "set.json", "--pattern", NTRU).err
    assert "not judged" in orpheus("sweep", "paper", "any", NTRU, "--perr", 40, "--p", 2).out


@pattern
def reply(c, p):
    """A keyswitch modulo a searched 2^log2_q, and a rounding to searched bits."""
    long = c.lwe_secret("long", "m", values=Range(1024, 1024))
    short, encoding = c.lwe_secret("short", values=Range(560, 720, step=16)), op.Encoding(p)
    key = op.keyswitch_key(c, "ks", long, short, log2_q=c.integer("log2_q", Range(31, 33)))
    x = op.keyswitch(op.encryption(c, long, encoding), key)
    op.decryption(c.send(op.rounding(x, c.integer("bits", Range(9, 11)))), encoding)


@pytest.fixture(scope="module")
def every_reply():
    names = "n", "log2_q", "bits", "ks_base_log", "ks_level"
    rows = product(range(560, 721, 16), (31, 32, 33), (9, 10, 11), (2, 3, 4), (2, 3, 4, 5))
    values = (dict(zip(names, row, strict=True), m=1024) for row in rows)
    sets = (secure_set(reply, {"p": 4}, each, SecurityLevel()) for each in values)
    return [each for each in sets if log2_perr_of(each.circuit, "bootstrap") <= -40]


SIZES = {
    "latency": lambda each: 0,
    "key-size": lambda each: each.key_bytes,
    "ciphertext-size": lambda each: (each.values["n"] + 1) * each.values["bits"],
}


@pytest.mark.parametrize("goal", SIZES)
def test_each_goal_is_met_exactly_over_searched_moduli(every_reply, goal):
    def price(each):
        return SIZES[goal](each), word_operations(each.circuit)

    space = Space({"ks_base_log": (2, 4), "ks_level": (2, 5)})
    found = searched(reply, goal=goal, space=space)
    assert price(found.parameters) == min(map(price, every_reply))
    assert len(set(map(price, every_reply))) > 10
    assert found.to_json()["goal"] == goal


def test_the_goals_trade_time_for_size():
    fast, keys, ciphertexts = (
        searched("cjp", 16, "tfhe-rs", goal=goal, arguments={"key_order": "small"})
        for goal in SIZES
    )
    assert keys.parameters.key_bytes < fast.parameters.key_bytes
    assert ciphertexts.parameters.ciphertext_bytes == 8 * (ciphertexts.parameters.values["n"] + 1)
    assert ciphertexts.parameters.ciphertext_bytes < fast.parameters.ciphertext_bytes
    assert fast.predicted_ms < min(keys.predicted_ms, ciphertexts.predicted_ms)
    with pytest.raises(InputError, match="the goal is"):
        searched("cjp", goal="size")


def test_a_library_keeps_a_searched_modulus_among_its_own():
    @pattern
    def any_modulus(c, p):
        short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe", degrees=Range(1024, 1024))
        pbs = op.bootstrap_key(c, "pbs", short, ring, log2_q=c.integer("log2_Q", Range(30, 33)))
        x = op.modulus_switch(op.encryption(c, short, op.Encoding(p)), pbs, "centered")
        op.decryption(op.blind_rotation(x, pbs, op.Encoding(p)), op.Encoding(p))

    assert searched(any_modulus, library="tfhe-rs").parameters.values["log2_Q"] == 32
    assert searched(any_modulus).parameters.values["log2_Q"] != 32


def test_a_key_of_ones_own_states_its_size():
    def with_key(**size):
        @pattern
        def own(c, p):
            secret = c.lwe_secret("lwe")
            key = c.key(Key, "mine", secret, **{n: v * secret.dimension for n, v in size.items()})
            x = op.formula(c, "step", Form(secret), noise={"own": key.variance})
            op.decryption(x, op.Encoding(p))

        return own

    with pytest.raises(InputError, match="`mine` must state its size"):
        searched(with_key())
    found = searched(with_key(size_bytes=8)).parameters
    assert found.key_bytes == 8 * found.values["n"]
    with pytest.raises(InputError, match="nothing to measure"):
        retest(found, library="paper")


@pytest.mark.parametrize(("name", "library"), [("ffts", "paper"), ("mine", "tfhe-rs")])
def test_an_unknown_subroutine_gets_the_known_ones(name, library):
    @pattern
    def counted(c, p):
        x = op.encryption(c, c.lwe_secret("lwe"), op.Encoding(p))
        op.decryption(op.formula(c, "step", x.form, x, work={name: 1e9}), op.Encoding(p))

    with pytest.raises(InputError, match=f"{name}.*inverse_fft"):
        searched(counted, library=library)
    if name == "mine":
        assert "leave out your own work: mine" in searched(counted).warnings[0]


class Unwritten(Operator):
    keeps_messages = True

    def added_noise(self):
        return {"own": 4.0**-8}


def partly_on_paper(step, loud=2.0**-8):
    """The loop of `cjp`, with one step that cannot run."""

    @pattern
    def partly(c, p):
        short, ring, encoding = c.lwe_secret("lwe"), c.ring_secret("glwe"), op.Encoding(p)
        ks, pbs = op.keyswitch_key(c, "ks", ring, short), op.bootstrap_key(c, "pbs", short, ring)
        x = start = c.loop(Form(ring), encoding.plaintexts)
        noise = {"own": loud**2}
        if step == "operator":
            (x,) = c.apply(Unwritten(), x, name="paper")
        elif step == "gain":
            x = op.formula(c, "paper", x.form, x, noise=noise, gain=6)
            # It completes a message that the formula does not state.
            x = op.add_constant(x, 1 / (4 * p))
        x = op.keyswitch(x, ks)
        if step == "switch":
            form, table = (
                Form(short, np.log2(2 * ring.degree), "centered"),
                op.Table(encoding, encoding),
            )
            x = op.formula(c, "paper", form, x, noise=noise, messages=table)
        else:
            x = op.modulus_switch(x, pbs, "centered")
        c.close(start, c.probe("end", op.blind_rotation(x, pbs, encoding, probe="before")))

    toy = cjp_set(n=64, pbs=(16, 1), ks=(6, 2))
    values = {name: toy.values[name] for name in toy.circuit.ranges}
    return ParameterSet(partly, {"p": 2}, values, toy.noise)


@pytest.mark.parametrize("step", ["operator", "gain", "switch"])
def test_a_step_that_cannot_run_is_injected_and_named(step):
    parameters = partly_on_paper(step)
    result = retest(parameters, -10, n_tests=1600, seed=1)
    assert result.passed and not result.evidence.wrong_decryptions
    assert result.to_json()["injected_steps"] == ("paper",)
    assert {"keyswitch", "blind_rotation"} <= set(
        result.measured_steps
    ) and "paper" not in result.measured_steps
    for name, probe in parameters.circuit.probes.items():
        for noise in (result.evidence.noise, result.evidence.whole_run_noise):
            assert noise[name].variance / probe.wire.noise.variance == pytest.approx(1, abs=0.25)


def test_injected_noise_reaches_the_real_steps():
    report = probe_pattern(partly_on_paper("gain", loud=0.06), n_tests=400, seed=1)
    assert report.culprit.name == "before" and report.culprit.wrong > 5
    assert "not measured" in report.warnings[0] and report.notes["injected_steps"] == "paper"


@pytest.mark.parametrize(
    ("library", "lwe", "glwe"),
    [
        ("tfhe-rs", "binary", "ternary"),
        ("orpheus", "binary", "gaussian:3.19"),
        ("paper", "ternary", "ternary"),
    ],
)
def test_other_secrets_are_retested(library, lwe, glwe):
    @pattern
    def others(c, p):
        short, ring = (
            c.lwe_secret("lwe", distribution=lwe),
            c.ring_secret("glwe", distribution=glwe),
        )
        ks, pbs = op.keyswitch_key(c, "ks", ring, short), op.bootstrap_key(c, "pbs", short, ring)
        start = c.loop(Form(ring), op.Encoding(p).plaintexts)
        x = op.modulus_switch(op.keyswitch(start, ks), pbs, "centered")
        c.close(start, op.blind_rotation(x, pbs, op.Encoding(p)))

    values = {"n": 96, "k": 1, "N": 256, "pbs_base_log": 18, "pbs_level": 1}
    noise = {"ks": Gaussian(46), "pbs": Gaussian(14)}
    parameters = ParameterSet(others, {"p": 2}, values | {"ks_base_log": 6, "ks_level": 2}, noise)
    result = retest(parameters, -20, library=library, n_tests=64, seed=1)
    assert result.passed and not result.injected_steps
    assert measured_on(parameters.on(library)) == library
    assert result.log2_perr == pytest.approx(result.typical_log2_perr, rel=0.06)


def test_a_probe_needs_no_trace(orpheus):
    words = "clot_manylut", 20, 2, "--security", 80, "--arg", "tables=2", "--output", "set.json"
    assert orpheus(*SEARCH, *words).status == 0
    words = "probe", "--pattern", "clot_manylut", "--parameters", "set.json", "--perr", 10
    run = orpheus(*words, "--n_tests", 320, "--seed", 1, "--plots", "plots", "--format", "json")
    assert run.status == 0
    assert [each["name"] for each in run.json["probes"]] == ["before_rotation", "after_rotation"]
    for each in run.json["probes"]:
        assert (each["samples"], each["keys"], each["wrong"]) == (320, 4, 0)
        assert each["sigma"] / each["predicted"]["sigma"] == pytest.approx(1, abs=0.2)
    assert {path.name for path in Path("plots").iterdir()} == {"noise.png", "histograms.png"}
    for wrong in (
        words[:3],
        (*words, "--n_tests", 0),
        (*words, "--keep", "t"),
        (*words, "t", "--seed", 1),
    ):
        assert orpheus(*wrong).status == 2
