"""One set, written in each language and form, gets one answer."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.audit import audit
from orpheus.audit.readers import Hints, read_file
from orpheus.errors import InputError
from orpheus.parameters import TUniform

#: tfhe 0.7's default set. It has 132.2 bits, and fails at 2^-66.8.
FIELDS = {
    **{"n": 841, "k": 1, "N": 2048, "sigma_lwe": 3.15e-6, "sigma_glwe": 2.845e-15, "p": 16},
    **{"norm": 5, "pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5},
}
TOML = "".join(f"{name} = {value}\n" for name, value in FIELDS.items())
KEYS = """lwe_dimension: LweDimension(841), glwe_dimension: GlweDimension(1),
    polynomial_size: PolynomialSize(2048),
    pbs_base_log: DecompositionBaseLog(22), pbs_level: DecompositionLevelCount(1),
    ks_base_log: DecompositionBaseLog(3), ks_level: DecompositionLevelCount(5),
    message_modulus: MessageModulus(4), carry_modulus: CarryModulus(4),"""
OLD_NOISE = (
    "lwe_modular_std_dev: StandardDev(3.15e-6), glwe_modular_std_dev: StandardDev(2.845e-15),"
)
STRUCT = {
    **{"lwe_dimension": 841, "glwe_dimension": 1, "polynomial_size": 2048, "max_noise_level": 5},
    "lwe_noise_distribution": {"Gaussian": {"std": 3.15e-6, "mean": 0.0}},
    "glwe_noise_distribution": {"Gaussian": {"std": 2.845e-15, "mean": 0.0}},
    **{"pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5},
    **{"message_modulus": 4, "carry_modulus": 4, "encryption_key_choice": "Big"},
    "ciphertext_modulus": {"modulus": 0, "scalar_bits": 64},
}
FORMS = {
    "struct of 0.2.rs": f"""pub const OLD: Parameters = Parameters {{ {KEYS} {OLD_NOISE}
        pfks_level: DecompositionLevelCount(1), pfks_base_log: DecompositionBaseLog(23),
        pfks_modular_std_dev: StandardDev(2.9e-16),
        cbs_level: DecompositionLevelCount(0), cbs_base_log: DecompositionBaseLog(0) }};""",
    "constructor.rs": """fn main() { let set = unsafe { ClassicPBSParameters::new(
        LweDimension(841), GlweDimension(1), PolynomialSize(1 << 11),
        StandardDev(3.15e-6), StandardDev(2.845e-15),
        DecompositionBaseLog(22), DecompositionLevelCount(1),
        DecompositionBaseLog(3), DecompositionLevelCount(5), MessageModulus(4), CarryModulus(4),
        CiphertextModulus::new_native(), EncryptionKeyChoice::Big) }; }""",
    "assigned later.rs": f"""fn narrow() -> ClassicPBSParameters {{
        let mut set = ClassicPBSParameters {{ {KEYS.replace("841", "500")} {OLD_NOISE} }};
        set.lwe_dimension = LweDimension(800);
        set.lwe_dimension.0 += 41;
        set
    }}""",
    "debug output.txt": f"""[src/main.rs:9] set = PBS(ClassicPBSParameters {{ {KEYS}
        lwe_noise_distribution: Gaussian(Gaussian {{ std: 3.15e-6, mean: 0.0 }}),
        glwe_noise_distribution: Gaussian(Gaussian {{ std: 2.845e-15, mean: 0.0 }}),
        max_noise_level: MaxNoiseLevel(5), log2_p_fail: -64.082,
        ciphertext_modulus: CiphertextModulus(2^64), encryption_key_choice: Big }})""",
    "own struct.rs": """struct Setup { lwe_dim: usize, glwe_size: usize }
        const BITS: u32 = 4;
        static MINE: Setup = Setup {
            lwe_dim: 841, glwe_size: GlweSize(2), poly_size: 2_048usize,
            lwe_std: 3.15e-6, glwe_std: 2.845e-15f64, plaintext_modulus: 1 << BITS, norm: 5,
            pbs: Gadget { base_log: 22, level: 1 }, ks: Gadget { base_log: 3, level: 5 },
        };""",
    "literal.go": """package sets
        var Nibbles = tfhe.ParametersLiteral[uint64]{
            LWEDimension: 841, GLWERank: 1, PolyRank: 2048, MessageModulus: 1 << 4, Norm: 5,
            LWEStdDev: 0.00000315, GLWEStdDev: 2.845e-15,
            BlindRotateParams: tfhe.GadgetParametersLiteral[uint64]{Base: 1 << 22, Level: 1},
            KeySwitchParams: tfhe.GadgetParametersLiteral[uint64]{Base: 8, Level: 5},
        }""",
    "macros.h": "#include <math.h>\n"
    + "".join(f"#define TFHE_{name} {value}\n" for name, value in FIELDS.items()),
    "constants.cpp": "namespace sets {\n"
    + "".join(
        f"constexpr auto {name} = {value}; // set by hand\n" for name, value in FIELDS.items()
    )
    + "}",
    "initialiser.c": "struct set mine = {"
    + ", ".join(f".{name} = {value}" for name, value in FIELDS.items())
    + "};",
    "dictionary.py": f"import os\nSET = {FIELDS!r}\n",
    "keywords.py": "mine = Setup(" + TOML.replace("\n", ",\n").replace("2048", "2**11") + ")",
    "pasted assignments.txt": TOML.replace("2048", "2**11"),
    "extra key.json": json.dumps(STRUCT | {"name": "nibbles", "comment": "see https://a.example"}),
    "comments.json": "/* Ours. */\n" + json.dumps(STRUCT)[:-1] + ", // the last one\n}",
    "optimizer.txt": """security level: 128
        target p_error: 5.4e-20
        sigma_lwe = 3.15e-6
        sigma_glwe = 2.845e-15
          - 4: # bits
            -ln2:   k,  N,    n, br_l,br_b, ks_l,ks_b,  cost, p_error
            - 2.3219 :   1, 11,  841,    1, 22,     5,  3,    109, 4.1e-20
            # no solution starting from log norm2 = 3""",
    "README.md": """# A vote\n\nBallots have 4 bits, and norm = 5.

| Voters | Seconds |\n|---|---|\n| 8 | 1.5 |

```sh\ncargo run -- --lwe 3\n```

| Set | `n` | k | N | σ<sub>LWE</sub> | σ<sub>GLWE</sub> | B_PBS | l_PBS | B_KS | l_KS | p |
|:--|--:|---|---|---|---|---|---|---|---|---|
| **one** | **841** | 1 | 2048 | 3.15e-6 | 2.845e-15 | 2<sup>22</sup> | 1 | 2**3 | 5 | 16 |
""",
    "code in a README.md": f"# Sets\n\nWe use this one:\n\n```toml\n{TOML}```\n\nIt is fast.",
    "two header rows.tex": r"""\begin{table}\centering
        \caption{Our set, for $q = 2^{64}$ and $\nu = 5$.} % once N = 1024
        \begin{tabular}{l@{\quad}*{10}{c}} \toprule
        \multirow{2}{*}{Set} & \multirow{2}{*}{$p$} & \multicolumn{2}{c}{LWE} &
          \multicolumn{3}{c|}{GLWE} & \multicolumn{2}{c}{PBS} & \multicolumn{2}{c}{KS} \\
        \cmidrule(lr){3-4} \cmidrule(lr){5-7}
        & & $n$ & $\sigma$ & $k$ & $N$ & $\sigma$ & $\beta$ & $\ell$ & $\beta$ & $\ell$ \\ \midrule
        \textbf{one} & 16 & 841 & $3.15 \cdot 10^{-6}$ & 1 & 2048 & $2.845 \times 10^{-15}$
          & $2^{22}$ & 1 & $2^3$ & 5 \\[2pt] \bottomrule
        \end{tabular}\end{table}""",
    "two header rows.csv": """,,LWE,,GLWE,,,PBS,,KS,
        p,norm,n,std,k,N,std,base log,level,base log,level
        16,5,841,3.15e-6,1,2048,2.845e-15,22,1,3,5""",
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("is_from_windows", [False, True])
def test_every_form_gives_one_answer(audited, name, is_from_windows):
    text = "\ufeff" + FORMS[name].replace("\n", "\r\n") if is_from_windows else FORMS[name]
    result = audited(name, text, key_order="big")
    assert (len(result.sets), result.unjudged, result.holds) == (1, [], True)
    assert result.security_bits == pytest.approx(132.2, abs=0.1)
    assert result.log2_perr == pytest.approx(-66.8, abs=0.05)


