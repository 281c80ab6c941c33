"""The declared noise of whole programs, against real ciphertexts, from both sides."""

import math

import numpy as np
import pytest

from orpheus.program import Builder, compile_program, retest, run_program, table, where
from orpheus.search import Space

SAMPLES = 400
#: Four standard errors of a variance, and what the FFT's worst plan adds to the declared one.
SCATTER, ALLOWANCE = math.exp(4 * math.sqrt(2 / SAMPLES)), 1.5


def compiled(declare, method, perr="2^-20", space=None):
    b = Builder()
    b.output("y", declare(b))
    return compile_program(
        b.build(), perr=perr, security=80, methods=[method], space=space
    ).compiled


def fan_out(b):
    """One rotation reaches the last sum along 3^3 paths, and another along two that cancel."""
    x, other = (table([1, 0, 0, 1], each) for each in b.integer("x", 0, 3, 2))
    for _ in range(3):
        x = (x + other) + (x - other) + x
    return x + 28 * other


def shared_rotation(b):
    """Steps of one rotation at neighbouring edges, whose errors are correlated."""
    x = b.integer("x", 0, 7)
    return 3 * (x >= 3) + 3 * (x >= 4) + 2 * (x >= 5)


def equal_masks(b):
    """Rotations whose inputs differ by a constant alone."""
    x = b.integer("x", 0, 2)
    return sum(table(np.roll([0, 1, 0, 0, 1, 1], turn), x + turn) for turn in range(4))


def clear_sum(b):
    x = b.integer("x", 0, 3, 3)
    return (x[0] + x[1]) * 3 + (x[0] - x[2]) * 4


def tree(b):
    return table(np.random.default_rng(1).integers(5, size=(5, 5)), *b.integer("x", 0, 4, 2))


def decomposed(b):
    """The output is a sum of many rotations, with weights from a linear system."""
    return table(np.random.default_rng(3).integers(4, size=(4, 4, 4)), *b.integer("x", 0, 3, 3))


def one_control(b):
    """Every CMux has one selector."""
    control, data = b.bit("control"), b.bit("data", (2, 12))
    return np.bitwise_xor.reduce(where(control, *data))


def multiplexers(b):
    """The data take one path of four CMuxes, and are then read twice."""
    word = b.bit("word", 16)
    for bit in b.bit("address", 4):
        word = where(bit, word[1::2], word[::2])
    return word[0]


def wide_table(b):
    return table(np.random.default_rng(2).integers(2, size=64), b.integer("x", 0, 63))


@pytest.mark.long
@pytest.mark.parametrize(
    ("declare", "method", "gain"),
    [
        (fan_out, "integers", 27**2 + 28**2),
        (shared_rotation, "integers", None),
        (equal_masks, "integers", None),
        (clear_sum, "integers", 0),
        (tree, "trees", None),
        (decomposed, "fields", None),
        (one_control, "selectors", 12),
        (multiplexers, "selectors", 4),
        (wide_table, "selectors", 5),
    ],
)
def test_the_declared_noise_is_met_from_both_sides(declare, method, gain):
    assert_noise(compiled(declare, method), gain)


@pytest.mark.long
@pytest.mark.parametrize("declare", [equal_masks, shared_rotation])
@pytest.mark.parametrize("unrolling", [1, 3])
def test_it_is_met_by_each_kind_of_rotation(declare, unrolling):
    assert_noise(compiled(declare, "integers", space=Space({}, {"unrolling": unrolling})))


@pytest.mark.long
def test_it_is_met_by_the_steps_of_an_extended_rotation():
    def steps(b):
        x = b.integer("x", 0, 63)
        return 3 * (x >= 1) + 3 * (x >= 62) + 2 * (x >= 63)

    program = compiled(steps, "integers")
    assert program.parameters.values["pbs_extension"] > 1
    assert_noise(program)


@pytest.mark.long
def test_an_unrolled_rotation_rounds_a_table_without_bias():
    # The table's height, 1/(2·2009), is half-way between two values of a gadget of 24 bits. Were
    # the upper half of the table rounded alike in all rotations, the ratio would be over 4.
    def count(b):
        return table([0, 1, 1, 1, 1, 1], b.integer("x", 0, 5, 2008)).sum()

    body = {"pbs_body_base_log": (12, 12), "pbs_body_level": (2, 2)}
    program = compiled(count, "integers", space=Space(body, {"unrolling": 3}))
    assert "]/2009" in str(program.mapping)
    (output,) = (node for node in retest(program, samples=24, seed=1).nodes if node.in_reply)
    # A χ² of 24 samples leaves these bounds once in 46,000.
    assert 0.2 < output.at_node.variance / output.at_node.declared < 2.7


def test_windows_that_would_mix_the_parts_of_an_extended_ring_get_none():
    assert (
        "pbs_extension"
        not in compiled(decomposed, "fields", space=Space({}, {"unrolling": 2})).parameters.values
    )


def assert_noise(program, gain=None):
    assert run_program(program, insecure_seed=0).is_correct
    result = retest(program, samples=SAMPLES, seed=1)
    assert result.passed
    (output,) = (node for node in result.nodes if node.at_rotation is None)
    if gain is not None:
        gains = program.summary.points[output.point.probe].gains
        assert gains.white + gains.cmux == pytest.approx(gain, abs=0.1)
    for noise in [
        output.at_node,
        output.in_reply,
        *filter(None, (node.at_rotation for node in result.nodes)),
    ]:
        assert 1 / (SCATTER * ALLOWANCE) < noise.variance / noise.declared < SCATTER


def test_a_retest_fails_when_the_noise_is_declared_too_low(monkeypatch):
    program = compiled(fan_out, "integers")
    # As if the 27 paths were independent.
    points = [point._replace(own_variance=point.own_variance / 27) for point in program.points]
    monkeypatch.setitem(vars(program), "points", points)
    assert not retest(program, samples=64, seed=1).passed


def test_the_failure_of_a_run_is_the_sum_over_its_points():
    def tables(b):
        return table([0, 1, 1, 0], b.integer("x", 0, 3, 64))

    program = compiled(tables, "integers", "2^-40")
    assert program.rotations == 64
    assert 6 <= program.log2_perr_block - program.log2_perr + 1e-9 <= 7
    b = Builder()
    b.output("y", tables(b))
    whole = compile_program(b.build(), perr="2^-40", per="block", methods=["integers"]).compiled
    assert -44 < whole.log2_perr_block <= -40


def test_the_limiting_node_has_its_sources_name():
    b = Builder()
    x = b.integer("x", 0, 1, 3)
    quiet = table([0, 1, 0, 1], x[0] + 2 * x[1])
    noisy = table([0, 1, 1, 0, 1, 0, 0, 0], 5 * quiet + 2 * x[2])
    b.output("y", noisy)
    program = compile_program(b.build(), methods=["integers"]).compiled
    line = test_the_limiting_node_has_its_sources_name.__code__.co_firstlineno + 4
    assert program.points[0].name == f"test_noise.py, line {line}"
