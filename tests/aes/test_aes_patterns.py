"""`hippogryph` and `tree_lut`: searched exactly, run whole, and as shipped."""

import json
import math

import numpy as np
import pytest
from search.test_exactness import assert_exact, problem_for

from orpheus.aes.parameters import parameter_path
from orpheus.assessment import assess
from orpheus.ciphers.rijndael import key_schedule_depth
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.cost import load_cost_model
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.parameter_file import read_parameters
from orpheus.parameters import Gaussian
from orpheus.search import best_sets

EMIT = ["parameter_generation", "tfhe-rs", "reference"]


def gadget_ranges(**gadgets):
    return {
        f"{key}_{part}": bounds
        for key, both in gadgets.items()
        for part, bounds in zip(("base_log", "level"), both, strict=True)
    }


@pytest.mark.parametrize(
    ("log2_perr", "per", "n", "bit_n"),
    [
        (-128, "bootstrap", 826, 607),
        (-128, "block", 853, 611),
        (-40, "bootstrap", 752, 572),
        (-40, "block", 764, 580),
    ],
)
def test_the_hippogryph_search_is_exact(log2_perr, per, n, bit_n):
    ranges = {"k": (1, 1), "N": (2048, 2048), "bit_N": (512, 1024), "keyswitch_bits": (32, 32)}
    ranges |= {"n": (n - 12, n + 12), "bit_n": (bit_n - 12, bit_n + 12)}
    ranges |= gadget_ranges(
        bit_ks=((2, 3), (4, 5)),
        ks=((2, 2), (7, 8)),
        bit_pbs=((23, 23), (1, 1)),
        pbs=((23, 23), (1, 1)),
        tree_pbs=((22, 23) if log2_perr == -40 else (15, 16), (1, 2)),
        packing=((18, 19), (1, 1)),
    )
    hippogryph = load_pattern("hippogryph")
    assert assert_exact(problem_for(hippogryph, {"p": 17}, log2_perr, ranges, per=per))


@pytest.mark.parametrize(("log2_perr", "tree_pbs"), [(-128, (15, 16)), (-40, (22, 23))])
def test_the_search_is_exact_with_rings_and_automorphisms(log2_perr, tree_pbs):
    ranges = {"k": (1, 1), "N": (2048, 2048), "bit_N": (512, 512), "keyswitch_bits": (64, 64)}
    ranges |= {"n": (768, 896), "bit_n": (576, 672), "lwe_N": (32, 256)}
    ranges |= gadget_ranges(
        bit_ks=((2, 2), (5, 6)),
        ks=((2, 2), (7, 8)),
        bit_pbs=((23, 23), (1, 1)),
        pbs=((23, 23), (1, 1)),
        tree_pbs=(tree_pbs, (1, 2)),
        packing=((19, 23), (1, 2)),
    )
    pricing = load_cost_model("tfhe-rs", "reference", "hippogryph").pricing()
    problem = problem_for(load_pattern("hippogryph"), {"p": 17}, log2_perr, ranges, pricing=pricing)
    assert assert_exact(problem)
    (best,) = best_sets(problem)
    assert (best.values["keyswitch"], best.values["packing"]) == ("ring", "automorphisms")


def test_a_choice_can_be_settled(orpheus):
    command = [*EMIT, "hippogryph", "2^-128", 17, "--format", "json", "--runners-up", 0]
    command += ["--range", "N=2048", "--range", "k=1", "--choice", "packing=keyswitch"]
    values = orpheus(*command, "--keyswitch-bits", 32).json["values"]
    assert (values["packing"], values["keyswitch"]) == ("keyswitch", "lwe")
    for words, message in [
        (["--choice", "keyswitch=fast"], "keyswitch=ring"),
        (["--choice", "n=800"], "give it a range"),
        (["--choice", "keyswitch_bits=64", "--keyswitch-bits", 32], "given twice"),
    ]:
        run = orpheus(*command, *words)
        assert run.status == 2
        assert message in run.err


@pytest.mark.parametrize(("p", "digits"), [(5, 3), (8, 2)])
def test_the_tree_search_is_exact(p, digits):
    ranges = {"k": (1, 2), "N": (1024, 2048), "n": (700, 780), "keyswitch_bits": (32, 32)}
    ranges |= gadget_ranges(
        ks=((2, 3), (5, 6)),
        pbs=((23, 23), (1, 1)),
        tree_pbs=((22, 23), (1, 2)),
        packing=((18, 19), (1, 1)),
    )
    arguments = {"p": p, "digits": digits}
    assert assert_exact(problem_for(load_pattern("tree_lut"), arguments, -40, ranges))