@given(st.sampled_from(sorted(FORMS)), st.data())
def test_a_damaged_form_is_read_or_refused_without_a_crash(tmp_path_factory, name, data):
    text, path = FORMS[name], tmp_path_factory.getbasetemp() / name
    start = data.draw(st.integers(0, len(text)))
    end, new = (
        start + data.draw(st.integers(0, 9)),
        data.draw(st.text('0-(){}[]";,=.:#&\n', max_size=3)),
    )
    path.write_text(text[:start] + new + text[end:])
    try:
        assert audit(path, mend=False).sets
    except InputError as refusal:
        assert name in str(refusal)


@given(
    st.integers(400, 1200),
    st.integers(9, 13),
    st.integers(-24, -12),
    st.sampled_from(
        [
            ("rs", "const {}: f64 = {};", "1 << {}", "2f64.powi({})"),
            ("go", "const {} = {}", "1 << {}", "math.Pow(2, {})"),
            ("cpp", "static const auto {} = {};", "1U << {}", "std::pow(2., {})"),
            ("py", "{} = {}", "1 << {}", "2**{}"),
        ]
    ),
)
def test_each_language_computes_the_same_numbers(tmp_path_factory, n, log2_n, log2_sigma, language):
    suffix, statement, shift, power = language
    changes = {
        "n": f"({n} - 7) + 7",
        "N": shift.format(log2_n),
        "sigma_lwe": power.format(log2_sigma),
    }
    path = tmp_path_factory.getbasetemp() / f"numbers.{suffix}"
    path.write_text("\n".join(statement.format(*pair) for pair in (FIELDS | changes).items()))
    (stated,), left = read_file(path, Hints())
    values, noise = stated.parameters.values, stated.parameters.noise["ks"]
    assert (values["n"], values["N"], noise.log2_sigma, left) == (n, 2**log2_n, 64 + log2_sigma, [])


