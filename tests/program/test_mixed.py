"""Sums that stay on the torus among logic: their answers, their counts, and their real noise."""

import math
import random
import re
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from orpheus.program import (
    Builder,
    Client,
    Server,
    compile_program,
    join,
    maximum,
    minimum,
    retest,
    run_program,
    split,
    where,
)
from orpheus.program.trial import throwaway_keys

TOY = {"perr": "2^-30", "security": 80}
SAMPLES = 400
#: As in `test_noise.py`.
SCATTER, ALLOWANCE = math.exp(4 * math.sqrt(2 / SAMPLES)), 1.5


def built(declare):
    b = Builder()
    b.output("y", declare(b))
    return b.build()


def compiled(declare):
    return compile_program(built(declare), methods=["mixed"], proof_seconds=0, **TOY).compiled


def sign(b):
    weights = np.random.default_rng(0).integers(-128, 128, 30)
    return weights @ b.integer("x", 0, 255, 30) - 128 * int(weights.sum()) >= 0


def product(b, width=64):
    x, y = b.integer("x", 0, 2**width - 1, 2)
    return x * y % 2**width


def wide_sum(b):
    return b.integer("x", 0, 2**200 - 1, 3).sum()


def small_products(b):
    return b.integer("x", 0, 15, 10) @ b.integer("y", 0, 15, 10) > 1000


def wrapped_sums(b):
    """Each partial sum is cut into bits and joined again, as in a hash function."""
    total = 0
    for word in b.integer("x", 0, 2**16 - 1, 9):
        total = join(split(total + word, 16))
    return total >> 15


def layers(b):
    weights = np.random.default_rng(1).integers(-7, 8, (4, 8))
    hidden = minimum(maximum(weights @ b.integer("x", 0, 15, 8) >> 3, 0), 7)
    return weights[:2, :4] @ hidden


def logic_between_sums(b):
    """The second sum's terms are functions of the first sums' bits."""
    u, v, w = (split(own.sum(), 8) for own in b.integer("x", 0, 255, (3, 4)))
    words = u ^ np.roll(v, 3) ^ w, where(u, v, w), u & v | u & w | v & w, np.roll(u, 1) ^ v
    return sum(map(join, words))


@pytest.mark.parametrize(
    ("declare", "most"),
    [
        (sign, 6),
        (product, 64),
        (wide_sum, 0),
        pytest.param(
            lambda b: np.prod(b.integer("x", 0, 2**256 - 1, 2)), 256, marks=pytest.mark.long
        ),
        (small_products, 40 + 11),
        (wrapped_sums, 16),
        (layers, 4 * (11 + 4)),
        (logic_between_sums, 3 * 8),
    ],
)
def test_a_sum_takes_a_rotation_for_each_bit_that_the_server_needs(declare, most):
    mappings = built(declare).graph.map("mixed")
    best = min(mappings, key=lambda mapping: mapping.rotations)
    assert best.rotations <= most
    assert best.check()[2] is None


@pytest.mark.parametrize("seed", range(6))
def test_a_sign_is_exact_at_every_stride(seed):
    """There are 2^16 inputs, and the check tries them all."""
    draw = random.Random(seed).randrange
    weights, edge = [draw(-999, 999) for _ in range(4)], draw(-99, 99)
    mappings = built(lambda b: weights @ b.integer("x", -8, 7, 4) >= edge).graph.map("mixed")
    assert 2 * min(counts := [each.rotations for each in mappings]) < max(counts)
    assert all(each.check() == (2**16, True, None) for each in mappings)


def test_a_sign_is_exact_on_ciphertexts_at_its_edge():
    weights = [1, 3, -127, 255, 90, -41]
    program = compiled(lambda b: weights @ b.integer("x", 0, 255, 6) >= 20_000)
    assert program.rotations <= 8
    rest = [77, 100, 110, 60, 28]
    first = 20_000 - int(np.dot(weights[1:], rest))
    with throwaway_keys(program, seed=0) as (client, server, *_):
        request = client.request([{"x": [first + step, *rest]} for step in range(-9, 9)])
        assert client.decrypt(server.call(request).data) == [{"y": 0}] * 9 + [{"y": 1}] * 9


def test_a_sum_that_adders_do_better_is_left_to_them():
    assert not built(lambda b: np.less(*b.integer("x", 0, 2**32 - 1, 2))).graph.map("mixed")


def test_the_methods_on_bits_are_not_tried_on_sums_that_they_would_lose_on():
    graph = built(product).graph
    assert not graph.map("selectors", 300)
    assert not graph.map("gadgets", 300)


