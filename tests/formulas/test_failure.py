import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from toy_sets import cjp_set

from orpheus.assessment import assess
from orpheus.circuit import Margin, Noise
from orpheus.circuit.noise import Draw, Source
from orpheus.errors import InputError
from orpheus.parameters import parse_perr


@given(st.floats(0.5, 25))
def test_the_plain_formula_is_erfc(score):
    expected = math.log2(math.erfc(score / math.sqrt(2)))
    assert Margin(0.01).log2_perr((0.01 / score) ** 2) == pytest.approx(expected)


@given(st.floats(-1000, -5), st.floats(0, 0.05), st.floats(0, 0.03))
def test_a_budget_inverts_the_failure_probability(log2_perr, offset, spread):
    margin = Margin(1 / 64, offset=offset / 64)
    key_spread = spread * Margin(1 / 64).budget(log2_perr)
    budget = margin.budget(log2_perr, key_spread)
    assert margin.log2_perr(budget, key_spread) == pytest.approx(log2_perr, rel=3e-6)


@pytest.mark.parametrize("degree", [2048, 4096])
def test_averaging_over_keys_matches_the_sum_over_every_weight(degree):
    parameters = cjp_set(n=800, N=degree, ks=(3, 6), switch="standard", p=16)
    probe = parameters.circuit.probes["before_rotation"]
    weights = np.arange(801)
    variances = probe.wire.noise.variance + (weights - 400) / (12 * (2 * degree) ** 2)
    terms = binom.logpmf(weights, 800, 0.5) / math.log(2) + probe.margin.log2_perr(variances)
    exact = np.logaddexp2.reduce(terms)
    # A Gaussian weight has slightly heavier tails than the binomial one: the safe side.
    noise = probe.wire.noise
    average = probe.margin.average_log2_perr(noise.variance, noise.key_spread)
    assert exact - 0.01 <= average <= exact * 0.999
    # The claim is for the heaviest key but one in a million.
    heavy = probe.margin.log2_perr(variances[int(binom.isf(1e-6, 800, 0.5))])
    assert assess(parameters).log2_perr == pytest.approx(max(heavy, average), rel=0.002)


def test_weights_of_one_ciphertext_add_before_they_are_squared():
    noise = Noise({Draw(Source("node", "term", 1.0)): 1.0})
    assert (noise + noise).variance == 4
    assert (noise + noise.copy("another")).variance == 2
    assert (noise + noise * -1).variance == 0
    assert (noise + noise.shifted(1)).variance == 0
    assert Noise.worst([noise * 2, noise * -3], "either").variance == pytest.approx(9)


@pytest.mark.parametrize(
    "text", ["2^-40", "2**-40", "-40", "40", "9.094947e-13", " 2^{-40}", "2^(−40)", 2.0**-40, -40]
)
def test_spellings_of_a_failure_probability(text):
    assert parse_perr(text) == -40


@pytest.mark.parametrize("text", ["", "0", "1", "2^40", "nan", "inf", "2^-", "0.9", "1e-400", "x"])
def test_what_is_not_a_failure_probability(text):
    with pytest.raises(InputError, match="2\\^-40"):
        parse_perr(text)
