import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from orpheus import generation
from orpheus.assessment import assess
from orpheus.cost import load_cost_model
from orpheus.machines.fingerprint import Fingerprint
from orpheus.measure import race as race_module
from orpheus.measure import retest as retest_module
from orpheus.parameter_file import read_parameters

ROOT = Path(__file__).parents[2]


@pytest.fixture
def generate(orpheus):
    def run(words, pattern="cjp"):
        return orpheus("parameter_generation", "tfhe-rs", "reference", pattern, *words.split())

    return run


@pytest.fixture
def as_json(generate):
    return lambda words, pattern="cjp": generate(f"{words} --format json", pattern).json


@pytest.mark.parametrize(
    ("perr", "p"), [(10, 2), (40, 17), (128, 16), (256, 3), (256, 255), (64, 256)]
)
def test_the_emitted_file_meets_its_targets(generate, perr, p):
    result = generate(f"2^-{perr} {p} --format json --output set.json").json
    assert result == json.loads(Path("set.json").read_text())
    assessment = assess(read_parameters("set.json"))
    assert result["log2_perr"] == assessment.log2_perr <= -perr
    assert result["security_bits"] == assessment.security_bits >= 128.5
    assert sum(result["probes"]["before_rotation"]["shares"].values()) == pytest.approx(1, abs=1e-4)
    times = [result["predicted_ms"], *(each["predicted_ms"] for each in result["runners_up"])]
    assert times == sorted(times)


def test_a_bare_negative_exponent_is_not_an_option(as_json):
    assert as_json("-40 16") == as_json("9.094947e-13 16")


def test_the_table_repeats_what_was_understood(generate):
    out = generate("40 16 --message-modulus 4").out
    for text in (
        "norm = 5",
        "2^-40 per bootstrap",
        "of q = 2^64",
        "keyswitch.key_noise",
        " MB",
        " ms",
    ):
        assert text in out


def test_choices_and_ranges_are_obeyed(as_json):
    free = as_json("128 16")
    fixed = as_json("128 16 --modulus-switch standard --keyswitch-bits 64 --noise tuniform")
    assert (fixed["values"]["modulus_switch"], fixed["values"]["keyswitch_bits"]) == (
        "standard",
        64,
    )
    assert fixed["noise"]["ks"]["distribution"] == "tuniform"
    assert fixed["predicted_ms"] > free["predicted_ms"]
    assert 900 <= as_json("128 16 --range n=900:950")["values"]["n"] <= 950
    assert as_json("128 1024 --range N=256:131072 --security 80")["values"]["N"] == 131072


@pytest.mark.parametrize("level", [80, 100.5, 192, 256])
def test_any_level_of_security(as_json, level):
    assert level + 0.5 <= as_json(f"64 8 --security {level}")["security_bits"] <= level + 1


def test_when_nothing_is_feasible_the_nearest_target_is(generate):
    run = generate("128 16 --range N=256:1024")
    assert (run.status, run.out) == (1, "")
    assert "The limiting term is modulus_switch.rounding" in run.err
    nearest = int(re.search(r"nearest feasible target is 2\^-(\d+)", run.err)[1])
    assert generate(f"{nearest} 16 --range N=256:1024").status == 0
    assert generate(f"{nearest + 2} 16 --range N=256:1024").status == 1


def test_a_cap_on_key_size_and_the_front(as_json, generate):
    front = as_json("64 8 --front")["front"]
    assert len(front) > 1
    for larger, smaller in pairwise(front):
        assert smaller["key_bytes"] < larger["key_bytes"]
        assert smaller["predicted_ms"] >= larger["predicted_ms"]
    assert (
        as_json(f"64 8 --max-key-mb {front[1]['key_bytes'] / 1e6}")["values"] == front[1]["values"]
    )
    run = generate("128 16 --max-key-mb 10")
    assert run.status == 1
    least = re.search(r"smallest feasible keys take ([\d.]+) MB", run.err)[1]
    assert generate(f"128 16 --max-key-mb {least}").status == 0


def test_throughput_has_its_own_prices(as_json):
    assert (
        as_json("128 16 --goal throughput")["predicted_ms"]
        < 0.8 * as_json("128 16")["predicted_ms"]
    )


@pytest.mark.long
@pytest.mark.skipif(Fingerprint.of_this_machine().threads < 2, reason="needs two cores")
def test_multi_bit_is_measured_and_searched_for_the_threads_offered(orpheus, generate):
    small = ["grouping=3:3", "n=300:600", "N=512:512", "k=3:3", "pbs_level=1:1", "ks_level=2:4"]
    ranges = [word for bounds in small for word in ("--range", bounds)]
    machine = "tfhe-rs", "box", "cjp"
    orpheus("data_generation", *machine, 4, "--threads=2", "--max_n_sets=8", "--n_tests=1", *ranges)
    assert orpheus("training_cost_model", *machine).status == 0
    found = orpheus("parameter_generation", *machine, 128, 16, "--threads=2", "--format=json").json
    assert (found["values"]["grouping"], found["values"]["n"] % 3) == (3, 0)
    assert found["log2_perr"] <= -128
    assert generate("128 16 --range grouping=2:4").status == 2
    assert "--threads 7" in generate("128 16 --threads 7").err


