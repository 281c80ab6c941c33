import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.audit.readers import Hints, read_sets
from orpheus.audit.readers.noise import SigmaUnit
from orpheus.audit.readers.numbers import readings
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_set
from orpheus.parameters import Gaussian, TUniform

SAMPLES = Path(__file__).parent / "samples"
CONSTANT = (SAMPLES / "constant.rs").read_text()
# Table 2 of the Hippogryph paper.
FIELDS = {
    "n": "754",
    "N": "1024",
    "k": "1",
    "pbs_base_log": "23",
    "pbs_level": "2",
    "ks_base_log": "4",
    "ks_level": "3",
    "sigma_lwe": "2^46.4",
    "sigma_glwe": "2^16.7",
    "p": "17",
    "perr": "2^-40",
}


def table(**changes):
    fields = {name: value for name, value in (FIELDS | changes).items() if value is not None}
    return ";".join(fields) + "\n" + ";".join(fields.values()) + "\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", **hints):
        path = tmp_path / "sets.txt"
        path.write_bytes(text.encode(encoding))
        return read_sets(path, Hints(**hints))

    return read_text


def assert_is_hippogryph(stated):
    found = stated.parameters
    shape = ("n", "N", "k", "pbs_base_log", "pbs_level", "ks_base_log", "ks_level")
    assert [found.values[name] for name in shape] == [754, 1024, 1, 23, 2, 4, 3]
    assert found.noise["ks"].log2_sigma == pytest.approx(46.4, abs=0.001)
    assert found.noise["pbs"].log2_sigma == pytest.approx(16.7, abs=0.001)
    assert (found.arguments["p"], found.values["modulus_switch"]) == (17, "standard")
    assert stated.claimed_log2_perr == pytest.approx(-40, abs=0.001)


