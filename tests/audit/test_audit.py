import json
import math
import shlex
from pathlib import Path

import pytest

from orpheus.assessment import assess_probe
from orpheus.audit import audit
from orpheus.audit.readers import Hints, read_sets
from orpheus.circuit import Margin
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_names, shipped_set

SAMPLES = Path(__file__).parent / "samples"
DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"


def saved(content, name="set.json"):
    Path(name).write_text(json.dumps(content))
    return name


# Security by the lattice-estimator at 27a581b. Failure by tfhe-rs's labels, or by the formulas
# worked out apart from ORPHEUS.
@pytest.mark.parametrize(
    ("source", "bits", "log2_perr", "status"),
    [
        (DEFAULT, 134.8, -129.58, 0),
        ("PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128", 134.8, -129.58, 0),
        ("PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS", 134.8, -134.35, 0),
        (SAMPLES / "constant.rs", 133.1, -3.97, 1),
        (SAMPLES / "paper.csv", 68.9, -15.8, 1),
        (SAMPLES / "short.toml", 127.8, -61.5, 1),
    ],
)
def test_known_sets(orpheus, source, bits, log2_perr, status):
    run = orpheus("audit", source, "--format", "json")
    assert run.status == status
    assert run.json["security_bits"] == pytest.approx(bits, abs=1)
    assert run.json["log2_perr"] == pytest.approx(log2_perr, abs=0.2)
    assert run.json["holds"] == (status == 0)


def test_the_labels_of_every_current_shipped_set_are_reproduced():
    names = [name for name in shipped_names() if name.startswith(("V1_8_", "PARAM_"))]
    # The sets for the GPU's Kreyvium are labelled for that circuit and not for shortint's.
    names = [name for name in names if "KREYVIUM" not in name]
    assert len(names) > 60
    for name in names:
        (stated,) = read_sets(name, Hints())
        found = assess_probe(stated.parameters.circuit.probes["before_rotation"], plain=True)
        assert found.log2_perr == pytest.approx(stated.claimed_log2_perr, abs=0.05), name


# The exponents in the comments of tfhe-rs's `boolean::parameters`. They are for a margin of
# 1/16, and a gate's own is 1/8.
@pytest.mark.parametrize(
    ("name", "log2_perr"), [("DEFAULT_PARAMETERS", -64.344), ("DEFAULT_PARAMETERS_KS_PBS", -64.017)]
)
def test_boolean_sets_in_both_key_orders(name, log2_perr):
    (result,) = audit(name).sets
    (probe,) = result.assessment.critical_probes
    assert Margin(1 / 16).plain_log2_perr(probe.variance) == pytest.approx(log2_perr, abs=0.05)
    assert probe.margin == 1 / 8
    assert result.holds
    assert (result.stated.claimed_log2_perr, result.stated.is_claim_assumed) == (-32, True)


def test_the_drift_technique_is_refused_by_name(orpheus):
    name = "V1_0_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128"
    run = orpheus("audit", name)
    assert (run.status, "drift technique" in run.err) == (2, True)
    assert orpheus("audit", name, "--modulus-switch", "standard").status == 1


def test_a_table_names_each_cause_and_its_replacement_can_be_reproduced(orpheus):
    weak, sound = orpheus("audit", SAMPLES / "paper.csv", "--norm=1", "--format=json").json["sets"]
    assert (weak["holds"], sound["holds"], "mend" in sound) == (False, True, False)
    assert "key `pbs`" in weak["causes"][0]
    assert "N is too small for this p" in weak["causes"][-1]

    mend = weak["mend"]
    again = orpheus(*shlex.split(mend["command"])[1:], "--format", "json").json
    assert (again["values"], again["noise"]) == (mend["values"], mend["noise"])
    (checked,) = audit(Path(saved(mend))).sets
    assert checked.holds
    assert (checked.stated.claimed_log2_perr, mend["arguments"]["p"]) == (-40, 17)


def test_the_report_for_people(orpheus):
    run = orpheus("audit", SAMPLES / "constant.rs")
    for words in (
        "SHORT_KEY, pattern cjp (p = 16, norm = 5): its claims DO NOT HOLD",
        "the keyswitch key's noise is too large",
        "LWE 731",
        "GLWE 1 × 2048",
        "The fastest set that meets the claims",
        "the security claim is 128 bits",
    ):
        assert words in run.out
    table = orpheus("audit", SAMPLES / "paper.csv", "--norm", 1)
    assert "The claims of 1 of 2 sets hold" in table.out


def test_a_failure_claim_holds_within_a_twentieth_of_a_bit():
    exact = audit(DEFAULT).log2_perr
    assert audit(DEFAULT, perr=exact - 0.049).holds
    assert not audit(DEFAULT, perr=exact - 0.051, mend=False).holds


def test_a_key_within_the_tables_error_of_its_claim_is_pointed_out():
    bits = audit(DEFAULT).security_bits
    (far,), (close,) = (audit(DEFAULT, security=bits - gap).sets for gap in (0.6, 0.4))
    assert close.holds
    assert not any("--exact" in note for note in far.notes)
    assert "--log2-q 64 --exact" in close.notes[0]
    assert "--tuniform" in close.notes[0]


def test_options_replace_the_file(orpheus):
    lower = "--perr", "-60", "--security", 120, "--norm", 1
    assert orpheus("audit", SAMPLES / "short.toml", *lower).status == 0
    assert orpheus("audit", DEFAULT, "--security", 140).status == 1
    assert orpheus("audit", DEFAULT, "--norm", 20).status == 1
    halved = orpheus("audit", DEFAULT, "--p", 8, "--format", "json").json
    assert halved["log2_perr"] == pytest.approx(4 * -129.58, abs=12)
    for words in (("--norm", "nan"), ("--p", 1), ("--perr", 0), ("--machine", "nowhere")):
        assert orpheus("audit", DEFAULT, *words).status == 2


