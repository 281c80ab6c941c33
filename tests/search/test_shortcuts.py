"""Each thing that the search does to save time, against the plain way."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.test_exactness import brute_force_ms, problem_for, two_bootstraps

from orpheus import _native
from orpheus.circuit import Noise, load_pattern
from orpheus.circuit.noise import Draw, Source
from orpheus.cost import load_cost_model
from orpheus.cost.model import total_ms
from orpheus.search import Space, best_sets
from orpheus.search.boxes import split
from orpheus.search.branch_and_bound import Search
from orpheus.security import SecurityLevel

CJP_RANGES = {"n": (400, 900), "k": (1, 2), "N": (1024, 1024), "pbs_base_log": (22, 23)}
CJP_RANGES |= {"pbs_level": (1, 1), "ks_base_log": (2, 3), "ks_level": (4, 7)}


def cjp_problem(**more):
    pricing = load_cost_model("tfhe-rs", "reference", "cjp").pricing()
    return problem_for(load_pattern("cjp"), {"p": 4}, -64, CJP_RANGES, pricing=pricing, **more)


@pytest.mark.parametrize("noise", ["gaussian", "tuniform"])
def test_searches_that_share_bounds_are_each_exact(noise):
    search = Search(cjp_problem(security=SecurityLevel("tfhe-rs", noise)))
    others = [
        search.retargeted(log2_perr=-12),
        search.retargeted(security=SecurityLevel(80, noise)),
        search.retargeted(security=SecurityLevel(140, noise)),
    ]
    search.share_bounds(*others)
    for each in (search, *others):
        ms = total_ms(next(each.sets()).circuit, each.problem.pricing)
        assert ms == pytest.approx(brute_force_ms(each.problem), rel=1e-9)


def test_a_retargeted_search_leaves_shared_bounds_behind():
    search = Search(cjp_problem())
    search.share_bounds(search.retargeted(log2_perr=-128))
    next(search.sets())
    looser = search.retargeted(log2_perr=-10, security=SecurityLevel(80))
    assert list(islice(looser.sets(), 3)) == best_sets(looser.problem, 3)


def test_a_cap_on_time_keeps_exactly_the_sets_under_it():
    search = Search(cjp_problem())
    sets = list(islice(search.sets(), 12))
    times = [total_ms(each.circuit, search.problem.pricing) for each in sets]
    under = [each for each, ms in zip(sets, times, strict=True) if ms <= times[5]]
    assert len(under) < len(sets)
    assert list(search.sets(max_ms=times[5] * (1 + 1e-9))) == under
    assert not list(search.sets(max_ms=times[0] * (1 - 1e-9)))


def test_every_family_comes_once_with_two_wide_variables():
    ranges = {"ks_a_level": (3, 5), "ks_b_level": (3, 5), "pbs_a_level": (1, 1)}
    ranges |= {"pbs_b_level": (1, 2), "ks_a_base_log": (2, 4), "ks_b_base_log": (2, 4)}
    ranges |= {"pbs_a_base_log": (22, 23), "pbs_b_base_log": (22, 23)}
    problem = problem_for(two_bootstraps, {"p": 17}, -40, ranges)
    by_family = []
    for a, b, rotation in product((3, 4, 5), (3, 4, 5), (1, 2)):
        levels = {"ks_a_level": (a, a), "ks_b_level": (b, b), "pbs_b_level": (rotation, rotation)}
        by_family.append(brute_force_ms(replace(problem, space=Space(ranges | levels))))
    found = [total_ms(each.circuit, problem.pricing) for each in best_sets(problem, 99)]
    assert found == pytest.approx(sorted(filter(np.isfinite, by_family)), rel=1e-9)
    assert len(found) > 9


@given(st.lists(st.tuples(st.integers(-30, 300), st.integers(1, 25)), max_size=3), st.data())
def test_parts_cover_a_box_once(axes, data):
    values = tuple(range(low, low + 7 * count, 7) for low, count in axes)
    ends = [[data.draw(st.integers(0, len(each) - 1)) for _ in range(2)] for each in values]
    spans = tuple((min(pair), max(pair)) for pair in ends)

    def points(spans):
        return list(product(*(range(first, last + 1) for first, last in spans)))

    parts = split(spans, values)
    assert sorted(point for part in parts for point in points(part)) == points(spans)
    assert len(parts) > 1 or len(points(spans)) == 1


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(0, 3), st.sampled_from([1, 8]))
def test_a_grid_of_knapsacks_against_every_choice(seed, keys, budgets, count):
    random, grid = np.random.default_rng(seed), (2, 2, 3)
    sizes = random.integers(1, 20, keys).tolist()
    tables, terms = [np.zeros((*grid, size, 1 + budgets)) for size in sizes], []
    for key, column, _ in product(range(keys), range(1 + budgets), range(2)):
        shapes = np.where(random.random((2, 4)) < 0.5, 1, (*grid, sizes[key]))
        first, second = (random.integers(0, 5, shape).astype(float) for shape in shapes)
        tables[key][..., column] += first * second
        terms.append((key, column, first, second))
    limits = random.integers(2 * keys, 12 * keys, (*grid, 1 + budgets)).astype(float)
    cells = list(np.ndindex(grid))
    found = _native.cheapest_choices_in_grid(sizes, terms, limits, cells, count)
    for cell, solutions in zip(cells, found, strict=True):
        own, totals = [table[cell] for table in tables], np.zeros((1, 1 + budgets))
        for table in own:
            totals = (totals[:, None] + table).reshape(-1, 1 + budgets)
        costs = sorted(totals[np.all(totals <= limits[cell], axis=1), 0])
        # Runners-up come from the Pareto fronts, so only the first is the best of all.
        found_costs = [cost for cost, _ in solutions]
        assert found_costs[:1] == costs[:1] and found_costs == sorted(found_costs)[:count]
        assert len({tuple(picks) for _, picks in solutions}) == len(solutions)
        for cost, picks in solutions:
            total = sum(table[pick] for table, pick in zip(own, picks, strict=True))
            assert total[0] == cost and np.all(total <= limits[cell])


ONE = np.ones((1, 1, 1, 1))


@pytest.mark.parametrize(
    ("term", "cell"),
    [
        ((1, 0, ONE, ONE), (0, 0, 0)),
        ((0, 1, ONE, ONE), (0, 0, 0)),
        ((0, 0, ONE, np.ones((1, 1, 1, 3))), (0, 0, 0)),
        ((0, 0, ONE, np.ones(2)), (0, 0, 0)),
        ((0, 0, ONE, ONE), (0, 0, 1)),
    ],
)
def test_a_grid_of_the_wrong_shape_is_refused(term, cell):
    with pytest.raises(ValueError, match="do not match"):
        _native.cheapest_choices_in_grid([2], [term], ONE, [cell], 1)


TAPS = st.lists(st.tuples(st.integers(0, 16).map(lambda i: i / 17), st.integers(-8, 8)), max_size=9)


@given(TAPS, TAPS, st.booleans(), st.sampled_from([0, 0.25, 0.5]))
def test_a_convolution_is_its_sum_of_shifts(first, second, is_spread, coherence):
    plain = Source("node", "plain", 1.0)
    shared = Source("node", "shared", 2.0, correlated=True, coherence=coherence)
    weights = {Draw(plain): 1.0, Draw(shared, (), 0.7): 3.0, Draw(shared, ("other",)): -2.0}
    noise = Noise(weights | ({Draw(shared, (), 0.25): 1.5} if is_spread else {}))
    listed = Noise.total(noise.shifted(turn) * factor for turn, factor in first + second)
    lazy = noise.convolved(tuple(first)) + noise.convolved(tuple(second))
    assert lazy.gains() == pytest.approx(listed.gains(), abs=1e-6)
    assert dict(lazy.weights) == listed.weights
