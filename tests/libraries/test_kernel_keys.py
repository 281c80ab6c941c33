"""The binding's keys on the kernel keep the contracts of those on tfhe-rs."""

import numpy as np
import pytest

from orpheus import _native

N_SHORT, RANK, DEGREE = 8, 2, 64
GLWE_WORDS = (RANK + 1) * DEGREE


def words(shape, seed, bits=64):
    return np.random.default_rng(seed).integers(0, 2**bits, shape, dtype=np.uint64)


SHORT, LONG = np.array([1, 0, 1, 1, 0, 0, 1, 0], np.uint64), words(RANK * DEGREE, 1, bits=1)


def bootstrap_key(kernel, log2_q=64, gadget=(8, 3), grouping=1):
    recipe = (SHORT, LONG, ("tuniform", log2_q - 24), 7)
    return _native.BootstrapKey((N_SHORT, RANK, DEGREE), gadget, log2_q, grouping, recipe, kernel)


def messages_and_errors(rotated):
    glwes = np.frombuffer(rotated, np.uint64).reshape(-1, RANK + 1, DEGREE)
    phases = glwes[:, RANK].copy()
    for place in np.flatnonzero(LONG):
        rank, turn = divmod(int(place), DEGREE)
        turned = np.roll(glwes[:, rank], turn, axis=1)
        turned[:, :turn] = -turned[:, :turn]
        phases -= turned
    messages = (phases + np.uint64(2**60)) >> np.uint64(61)
    return messages, (phases - (messages << np.uint64(61))).view(np.int64) / 2.0**64


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(("log2_q", "gadget"), [(32, (4, 4)), (20, (3, 5)), (64, (8, 4))])
@pytest.mark.parametrize("count", [0, 1, 11])
def test_the_keyswitch_is_stock_to_the_bit(log2_q, gadget, parallel, count):
    recipe = (LONG, SHORT, ("tuniform", 3), 7)
    stock, ours = (
        _native.KeyswitchKey((len(LONG), N_SHORT), gadget, log2_q, recipe, kernel=kernel)
        for kernel in (False, True)
    )
    inputs = words(count * (len(LONG) + 1), 2)
    assert ours.apply(inputs, parallel) == stock.apply(inputs, False)


@pytest.mark.parametrize("log2_q", [32, 64])
@pytest.mark.parametrize("tables", [1, 301])
def test_the_rotation_has_the_messages_and_the_noise_of_stock(log2_q, tables):
    inputs = words(301 * (N_SHORT + 1), 3)
    accumulators = words(tables * GLWE_WORDS, 4, bits=3) << np.uint64(61)
    ours = bootstrap_key(True, log2_q)
    rotated = ours.rotate(inputs, accumulators, False)
    messages, errors = messages_and_errors(rotated)
    expected, stock_errors = messages_and_errors(
        bootstrap_key(False, log2_q).rotate(inputs, accumulators, False)
    )
    assert (messages == expected).all()
    assert errors.var() / stock_errors.var() == pytest.approx(1, abs=0.15)
    assert ours.rotate(inputs, accumulators, True) == rotated
    assert (np.frombuffer(rotated, np.uint64) % np.uint64(2**32)).any() == (log2_q == 64)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"grouping": 5}, "multi-bit"),
        ({"gadget": (2, 10)}, "noisier"),
        ({"log2_q": 48}, "2\\^48"),
        ({"log2_q": 32, "gadget": (16, 2)}, "between 1 and 31"),
    ],
)
def test_a_key_that_the_kernel_cannot_run_is_refused(change, reason):
    with pytest.raises(ValueError, match=reason):
        bootstrap_key(True, **change)


def test_batches_of_a_wrong_size_are_refused():
    key = bootstrap_key(True)
    with pytest.raises(ValueError, match="2 accumulators for 3 inputs"):
        key.rotate(words(3 * (N_SHORT + 1), 0), words(2 * GLWE_WORDS, 0), False)
    with pytest.raises(ValueError, match="not a batch"):
        _native.KeyswitchKey((16, 8), (4, 4), 32, None, kernel=True).apply(words(18, 0), True)
