"""Nothing that a file leaves unsaid, or says in passing, is filled in favourably."""

import json
from pathlib import Path

import pytest

from orpheus.audit import audit
from orpheus.errors import InputError
from orpheus.libraries.openfhe.shipped import shipped_sets

#: It has 132.2 bits, and fails at 2^-66.8.
FIELDS = {
    **{"n": 841, "k": 1, "N": 2048, "lwe_std": 3.15e-6, "glwe_std": 2.845e-15, "p": 16, "norm": 5},
    **{"pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5, "key_order": "big"},
}
DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"


def lines(form="{} = {}", **changes):
    fields = {name: value for name, value in (FIELDS | changes).items() if value is not None}
    return "".join(form.format(name, json.dumps(value)) + "\n" for name, value in fields.items())


def status(result):
    return 1 if any(each.causes for each in result.sets) else 2 * (not result.holds)


def project(files):
    for name, text in files.items():
        Path("app", name).parent.mkdir(parents=True, exist_ok=True)
        Path("app", name).write_text(text)
    return audit("app", mend=False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("key.json", '{"n": 512, "log2_q": 64, "sigma": "2^-8"}'),
        ("key.csv", "n,log2 q,log2 sigma\n512,64,56"),
        ("ring.yaml", "N: 512\nq: 2^64\nglwe_std: 0.00390625"),
        ("key.py", "LWE.Parameters(n=512, q=2**64, Xs=ND.Binary, Xe=ND.DiscreteGaussian(2**56))"),
    ],
)
def test_a_lone_key_is_held_to_the_samplers_bound(audited, name, text):
    assert audited(name, text).security_bits == pytest.approx(0.3, abs=0.05)


def test_a_lone_key_confirms_no_failure_claim(audited):
    key = 'n = 841\nq = "2^64"\nlwe_std = 3.15e-6\n'
    assert status(audited("key.toml", key)) == 0
    assert status(audited("key.toml", key + "perr = -40")) == 2
    assert status(audited("key.toml", key, perr=-40)) == 2


def test_only_a_label_lowers_the_failure_claim(audited):
    wide = lines(p=32)
    assert status(audited("set.toml", "# An earlier set failed at 2^-5.\n" + wide)) == 1
    assert status(audited("set.toml", "# p-fail = 2^-5\n" + wide)) == 0


BLOCKS = {"p": None, "norm": None, "message_modulus": 4, "carry_modulus": 4}
#: The changes, the option that is asked for, and the answers by which the set holds and fails.
GAPS = {
    "order": ({"key_order": None}, "key_order", "big", "small"),
    "order of blocks": ({**BLOCKS, "key_order": None}, "key_order", "big", "small"),
    "norm": ({"norm": None, "perr": -66}, "norm", 1, 15),
    "norm, keyswitch last": ({"norm": None, "key_order": "small"}, "norm", 1, 5),
    "switch": ({**BLOCKS, "perr": -80}, "modulus_switch", "centered", "standard"),
    "carry": ({"p": None, "message_modulus": 4, "perr": -128}, "p", 4, 16),
    "modulus": (
        {"lwe_std": "2^14", "glwe_std": "2^2", "p": 2, "norm": 1, "n": 850, "N": 1024, "k": 2}
        | {"pbs_base_log": 10, "pbs_level": 2},
        "log2_q",
        32,
        64,
    ),
}


@pytest.mark.parametrize("gap", GAPS)
def test_a_missing_field_that_decides_the_verdict_is_asked_for(audited, gap):
    changes, option, good, bad = GAPS[gap]
    result = audited("set.toml", lines(**changes))
    (question,) = result.unjudged
    assert status(result) == 2
    assert "--" + option.replace("_", "-") in question.reason.rpartition(": ")[2]
    answers = (audited("set.toml", lines(**changes), **{option: each}) for each in (good, bad))
    assert [*map(status, answers)] == [0, 1]


def test_a_missing_field_that_decides_nothing_is_not_asked_for(audited):
    neither = {"norm": None, "key_order": None}
    assert {each.name for each in audited("set.toml", lines(**neither)).unjudged} == {*neither}
    for changes, expected in (({"p": 4}, 0), ({"n": 600}, 1), ({"p": 256}, 1)):
        result = audited("set.toml", lines(**neither, **changes))
        assert (status(result), result.unjudged) == (expected, [])
        assert "the verdict is the same with" in result.sets[0].stated.assumptions[-1]


def test_only_a_rust_projects_shortint_row_implies_its_key_order(audited):
    def readme(command, norm):
        row = {name: value for name, value in FIELDS.items() if name != "key_order"}
        cells = (row, ["---"] * len(row), map(str, (row | {"norm": norm}).values()))
        return f"Run `{command}`.\n\n" + "".join(f"|{'|'.join(each)}|\n" for each in cells)

    cases = ("cargo run", 5), ("cargo run", 4), ("make", 5)
    assert [status(audited("README.md", readme(*case))) for case in cases] == [0, 2, 2]


