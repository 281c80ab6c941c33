import json
import math
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from orpheus import _native, aes
from orpheus.circuit import load_pattern
from orpheus.compare import METHODS, compare, pricing
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.parameter_file import read_parameters

TINY = Path(__file__).parent.parent / "aes" / "samples" / "tiny-insecure.json"
QUICK = ("--method", "kreyvium", "--method", "transistor", "--method", "p_encoding")


def test_every_method_names_a_pattern_and_arguments_that_it_takes():
    for method in METHODS:
        arguments = load_pattern(method.pattern).bind({**method.arguments, "p": method.p})
        circuit = load_pattern(method.pattern).trace(arguments, {}, lambda *_: 0.0)
        assert any(probe.margin for probe in circuit.probes.values())
    in_engine = {method.pattern for method in METHODS if method.in_engine}
    assert in_engine <= set(_native.AesParameters.PATTERNS)


def aes_steps():
    """How often FIPS 197's cipher takes each step: on a byte, or for MixColumns on a column."""
    steps = Counter(key_xor=16)
    for number in range(1, 11):
        steps.update(sbox=16, mix_column=4 * (number < 10), key_xor=16)
    return steps


def key_expansion_steps():
    """The same for its key expansion. The round constants are clear, and free."""
    steps = Counter()
    for word in range(4, 44):
        steps.update(key_xor=4, sbox=4 * (word % 4 == 0))
    return steps


#: The rotations of one step, by each paper's own account of that step.
ROTATIONS_A_STEP = {
    # Boyar and Peralta's S-box has 32 ANDs and 83 XORs, and Maximov's column 92 XORs.
    "boolean": {"sbox": 32 + 83, "mix_column": 92, "key_xor": 8},
    # A byte's table or XOR is two trees of two rotations. Each byte out of a column is three XORs
    # of four terms, two of them products.
    "full-lut": {"sbox": 2 * 2, "mix_column": 4 * (3 + 2) * 2 * 2, "key_xor": 2 * 2},
    # XOR is a sum. An S-box is 36 gadgets, after a change of encoding for each of its bits.
    "p-encoding": {"sbox": 36 + 8, "mix_column": 0, "key_xor": 0},
    # Two nibbles are recomposed, one multi-value rotation and two of accumulators read the table,
    # and two nibbles are decomposed. A nibble's recomposition rotates each of its bits.
    "hippogryph": {"sbox": 2 * 4 + 1 + 2 + 2, "mix_column": 0, "key_xor": 0},
    "circuit-bootstrap": {"sbox": 8, "mix_column": 0, "key_xor": 0},
}


def derived_rotations(name):
    """For 128 bits, and for the set-up."""
    if name == "kreyvium":
        # A round gives one bit. The warm-up turns the three registers over four times.
        a_round, state = 7, 93 + 84 + 111
        return a_round * 128, a_round * 4 * state
    if name == "transistor":
        # A round substitutes a 4 × 4 state, and gives 4 digits that each carry 4 whole bits.
        return 4 * 4 * 128 // (4 * int(math.log2(17))), 0
    block, price = aes_steps(), ROTATIONS_A_STEP[name]
    if name == "boolean":
        # The thesis's total is that of ten whole rounds, which is 1 % more than AES has.
        block.update(mix_column=4, key_xor=-16)
    return tuple(
        sum(price[step] * count for step, count in steps.items())
        for steps in (block, key_expansion_steps())
    )


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_the_counts_follow_from_the_ciphers_structure(method):
    pattern = load_pattern(method.pattern)
    circuit = pattern.trace(pattern.bind({**method.arguments, "p": method.p}), {}, lambda *_: 0.0)
    nodes = [n for n in circuit.nodes.values() if "Rotation" in type(n.operator).__name__]
    a_run = sum(node.repeat for node in nodes)
    assert (method.runs * a_run, method.setup_runs * a_run) == derived_rotations(method.name)


def test_the_derived_counts_are_the_totals_that_the_papers_print():
    printed = {"boolean": 23360, "full-lut": 4224, "p-encoding": 7040, "hippogryph": 2080}
    assert {name: derived_rotations(name)[0] for name in printed} == printed


