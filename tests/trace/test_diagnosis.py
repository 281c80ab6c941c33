import math

import numpy as np
import pytest
import traces
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from traces import ciphertext, noisy

from orpheus.trace import read_trace
from orpheus.trace.statistics import NoiseStatistics

MARGIN = 1 / 16


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def report(tmp_path):
    return lambda *records: read_trace(traces.write(tmp_path / "trace", *records))


def statistics(*batches):
    result = NoiseStatistics()
    for key, batch in enumerate(batches):
        result.add(batch.reshape(len(batch), -1), str(key).encode())
    return result


@given(st.sampled_from([2.0**-900, 2.0**-50, 0.01]), st.sampled_from([0, 1e6]), st.integers(1, 99))
def test_streamed_moments_are_those_of_the_whole(scale, bias, cut):
    values = np.random.default_rng(cut).normal(bias, 1, 100)
    streamed = statistics(scale * values[:cut], scale * values[cut:])
    assert streamed.mean / scale == pytest.approx(values.mean())
    assert streamed.sigma / scale == pytest.approx(values.std(ddof=1))


@pytest.mark.parametrize("kind", ["independent", "heavy tails", "correlated", "keys differ"])
def test_the_interval_covers_the_truth_95_times_in_100(kind, rng):
    draw = {
        "independent": lambda: [rng.normal(size=300)],
        "heavy tails": lambda: [rng.laplace(0, 0.5**0.5, 1000)],
        "correlated": lambda: [(rng.normal(size=(99, 1)) + rng.normal(size=(99, 32))) / 2**0.5],
        "keys differ": lambda: [
            rng.normal(0, rng.uniform(0.5, 1.5) ** 0.5, 300) for _ in range(20)
        ],
    }[kind]
    intervals = [statistics(*draw()).sigma_interval() for _ in range(200)]
    assert 0.9 <= np.mean([low <= 1 <= high for low, high in intervals]) <= 0.99


def test_normality(rng):
    gaussian = rng.normal(size=100_000)
    assert statistics(gaussian).is_gaussian()
    assert statistics(np.round(3 * gaussian)).is_gaussian()
    assert statistics(rng.uniform(size=1000)).is_gaussian() is False
    assert statistics(np.append(gaussian, 8)).is_gaussian() is False
    assert statistics(gaussian[:10]).is_gaussian() is None


def test_the_failure_probability_includes_the_bias(report, rng):
    noise = rng.normal(0.02, 0.004, 2000)
    (probe,) = report(noisy("x", noise)).probes
    exact = stats.norm(noise.mean(), noise.std(ddof=1)).logsf(MARGIN) / math.log(2)
    assert probe.log2_perr == pytest.approx(exact)
    assert probe.margin_left == pytest.approx(1 - noise.max() / MARGIN)


def test_counted_failures_match_the_gaussian_rate(report, rng):
    (probe,) = report(noisy("x", rng.normal(0, MARGIN / 2, 5000))).probes
    rate = special.erfc(2**0.5)
    assert probe.wrong / 5000 == pytest.approx(rate, rel=0.2)
    assert probe.log2_perr == pytest.approx(math.log2(rate), abs=0.3)


def test_a_counted_rate_has_the_binomial_interval(report, rng):
    right, wrong = rng.normal(0, 0.001, 90), rng.normal(0, 0.001, 10)
    (probe,) = report(noisy("x", right), noisy("x", wrong, shift=1)).probes
    exact = stats.binomtest(10, 100).proportion_ci()
    assert np.exp2(probe.log2_perr_interval) == pytest.approx([exact.low, exact.high])


def test_the_first_failure_in_time_is_blamed_not_the_first_probe(report, rng):
    quiet = [noisy(name, rng.normal(0, 0.001, 30)) for name in ("top of loop", "end of loop")]
    result = report(*quiet, noisy("end of loop", 0.07), noisy("top of loop", 0.001, shift=1))
    assert [probe.verdict for probe in result.probes] == ["wrong value", "overflow"]
    assert (result.culprit.name, result.culprit.first_failure) == ("end of loop", 60)


def test_an_overflow_is_found_without_expected_messages(report, rng):
    steps = [noisy(f"σ {s}", rng.normal(0, s, 200), expect=False) for s in (0.001, 0.05)]
    result = report(*steps, noisy("output", rng.normal(0, 0.001, 200), shift=1))
    assert (result.culprit.name, result.culprit.verdict) == ("σ 0.05", "at the margin")
    assert result.culprit.wrong is None


def test_risk_is_flagged_before_anything_fails(report, rng):
    steps = [noisy(f"{z}σ", rng.normal(0, MARGIN / z, 300)) for z in (20, 7.15, 5, 4.5)]
    result = report(*steps)
    assert [probe.verdict for probe in result.probes] == ["ok", "unsure", "at risk", "at risk"]
    assert result.culprit.name == "5σ"


def test_an_outlier_near_the_margin_is_not_averaged_away(report, rng):
    quiet = rng.normal(0, MARGIN / 1000, 5000)
    steps = [noisy(f"1/{part}", np.append(quiet, MARGIN / part)) for part in (20, 2)]
    result = report(*steps)
    assert [probe.verdict for probe in result.probes] == ["ok", "unsure"]
    assert "every probe" not in result.conclusion


def test_a_wrong_key_is_suspected(report):
    assert "wrong key" in report(noisy("x", np.zeros(200), secret=[0, 1, 1, 0])).conclusion


def test_trivial_ciphertexts_do_not_dilute_sigma(report, rng):
    noise = rng.normal(0, 0.001, 100)
    (probe,) = report(noisy("x", noise), 900 * ciphertext("x", [0] * 5, 2**64, 8, [0])).probes
    assert (probe.samples, probe.trivial) == (1000, 900)
    assert probe.sigma == pytest.approx(noise.std(ddof=1))


def test_one_name_under_two_encodings_is_not_pooled(report):
    result = report(noisy("x", [0.001, 0.002]), noisy("x", [0.001, 0.002], slots=32))
    assert [probe.margin for probe in result.probes] == [1 / 16, 1 / 64]
    assert "several moduli or margins" in result.warnings[0]
