import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus import _native
from orpheus.errors import InputError
from orpheus.operators import Encoding, Table
from orpheus.parameters.quantities import to_torus


@given(
    st.integers(2, 256),
    st.sampled_from([1024, 4096]),
    st.sampled_from(["standard", "centered"]),
    st.integers(0, 2**32),
)
def test_every_phase_within_the_stated_margin_finds_its_value(p, degree, switch, seed):
    values = np.random.default_rng(seed).integers(p, size=p)
    encoding = Encoding(p)
    polynomial, _ = Table(encoding, encoding, values.__getitem__).accumulator(degree, switch)
    rotated = np.concatenate([polynomial, -polynomial])
    margin = encoding.rotation_margin(degree, switch)
    reach = margin.width - margin.narrowing - margin.offset - 1e-9
    for error in (-reach, 0, reach):
        steps = (np.arange(p) / encoding.period + error) * 2 * degree - (switch == "centered") / 2
        found = rotated[np.floor(steps + 0.5).astype(int) % (2 * degree)]
        assert np.array_equal(encoding.decode(found), values)


def test_a_bit_without_padding_becomes_any_pair_of_values():
    table = Table(Encoding(2, padding=False), Encoding(17), lambda bit: 3 + 8 * bit)
    polynomial, constant = table.accumulator(256, "centered")
    assert to_torus(polynomial[:128] + constant) == pytest.approx(3 / 17)
    assert to_torus(-polynomial[:128] + constant) == pytest.approx(11 / 17 - 1)


def test_a_table_that_is_not_negacyclic_needs_padding():
    with pytest.raises(InputError, match="padding"):
        Table(Encoding(4, padding=False), Encoding(4)).accumulator(256, "centered")


@pytest.mark.parametrize(
    "make",
    [
        lambda: _native.KeyswitchKey((8, 8), (16, 4), 64, None),
        lambda: _native.KeyswitchKey((8, 8), (11, 3), 32, None),
        lambda: _native.KeyswitchKey((8, 8), (4, 4), 64, None).apply(np.zeros(5, np.uint64), False),
        lambda: _native.BootstrapKey((8, 1, 300), (23, 1), 64, 1, None),
        lambda: _native.BootstrapKey((8, 1, 256), (0, 1), 64, 1, None),
        lambda: _native.BootstrapKey((8, 1, 256), (23, 1), 64, 3, None),
    ],
)
def test_shapes_that_would_panic_the_library_are_refused(make):
    with pytest.raises(ValueError, match=r"must|not a batch"):
        make()