GATES = """TFheGateBootstrappingParameterSet *mine() {
    const int32_t n = 630, N = 1024;
    LweParams *in = new_LweParams(n, pow(2., -15), 0.012467);
    TLweParams *ring = new_TLweParams(N, 1, pow(2., -25), 0.012467);
    return new TFheGateBootstrappingParameterSet(8, 2, in, new_TGswParams(3, 7, ring));
}"""
LEVELS = """struct lvl0param {
    static constexpr std::uint32_t n = 630, k = 1;
    static const inline double α = std::pow(2.0, -15);
    using T = uint32_t;
};
struct lvl1param {
    static constexpr int32_t key_value_min = -1;
    static constexpr std::uint32_t nbit = 10, n = 1 << nbit, k = 1, l = 3, Bgbit = 7;
    static const inline double α = 0.000'000'029'802'322;
    using T = uint32_t;
};
struct lvl10param {
    static constexpr std::uint32_t t = 8, basebit = 2;
    using domainP = lvl1param;
    using targetP = lvl0param;
};"""


@pytest.mark.parametrize(
    ("text", "own"),
    [
        (GATES, {"rotation_digits": "truncated", "glwe_secret": "binary"}),
        (LEVELS, {"rotation_digits": "rounded", "glwe_secret": "ternary"}),
    ],
    ids=["tfhe", "TFHEpp"],
)
def test_a_library_brings_its_conventions(audited, text, own):
    result = audited("gates.cpp", text)
    (parameters,) = (each.stated.parameters for each in result.sets)
    shared = {"key_order": "small", "keyswitch_rows": "every_multiple", "log2_q": 32, "p": 2}
    assert parameters.arguments.items() >= (shared | own).items()
    assert (parameters.values["ks_level"], parameters.values["pbs_base_log"]) == (8, 7)
    # The lattice-estimator's figure for its own `TFHE630`.
    assert (result.security_bits, result.unjudged) == (pytest.approx(118.3, abs=0.5), [])


def test_a_struct_of_a_projects_own_is_not_taken_for_a_boolean_one(audited):
    keys = KEYS.partition("message_modulus")[0]
    text = f"const ODD: Odd = Odd {{ {keys} {OLD_NOISE} encryption_key_choice: Big }};"
    assert "--p can give" in audited("odd.rs", text).unjudged[0].reason
    assert audited("odd.rs", text, p=16, norm=5).log2_perr == pytest.approx(-66.8, abs=0.05)


