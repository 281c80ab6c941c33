"""The windows and factors that the formulas assume are those that the library uses."""

from hypothesis import given
from hypothesis import strategies as st

from orpheus import _native
from orpheus.operators import Encoding
from orpheus.operators.multi_value import factors
from orpheus.operators.tables import whole_windows


@given(st.integers(2, 64), st.integers(7, 12), st.booleans())
def test_windows(p, log2_degree, centered):
    layout = p, 2**log2_degree, centered
    assert whole_windows(*layout) == _native.whole_windows(layout)


@given(st.integers(2, 20), st.integers(2, 20), st.lists(st.integers(0, 99), min_size=1))
def test_factors(p, target_p, values):
    tables, target = (tuple(value % target_p for value in values[:p]),), Encoding(target_p)
    native = _native.MultiValue((p, 2 * p, True), tables, target.period)
    assert factors(tables, Encoding(p), target) == native.factors
