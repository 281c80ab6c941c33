import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorded_points import recorded
from toy_sets import DATA

from orpheus.errors import InputError
from orpheus.security import LweInstance, SecurityLevel, security_table
from orpheus.security.estimator import MAIN_ATTACKS
from orpheus.security.table import SecurityTable

POINTS = list(csv.DictReader((DATA / "estimator_points.csv").read_text().splitlines()))
dimensions = st.integers(256, 6000) | st.integers(256, 65536)


def bits(n, log2_sigma, log2_q=64):
    return security_table().security(LweInstance(n, log2_sigma, log2_q)).bits


@pytest.mark.parametrize("row", POINTS, ids=lambda row: f"{row['n']}-{row['log2_sigma']}")
def test_points_that_the_table_was_not_built_from(row):
    expected = float(row["security_bits"])
    assert bits(int(row["n"]), float(row["log2_sigma"])) == pytest.approx(expected, abs=0.5)


def test_off_grid_points_at_other_moduli():
    points = recorded("held_out.csv")
    assert len({point.instance.log2_q for point in points}) >= 4
    errors = {p.instance.n: security_table().security(p.instance).bits - p.bits for p in points}
    # Here the estimator's own `dual_hybrid` misses its optimum by 13 bits. It finds 166.8 and
    # 167.1 bits on either side, and the table rightly follows those.
    assert errors.pop(378) == pytest.approx(167 - 168.5, abs=0.5)
    assert max(map(abs, errors.values())) < 0.5


def test_off_grid_points_at_the_modulus_of_noise_squashing():
    points = recorded("held_out_wide.csv")
    assert len(points) == 3
    for point in points:
        assert security_table().security(point.instance).bits == pytest.approx(point.bits, abs=0.5)


def test_the_shipped_table_is_what_the_shipped_points_give():
    table = security_table()
    rebuilt = SecurityTable.from_estimates(
        recorded("points.csv"), "27a581b", "MATZOV", MAIN_ATTACKS
    )
    assert rebuilt == table


def test_no_recorded_instance_would_be_emitted_for_a_level_that_it_lacks():
    for point in [*recorded("points.csv"), *recorded("held_out.csv"), *recorded("emitted.csv")]:
        level, instance = point.bits + 0.01, point.instance
        if 80 <= level <= 256:
            least = SecurityLevel(level).variance(instance.n, int(instance.log2_q))
            assert least > 4.0**-instance.noise_gap, point


@given(dimensions, st.floats(1.5, 62), st.integers(0, 300), st.floats(0, 1.9))
def test_more_dimension_or_noise_never_lowers_a_usable_level(n, log2_sigma, more_n, more_noise):
    before = min(bits(n, log2_sigma), 260)
    assert bits(min(n + more_n, 65536), log2_sigma) >= before
    assert before < 65 or bits(n, log2_sigma + more_noise) >= before


@given(
    st.floats(80, 256), dimensions, st.integers(16, 64), st.sampled_from(["gaussian", "tuniform"])
)
def test_a_levels_noise_has_that_level_with_a_margin(level, n, log2_q, distribution):
    rule = SecurityLevel(level, distribution)
    if rule.variance(n, log2_q) == 1:
        with pytest.raises(InputError, match="no noise"):
            rule.noise(n, log2_q)
        return
    noise = rule.noise(n, log2_q)
    assert noise.log2_sigma >= 2
    assert noise.variance == pytest.approx(rule.variance(n, log2_q))
    assert bits(n, noise.log2_sigma, log2_q) >= level + 0.5


@pytest.mark.parametrize("distribution", ["gaussian", "tuniform"])
@pytest.mark.parametrize("level", [80, 128, 256, "tfhe-rs"])
def test_noise_never_rises_with_dimension_as_the_search_assumes(level, distribution):
    variances = SecurityLevel(level, distribution).variance(np.arange(1.0, 70000), 64)
    assert np.all(np.diff(variances) <= 0)


def test_the_curve_named_tfhe_rs_gives_its_sets_noise():
    assert SecurityLevel("tfhe-rs").variance(866, 64) ** 0.5 == pytest.approx(2.04615e-06, rel=1e-3)
    bounds = [
        SecurityLevel("tfhe-rs", "tuniform").noise(n, 64).bound_log2 for n in (917, 918, 8192)
    ]
    assert bounds == [46, 45, 3]


@pytest.mark.parametrize("level", [80, 128, 200])
def test_the_affine_curve_is_safe_and_close(orpheus, level):
    curve = orpheus("security", "--curve", level, "--format", "json").json
    for n in range(curve["first_n"], curve["last_sloped_n"], 7):
        assert level <= bits(n, curve["intercept"] + curve["slope"] * n) <= level * 1.05


@pytest.mark.parametrize(
    "words",
    [
        "255 --log2-sigma 58",
        "70000 --log2-sigma 2",
        "800 --log2-sigma 1",
        "800 --log2-sigma -18",
        "800 --log2-sigma 160 --log2-q 200",
        "800 --log2-sigma 3 --log2-q 12",
    ],
)
def test_outside_the_table_it_refuses(orpheus, words):
    run = orpheus("security", *words.split())
    assert (run.status, run.out) == (2, "")
    assert "outside the security table" in run.err


def test_the_command(orpheus):
    def ask(words):
        return orpheus("security", *words.split(), "--format", "json").json

    assert ask("918 --tuniform 45")["security_bits"] == pytest.approx(134.88, abs=0.5)
    assert ask("768 --log2-sigma 14.9 --log2-q 32")["security_bits"] == pytest.approx(128, abs=0.5)
    far = ask("65536 --log2-sigma 2")
    assert far["is_lower_bound"]
    assert far["security_bits"] > 256
    assert ask("256 --log2-sigma 2")["security_bits"] < 45
