import json
import shutil
import subprocess
from pathlib import Path

import pytest

from orpheus import _native
from orpheus.audit import audit
from orpheus.audit.readers import Hints, read_sets
from orpheus.circuit import load_pattern
from orpheus.cost.model import OperationCount
from orpheus.libraries.tfhe_formats import shipped_set, to_rust, to_tfhe_json
from orpheus.search import Problem, Space, best_sets
from orpheus.security import SecurityLevel

GENERATE = ("parameter_generation", "tfhe-rs", "reference")
DROP_IN = Path(__file__).resolve().parents[2] / "examples" / "drop_in" / "src"
# pattern, P, arguments, choices, noise
REQUESTS = {
    "classic_2": ("cjp", 2, {}, {"keyswitch_bits": 64, "modulus_switch": "standard"}, None),
    "small_key_4": ("cjp", 4, {"key_order": "small", "message_modulus": 2}, {}, "tuniform"),
    "reduced_8": ("cjp", 8, {"ks32_log2_q": 21, "norm": 2.5}, {"keyswitch_bits": 32}, "tuniform"),
    "multi_bit_4": ("cjp", 4, {"threads": 2}, {"grouping": 2}, None),
    "classic_16": ("cjp", 16, {"message_modulus": 4}, {"keyswitch_bits": 64}, None),
    "ks32_32": ("cjp", 32, {}, {"keyswitch_bits": 32}, None),
    "gate_big": ("gate", 2, {}, {}, None),
    "gate_small": ("gate", 2, {"key_order": "small"}, {}, "tuniform"),
}


@pytest.fixture(scope="module")
def sets():
    found = {}
    for name, (pattern, p, arguments, choices, noise) in REQUESTS.items():
        declared, level = load_pattern(pattern), SecurityLevel.parse(128, noise)
        bound = declared.bind({"p": p, **arguments})
        problem = Problem(declared, bound, -40, level, OperationCount(), Space(choices=choices))
        (found[name],) = best_sets(problem)
    return found


@pytest.fixture(scope="module")
def program(sets, rustc, tmp_path_factory):
    """Holds every constant; prints the JSON of the one named, and its tally on every message."""
    modules = "".join(f"mod {name} {{ {to_rust(each)} }}\n" for name, each in sets.items())
    arms = "".join(f'"{name}" => {name}::ORPHEUS_PARAMETERS.into(),' for name in sets)
    main = tmp_path_factory.mktemp("constants") / "main.rs"
    main.write_text(f"""{modules}
        fn main() {{
            let set: orpheus_shortint::Set = match std::env::args().nth(1).unwrap().as_str() {{
                {arms} _ => unreachable!()
            }};
            let tally = orpheus_shortint::check_every_message(set);
            println!("[{{}}, {{}}, {{}}]", set.to_json(), tally.checked, tally.wrong);
        }}""")
    return rustc(main)


@pytest.mark.long
@pytest.mark.parametrize("name", REQUESTS)
def test_both_formats_are_one_set_that_is_right_on_every_message(sets, program, name):
    pattern, p = REQUESTS[name][:2]
    all_right = (24 if pattern == "gate" else 2 * p, 0)
    text = to_tfhe_json(sets[name])
    assert _native.check_every_message(text) == all_right
    compiled, *tally = json.loads(subprocess.check_output([program, name]))
    # A gate's struct has no field for the claim that its JSON carries.
    label = {"log2_p_fail": json.loads(text)["log2_p_fail"]} if pattern == "gate" else {}
    assert compiled | label == json.loads(text)
    assert tuple(tally) == all_right


def test_the_check_of_every_message_can_fail(sets):
    too_noisy = json.loads(to_tfhe_json(sets["classic_2"])) | {"message_modulus": 32}
    assert _native.check_every_message(json.dumps(too_noisy))[1] > 0


@pytest.mark.parametrize("export", [to_rust, to_tfhe_json])
@pytest.mark.parametrize("name", REQUESTS)
def test_an_export_passes_its_own_audit(sets, tmp_path, name, export):
    (tmp_path / "set").write_text(export(sets[name]))
    (result,) = audit(tmp_path / "set").sets
    assert result.holds
    assert result.stated.claimed_log2_perr <= -40
    assert result.stated.parameters.values == sets[name].values
    for key, noise in result.stated.parameters.noise.items():
        assert noise.log2_sigma == pytest.approx(sets[name].noise[key].log2_sigma, abs=1e-9)


@pytest.mark.parametrize(
    "name",
    [
        "PARAM_MESSAGE_2_CARRY_2_KS_PBS",
        "PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128",
        "PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS",
    ],
)
def test_a_shipped_set_comes_back_as_tfhe_rs_writes_it(name):
    exported = json.loads(to_tfhe_json(read_sets(name, Hints())[0].parameters))
    shipped = shipped_set(name)
    assert exported.pop("log2_p_fail") >= shipped.pop("log2_p_fail") - 0.05
    assert list(exported.items()) == list(shipped.items())


@pytest.mark.parametrize("output", ["rust", "tfhe-json"])
@pytest.mark.parametrize(
    ("request_words", "cause"),
    [
        (("cjp", 40, 17), "ask for P = 32"),
        (("cjp", 40, 12), "not a power of two"),
        (("cjp", 40, 4, "--arg", "log2_q=32"), "modulo 2^64"),
        (("gate", 40, 2, "--norm", 1), "a norm of √8"),
    ],
)
def test_what_tfhe_rs_cannot_hold_is_refused(orpheus, output, request_words, cause):
    run = orpheus(*GENERATE, *request_words, "--format", output)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


@pytest.mark.long
def test_a_fresh_constant_drops_into_a_program_on_fhe_uint8(orpheus, rustc):
    shutil.copy(DROP_IN / "main.rs", "main.rs")
    request = ("cjp", "2^-128", 16, "--message-modulus", 4)
    orpheus(*GENERATE, *request, "--format", "rust", "--output", "parameters.rs")
    printed = subprocess.check_output([rustc(Path("main.rs").resolve()), "uint8"], text=True)
    assert "201 * 87 = 79" in printed
    assert "3 + 255 = 2" in printed


def test_the_examples_constant_passes_its_audit():
    (result,) = audit(DROP_IN / "parameters.rs", perr="2^-128").sets
    assert (result.holds, result.stated.name) == (True, "ORPHEUS_PARAMETERS")


@pytest.mark.parametrize(
    ("request_words", "fault"),
    [
        ((8, "--message-modulus", 4), "carry modulus, 2, is below its message modulus, 4"),
        ((4,), "carry modulus, 1, is below"),
        ((4, "--message-modulus", 2, "--norm", 1), "below the 3 that integer operations reach"),
        ((4, "--message-modulus", 2), None),
        ((16, "--message-modulus", 4), None),
    ],
)
def test_an_export_says_which_apis_it_is_valid_for(orpheus, request_words, fault):
    run = orpheus(*GENERATE, "cjp", "2^-128", *request_words, "--format", "rust")
    comment = " ".join(run.out.replace("///", "").split())
    assert "compression and noise-squashing parameters" in comment
    assert ("NOT valid" in comment) == ("for `shortint` alone" in run.err) == bool(fault)
    assert not fault or (fault in comment and fault in run.err)
    Path("set.rs").write_text(run.out)
    assert orpheus("audit", "set.rs").status == 0