HEADER, ROW = table().splitlines()
FORMS = {
    "plain": table(),
    "windows": "\ufeffsep=;\r\nMy sets;;\r\n;;\r\n" + table().replace("\n", "\r\n") + "Note: 1",
    "old mac": table().replace("\n", "\r"),
    "commas": table().replace(";", ","),
    "tabs": table().replace(";", "\t"),
    "aligned": table().replace(";", "    "),
    "decimal commas": table().replace(".", ","),
    "quoted decimal commas": table().replace(";", ",").replace("2^46.4", '"2^46,4"'),
    "upper case": table().upper(),
    "lower case": table().lower(),
    "swapped case": table().swapcase(),
    "margins": f";;{HEADER};;\n;;{ROW};;\n",
    "markdown": f"```\n|{HEADER}|\n|---|---|\n|{ROW}|\n```\n".replace(";", " | "),
    "latex": (
        r"\toprule $P_{\rm err}$ & $n$ & $N$ & $k$ & $\ell$ & $B_{PBS}$ & $B_{\mathrm{KS}}$ & $t$"
        r" & $p$ & $\sigma_{\rm LWE}$ & $\sigma_\text{GLWE}$ \\ \hline"
        "\n"
        r"$2^{-40}$ & 754 & 1024 & 1 & 2 & $2^{23}$ & 16 & 3 & 17 & $2^{46.4}$ & $2^{16.7}$ \\"
    ),
    "names down the side": "".join(f"{name},{value}\n" for name, value in FIELDS.items()),
    "superscripts": table(perr="2⁻⁴⁰", sigma_lwe="2⁴⁶·⁴", N="2¹⁰"),
    "thousands": table(N="1.024"),
    "fractions": table(sigma_lwe="5,0335E-06", sigma_glwe="5.7714×10^-15", perr="9,094947e-13"),
    "logarithms": table(sigma_lwe=None, log2_sigma_lwe="46.4", sigma_glwe="−47.3", perr="40"),
    "absolute": table(sigma_glwe="106463.5", q="1,84467E+19"),
    "variance": table(sigma_lwe=None, lwe_variance="2^-35.2"),
    "json": json.dumps(FIELDS),
    "json list": json.dumps({"p": 17, "sets": [{**FIELDS, "p": None}]}),
    "toml sections": """p = 17
        perr = -40
        [lwe]
        dimension = 754
        std = "2**46.4"
        [glwe]
        k = 1
        N = 1_024
        log2_std = 16.7
        [pbs]
        base_log = 23
        level = 2
        [ks]
        base = 16
        level = 3""",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_set(read, form):
    (stated,) = read(FORMS[form])
    assert_is_hippogryph(stated)


def test_a_spreadsheets_unicode_text(read):
    assert_is_hippogryph(read(FORMS["tabs"], "utf-16")[0])


def test_a_paper_table_gives_each_row_and_its_assumptions():
    first, second = read_sets(SAMPLES / "paper.csv", Hints())
    assert_is_hippogryph(first)
    assert (second.name, second.claimed_log2_perr) == ("line 5", -128)
    assert second.parameters.noise["pbs"] == Gaussian(2)
    assumed = " ".join(second.assumptions)
    for words in ("q = 2^64", "standard modulus switch", "binary", "norm = 1", "the absolute σ"):
        assert words in assumed


def test_named_sets_share_the_values_beside_them(read):
    fields = {name: value for name, value in FIELDS.items() if name != "p"}
    sets = read(json.dumps({"p": 17, "odd": fields, "even": fields | {"p": 4}}))
    assert [(s.name, s.parameters.arguments["p"]) for s in sets] == [("odd", 17), ("even", 4)]


def test_a_value_in_bits_is_a_logarithm(read):
    (stated,) = read(table(p="4 bits", q="64 bit", ks_base_log=None, B_KS="4 bits"))
    assert (stated.parameters.arguments["p"], stated.parameters.values["ks_base_log"]) == (16, 4)


def test_a_misspelt_name_is_listed(read):
    assert "not read, as no field has that name: nrom" in read(table(nrom="5"))[0].assumptions


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sigma_lwe": "46.4"}, "cannot tell whether sigma_lwe = 46.4"),
        ({"sigma_glwe": "3.2"}, "abs_sigma_glwe, rel_sigma_glwe or log2_sigma_glwe"),
        ({"sigma_glwe": "0.5"}, "cannot tell whether"),
        ({"sigma_glwe": "131,072"}, "can be 131.072 or 131072"),
        ({"sigma_glwe": "-0.5"}, "cannot tell whether"),
        ({"sigma_lwe": "2^46.4", "q": "2^32"}, "check it, its unit and q"),
        ({"sigma_lwe": None, "log2_sigma_lwe": "2^46.4"}, "named as a logarithm"),
        ({"sigma_lwe": None, "ks_level": ""}, "give a value for ks_level, sigma_lwe"),
        ({"p": None}, "--p"),
        ({"n": "754.5"}, "n = 754.5 must be a whole number"),
        ({"n": "#DIV/0!"}, "line 2: n = #DIV/0!"),
        ({"N": "1000"}, "N = 1000 must be a power of two"),
        ({"q": "64"}, "If it is a logarithm, name it log2_q"),
        ({"q": "2^128"}, "q = 2^128 is not modelled"),
        ({"pbs_base_log": None, "B_PBS": "23"}, "name it pbs_base_log"),
        ({"B_KS": "2^3"}, "contradicts"),
        ({"lwe_dimension": "755"}, "give the same field"),
        ({"pbs_level": "3"}, "pbs_base_log × pbs_level"),
        ({"perr": "0"}, "not a failure probability"),
        ({"secret": "quinary"}, "secret = quinary is not modelled"),
        ({"glwe_secret_dist": "gaussian"}, "write binary, ternary, gaussian:S"),
        ({"hamming_weight": "64"}, "sparse secret"),
        ({"noise": "binomial"}, "noise = binomial is not modelled"),
        ({"scheme": "CKKS"}, "scheme = CKKS is not modelled"),
        ({"cbs_level": "3"}, "circuit bootstrapping"),
        ({"modulus_switch": "drift"}, "drift technique"),
        ({"perr": "2^-40;5"}, "12 cells under 11 names"),
    ],
)
def test_what_cannot_be_told_or_modelled_is_refused_by_name(read, changes, words):
    with pytest.raises(InputError) as refusal:
        read(table(**changes))
    assert words in str(refusal.value)


def test_two_powers_of_two_in_one_case_are_not_guessed(read):
    with pytest.raises(InputError, match="cannot tell n from N"):
        read(table(n="512").upper())


@pytest.mark.parametrize(("unit", "log2_sigma"), [("log2", 4), ("absolute", 2)])
def test_the_user_settles_a_bare_sigma(read, unit, log2_sigma):
    (stated,) = read(table(sigma_glwe="4"), sigma=SigmaUnit(unit))
    assert stated.parameters.noise == {"ks": Gaussian(46.4), "pbs": Gaussian(log2_sigma)}


def test_tuniform_in_a_table(read):
    for text in (
        table(noise="TUniform", sigma_lwe=None, sigma_glwe=None, lwe_noise="45", glwe_noise="17"),
        table(sigma_lwe="TUniform(45)", sigma_glwe=None, glwe_bound_log2="17"),
    ):
        assert read(text)[0].parameters.noise == {"ks": TUniform(45), "pbs": TUniform(17)}


def test_a_rust_constant_is_read_past_its_comments():
    (stated,) = read_sets(SAMPLES / "constant.rs", Hints())
    found = stated.parameters
    assert (stated.name, stated.claimed_log2_perr, stated.assumptions) == ("SHORT_KEY", -128, ())
    assert [found.values[name] for name in ("n", "N", "ks_level")] == [731, 2048, 7]
    assert (found.arguments["p"], found.arguments["norm"]) == (16, 5)
    assert found.noise["ks"].variance == pytest.approx(5.695e-5**2)


