"""Keys whose level the tables do not give, other secrets, and sets with no failure formula."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.audit import audit
from orpheus.libraries.openfhe.shipped import shipped_sets
from orpheus.parameters import BINARY, TERNARY
from orpheus.security import LweInstance
from orpheus.security.ceiling import ceiling_of
from orpheus.security.judge import with_exact_noise

FIELDS = {
    **{"n": 841, "k": 1, "N": 2048, "sigma_lwe": 3.15e-6, "sigma_glwe": 2.845e-15, "p": 16},
    **{"norm": 5, "pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5},
    "key_order": "big",
}


def saved(**changes):
    Path("set.json").write_text(json.dumps(FIELDS | changes))
    return "set.json"


@pytest.mark.parametrize(
    ("changes", "most_bits"),
    [
        ({"sigma_lwe": 0}, 0),
        ({"sigma_glwe": 2**-70}, 0),
        ({"n": 10}, 10),
        ({"N": 16, "k": 2}, 32),
        ({"n": 400, "block_size": 4}, 70),
        ({"n": 400, "secret": "sparse:64"}, 70),
    ],
)
def test_a_toy_key_fails(orpheus, changes, most_bits):
    run = orpheus("audit", saved(**changes), "--format", "json", "--ignore", "set")
    assert run.status == 1
    assert run.json["security_bits_at_most"] <= most_bits
    assert "security_bits" not in run.json


def test_a_block_binary_secret_gets_its_failure_and_no_security(orpheus):
    run = orpheus("audit", saved(n=840, block_size=4), "--report", "page.html")
    assert (run.status, "claims hold" in run.out) == (2, False)
    assert "not judged" in run.out.splitlines()[1]
    assert "no model of a block-binary secret" in Path("page.html").read_text()
    result = audit("set.json")
    # A lighter secret rounds less in the modulus switch.
    assert result.security_bits is None
    assert result.log2_perr < audit(saved(n=840)).log2_perr - 10


def test_a_ternary_secret_is_harder_to_find_and_noisier(orpheus):
    binary, ternary = audit(saved()), audit(saved(secret="ternary"))
    assert ternary.holds
    assert ternary.security_bits > binary.security_bits + 2
    assert ternary.log2_perr > binary.log2_perr + 5
    orpheus("audit", "set.json", "--report", "page.html")
    assert "Xs=ND.Uniform(-1, 1)" in Path("page.html").read_text()
    for command in (("explain", "set.json"), ("audit", "set.json", "--measure")):
        run = orpheus(*command)
        assert (run.status, "no library here runs" in run.err) == (2, True)


@pytest.mark.parametrize("changes", [{"modulus_switch": "drift"}, {"cbs_level": 3}])
def test_a_set_with_no_failure_formula_still_gets_its_security(orpheus, changes):
    run = orpheus("audit", saved(**changes), "--format", "json", "--report", "page.html")
    assert (run.status, "log2_perr" in run.json) == (2, False)
    assert run.json["security_bits"] == audit(saved()).security_bits
    assert orpheus("audit", saved(n=700, **changes)).status == 1


def test_a_prime_modulus_is_not_taken_for_tfhe_rss(orpheus):
    native, prime = audit(saved()), audit(saved(q=2**64 - 59))
    assert prime.sets[0].stated.parameters.pattern.name == "cggi"
    assert prime.log2_perr == pytest.approx(native.log2_perr, abs=0.5)
    small = audit(saved(q_ks=12289 * 2**10, q=2**50 - 27))
    assert small.sets[0].assessment.keys[1].noise.log2_q == pytest.approx(23.585, abs=0.001)
    assert small.log2_perr > native.log2_perr


@given(
    st.integers(256, 4000),
    st.floats(2, 40),
    st.sampled_from([BINARY, TERNARY]),
    st.integers(0, 255),
    st.floats(0, 60),
)
def test_a_ceiling_is_above_the_level_and_falls_with_the_key(n, log2_sigma, secret, fewer, less):
    key = LweInstance(n, log2_sigma, 64, secret=secret)
    easier = LweInstance(n - fewer, log2_sigma - less, 64, secret=secret)
    assert ceiling_of(key, "").bits >= with_exact_noise(key).bits - 0.01
    if not with_exact_noise(key).is_lower_bound:
        assert ceiling_of(easier, "").bits <= ceiling_of(key, "").bits + 0.01


def test_openfhes_sets_by_name_as_a_context_and_in_source(orpheus):
    named = orpheus("audit", "STD128", "--format", "json").json
    assert (named["pattern"], named["claims"]["security"]) == ("ginx", 128)
    assert 120 < named["security_bits"] < 132 and named["log2_perr"] < -40
    assert named["cheapest_attack"] == "dual_hybrid"
    Path("context.json").write_text(json.dumps(shipped_sets()["STD128"].context.to_file()))
    Path("src").mkdir()
    Path("src/main.cpp").write_text("int main() { cc.GenerateBinFHEContext(lbcrypto::STD128); }")
    # A saved context makes no claim of its own, so it is judged for any inputs.
    assert audit("context.json", mend=False).log2_perr == pytest.approx(
        named["log2_perr"] / 2, abs=2
    )
    for result in (audit("context.json", norm=2**0.5, mend=False), audit("src", mend=False)):
        assert (result.security_bits, result.log2_perr) == (
            named["security_bits"],
            named["log2_perr"],
        )


def test_openfhes_other_methods_get_their_security_alone(audited):
    result = audited("gates.py", "level = STD128_LMKCDEY\ncc.GenerateBinFHEContext(level, LMKCDEY)")
    assert (result.security_bits > 120, result.log2_perr) == (True, None)
    assert "LMKCDEY method" in result.unjudged[0].reason
    assert "quantum" in [each.name for each in audit("STD128Q", mend=False).unjudged]
    both = "cc.GenerateBinFHEContext(TOY)\ncc.GenerateBinFHEContext(STD128, True, 12)"
    result = audited("gates.py", both)
    assert [each.assessment.keys[1].dimension for each in result.sets] == [64, 1305]


def test_the_command_of_an_offered_openfhe_set_finds_that_set(orpheus):
    offered = orpheus("audit", "STD128", "--format", "json").json["mend"]
    again = orpheus(*shlex.split(offered["command"])[1:], "--runners-up=0", "--format=json").json
    assert again["values"] == offered["values"]
