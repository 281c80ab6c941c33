"""The tables for ternary and Gaussian secrets, against the estimator's recorded answers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded_points import recorded

from orpheus.parameters import BINARY, TERNARY, SecretDistribution
from orpheus.security import LweInstance, SecurityLevel, security_table
from orpheus.security.estimator import MAIN_ATTACKS
from orpheus.security.grid import TABULATED_SECRETS
from orpheus.security.judge import with_exact_noise
from orpheus.security.live import points_file
from orpheus.security.other_attacks import bkw_bits
from orpheus.security.table import SecurityTable

OTHERS = TABULATED_SECRETS[1:]


@pytest.mark.parametrize(
    ("name", "count"), [("held_out_other_secrets.csv", 24), ("all_attacks_ternary.csv", 4)]
)
def test_points_off_the_grid(name, count):
    errors = [with_exact_noise(each.instance).bits - each.bits for each in recorded(name)]
    assert len(errors) == count and min(errors) > -1 and max(errors) < 0.5


@pytest.mark.parametrize("secret", OTHERS, ids=str)
def test_a_shipped_table_is_what_its_points_give(secret):
    points = recorded(points_file(secret).name)
    built = SecurityTable.from_estimates(points, "27a581b", "MATZOV", MAIN_ATTACKS)
    assert built == security_table(secret)


def test_the_floor_is_under_every_recorded_bkw():
    for each in recorded("bkw_other_secrets.csv"):
        instance = each.instance
        assert bkw_bits(instance.n, instance.noise_gap, instance.secret) < each.bits - 2


@given(st.integers(500, 1500), st.floats(14, 30))
def test_a_wider_secret_is_never_weaker(n, gap):
    secrets = map(SecretDistribution.parse, ["binary", "ternary", "gaussian:2", "gaussian:6"])
    found = [with_exact_noise(LweInstance(n, 40 - gap, 40, None, each)) for each in secrets]
    exact = [each.bits for each in found if not each.is_lower_bound]
    assert exact == sorted(exact)


@given(st.sampled_from([100, 128, 192]), st.integers(900, 2500), st.sampled_from([32, 44.5]))
def test_a_levels_noise_has_that_level_under_a_ternary_secret(level, n, log2_q):
    noise = SecurityLevel(level).under(TERNARY).noise(n, log2_q)
    assert with_exact_noise(LweInstance.with_noise(n, noise, TERNARY)).bits >= level + 0.5
    assert noise.log2_sigma <= SecurityLevel(level).under(BINARY).noise(n, log2_q).log2_sigma


def test_the_command_takes_a_secret_and_any_modulus(orpheus):
    words = ["security", 554, "--log2-sigma", 1.674, "--format", "json"]
    answer = orpheus(*words, "--log2-q", 15, "--secret", "ternary").json
    assert answer["security_bits"] == pytest.approx(123.96, abs=0.5)
    larger = orpheus(*words, "--log2-q", 15.4, "--secret", "ternary").json
    assert 2 < answer["security_bits"] - larger["security_bits"] < 6


@pytest.mark.parametrize(
    ("secret", "cause"),
    [("block:3", "no model of it"), ("sparse:64", "--exact"), ("quaternary", "ternary")],
)
def test_no_figure_is_given_without_a_sound_estimate(orpheus, secret, cause):
    run = orpheus("security", 1024, "--log2-sigma", 40, "--secret", secret)
    assert run.status == 2 and cause in " ".join(run.err.split()) and not run.out