def test_rust_that_builds_on_another_set(read):
    sets = read("""
        fn main() {
            let name = "ClassicPBSParameters {";
            let mine = tfhe::shortint::ClassicPBSParameters {
                lwe_dimension: LweDimension(900 + 2 * 3),
                ..tfhe::shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS
            };
        }
        const REDUCED: KeySwitch32PBSParameters = KeySwitch32PBSParameters {
            lwe_noise_distribution: DynamicDistribution::new_t_uniform(3),
            post_keyswitch_ciphertext_modulus: CiphertextModulus32::new(1 << 21),
            ..PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128
        };
        const GATES: BooleanParameters = DEFAULT_PARAMETERS;""")
    assert [stated.name for stated in sets] == ["mine", "REDUCED", "GATES"]
    mine, reduced, gates = (stated.parameters for stated in sets)
    assert (mine.values["n"], mine.noise["ks"]) == (906, TUniform(45))
    assert (reduced.values["keyswitch_bits"], reduced.noise["ks"]) == (32, TUniform(3, 21))
    assert (gates.pattern.name, gates.arguments["key_order"]) == ("gate", "small")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("(DEGREE)", "(SIZE)", "line 9: cannot evaluate SIZE"),
        ("1 << 11", "DEGREE + 1", "cannot evaluate DEGREE"),
        ("1 << 11", "1 << 99999999999", "has no value"),
        ("/* twice */", "/* twice", "never closed"),
        ("\n};", "\n", "bracket is never closed"),
        ("\n};", "\n}; SHORT_KEY.pbs_level = levels();", "cannot evaluate levels"),
        ("    pbs_level", "    ks_level: 3, pbs_level", "ks_level is given twice"),
        ("    pbs_level", "    cbs_level", "cbs_level = 1: circuit bootstrapping"),
        ("(731)", "(" * 2000 + "731" + ")" * 2000, "nested too deeply"),
        (
            "CenteredMeanNoiseReduction",
            "DriftTechniqueNoiseReduction(ModulusSwitchNoiseReductionParams {"
            " modulus_switch_zeros_count: LweCiphertextCount(1449) })",
            "the drift technique",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_rust_that_cannot_be_trusted_is_refused(read, old, new, words):
    with pytest.raises(InputError, match=words):
        read(CONSTANT.replace(old, new))


def test_a_field_that_is_changed_later_counts(read):
    changes = "\n}; SHORT_KEY.pbs_level = 2; SHORT_KEY.lwe_dimension.0 -= 20;"
    (stated,) = read(CONSTANT.replace("\n};", changes))
    assert [stated.parameters.values[name] for name in ("n", "pbs_level")] == [711, 2]


def test_tfhe_json_bare_or_in_its_enums(read):
    struct = shipped_set("PARAM_MESSAGE_2_CARRY_2_KS_PBS")
    (named,) = read_sets("param_message_2_carry_2_ks_pbs", Hints())
    for tree in (struct, {"Standard": {"PBS": struct}}, [struct]):
        assert read(json.dumps(tree))[0].parameters == named.parameters
    with pytest.raises(InputError, match="compression_parameters is not a struct"):
        read(json.dumps({"compute_parameters": struct, "compression_parameters": {"br_level": 1}}))
    with pytest.raises(InputError, match="gives ks_level twice"):
        read(json.dumps(struct).replace("{", '{"ks_level": 9,', 1))


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="nearest names are PARAM_MESSAGE_2_CARRY_2_KS_PBS"):
        read_sets("PARAM_MESSAGE_2_CARRY_2_KSPBS", Hints())


@given(
    st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100),
    st.sampled_from(["2^{}", "2**{}", "2^({})", "$2^{{{}}}$", "≈ 2 ^ {}", "=2^{}"]),
    st.sampled_from(".,"),
)
def test_a_power_keeps_its_exponent(exponent, form, point):
    (found,) = readings(form.format(str(exponent).replace(".", point)))
    assert found.is_power
    assert found.log2 == exponent


@given(st.text("0123456789.,^{}()-+e*x %2", max_size=12))
def test_any_cell_gives_finite_numbers_or_none(text):
    assert all(math.isfinite(number.value) for number in readings(text))


@given(st.sampled_from([*FORMS.values(), CONSTANT]), st.data())
def test_a_damaged_file_is_read_or_refused_without_a_crash(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 6))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_text(text[:start] + data.draw(st.text('0-9e^{}[]";,=.\n', max_size=3)) + text[end:])
    try:
        assert read_sets(path, Hints())
    except InputError as refusal:
        assert "damaged" in str(refusal)
