"""Exit 0 means that everything that bears on security or failure was judged."""

import json
from pathlib import Path

import pytest

from orpheus.audit import audit
from orpheus.audit.readers.remarks import Remark
from orpheus.libraries.tfhe_formats import shipped_set

DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
#: It has 132 bits, and fails at 2^-66.8.
FIELDS = {
    **{"n": 841, "k": 1, "N": 2048, "lwe_std": 3.15e-6, "glwe_std": 2.845e-15, "p": 16, "norm": 5},
    **{"pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5},
    "key_order": "big",
}
TOML = "".join(f"{name} = {json.dumps(value)}\n" for name, value in FIELDS.items())
HEADER, ROW = ",".join(FIELDS), ",".join(map(str, FIELDS.values()))
STRUCT = json.dumps(shipped_set(DEFAULT))
RUST = """const GOOD: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(918),
    ..V1_4_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128
};
"""
BY_NAME = f"const MINE: ClassicPBSParameters = {DEFAULT};\n"
COMPRESSION = """const STORE: CompressionParameters = CompressionParameters {
    packing_ks_glwe_dimension: GlweDimension(4),
    packing_ks_key_noise_distribution: DynamicDistribution::new_t_uniform(17),
};
"""
PUBLIC = """let public = tfhe::shortint::CompactPublicKeyEncryptionParameters::try_new(
    LweDimension(1024), DynamicDistribution::new_t_uniform(3), message, carry);
"""

#: A file's suffix and text, and the name of what the audit must leave.
PARTIAL = {
    "compression key": ("rs", RUST + COMPRESSION, "STORE"),
    "public key": ("rs", RUST + PUBLIC, "public"),
    "side key by name": (
        "rs",
        RUST + "fn f() { c.enable_compression(COMP_PARAM_X); }",
        "COMP_PARAM_X",
    ),
    "imported side key": (
        "rs",
        RUST + "fn f() { c.enable_compression(mine); }",
        "enable_compression",
    ),
    "key by hand": ("rs", RUST + "fn f() { let size = LweDimension(300); }", "size"),
    "unreadable set": ("rs", RUST + "const B: ClassicPBSParameters = OTHER;", "B"),
    "shadowed name": ("rs", f"use crate::sets::{DEFAULT};\n{RUST}{BY_NAME}", "MINE"),
    "unknown release": ("rs", '// tfhe = { version = "0.1.7" }\n' + BY_NAME, DEFAULT),
    "stricter comment": ("rs", "/// p-fail = 2^-200\n" + RUST, "comments"),
    "block size": ("toml", TOML + "block_size = 4", "block_size"),
    "sparse secret": ("toml", TOML + 'secret = "sparse:400"', "secret"),
    "unknown field": ("toml", TOML + "nrom = 9", "nrom"),
    "unknown order": ("toml", TOML + 'flow = "rotate, then switch"', "flow"),
    "side section": ("toml", TOML + "[compression]\npbs_level = 1", "compression"),
    "secret in a comment": ("toml", "# ternary secrets\n" + TOML, "comments"),
    "unreadable row": ("csv", f"{HEADER}\n{ROW}\n{ROW.replace('841', 'x')}", "line 3"),
    "claim in a title": ("csv", f"Failure 2^-80\n{HEADER}\n{ROW}\n{ROW}", "comments"),
    "names down the side": ("csv", TOML.replace(" = ", ",") + "pbs order x,late", "pbs order x"),
    "meta parameters": (
        "json",
        f'{{"c": {STRUCT}, "compression": {{"br_level": 1}}}}',
        "compression",
    ),
    "beside a struct": ("json", f'{{"set": {STRUCT}, "norm": 90}}', "norm"),
    "odd item in a list": ("json", f'[{STRUCT}, {{"lwe_n": 300}}]', "#2"),
}


def written(suffix, text):
    Path(f"set.{suffix}").write_text(text)
    return f"set.{suffix}"


@pytest.mark.parametrize("kind", PARTIAL)
def test_what_is_left_is_named_and_can_be_vouched_for(orpheus, kind):
    *file, name = PARTIAL[kind]
    run = orpheus("audit", written(*file))
    assert run.status == 2
    assert "--ignore " + name in run.err.replace("'", "")
    assert "its claims hold" not in run.out
    assert orpheus("audit", written(*file), "--ignore", "another").status == 2
    lifted = orpheus("audit", written(*file), "--ignore", name)
    assert (lifted.status, "ignored" in lifted.out.lower()) == (0, name != DEFAULT)


def test_a_failure_outranks_what_is_left_and_cannot_be_ignored(orpheus):
    weak = written("rs", RUST.replace("918", "600") + COMPRESSION)
    run = orpheus("audit", weak, "--format", "json")
    assert (run.status, [each["name"] for each in run.json["unjudged"]]) == (1, ["STORE"])
    assert orpheus("audit", weak, "--ignore", "STORE", "--ignore", "GOOD").status == 1


def test_a_partial_audit_does_not_hold(orpheus):
    path = written("rs", RUST + COMPRESSION)
    assert not audit(path).holds
    assert orpheus("audit", path, "--format", "json").json["holds"] is False
    assert audit(path, ignore=["CompressionParameters"]).holds


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("toml", "# p-fail = 2^-80\n" + TOML),
        ("toml", TOML + 'notes = "140-bit security"'),
        (
            "toml",
            TOML.replace('key_order = "big"', 'bootstrap_order = "OrderBlindRotateKeySwitch"'),
        ),
        ("csv", f"A set with 140 bits of security\n{HEADER}\n{ROW}"),
        ("json", f'{{"set": {STRUCT}, "security": 192}}'),
        ("rs", "/* security = 140 bits */\n" + RUST),
        (
            "rs",
            RUST
            + "fn f() { gen_keys(V1_1_PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M40); } // λ = 140",
        ),
    ],
)
def test_a_claim_or_an_order_is_never_passed_over(orpheus, suffix, text):
    assert orpheus("audit", written(suffix, text)).status == (2 if "gen_keys" in text else 1)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("toml", TOML + 'block_size = 1\ntime_ms = 9.1\nsource = "table 2"\nkey_size = 90'),
        ("toml", "# Fails at 2^-64, with σ = 2^-148; 128-bit security\n" + TOML),
        ("rs", "/// p-fail = 2^-129.581, algorithmic cost ~ 113, 2-norm = 5\n" + RUST),
        ("rs", f"use tfhe::shortint::parameters::{{{DEFAULT}, COMP_PARAM_X}};\n{BY_NAME}"),
        ("rs", RUST + "fn f(p: ClassicPBSParameters) { let q: PBSParameters = GOOD.into(); }"),
        (
            "rs",
            "const N: LweDimension = LweDimension(918);" + RUST.replace("LweDimension(918)", "N"),
        ),
        ("rs", "// For tfhe 0.11\n" + RUST),
    ],
)
def test_what_cannot_bear_on_the_verdict_passes(orpheus, suffix, text):
    run = orpheus("audit", written(suffix, text))
    assert run.status == 0, run.err