@pytest.mark.parametrize(
    ("name", "form", "words"),
    [
        ("a.rs", "const {}: f64 = {};", "pub type Torus = u32;"),
        ("a.rs", "const {}: f64 = {};", "fn f(x: LweCiphertextOwned<u32>) {}"),
        ("a.rs", "const {}: f64 = {};", 'const SCALAR: &str = "u32";'),
        ("a.cpp", "constexpr auto {} = {};", "using Torus = std::uint32_t;"),
        ("a.c", "#define {} {}", "typedef int32_t torus_t;"),
        ("a.go", "const {} = {}", "type Torus uint32"),
        ("a.py", "{} = {}", "# All arithmetic is modulo 2**32."),
        ("a.py", "{} = {}", "TORUS_DTYPE = np.int32"),
        ("a.py", "{} = {}", "TORUS_BITS = 32"),
        ("a.jl", "const {} = {}", "const Torus = Int32"),
        ("a.toml", "{} = {}", "# For our 32-bit torus."),
        ("a.yaml", "{}: {}", "backend: torus32"),
        ("a.yaml", "{}: {}", "torus: u32"),
        ("a.cpp", "constexpr auto {} = {};", "// Ciphertexts have 16-bit coefficients."),
    ],
)
def test_a_narrow_torus_is_not_read_as_a_wide_one(audited, name, form, words):
    assert status(audited(name, lines(form))) == 0
    result = audited(name, f"{words}\n{lines(form)}")
    assert (status(result), result.to_json()["security_bits_at_most"]) == (1, 0)


@pytest.mark.parametrize("words", ["LOG_Q = 32", "SECRET_ONES = 12", "P_FAIL = 2**-128"])
def test_a_constant_beside_a_struct_is_that_structs(audited, words):
    assert [status(audited("a.py", f"SET = {FIELDS}\n{x}")) for x in ("", words)] == [0, 1]


def test_a_weight_beside_a_struct_is_not_passed_over(audited):
    assert [x.name for x in audited("a.py", f"SET = {FIELDS}\nWEIGHT = 12").unjudged] == ["WEIGHT"]


def test_a_hint_at_a_narrow_torus_is_asked_about(audited):
    code = "import numpy as np\n" + lines() + "mask = np.zeros(n, dtype=np.uint32)"
    apart = project({"set.toml": lines(), "types.h": "typedef int32_t Torus32;"})
    hints = "WORD_SIZE = 32", "MASK = 0xFFFFFFFF", "# Sums wrap modulo 2^32."
    hints += "BIT_WIDTH = 32", "INTEGER_TYPE = 'uint32_t'", "# uint32 for all ciphertexts"
    for result in (audited("a.py", code), apart, *(audited("a.py", lines() + x) for x in hints)):
        assert (status(result), [each.name for each in result.unjudged]) == (2, ["log2_q"])
    assert audited("a.py", code, log2_q=64).holds
    assert audited(
        "a.py", "# 128-bit secure ciphertexts, 16-bit plaintext modulus\n" + lines()
    ).holds


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("lwe_hamming_weight = 12", 1),
        ("SECRET_KEY_WEIGHT = 12", 1),
        ("num_nonzero = 16", 1),
        ("glwe_ones = 12", 1),
        ('lwe_secret = "sparse binary (h = 12)"', 1),
        ('secret_kind = "fixed weight 12"', 1),
        ('lwe_secret = "ternary"\nh = 12', 1),
        ("lwe_hamming_weight = 200", 2),
        ("lwe_secret_density = 0.02", 2),
        ("sparse_secret = True", 2),
        ('lwe_secret = "binary"  # with exactly 12 ones', 2),
        ('lwe_secret = "ternary"  # of Hamming weight 12', 2),
        ("# The key is very sparse.", 2),
        ("# The key has just twelve ones.", 2),
        ("# Only 12 of the key bits are set.", 2),
        ("# h = 12", 2),
        ("def keygen():\n    return sample_sparse_key(12)", 2),
        ("KEY_BIT_PROBABILITY = 0.01", 2),
        ("secret_bias = 0.1", 2),
    ],
)
def test_a_secret_that_is_not_uniform_never_passes(audited, words, expected):
    assert status(audited("set.py", lines() + words)) == expected


def test_a_sparse_secret_in_another_file_is_not_passed_over(orpheus):
    assert project({"set.toml": lines()}).holds
    assert status(project({"keygen.c": "void sampleSparseSecret(int *s) {}"})) == 2


def own(message, carry, norm, label=-40):
    return f"""pub const OWN: ClassicPBSParameters = ClassicPBSParameters {{
        message_modulus: MessageModulus({message}), carry_modulus: CarryModulus({carry}),
        max_noise_level: MaxNoiseLevel::new({norm}), log2_p_fail: {label}.0, ..{DEFAULT} }};"""


