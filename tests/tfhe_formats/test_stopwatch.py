import json

import pytest

from orpheus import _native
from orpheus.libraries.tfhe_formats import shipped_set


@pytest.mark.parametrize(
    "name", ["PARAM_MESSAGE_2_CARRY_2_KS_PBS", "PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128"]
)
def test_shortint_accepts_the_random_keys(name):
    assert _native.ShortintStopwatch(json.dumps(shipped_set(name))).bootstrap_ms() > 0


def test_other_kinds_are_refused():
    with pytest.raises(ValueError, match="only classic and KS32"):
        _native.ShortintStopwatch(json.dumps(shipped_set("DEFAULT_PARAMETERS")))