def test_the_crates_manifest_and_lock_file_say_which_release(orpheus):
    Path("src").mkdir()
    Path("src/main.rs").write_text(BY_NAME)
    Path("Cargo.toml").write_text('[dependencies]\ntfhe = { version = "1.2" }')
    assert "Cargo.toml says tfhe 1.2" in orpheus("audit", "src/main.rs").out
    assert "drift technique" in orpheus("audit", "src/main.rs").err
    Path("Cargo.lock").write_text('[[package]]\nname = "tfhe"\nversion = "1.8.2"')
    assert orpheus("audit", "src/main.rs").status == 0


def test_a_field_added_to_our_own_file_is_left(orpheus):
    asked = "parameter_generation", "tfhe-rs", "reference", "linear", 40, 2, "--format", "json"
    file = orpheus(*asked).json
    file["noise"]["fresh"]["secret"] = "ternary"
    run = orpheus("audit", written("json", json.dumps(file)))
    assert (run.status, "--ignore noise.fresh.secret" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "log2_perr", "security"),
    [
        ("p-fail = 2^-64, security = 128 bits", -64, 128),
        ("error probability 2**-40", -40, None),
        ("P_err = 2⁻⁴⁰", -40, None),
        ("fails with probability 2^{-80,5}", -80.5, None),
        ("failure: 9.094947e-13", -40, None),
        ("log2_p_fail: -71.6", -71.6, None),
        ("128-bit secure, 2^-40", -40, 128),
        ("security level of 192", None, 192),
        ("64-bit torus, noise 2^-50", None, None),
    ],
)
def test_claims_in_free_text(text, log2_perr, security):
    claim = Remark("", text).claim()
    assert (claim.log2_perr, claim.security) == (log2_perr and pytest.approx(log2_perr), security)


def test_control_characters_never_reach_the_terminal(orpheus):
    hostile = "\x1b[2J\x9b\x07\u202e"
    files = [
        written("json", json.dumps(FIELDS | {"name": hostile, hostile: hostile})),
        written("rs", f"const A: ClassicPBSParameters = {hostile};"),
        Path(f"{hostile}.toml"),
    ]
    files[-1].write_text(TOML)
    Path("own.json").write_text(json.dumps({"format": f"orpheus-{hostile}"}))
    for path in [*files, "own.json"]:
        run = orpheus("audit", path)
        assert not set(hostile.replace("[2J", "")) & set(run.out + run.err)