@pytest.mark.parametrize(
    ("blocks", "code", "expected"),
    [
        ((4, 4, 5), "let x = FheUint8::encrypt(1u8, &key);", 0),
        ((4, 2, 2), "let x = FheInt32::encrypt(1, &key);", 1),
        ((8, 2, 2), "gen_keys_radix(OWN, 4);", 1),
        ((4, 1, 1), "use tfhe::{integer::ServerKey, prelude::*};", 1),
        ((4, 1, 1), "tfhe::shortint::gen_keys(OWN); // Not for FheUint8.", 0),
        ((4, 4, 1, -132), "tfhe::shortint::gen_keys(OWN);", 0),
        ((4, 4, 1, -132), "let x: FheUint64 = y;", 1),
        ((4, 1, 1), "let x: FheUint8 = y; ConfigBuilder::default();", 2),
    ],
)
def test_integers_need_a_set_that_can_carry_them(audited, blocks, code, expected):
    main = f"fn main() {{\n{code}\n}}"
    assert status(audited("main.rs", own(*blocks) + main)) == expected
    files = {"src/sets.rs": own(*blocks), "src/main.rs": f"use crate::sets::OWN;\n{main}"}
    assert status(project(files)) == expected


def test_the_high_level_api_takes_fewer_sets_than_the_integer_one(audited):
    stock = "V1_4_PARAM_MESSAGE_3_CARRY_3_KS_PBS_GAUSSIAN_2M128"
    assert audited("a.rs", f"fn f() {{ gen_keys_radix({stock}, 4); }}").holds
    result = audited("a.rs", f"fn f() {{ ConfigBuilder::with_custom_parameters({stock}); }}")
    assert "message modulus of 2 or 4, not 8" in result.sets[0].causes[0]


MEMBERS = {
    **{"numberBits": 27, "cyclOrder": 2048, "latticeParam": 420, "mod": 1024, "modKS": 32768},
    **{"baseKS": 32, "gadgetBase": 128, "baseRK": 32, "numAutoKeys": 10},
    **{"keyDist": "UNIFORM_TERNARY", "stdDev": 3.19},
}
LISTED = ", ".join(map(str, MEMBERS.values()))
DESIGNATED = ", ".join(f".{name} = {value}" for name, value in MEMBERS.items())


@pytest.mark.parametrize(
    "code",
    [
        f"void f() {{ BinFHEContextParams p = {{{LISTED}}}; cc.GenerateBinFHEContext(p); }}",
        f"void f() {{ const BinFHEContextParams p{{{LISTED}}}; cc.GenerateBinFHEContext(p); }}",
        f"void f() {{ cc->GenerateBinFHEContext(BinFHEContextParams{{{DESIGNATED}}}, AP); }}",
        f"const BinFHEContextParams QUICK = {{{DESIGNATED}}};",
    ],
)
def test_openfhes_struct_in_each_spelling(audited, code):
    (result,) = audited("gates.cpp", code).sets
    assert result.assessment.security_bits == pytest.approx(95.9, abs=0.1)


def test_openfhes_context_from_arguments(audited):
    call = (
        "cc.GenerateBinFHEContext({}, 1024, 1024, 134215681, 3.19, 25, 1 << 7, 23, GAUSSIAN, AP);"
    )
    keys = audited("a.cpp", call.format(512)).sets[0].assessment.keys
    assert [(key.dimension, round(key.noise.log2_q)) for key in keys] == [(1024, 27), (512, 27)]
    with pytest.raises(InputError, match="context's n is not known"):
        audited("a.cpp", call.format("size()"))


@pytest.mark.parametrize(
    ("arguments", "shapes"),
    [
        ("TOY, False, 17", [(2048, 54), (32, 35)]),
        ("STD128, True", [(1024, 27), (1305, 35)]),
        ("STD128, arbFunc=True, logQ=12, N=8192", [(8192, 54), (1305, 35)]),
    ],
)
def test_openfhes_context_for_functions(audited, arguments, shapes):
    result = audited("a.py", f"cc.GenerateBinFHEContext({arguments})", security=100)
    assert [(x.dimension, x.noise.log2_q) for x in result.sets[0].assessment.keys] == shapes
    assert status(result) == (1 if "TOY" in arguments else 2)


def test_openfhes_set_is_judged_for_what_the_program_does_with_it(audited):
    def judged(call):
        return audited("a.py", f"cc.GenerateBinFHEContext(STD128)\n{call}", security=100)

    assert shipped_sets()["STD128"].p == 2
    calls = "cc.EvalBinGate(AND, a, b)", "cc.EvalBinGate(OR4, bits)", "cc.EvalFunc(a, table)"
    assert [status(judged(call)) for call in calls] == [0, 1, 2]


def test_a_fork_of_tfhe_is_not_taken_for_its_release(orpheus):
    lock = '[[package]]\nname = "tfhe"\nversion = "1.8.2"\nsource = "git+fork"'
    with pytest.raises(InputError, match="--tfhe-version"):
        project({"Cargo.lock": lock, "main.rs": f"fn f() {{ gen_keys({DEFAULT}); }}"})