def test_gates(as_json):
    result = as_json("64 2", "gate")
    assert {noise["log2_q"] for noise in result["noise"].values()} == {32}
    assert result["log2_perr"] <= -64


def test_a_cliff_is_pointed_out(as_json):
    assert (
        "a failure target of 2^-64 allows"
        in as_json("128 16 --modulus-switch standard")["hints"][0]
    )
    assert not [hint for hint in as_json("128 16")["hints"] if "failure" in hint]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("0 16", "failure probability"),
        ("40 1", "plaintext modulus"),
        ("40 16 --norm 0", "norm"),
        ("40 16 --norm nan", "finite"),
        ("40 16 --message-modulus 3", "divide"),
        ("40 16 --security 64", "80 to 256"),
        ("40 16 --range n=900:800", "upward"),
        ("40 16 --range N=600:700", "no value"),
        ("40 16 --range q=1:2", "no variable `q`"),
        ("40 16 --range n=a:b", "whole numbers"),
        ("40 16 --range pbs_base_log=40:50 --range pbs_level=2:2", "over 63"),
        ("40 16 --arg colour=red", "no argument `colour`"),
        ("40 16 --keyswitch-bits 16", "keyswitch_bits=32"),
        ("40 16 --max-key-mb -1", "positive"),
        ("40 17 --format rust", "17"),
    ],
)
def test_bad_input_is_named(generate, words, cause):
    run = generate(words)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


def test_an_unknown_machine_gets_the_commands_that_would_create_it(orpheus):
    run = orpheus("parameter_generation", "tfhe-rs", "laptop", "cjp", 40, 16)
    assert run.status == 2
    assert "orpheus data_generation tfhe-rs laptop cjp 16" in run.err
    assert "orpheus training_cost_model tfhe-rs laptop cjp" in run.err


def test_app_py_is_the_command(as_json, tmp_path):
    words = ["parameter_generation", "tfhe-rs", "reference", "cjp", "40", "16", "--format", "json"]
    out = subprocess.check_output([sys.executable, ROOT / "app.py", *words], cwd=tmp_path)
    assert json.loads(out) == as_json("40 16")


@pytest.mark.long
def test_a_retest_at_2_to_the_minus_128(as_json):
    result = as_json("128 16 --message-modulus 4 --retest --seed 1 --n_tests 64 --runners-up 0")
    low, high = result["measured"]["log2_perr_interval"]
    assert high - low <= 4
    assert result["measured"]["log2_perr"] == pytest.approx(result["log2_perr"], abs=3)
    assert result["measured"]["passed"]
    assert (result["measured"]["keys"], result["measured"]["wrong_decryptions"]) == (4, 0)


def test_on_the_target_machine_the_race_picks_the_set_to_retest(monkeypatch):
    found = generation.parameter_generation("tfhe-rs", "reference", "cjp", 40, 16, hints=False)
    target = load_cost_model("tfhe-rs", "reference", "cjp").fingerprint
    monkeypatch.setattr(Fingerprint, "of_this_machine", lambda: target)
    monkeypatch.setattr(race_module, "race", lambda sets, *_: [5, 5, 4, 5, 5][: len(sets)])
    monkeypatch.setattr(retest_module, "retest", lambda parameters, *_, **__: parameters)
    raced = found.retested()
    assert raced.parameters == raced.retest == found.runners_up[1].parameters
    assert raced.runners_up[0].parameters == found.parameters


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("parameter_generation tfhe-rs reference cjp 16 128", 2, "are they swapped?"),
        ("parameter_generation tfhe-rs reference cjp 16 2^-128", 2, "PERR, then P"),
        (
            "parameter_generation tfhe-rs reference cjp 40 4 --output a.rs --format json",
            2,
            "not Rust",
        ),
        ("compare 2^-64", 2, "LIBRARY MACHINE PERR"),
        ("security 800 --log2-sigma -17.3", 2, "give 46.7"),
        ("aes convert data.tfhe --output out", 2, "aes conversion-key"),
    ],
)
def test_a_common_slip_gets_its_mend(orpheus, words, status, message):
    run = orpheus(*words.split())
    assert run.status == status
    assert message in run.err


def test_a_file_named_for_rust_holds_rust(orpheus):
    words = "parameter_generation tfhe-rs reference cjp 40 4 --output set.rs"
    assert "Runners-up" in orpheus(*words.split()).out
    assert "pub const ORPHEUS_PARAMETERS" in Path("set.rs").read_text()


def test_a_constant_states_its_security(orpheus):
    words = "parameter_generation tfhe-rs reference cjp 40 16 --security 100 --format rust"
    assert "has 100 bits of security" in orpheus(*words.split()).out