def test_a_row_is_its_own_best_set_times_the_count(orpheus, tmp_path):
    result = orpheus("compare", "tfhe-rs", "reference", "-40", *QUICK, "--format", "json").json
    assert [row["method"] for row in result["rows"]] == ["transistor", "kreyvium", "p-encoding"]
    alone = parameter_generation(
        "tfhe-rs", "reference", "cjp", -40, 16, arguments={"message_modulus": 4}, hints=False
    )
    row = result["rows"][1]
    assert row["ms"] == pytest.approx(896 * alone.predicted_ms)
    assert row["setup_ms"] == pytest.approx(9 * row["ms"])
    assert row["key_bytes"] == alone.parameters.key_bytes
    assert row["log2_perr_block"] == pytest.approx(alone.assessment.log2_perr + math.log2(896))
    assert not any(row["run_whole"] for row in result["rows"])
    (tmp_path / "row.json").write_text(json.dumps(row["parameters"]))
    assert read_parameters(tmp_path / "row.json").values == alone.parameters.values


def test_a_target_per_block_bounds_all_128_bits():
    for row in compare(perr="2^-64", per="block", methods=["boolean", "transistor"]).rows:
        assert -68 < row.log2_perr_block <= -64


def test_the_table_and_the_plot_say_that_nothing_was_run(orpheus, tmp_path):
    run = orpheus("compare", *QUICK, "--plot", "methods.svg")
    assert run.status == 0
    for text in run.out, (tmp_path / "methods.svg").read_text():
        assert "modelled cjp × 896" in text
        assert "run whole" not in text
    assert "Nothing was run" in run.out


def test_only_a_block_that_the_engine_computed_is_marked_run_whole(monkeypatch):
    transistor = compare(perr=-40, methods=["transistor"]).rows[0].generation
    tiny = replace(transistor, chosen=replace(transistor.chosen, parameters=read_parameters(TINY)))
    found = {"hippogryph": tiny, "transistor": transistor}
    monkeypatch.setattr(pricing, "parameter_generation", lambda _, __, name, *a, **k: found[name])
    benchmarks, bench = [], aes.bench

    def recorded(*arguments, **options):
        benchmarks.append(bench(*arguments, **options))
        return benchmarks[-1]

    monkeypatch.setattr(aes, "bench", recorded)
    assert not any(row.run_whole for row in compare(methods=list(found)).rows)
    assert not benchmarks
    rows = {row.method.name: row for row in compare(methods=list(found), run=True).rows}
    assert rows["hippogryph"].basis == "run whole"
    assert rows["hippogryph"].ms == 1e3 * benchmarks[0].seconds_per_block
    assert rows["transistor"].basis == "timed transistor × 8"
    assert not rows["transistor"].run_whole


def test_a_method_that_the_machine_has_not_calibrated_is_left_out_with_the_mend(orpheus, tmp_path):
    folder = tmp_path / "models" / "tfhe-rs" / "mine"
    folder.mkdir(parents=True)
    # A model of `cjp` alone.
    shutil.copy(Path(__file__).parents[1] / "data/version_1/model.json", folder / "cjp.json")
    words = "compare", "tfhe-rs", "mine", "2^-40", "--method", "full-lut"
    result = orpheus(*words, "--method", "kreyvium", "--format", "json").json
    assert [row["method"] for row in result["rows"]] == ["kreyvium"]
    assert "data_generation tfhe-rs mine tree_lut 16" in result["left_out"]["full-lut"]
    assert orpheus(*words).status == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--method", "des"), "use one of boolean"),
        (("tfhe-rs", "nowhere"), "has no cost model"),
        (("tfhe-rs", "reference", "often"), "often"),
        (("--security", "12"), "security is a number of bits"),
        (("--plot", "methods.pdf"), ".png or .svg"),
    ],
)
def test_bad_input_is_refused_before_any_search(orpheus, words, message):
    run = orpheus("compare", *words)
    assert run.status == 2
    assert message in run.err
    assert "searching" not in run.err


def test_the_target_is_per_bootstrap_or_per_block():
    with pytest.raises(InputError, match="per bootstrap or per block"):
        compare(per="byte")
