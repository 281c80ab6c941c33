import csv
import math

import pytest
from toy_sets import DATA, cjp_set

from orpheus.assessment import assess
from orpheus.circuit import Margin
from orpheus.parameters import Gaussian, TUniform

ROWS = list(csv.DictReader((DATA / "tfhe_rs_sets.csv").read_text().splitlines()))


def from_std(std, log2_q=64):
    return Gaussian(log2_q + math.log2(float(std)), log2_q)


def shipped(row):
    noise = from_std if row["noise"] == "gaussian" else lambda bound: TUniform(int(bound))
    return cjp_set(
        n=int(row["lwe_dimension"]),
        k=int(row["glwe_dimension"]),
        N=int(row["polynomial_size"]),
        pbs=(int(row["pbs_base_log"]), int(row["pbs_level"])),
        ks=(int(row["ks_base_log"]), int(row["ks_level"])),
        switch=row["modulus_switch"],
        lwe_noise=noise(row["lwe_noise"]),
        glwe_noise=noise(row["glwe_noise"]),
        p=int(row["message_modulus"]) * int(row["carry_modulus"]),
        norm=int(row["max_noise_level"]),
    )


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_the_formulas_give_the_failure_that_tfhe_rs_states(row):
    plain = assess(shipped(row), plain=True).log2_perr
    assert plain == pytest.approx(float(row["log2_p_fail"]), abs=0.05)
    strict = assess(shipped(row)).log2_perr
    if row["modulus_switch"] == "centered":
        # Only the FFT's worst plan can part the two.
        assert plain <= strict < plain + 1
    else:
        # A heavy key takes up to an eighth of the exponent.
        assert plain + 0.1 < strict < 0.875 * plain


def test_a_multi_bit_set_of_tfhe_rs():
    noise = {"lwe_noise": TUniform(45), "glwe_noise": TUniform(17)}
    parameters = cjp_set(n=920, N=2048, pbs=(22, 1), ks=(3, 5), grouping=4, p=16, norm=5, **noise)
    assert assess(parameters, plain=True).log2_perr == pytest.approx(-134.345, abs=0.05)


@pytest.mark.parametrize(
    ("key_order", "n", "ks", "std", "stated"),
    [
        ("small", 805, (3, 5), 5.8615896642671336e-06, -64.344),
        ("big", 739, (3, 4), 1.8304520733507305e-05, -64.017),
    ],
)
def test_the_default_boolean_sets_of_tfhe_rs(key_order, n, ks, std, stated):
    parameters = cjp_set(
        pattern="gate",
        p=2,
        key_order=key_order,
        n=n,
        k=3,
        N=512,
        pbs=(10, 2),
        ks=ks,
        switch="standard",
        lwe_noise=from_std(std, 32),
        glwe_noise=from_std(9.315272083503367e-10, 32),
    )
    # The stated figures allow half of the margin of 1/8 that a gate really has.
    variance = assess(parameters, plain=True).critical_probes[0].variance
    assert Margin(1 / 16).log2_perr(variance) == pytest.approx(stated, abs=0.05)
    assert assess(parameters, plain=True).log2_perr == Margin(1 / 8).log2_perr(variance)