def test_a_block_is_2080_rotations_and_1920_chances_to_fail(tiny):
    circuit = read_parameters(tiny).circuit
    rotations = ["bit_rotation", "low_rotation", "high_rotation", "decomposer"]
    assert [circuit.nodes[name].repeat for name in rotations] == [1280, 160, 320, 320]
    counts = {name: probe.count for name, probe in circuit.probes.items() if probe.margin}
    assert counts == {"recomposer": 1280, "tree": 320, "decomposer": 320, "decryption": 128}


def test_the_key_schedules_depth():
    # Each word as the set of substituted words in it, where XOR is the symmetric difference.
    words = [set()] * 4
    for i in range(4, 44):
        words.append(words[i - 4] ^ ({i} if i % 4 == 0 else words[i - 1]))
    assert key_schedule_depth() == max(map(len, words)) == 10


def small_tree(**arguments):
    values = {"n": 24, "k": 1, "N": 256, "keyswitch_bits": 64, "modulus_switch": "standard"}
    gadgets = {"ks": (4, 3), "pbs": (18, 1), "tree_pbs": (12, 2), "packing": (14, 1)}
    for key, (base_log, level) in gadgets.items():
        values |= {f"{key}_base_log": base_log, f"{key}_level": level}
    noise = dict.fromkeys(gadgets, Gaussian(4.0))
    return ParameterSet(load_pattern("tree_lut"), arguments, values, noise)


@pytest.mark.parametrize(("p", "digits"), [(3, 2), (4, 3), (5, 4)])
def test_a_tree_runs_whole_with_the_declared_noise(p, digits):
    parameters = small_tree(p=p, digits=digits, norm=2)
    circuit = parameters.circuit
    runs = [probed_errors(circuit, NativeBench(parameters.noise, seed), 12) for seed in range(10)]
    for name, probe in circuit.probes.items():
        measured = np.mean([run[name] ** 2 for run in runs])
        assert measured / probe.wire.noise.variance == pytest.approx(1, abs=0.2), name


def test_a_trees_counts():
    nodes = small_tree(p=5, digits=3, outputs=2).circuit.nodes
    names = ["keyswitch", "multi_value", "packing", "accumulator_rotation", "packing_2"]
    assert [nodes[name].repeat for name in names] == [3, 1, 10, 10, 2]
    for arguments in ({"digits": 1}, {"digits": 11}, {"outputs": 0}):
        with pytest.raises(InputError, match="tree_lut takes"):
            small_tree(p=5, **arguments)


@pytest.mark.parametrize("exponent", [40, 128])
def test_a_shipped_set_meets_its_name(exponent):
    path = parameter_path(f"hippogryph-{exponent}")
    assessment, stated = assess(read_parameters(path)), json.loads(path.read_text())
    assert assessment.security_bits >= 128
    assert assessment.log2_perr <= -exponent == stated["targets"]["log2_perr"]
    assert stated["log2_perr"] == pytest.approx(assessment.log2_perr, abs=0.01)


def test_a_target_for_the_block(orpheus):
    command = [*EMIT, "hippogryph", "2^-128", 17, "--format", "json", "--runners-up", 0]
    command += ["--range", "N=2048:2048", "--range", "k=1:1", "--modulus-switch", "centered"]
    command += ["--choice", "keyswitch=lwe", "--choice", "packing=automorphisms"]
    each, block = orpheus(*command).json, orpheus(*command, "--per", "block").json
    assert each["log2_perr"] <= -128 < each["log2_perr_block"] <= -128 + math.log2(1920)
    assert block["log2_perr_block"] <= -128
    assert block["predicted_ms"] >= each["predicted_ms"]


def test_the_reference_machine_prices_a_tree(orpheus):
    result = orpheus(*EMIT, "tree_lut", "2^-64", 16, "--format", "json").json
    assert result["log2_perr"] <= -64
    assert result["predicted_ms"] > 0


def test_hippogryph_refuses_another_modulus(orpheus):
    run = orpheus(*EMIT, "hippogryph", "2^-40", 16)
    assert run.status == 2
    assert "P = 17" in run.err