def random_program(seed):
    """Signed sums of products, shifts, remainders and choices, each of earlier ones."""
    draw, b = random.Random(seed), Builder()
    size = draw.choice([2, 3, 4, 7, 12, 33])
    values = []
    for name in "stuvwx":
        low = draw.choice([0, 0, -(2**size), draw.randrange(-99, 99)])
        values.append(b.integer(name, low, low + draw.choice([2**size - 1, 2**size + 2])))

    def term():
        x, y, by = draw.choice(values), draw.choice(values), draw.randrange(1, size + 3)
        kinds = [
            *[lambda: x] * 3,
            lambda: x >> by,
            lambda: x % 2**by,
            lambda: x % 2**by * (y % 2**size),
            lambda: x % 2**by ^ y % 2**by,
            lambda: where(x < y, x % 8, y % 4),
        ]
        return draw.choice(kinds)() * draw.choice([1, 1, 1, -1, 2**by, draw.randrange(-99, 99)])

    for _ in range(3):
        values.append(sum(term() for _ in range(draw.randrange(2, 6))) + draw.randrange(-99, 99))
    b.output("whole", values[-1])
    b.output("part", values[-2] >> draw.randrange(size) & 2**size - 1)
    b.output("sign", values[-3] < draw.randrange(99))
    return b.build()


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 24), marks=pytest.mark.long)])
def test_random_sums_stay_within_their_slack(seeds):
    mapped = 0
    for seed in seeds:
        mappings = random_program(seed).graph.map("mixed")
        assert all(each.check()[2] is None for each in mappings[:1] + mappings[1:][-1:]), seed
        mapped += bool(mappings)
    assert mapped >= 0.7 * len(seeds)


def test_the_gadget_has_the_bits_of_the_finest_fraction():
    program = compiled(lambda b: np.prod(b.integer("x", 0, 255, (2, 3)).sum(axis=1)))
    finest = max(map(int, re.findall(r"fraction %\d+/(\d+)", str(program.mapping))))
    assert finest == 2**program.mapping.fraction_bits
    values = program.parameters.values
    assert finest <= 2 ** (values["selector_base_log"] * values["selector_level"])


def test_the_client_takes_the_tails_off(tmp_path):
    program, keys = compiled(wide_sum), (tmp_path / "client.key", tmp_path / "server.key")
    assert "less 5 before" in str(program.mapping)
    client = Client.generate(program.for_client(), *keys, insecure_seed=0, **TOY)
    runs = [[2**200 - 1] * 3, [2**200 - 1, 0, 1], [3**126, 5**86, 7**71]]
    reply = Server(program, keys[1]).call(client.request([{"x": x} for x in runs], insecure_seed=1))
    assert client.decrypt(reply.data) == [{"y": sum(x)} for x in runs]


def shown_phases(mapping, x):
    """The noiseless phases of a graph of sums alone, from its text."""
    values, phases = {}, []
    for left, right in (line.split(" = ") for line in str(mapping).splitlines()):
        if found := re.fullmatch(r"input (\d+)\[(\d+):(\d+)]/(\d+)", right):
            element, low, high, period = map(int, found.groups())
            values[left] = Fraction(x[element] % 2**high >> low, period)
            continue
        total = 0
        for term in re.split(" ±| less", right)[0].replace("- ", "+ -").split(" + "):
            weight, _, node = term.replace("-%", "-1*%").rpartition("*")
            total += int(weight or 1) * (values[node] if node in values else Fraction(node))
        values[left] = total % 1
        phases += [total % 1] * left.startswith("output")
    return phases


def test_a_sum_that_the_client_finishes_shows_nothing_of_its_terms():
    weights = [1, 77_777, 1_234_567]
    (mapping, *_) = built(lambda b: weights @ b.integer("x", 0, 2**40 - 1, 3)).graph.map("mixed")
    assert mapping.rotations == 0
    draw = random.Random(0).randrange
    for _ in range(20):
        x = [draw(2**39, 2**40), draw(2**39), draw(2**39)]
        y = [x[0] - sum(weights[1:]) * (step := draw(2**17)), x[1] + step, x[2] + step]
        pairs = zip(shown_phases(mapping, x), shown_phases(mapping, y), strict=True)
        assert max(min((a - b) % 1, (b - a) % 1) for a, b in pairs) < 2**-16


@pytest.mark.long
@pytest.mark.parametrize("declare", [sign, partial(product, width=8), logic_between_sums])
def test_the_real_noise_is_within_the_declared(declare):
    program = compiled(declare)
    assert run_program(program, insecure_seed=0).is_correct
    assert retest(program, samples=32, seed=1).passed


def measured(program, nodes):
    with throwaway_keys(program, seed=1) as (client, server, *_):
        measure = partial(program.executable.measure, (client.native, server.native))
        return [
            np.mean(np.square(measure((node, "rotation", 1), SAMPLES, 1, None)[0]))
            for node in nodes
        ]


@pytest.mark.long
def test_a_fraction_at_one_half_has_the_declared_noise_and_the_others_less():
    program = compiled(logic_between_sums)
    found = re.findall(r"%(\d+) = fraction %\d+/(\d+)", str(program.mapping))
    nodes = {int(denominator): int(node) for node, denominator in found}
    declared = program.parameters.circuit.nodes["fraction"].outputs[0].noise.variance
    half, finest = measured(program, [nodes[2], nodes[max(nodes)]])
    assert 1 / (SCATTER * ALLOWANCE) < half / declared < SCATTER
    assert finest / declared < SCATTER


@pytest.mark.long
def test_rows_with_one_factor_have_independent_noise():
    """Every CMux rounds the same ciphertext. Those errors would add up under equal bits."""

    def rows(b):
        return (b.bit("x", 8) * b.integer("y", 0, 2**40 - 1)).sum() % 2**40

    program = compiled(rows)
    assert str(program.mapping).count("circuit_bootstrap") == 8
    (output,) = (n for n in retest(program, samples=SAMPLES, seed=1).nodes if not n.at_rotation)
    assert 1 / (SCATTER * ALLOWANCE) < output.at_node.variance / output.at_node.declared < SCATTER
