"""The search against brute force where a ceiling on σ decides which set is best."""

from dataclasses import dataclass, replace

import pytest
from search.test_circuit_bootstrap_search import NEAR_THE_OPTIMUM
from search.test_exactness import assert_exact, brute_force_ms, problem_for

from orpheus.circuit import Form, Margin, Operator, load_pattern, pattern
from orpheus.parameters import Range, Work


def without_ceilings(declared):
    def declare(c, **arguments):
        declared.declare(c, **arguments)
        c.probes = {name: replace(each, max_variance=None) for name, each in c.probes.items()}

    return replace(declared, declare=declare)


def assert_exact_under_a_binding_ceiling(name, arguments, log2_perr, ranges):
    problem = problem_for(load_pattern(name), arguments, log2_perr, ranges)
    assert assert_exact(problem)
    free = replace(problem, pattern=without_ceilings(problem.pattern))
    assert brute_force_ms(free) < brute_force_ms(problem)


@pytest.mark.parametrize("ceiling", [48, 43])
def test_chain(ceiling):
    ranges = {"k_1": (1, 1), "N_1": (2048, 2048), "n_1": (745, 775)}
    ranges |= {"pbs_1_base_log": (23, 23), "pbs_1_level": (1, 1)}
    ranges |= {"ks_1_base_log": (2, 2), "ks_1_level": (7, 7)}
    ranges |= {"k_2": (3, 4), "N_2": (512, 512), "n_2": (590, 620)}
    ranges |= {"pbs_2_base_log": (15, 23), "pbs_2_level": (1, 2)}
    ranges |= {"ks_2_base_log": (2, 2), "ks_2_level": (4, 5)}
    assert_exact_under_a_binding_ceiling("chain", {"p": 16, "out_log2_sigma": ceiling}, -40, ranges)


@pytest.mark.parametrize("ceiling", [48.5, 41])
def test_to_uint8(ceiling):
    ranges = {"n": (540, 660), "ks_base_log": (2, 4), "ks_level": (3, 5)}
    ranges |= {"pbs_base_log": (10, 24), "pbs_level": (1, 3), "keyswitch_bits": (32, 32)}
    arguments = {"p": 16, "out_log2_sigma": ceiling}
    assert_exact_under_a_binding_ceiling("to_uint8", arguments, -40, ranges)


@pytest.mark.parametrize("p", [1024, 65536])
def test_circuit_bootstrap(p):
    """Its ceiling is an array during a search, with a value for each selector's gadget."""
    ranges = NEAR_THE_OPTIMUM | {"product_log2_sigma": (54, 54), "ks_base_log": (2, 2)}
    ranges |= {"trace_base_log": (11, 14), "selector_base_log": (5, 10), "selector_level": (1, 3)}
    assert_exact_under_a_binding_ceiling("circuit_bootstrap", {"p": p}, -40, ranges)


@dataclass(frozen=True)
class Plain(Operator):
    n: object
    gadget: object

    def outputs(self):
        return [Form(None)]

    def added_noise(self):
        return {"rounding": self.n * self.gadget.rounding_variance()}

    def work(self):
        return [Work("rows", (self.n + 500) * self.gadget.level)]


@pattern
def moving_ceiling(c, p, moves_with: str):
    """Its ceiling rises with a variable that would otherwise not be listed."""
    n, gadget = c.integer("n", Range(10, 120)), c.gadget("only", Range(1, 4), Range(1, 6))
    (wire,) = c.apply(Plain(n, gadget), name="plain")
    c.probe("decrypted", wire, Margin(1 / p))
    rise = n / 20 if moves_with == "n" else gadget.level
    c.probe("end", wire, most_log2_sigma=48 + rise)


@pytest.mark.parametrize("moves_with", ["n", "level"])
def test_a_ceiling_that_depends_on_a_variable(moves_with):
    assert assert_exact(problem_for(moving_ceiling, {"p": 4, "moves_with": moves_with}, -30, {}))