def test_the_hpus_keyswitch_has_a_modulus_of_its_own(audited):
    text = """[pbs_params]
        lwe_dimension = 879\nglwe_dimension = 1\npolynomial_size = 2048
        lwe_noise_distribution = { TUniformBound = 3 }
        glwe_noise_distribution = { TUniformBound = 17 }
        pbs_base_log = 23\npbs_level = 1\nks_base_log = 2\nks_level = 8
        message_width = 2\ncarry_width = 2\nciphertext_width = 64\nlog2_p_fail = -128.0
        modulus_switch_type = "CenteredMeanNoiseReduction"
        [ntt_params]\nradix = 2\nprime_modulus = "GF64"
        [ks_params]\nwidth = 21\nlbx = 3"""
    result = audited("hpu.toml", text)
    assert result.sets[0].stated.parameters.noise == {"ks": TUniform(3, 21), "pbs": TUniform(17)}
    assert result.holds


def test_the_optimizers_own_noise_is_named_as_a_guess(audited):
    table = "\n".join(line for line in FORMS["optimizer.txt"].split("\n") if "sigma" not in line)
    result = audited("table", table)
    assert result.security_bits == pytest.approx(128, abs=1.5)
    assert [each.name for each in result.unjudged] == ["curve"]


def test_concretes_keyset(audited):
    def key(number, source, target, sigma, **shape):
        return {
            "id": number,
            "inputId": source,
            "outputId": target,
            "params": {"variance": sigma**2, **shape},
        }

    sizes = enumerate([2048, 841, 600])
    ring = {"glweDimension": 1, "polynomialSize": 2048}
    keyset = {
        "lweSecretKeys": [{"id": at, "params": {"lweDimension": size}} for at, size in sizes],
        "lweBootstrapKeys": [key(0, 1, 0, 2.845e-15, levelCount=1, baseLog=22, **ring)],
        "lweKeyswitchKeys": [
            key(0, 0, 1, 3.15e-6, levelCount=5, baseLog=3),
            key(1, 0, 2, 3.15e-6, levelCount=5, baseLog=3),
        ],
    }
    result = audited("client.specs.json", json.dumps({"keyset": keyset}), p=16, norm=5)
    whole, weak = result.sets
    assert whole.assessment.log2_perr == pytest.approx(-66.8, abs=0.05)
    assert (whole.holds, weak.stated.name, bool(weak.causes)) == (True, "keyswitch key 1", True)
    assert [each.name for each in result.left] == ["circuit"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "key.py",
            "LWE.Parameters(n=630, q=2**32, Xs=ND.UniformMod(2), Xe=ND.DiscreteGaussian(2**17))",
        ),
        ("key.sage", "key = LWE.Parameters(630, 2^32, ND.Binary, ND.DiscreteGaussian(2^17))"),
        (
            "key.txt",
            "LWEParameters(n=630, q=4294967296, Xs=D(σ=0.50, μ=-0.50), "
            "Xe=D(σ=131072.00), m=+Infinity, tag=None)",
        ),
        ("key.toml", 'n = 630\nq = "2^32"\nsigma = "2^17"'),
        ("key.json", '{"n": 630, "log2_q": 32, "sigma": "2^-15"}'),
        ("key.csv", "n,log2 q,sigma\n630,32,131072"),
        ("key.rs", f"const SHORT: LweKey = LweKey {{ n: 630, alpha: {2**-15} }};"),
    ],
)
def test_a_lone_key_gets_its_security(audited, name, text):
    result = audited(name, text)
    assert (result.security_bits, result.log2_perr) == (pytest.approx(118.3, abs=0.5), None)
    assert audited(name, text, security=110).holds


def test_a_value_that_only_a_run_gives_stops_its_own_set_alone(audited):
    text = f"""import os
GOOD = {FIELDS!r}
BAD = dict(GOOD, n=int(os.system("touch ran")))
WEAK = {{**GOOD, "n": 600}}
"""
    result = audited("sets.py", text, key_order="big")
    assert [(each.stated.name, each.holds) for each in result.sets] == [
        ("GOOD", True),
        ("WEAK", False),
    ]
    assert [each.name for each in result.left] == ["BAD"]
    assert not Path("ran").exists()


