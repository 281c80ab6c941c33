"""The search on circuit bootstrapping, whose selector's gadget multiplies every other's noise."""

import pytest
from search.test_exactness import assert_exact, problem_for

from orpheus.circuit import load_pattern
from orpheus.cost import load_cost_model
from orpheus.search import best_sets

NEAR_THE_OPTIMUM = {
    "k": (2, 4),
    "N": (512, 1024),
    "lwe_N": (32, 32),
    "n": (544, 640),
    "ks_base_log": (1, 2),
    "ks_level": (5, 6),
    "pbs_base_log": (15, 15),
    "pbs_level": (2, 2),
    "trace_base_log": (12, 14),
    "trace_level": (2, 3),
    "scheme_switch_base_log": (18, 18),
    "scheme_switch_level": (2, 2),
    "selector_base_log": (6, 7),
    "selector_level": (2, 3),
    # The choice with no ceiling; `test_ceilings.py` has the others.
    "product_log2_sigma": (62, 62),
}


@pytest.mark.parametrize(
    ("name", "p", "log2_perr", "per"),
    [
        ("aes_cbs", 2, -40, "bootstrap"),
        ("aes_cbs", 2, -64, "block"),
        ("circuit_bootstrap", 4096, -30, "bootstrap"),
    ],
)
def test_the_search_is_exact(name, p, log2_perr, per):
    pricing = load_cost_model("tfhe-rs", "reference", name).pricing()
    problem = problem_for(
        load_pattern(name), {"p": p}, log2_perr, NEAR_THE_OPTIMUM, per=per, pricing=pricing
    )
    assert assert_exact(problem)


@pytest.mark.parametrize("ceiling", [54, 56])
def test_a_set_keeps_its_products_under_the_ceiling_that_its_tails_assume(ceiling):
    ranges = NEAR_THE_OPTIMUM | {"product_log2_sigma": (ceiling, ceiling)}
    ranges |= {"trace_base_log": (8, 16), "selector_base_log": (4, 8)}
    (best,) = best_sets(problem_for(load_pattern("aes_cbs"), {"p": 2}, -128, ranges))
    terms = best.circuit.probes["before_rotation"].wire.noise.terms()
    selectors = ("rotation", "trace", "scheme_switch")
    in_products = sum(part for source, part in terms.items() if source.node in selectors)
    assert 0 < in_products <= 4.0 ** (ceiling - 64)


@pytest.mark.parametrize("bits", [1, 16])
def test_the_command_finds_a_set_for_the_narrowest_and_widest_table(orpheus, bits):
    narrow = ["--range", "lwe_N=32:32", "--range", "N=512:1024", "--format", "json"]
    command = ["parameter_generation", "tfhe-rs", "reference", "circuit_bootstrap"]
    result = orpheus(*command, "2^-64", 2**bits, *narrow).json
    assert result["log2_perr"] <= -64
    assert result["security_bits"] >= 128