@pytest.mark.parametrize("security", ["128", "tfhe-rs"])
def test_our_own_file_is_judged_by_its_numbers_alone(orpheus, security):
    asked = ("tfhe-rs", "reference", "cjp", "2^-64", 17, "--security", security)
    file = orpheus("parameter_generation", *asked, "--format", "json").json
    run = orpheus("audit", saved(file | {"security_bits": 1, "log2_perr": -1}), "--format", "json")
    assert run.status == 0
    assert (run.json["security_bits"], run.json["log2_perr"]) == (
        file["security_bits"],
        file["log2_perr"],
    )

    file["noise"]["ks"]["log2_sigma"] -= 0.3
    file["values"]["ks_level"] -= 1
    run = orpheus("audit", saved(file), "--format", "json")
    assert run.status == 1
    weakness, failure = run.json["causes"]
    assert "key `ks`" in weakness
    assert "keyswitch.rounding" in failure


def test_a_users_pattern_is_run_only_when_they_name_its_file(orpheus):
    Path("mine.py").write_text(
        "from orpheus.circuit import load_pattern, pattern\n"
        "@pattern\n"
        "def mine(c, p):\n"
        "    load_pattern('cjp').declare(c, p, 3.0)\n"
    )
    orpheus("parameter_generation", "tfhe-rs", "reference", "mine.py", 40, 4, "--output", "a.json")
    refused = orpheus("audit", "a.json")
    assert (refused.status, "--pattern" in refused.err) == (2, True)
    assert orpheus("audit", "a.json", "--pattern", "mine.py").status == 0


def test_a_reduced_modulus_counts_in_security_and_in_noise(orpheus):
    # tfhe-rs's V1_4_HPU_PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128 has these numbers.
    struct = shipped_set("PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128") | {
        "lwe_dimension": 879,
        "lwe_noise_distribution": {"TUniform": {"bound_log2": 3}},
        "ks_base_log": 2,
        "ks_level": 8,
        "log2_p_fail": -128,
        "post_keyswitch_ciphertext_modulus": {"modulus": 2**21, "scalar_bits": 32},
    }
    reduced = audit(saved(struct))
    assert reduced.holds
    assert 130 < reduced.security_bits < 136
    struct["post_keyswitch_ciphertext_modulus"]["modulus"] = 0
    native = audit(saved(struct), mend=False)
    assert native.security_bits < 100
    assert native.log2_perr < reduced.log2_perr - 10


@pytest.mark.long
def test_measuring_catches_a_failing_set(orpheus):
    small = {"n": 300, "k": 1, "N": 512, "sigma_lwe": 2**-13, "sigma_glwe": 2**-45, "p": 16}
    gadgets = {"pbs_base_log": 20, "pbs_level": 1, "ks_base_log": 4, "ks_level": 3, "perr": -40}
    run = orpheus("audit", saved(small | gadgets), "--measure", "--seed", 1, "--format", "json")
    low, high = run.json["measured"]["log2_perr_interval"]
    assert low - 0.5 < run.json["log2_perr"] < high + 0.5
    assert run.status == 1
    assert any(cause.startswith("measured") for cause in run.json["causes"])
    assert math.isfinite(run.json["measured"]["ms"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pbs_level": 3}, "pbs_base_log × pbs_level"),
        ({"polynomial_size": 2**17, "glwe_dimension": 60}, "GB of memory"),
    ],
)
def test_what_would_panic_or_outgrow_memory_is_refused_before_measuring(orpheus, changes, words):
    with pytest.raises(InputError, match=words):
        audit(saved(shipped_set(DEFAULT) | changes), measure=True)


def test_a_shipped_aes_set_is_audited_by_name(orpheus):
    assert orpheus("audit", "aes-cbs-40", "--format", "json").json["pattern"] == "aes_cbs"


def test_a_set_with_no_claim_is_held_to_the_default(orpheus):
    sound, wide = (orpheus("audit", SAMPLES / "holds.csv", "--p", p, "--norm", 1) for p in (16, 64))
    assert (sound.status, wide.status) == (0, 1)
    for run in (sound, wide):
        assert "claimed: none, so held to 2^-32" in run.out
        assert "the security claim is 128 bits" in run.out
    assert "held to" not in orpheus("audit", DEFAULT).out


def test_a_claim_is_missed_where_the_tables_edges_take_much_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = {"n": 500, "k": 1, "N": 2048, "lwe_std": 1e-8, "glwe_std": 3e-15, "p": 31, "norm": 1}
    path = saved(odd | {"pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 6})
    tight, loose = (audit(path, perr=perr, mend=False) for perr in (-40, -36))
    assert tight.log2_perr < -40
    assert ["fails at 2^-33.1" in x.sets[0].causes[-1] for x in (tight, loose)] == [True, False]


def test_a_level_beyond_tfhe_rss_seeds_is_not_confirmed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    longer = shipped_set(DEFAULT) | {"lwe_dimension": 1400, "glwe_dimension": 2, "log2_p_fail": -40}
    result = audit(saved(longer), security=192)
    assert (result.security_bits > 192, [x.name for x in result.unjudged]) == (True, ["seeds"])
    assert audit(saved(longer), security=132).holds


def test_a_ring_key_that_meets_its_claim_as_plain_lwe_alone_is_pointed_out():
    (close,), (far,) = (audit(DEFAULT, security=bits).sets for bits in (134, 128))
    assert close.holds
    assert [any("on its ring" in note for note in x.notes) for x in (close, far)] == [True, False]
