import json

import pytest

from orpheus import _native
from orpheus.libraries.tfhe_formats import shipped_set


def test_sets_of_several_shapes_take_turns_on_one_memory():
    names = [
        "PARAM_MESSAGE_2_CARRY_2_KS_PBS",
        "PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128",
        "V0_11_PARAM_MESSAGE_1_CARRY_1_PBS_KS_GAUSSIAN_2M64",
    ]
    stopwatch = _native.ShortintStopwatch([json.dumps(shipped_set(name)) for name in names])
    assert all(stopwatch.bootstrap_ms(index) > 0 for index in (0, 1, 2, 0))
    with pytest.raises(IndexError):
        stopwatch.bootstrap_ms(3)


@pytest.mark.parametrize(
    "struct",
    [shipped_set("DEFAULT_PARAMETERS"), shipped_set("PARAM_MESSAGE_2_CARRY_2") | {"ks_level": 0}],
)
def test_other_sets_are_refused(struct):
    with pytest.raises(ValueError, match="well-formed classic and KS32"):
        _native.ShortintStopwatch([json.dumps(struct)])
