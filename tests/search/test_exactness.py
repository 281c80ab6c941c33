"""The search against brute force: every set of a small space, with no bound and no front."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus.circuit import Form, Margin, Operator, load_pattern, pattern
from orpheus.cost import OperationCount, load_cost_model
from orpheus.cost.model import total_ms, work_items
from orpheus.operators import (
    Encoding,
    Table,
    blind_rotation,
    bootstrap_key,
    dot_product,
    keyswitch,
    keyswitch_key,
    modulus_switch,
)
from orpheus.parameters import Range, Work
from orpheus.search import Problem, Space, best_sets, branch_and_bound, shares
from orpheus.search.space import variants
from orpheus.security import SecurityLevel


def brute_force_ms(problem):
    best = math.inf
    for variant in variants(problem.pattern, problem.arguments, problem.space):
        axes = [np.array(allowed.values, float) for allowed in variant.ranges.values()]
        grid = dict(zip(variant.ranges, np.meshgrid(*axes, sparse=True), strict=True))
        circuit = problem.pattern.trace(
            problem.arguments, {**grid, **variant.choices}, problem.secure_variance
        )
        each = [
            probe.margin.log2_perr(probe.wire.noise.variance, probe.wire.noise.key_spread)
            + (math.log2(probe.count) if problem.per == "block" else 0)
            for probe in circuit.probes.values()
            if probe.margin is not None
        ]
        combine = np.logaddexp2 if problem.per == "block" else np.maximum
        fits = combine.reduce(np.broadcast_arrays(*each)) <= problem.log2_perr
        fits = fits & (sum(k.size_bytes for k in circuit.keys.values()) <= problem.max_key_bytes)
        for holds in circuit.requirements.values():
            fits = fits & holds
        for key in circuit.keys.values():
            fits = fits & problem.security.protects(key)
        for probe in circuit.probes.values():
            if probe.max_variance is not None:
                fits = fits & (probe.wire.noise.variance <= probe.max_variance)
        ms = sum(repeat * problem.pricing.ms(work) for repeat, work in work_items(circuit))
        best = min(best, np.where(fits, ms, math.inf).min())
    return best


def assert_exact(problem):
    found = [total_ms(each.circuit, problem.pricing) for each in best_sets(problem)]
    assert (found or [math.inf])[0] == pytest.approx(brute_force_ms(problem), rel=1e-9)
    return bool(found)


def problem_for(declared, arguments, log2_perr, ranges, **more):
    defaults = {"security": SecurityLevel(), "pricing": OperationCount()}
    bound = declared.bind(arguments)
    return Problem(declared, bound, log2_perr, space=Space(ranges), **(defaults | more))


@settings(max_examples=20)
@given(
    p=st.integers(2, 256),
    norm=st.floats(1, 40),
    log2_perr=st.floats(-256, -10),
    level=st.sampled_from([100, 128, "tfhe-rs"]),
    noise=st.sampled_from(["gaussian", "tuniform"]),
)
def test_cjp_near_its_optimum(p, norm, log2_perr, level, noise):
    problem = problem_for(
        load_pattern("cjp"),
        {"p": p, "norm": norm},
        log2_perr,
        {},
        security=SecurityLevel(level, noise),
        pricing=load_cost_model("tfhe-rs", "reference", "cjp").pricing(),
    )
    (best,) = best_sets(problem)
    reach = {"n": 30, "k": 1, "pbs_base_log": 1, "pbs_level": 1, "ks_base_log": 1, "ks_level": 1}
    ranges = {
        name: (max(best.values[name] - r, 1), best.values[name] + r) for name, r in reach.items()
    }
    ranges["N"] = (max(best.values["N"] // 2, 256), best.values["N"])
    near = replace(problem, space=Space(ranges))
    assert total_ms(best.circuit, problem.pricing) == pytest.approx(brute_force_ms(near))


@pytest.mark.parametrize(
    ("p", "norm", "cap"), [(16, 5, math.inf), (64, 9, math.inf), (64, 1, 136e6)]
)
def test_the_kernels_rotations(p, norm, cap):
    ranges = {"n": (840, 1000), "k": (1, 1), "N": (2048, 4096), "keyswitch_bits": (32, 32)}
    ranges |= {"pbs_base_log": (14, 23), "pbs_level": (1, 2), "pbs_extension": (1, 4)}
    ranges |= {"pbs_body_base_log": (19, 21), "pbs_body_level": (1, 2)}
    ranges |= {"ks_base_log": (3, 4), "ks_level": (4, 6)}
    own = {
        "pricing": load_cost_model("orpheus", "reference", "cjp").pricing(),
        "max_key_bytes": cap,
    }
    cjp = load_pattern("cjp").on("orpheus")
    assert assert_exact(problem_for(cjp, {"p": p, "norm": norm}, -128, ranges, **own))


@pytest.mark.parametrize("noise", ["gaussian", "tuniform"])
@pytest.mark.parametrize(
    ("p", "cap", "feasible"), [(16, math.inf, True), (17, 80e6, True), (99, math.inf, False)]
)
def test_cjp_over_every_n(p, cap, feasible, noise):
    ranges = {"n": (500, 1100), "k": (1, 2), "N": (1024, 2048), "pbs_base_log": (21, 23)}
    ranges |= {"pbs_level": (1, 1), "ks_base_log": (2, 5), "ks_level": (2, 7)}
    level = SecurityLevel(128, noise)
    problem = problem_for(
        load_pattern("cjp"), {"p": p}, -40, ranges, security=level, max_key_bytes=cap
    )
    assert assert_exact(problem) == feasible


def test_multi_bit_variants_take_multiples_of_their_group():
    ranges = {"n": (700, 900), "k": (1, 1), "N": (2048, 2048), "pbs_base_log": (20, 23)}
    ranges |= {"pbs_level": (1, 1), "ks_base_log": (2, 4), "ks_level": (3, 7), "grouping": (3, 4)}
    assert assert_exact(problem_for(load_pattern("cjp"), {"p": 16, "threads": 2}, -64, ranges))


@pattern
def two_bootstraps(c, p):
    """Two short secrets and four keys; each keyswitch shares a probe with the other rotation."""
    long = c.ring_secret("glwe", ranks=Range(1, 1), degrees=Range(2048, 2048))
    x = start = c.loop(Form(long), Encoding(2).plaintexts)
    there, back = Table(Encoding(2), Encoding(p)), Table(Encoding(p), Encoding(2))
    for name, table, count, dimensions in (("a", there, 8, (540, 720)), ("b", back, 3, (690, 900))):
        short = c.lwe_secret(name, f"n_{name}", values=Range(*dimensions, step=6))
        pbs = bootstrap_key(c, f"pbs_{name}", short, long)
        with c.repeat(count):
            x = keyswitch(dot_product(x, 12), keyswitch_key(c, f"ks_{name}", long, short))
            x = blind_rotation(modulus_switch(x, pbs, "centered"), pbs, table)
    c.close(start, x)


def two_bootstraps_at(log2_perr, **more):
    ranges = {}
    for name in "ab":
        ranges |= {f"pbs_{name}_base_log": (22, 23), f"pbs_{name}_level": (1, 2)}
        ranges |= {f"ks_{name}_base_log": (3, 4), f"ks_{name}_level": (3, 5)}
    return problem_for(two_bootstraps, {"p": 17}, log2_perr, ranges, **more)


@pytest.mark.parametrize("per", ["bootstrap", "block"])
@pytest.mark.parametrize(("log2_perr", "cap"), [(-40, math.inf), (-90, math.inf), (-40, 185e6)])
def test_several_secrets_and_keys(per, log2_perr, cap):
    assert assert_exact(two_bootstraps_at(log2_perr, per=per, max_key_bytes=cap))


def test_branching_on_the_probes_shares_loses_no_set_and_no_runner_up(monkeypatch):
    branchings = []

    def counted(*given):
        branchings.append(shares.branches(*given))
        return branchings[-1]

    def times(problem, rejections):
        monkeypatch.setattr(branch_and_bound, "_REJECTIONS_PER_BRANCHING", rejections)
        return [total_ms(each.circuit, problem.pricing) for each in best_sets(problem, 5)]

    monkeypatch.setattr(branch_and_bound, "branches", counted)
    for log2_perr in (-4, -6, -9, -14, -20, -33):
        problem = two_bootstraps_at(log2_perr, per="block")
        eager = times(problem, 1)
        assert eager[0] == pytest.approx(brute_force_ms(problem), rel=1e-9)
        assert eager == pytest.approx(times(problem, math.inf), rel=1e-9)
    assert sum(map(bool, branchings)) >= 6


def test_two_probes_that_fit_a_blocks_target_only_alone_end_the_search(monkeypatch):
    """Each of two fails at just under 2^-128 a block, whatever the other gadgets are."""
    choices = {"modulus_switch": "centered", "keyswitch": "ring", "lwe_N": 32}
    space = Space({"N": (2048, 2048), "k": (1, 1)}, choices)
    problem = replace(problem_for(load_pattern("hippogryph"), {"p": 17}, -128, {}), space=space)
    tried, is_met_by = [], Problem.is_met_by

    def counted(self, parameters):
        tried.append(parameters)
        assert len(tried) < 500
        return is_met_by(self, parameters)

    monkeypatch.setattr(Problem, "is_met_by", counted)
    assert not best_sets(replace(problem, per="block"))
    assert tried
    assert best_sets(replace(problem, per="block", log2_perr=-127))


@dataclass(frozen=True)
class Awkward(Operator):
    """Its noise joins two gadgets, and its cost is a sawtooth in n."""

    n: object
    first: object
    second: object

    def outputs(self):
        return [Form(None)]

    def added_noise(self):
        joint = self.first.digit_variance * self.second.rounding_variance()
        return {"joint": joint * 1e-3 + self.first.rounding_variance(), "falling": 1e-3 / self.n}

    def work(self):
        return [Work("saw", (self.n % 37 + 20) * (self.first.level + 2 * self.second.level))]


@pattern
def awkward(c, p):
    gadgets = [c.gadget(name, Range(1, 4), Range(1, 6)) for name in ("first", "second")]
    (wire,) = c.apply(Awkward(c.integer("n", Range(10, 120)), *gadgets), name="awkward")
    c.probe("end", wire, Margin(1 / (4 * p)))


@pytest.mark.parametrize("p", [4, 8, 12])
def test_terms_that_break_the_searchs_shortcuts(p):
    assert assert_exact(problem_for(awkward, {"p": p}, -30, {}))


def test_runners_up_are_the_best_of_the_next_families():
    ranges = {"k": (1, 1), "N": (2048, 2048), "pbs_level": (1, 1), "ks_level": (3, 7)}
    problem = problem_for(load_pattern("cjp"), {"p": 16}, -64, ranges)
    choices = {"modulus_switch": "centered", "keyswitch_bits": 64}
    by_family = [
        best_sets(replace(problem, space=Space(ranges | {"ks_level": (level, level)}, choices)))[0]
        for level in range(3, 8)
    ]
    by_family.sort(key=lambda each: total_ms(each.circuit, problem.pricing))
    assert best_sets(replace(problem, space=Space(ranges, choices)), 9) == by_family


@pytest.mark.parametrize(("norm", "log2_perr"), [(None, -30), (2**0.5, -75)])
def test_ginx_whose_margin_and_moduli_follow_from_security(norm, log2_perr):
    spans = {"N": (1024, 1024), "Q_bits": (26, 27), "ks_base": (32, 64), "ks_level": (3, 3)}
    spans |= {"coarse_steps": (270, 330), "fine_steps": (260, 320)}
    spans |= {"pbs_base_log": (7, 9), "pbs_level": (2, 3)}
    spans |= {"fine_base_log": (6, 7), "fine_level": (3, 4)}
    assert assert_exact(problem_for(load_pattern("ginx"), {"p": 2, "norm": norm}, log2_perr, spans))