BUILDERS = [
    "ConfigBuilder::default().enable_compression(WEAK).build()",
    "ConfigBuilder::default().enable_compression(CompressionParameters { FIELDS }).build()",
    "ConfigBuilder::default().use_custom_parameters(SHORT).build()",
    "{ let mut set = SET; if fast { set.lwe_dimension = LweDimension(500); } gen_keys(set) }",
    "{ let mut set = SET; set.lwe_dimension = LweDimension(size); gen_keys(set) }",
    "{ let mut set = SET; shorten(&mut set); gen_keys(set) }",
    "{ let set = SET; gen_keys(set); "
    "let set = ClassicPBSParameters { lwe_dimension: LweDimension(500), ..set }; }",
    "match mode { 0 => SET, "
    "_ => ClassicPBSParameters { lwe_dimension: LweDimension(500), ..SET } }",
    "[SET, crate::other::PARAM_MESSAGE_2_CARRY_2_KS_PBS]",
]


@pytest.mark.parametrize("body", BUILDERS)
def test_a_key_behind_a_good_set_never_passes_unseen(audited, body):
    fields = """packing_ks_key_noise_distribution: DynamicDistribution::new_t_uniform(17),
        ..COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128"""
    text = f"""const SET: ClassicPBSParameters = PARAM_MESSAGE_2_CARRY_2_KS_PBS;
        fn keys(fast: bool, size: usize) {{ let made = {body.replace("FIELDS", fields)}; }}"""
    assert not audited("main.rs", text).holds


def test_the_key_order_is_read_or_asked_for(audited):
    claim = TOML + 'perr = "2^-60"\n'
    (plain,) = audited("set.toml", claim).sets
    assert (plain.holds, plain.causes) == (False, [])
    assert "2^-12.0): give --key-order" in plain.unjudged[0].reason
    for last in (
        audited("set.toml", claim, key_order="small"),
        audited("set.toml", "# The keyswitch comes last.\n" + claim),
        audited("set.toml", claim + 'pbs_order = "BootstrapKeyswitch"'),
    ):
        assert (last.holds, last.log2_perr) == (False, pytest.approx(-12, abs=0.05))
    with pytest.raises(InputError, match="big, small"):
        audited("set.toml", claim, key_order="last")


def test_a_table_that_is_nearly_a_set_is_not_passed_over(audited):
    partial = (
        "\n| n | k | N | time |\n|---|---|---|---|\n| 500 | 1 | 1024 | 3 |\n| 9 | 1 | 9 | 3 |\n"
    )
    result = audited("README.md", FORMS["README.md"] + partial)
    assert (result.holds, result.left[0].name) == (False, "line 17")


def test_a_set_is_found_at_the_end_of_a_long_file(audited):
    filler = "".join(f"fn f{at}(x: u64) -> u64 {{ let y = x + {at}; y }}\n" for at in range(500))
    result = audited("long.rs", filler + FORMS["struct of 0.2.rs"])
    assert math.isclose(result.log2_perr, -66.8, abs_tol=0.05)


def test_a_value_that_doubles_on_each_line_is_refused(audited):
    text = "a0 = {'n': 1}\n" + "".join(f"a{at + 1} = [a{at}, a{at}]\n" for at in range(60))
    with pytest.raises(InputError, match="too many times"):
        audited("doubling.py", text)


def test_two_estimator_instances_stay_two(audited):
    line = "{} = LWE.Parameters(n={}, q=2**32, Xs=ND.Binary, Xe=ND.DiscreteGaussian(2**17))\n"
    result = audited("keys.py", line.format("lwe_key", 630) + line.format("glwe_key", 1024))
    held = {each.stated.name: each.holds for each in result.sets}
    assert held == {"lwe_key": False, "glwe_key": True}


def test_lone_keys_in_a_struct_take_its_claim_and_not_its_gadget(audited):
    text = """const ALL: Levels = Levels { security_bits: 110, gsw: Gsw { bgbit: 6, l: 3 },
        first: TlweParams { n: 630, alpha: 3.05e-5 }, second: TlweParams { n: 500, alpha: 3.05e-5 },
    };"""
    assert [bool(each.causes) for each in audited("levels.rs", text).sets] == [False, True]
