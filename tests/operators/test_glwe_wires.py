"""The steps on GLWE wires and the linear steps, on real ciphertexts and from both sides."""

import math
from dataclasses import replace

import numpy as np
import pytest
from cbs_sets import cbs_set
from float_torus import multiplier
from hypothesis import given
from hypothesis import strategies as st
from rig import QUIET, Rig, assert_leads

from orpheus import operators as op
from orpheus.circuit import Margin
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs import whole_runs
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.operators.external_product import peak_of
from orpheus.operators.product_tails import ProductMargin
from orpheus.operators.tensor_product import spectral_moment
from orpheus.parameters import BINARY, TERNARY, Gaussian, Secret, SecretDistribution

DIGIT = op.Encoding(5)
GAUSSIAN = SecretDistribution.parse("gaussian:3.19")


class Ring(Rig):
    """A ring of its own kind of secret, and the gadget `g` for the step under test."""

    def __init__(self, noise=QUIET, gadget=(16, 2), secret=BINARY, **values):
        values = {"N": 128, "g_base_log": gadget[0], "g_level": gadget[1]} | values
        super().__init__(
            noise, to_base_log=15, to_level=3, fine_base_log=15, fine_level=3, **values
        )
        self.own = self.circuit.ring_secret("own", distribution=secret)

    def fresh(self, name="fresh"):
        return op.glwe_encryption(self.circuit, self.own, DIGIT, name=name)

    def packed(self, log2_sigma):
        key = op.glwe_keyswitch_key(self.circuit, "to", self.short, self.own)
        return op.glwe_keyswitch(op.incoming(self.circuit, self.short, DIGIT, log2_sigma), key)

    def white(self, log2_sigma, name="white"):
        noise = {"fresh": Gaussian(log2_sigma).variance}
        return op.formula(self.circuit, name, op.GlweForm(self.own), noise=noise, messages=DIGIT)

    def run(self, count, seed):
        bench = NativeBench(self.noise, seed)
        bench.batch_size = count
        return bench, whole_runs.execute(self.circuit, bench, {})

    def ratio(self, wire, count=150, keys=24):
        return self.measured([wire], count, keys)[0] / wire.noise.variance


def automorphism(rig, x, name="g"):
    return op.automorphism(x, op.automorphism_key(rig.circuit, name, rig.own, 5))


def external_product(rig, x, polynomial=(0, 0, -3), name="g"):
    return op.external_product(x, op.ggsw_key(rig.circuit, name, rig.own, polynomial))


def tensor_product(rig, x, y=None, name="g"):
    key = rig.circuit.keys.get(name) or op.relinearisation_key(rig.circuit, name, rig.own)
    return op.tensor_product(x, y or op.another(x), key, DIGIT)


STEPS = [automorphism, external_product, tensor_product]
TERMS = {"key_noise": (Gaussian(30), (16, 3)), "rounding": (QUIET, (9, 3)), "fft": (QUIET, (28, 2))}


def assert_term(rig, wire, term, tolerance, share=0.85):
    own = {s.term: v for s, v in wire.noise.terms().items() if s.node == wire.node.name}
    assert_leads(own[term], wire.noise.variance, share)
    assert rig.ratio(wire) == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize(("secret", "k"), [(BINARY, 1), (BINARY, 3), (TERNARY, 2), (GAUSSIAN, 1)])
@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("step", STEPS)
def test_each_term(step, term, secret, k):
    rig = Ring(*TERMS[term], secret, k=k)
    # The FFT's error is declared for a CPU without fused multiply-adds.
    assert_term(rig, step(rig, rig.white(-20)), term, 0.27 if term == "fft" else 0.17)


@pytest.mark.parametrize(("secret", "k"), [(BINARY, 1), (TERNARY, 2)])
def test_the_tensors_own_fft(secret, k):
    rig, fine = Ring(gadget=(12, 4), secret=secret, k=k), op.Encoding(2**16)
    x = op.formula(rig.circuit, "x", op.GlweForm(rig.own), messages=fine)
    key = op.relinearisation_key(rig.circuit, "g", rig.own)
    assert_term(rig, op.tensor_product(x, op.another(x), key, fine), "tensor_fft", 0.3)


@pytest.mark.parametrize(("term", "noise"), [("key_noise", Gaussian(30)), ("rounding", QUIET)])
def test_a_keyswitch_to_glwe(term, noise):
    rig = Ring(noise, (12, 3) if term == "key_noise" else (12, 2), n=64)
    key = op.glwe_keyswitch_key(rig.circuit, "g", rig.short, rig.own)
    wire = op.glwe_keyswitch(op.incoming(rig.circuit, rig.short, DIGIT, 2), key)
    assert_term(rig, op.sample_extraction(wire).node.inputs[0], term, 0.12)


def test_a_fresh_glwe():
    rig = Ring(Gaussian(40))
    assert rig.ratio(op.sample_extraction(rig.fresh())) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("source", [Ring.packed, Ring.white])
@pytest.mark.parametrize("step", STEPS)
def test_a_loud_input_is_carried(step, source):
    rig = Ring(gadget=(15, 3))
    x = source(rig, 44)
    # Multiplied by a monomial, the noise of one coefficient leaves the constant one.
    wire = external_product(rig, x, (-3,)) if step is external_product else step(rig, x)
    assert rig.ratio(op.sample_extraction(wire), 300) == pytest.approx(1, abs=0.13)


def test_a_square_has_twice_the_variance_of_a_product():
    rig = Ring(gadget=(15, 3))
    x = rig.packed(44)
    square, product = tensor_product(rig, x, x), tensor_product(rig, x)
    assert square.noise.variance == pytest.approx(2 * product.noise.variance, rel=1e-3)
    assert rig.ratio(square, 300) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("secret", [BINARY, TERNARY], ids=str)
def test_noise_that_has_been_through_the_secret_gains_more(secret):
    rig = Ring(gadget=(12, 2), secret=secret)
    wire = tensor_product(rig, external_product(rig, rig.white(2), (1,)), name="fine")
    assert rig.ratio(wire, 200, 40) == pytest.approx(1, abs=0.2)


def test_two_products_in_a_row():
    rig = Ring(gadget=(15, 3), secret=TERNARY)
    wire = tensor_product(rig, tensor_product(rig, rig.white(36)))
    decrypted(rig, wire)
    assert rig.ratio(wire, 100, 60) == pytest.approx(1, abs=0.2)
    binary = Ring(gadget=(15, 3))
    with pytest.raises(InputError, match="no formula here bounds the tails"):
        decrypted(binary, tensor_product(binary, tensor_product(binary, binary.white(36))))


def decrypted(rig, wire):
    op.decryption(op.sample_extraction(wire), DIGIT)
    rig.circuit.finish()
    return rig.circuit.probes["decryption"]


@pytest.mark.parametrize("secret", [BINARY, TERNARY, GAUSSIAN], ids=str)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_moments_of_a_secrets_spectrum(secret, order):
    random, roots = np.random.default_rng(0), np.exp(1j * np.pi * np.arange(1, 128, 2) / 64)
    values = secret.draw(4000 * 2 * 64, random).reshape(-1, 2, 64) @ np.vander(roots).T
    measured = np.mean((np.abs(values) ** 2).sum(axis=1) ** order)
    ring = Secret("ring", 128, 64, distribution=secret)
    assert measured / spectral_moment(ring, order) == pytest.approx(1, abs=0.06)


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=20))
def test_a_polynomials_peak_bounds_its_gain_in_any_ring(polynomial):
    matrix = multiplier(np.pad(polynomial, (0, 128 - len(polynomial))))
    largest = np.linalg.norm(matrix, 2)
    assert largest - 1e-9 <= peak_of(tuple(polynomial)) <= 1.06 * largest


def test_whole_polynomials_come_out_right():
    """(m·P)(X^5) × m′·P, against products of matrices."""
    rig, factor = Ring(gadget=(15, 3), N=32, k=2, auto_base_log=15, auto_level=3), (1, -2, 0, 1)
    x = external_product(rig, first := rig.fresh(), factor)
    wire = tensor_product(rig, automorphism(rig, x, "auto"), op.another(x), name="fine")
    bench, batches = rig.run(8, 0)
    messages, padded = DIGIT.decode(batches[first].expected), np.pad(factor, (0, 28))
    image = np.zeros(32)
    image[[0, 5, 10, 15]] = factor
    expected = np.outer(messages * np.roll(messages, -1), image @ multiplier(padded)) % 5
    *masks, bodies = batches[wire].ciphertexts.reshape(8, 3, 32).transpose(1, 0, 2) / 2.0**64
    secrets = bench.bits(rig.own).reshape(2, 32)
    phases = bodies - sum(mask @ multiplier(s) for mask, s in zip(masks, secrets, strict=True))
    assert (np.round(5 * phases) % 5 == expected).all()
    assert (DIGIT.decode(batches[wire].polynomials) == expected).all()


def test_a_sum_with_its_own_image_doubles_the_constant_coefficient():
    rig = Ring(gadget=(15, 3))
    x = rig.white(44)
    assert rig.ratio(op.weighted_sum([x, automorphism(rig, x)], [1, 1])) == pytest.approx(
        1, abs=0.1
    )


def test_a_products_tails_are_counted_and_a_gaussians_would_be_wrong():
    rig = Ring(gadget=(15, 3), N=32, secret=TERNARY, product_headroom=4)
    x = rig.packed(48)
    wire = tensor_product(rig, x, x)
    margin = decrypted(rig, wire).margin
    errors = np.concatenate(
        [b.errors(out[wire]) for b, out in (rig.run(5000, s) for s in range(8))]
    )
    variance = wire.noise.variance
    width = 5 * math.sqrt(variance)
    counted = math.log2(np.mean(np.abs(errors) > width))
    narrowed = ProductMargin(width, max_product_variance=variance, products=margin.products)
    assert counted - 0.3 < narrowed.log2_perr(variance) < counted + 2.5
    assert Margin(width).log2_perr(variance) < counted - 10


def test_a_products_ceiling_allows_for_what_follows_it():
    rig = Ring(gadget=(15, 3), product_headroom=96)
    x = op.sample_extraction(tensor_product(rig, rig.packed(40)))
    op.decryption(op.dot_product(x, 3), DIGIT)
    rig.circuit.finish()
    assert rig.circuit.probes["product_ceiling"].max_variance == pytest.approx((0.1 / 96 / 3) ** 2)


def selector_product(log2_sigma, **changes):
    parameters = cbs_set({"p": 4, "outputs": 1}, **changes)
    c = parameters.circuit
    selector, noise = c.probes["selector"].wire, {"fresh": Gaussian(log2_sigma).variance}
    x = op.formula(c, "x", op.GlweForm(selector.form.secret), noise=noise, messages=DIGIT)
    return parameters, selector, c.probe("product", op.external_product(x, selector))


@pytest.mark.parametrize(("term", "gadget"), [("rounding", (4, 3)), ("fft", (28, 2))])
def test_a_selectors_own_terms(term, gadget):
    parameters, _, wire = selector_product(2, selector=gadget)
    step, squares = wire.node.operator, []
    assert_leads(step.added_noise()[term], sum(step.added_noise().values()), 0.9)
    for bench in (NativeBench(parameters.noise, seed) for seed in range(20)):
        inputs = step.noiseless_inputs(bench, 60, *(each.form for each in wire.node.inputs))
        squares.append(bench.errors(step.run(bench, *inputs)[0]) ** 2)
    assert np.mean(squares) / sum(step.added_noise().values()) == pytest.approx(1, abs=0.27)


@pytest.mark.parametrize(("leader", "log2_sigma"), [("x", 58), ("rotation", 2)])
def test_a_product_with_a_circuit_bootstraps_bit(leader, log2_sigma):
    parameters, selector, wire = selector_product(log2_sigma, selector=(6, 3), pbs=(10, 2))
    c, squares = parameters.circuit, []
    terms = wire.noise.terms().items()
    assert_leads(sum(v for source, v in terms if source.node == leader), wire.noise.variance, 0.8)
    for bench in (NativeBench(parameters.noise, seed) for seed in range(24)):
        bench.batch_size, ((start, plaintexts),) = 40, c.loops.items()
        bits = np.resize(plaintexts[[1, 1, 1, 0]], 40)
        batches = whole_runs.execute(c, bench, {start: bench.noiseless(start.form, bits)})
        assert (batches[wire].expected == batches[wire.node.inputs[0]].expected * (bits > 0)).all()
        squares.append(bench.errors(batches[wire])[bits > 0] ** 2)
    assert selector in wire.node.inputs
    assert np.mean(squares) / wire.noise.variance == pytest.approx(1, abs=0.3)


def lwe(rig, log2_sigma=44):
    return op.incoming(rig.circuit, rig.own, DIGIT, log2_sigma)


SUMS = {
    "two wires": lambda rig, x: op.weighted_sum([x, lwe(rig, 45)], [3, -2]),
    "one wire twice": lambda rig, x: op.weighted_sum([x, x], [3, -1]),
    "a wire and another": lambda rig, x: op.weighted_sum([x, op.another(x)], [1, -1]),
    "what cancels": lambda rig, x: op.weighted_sum(
        [op.weighted_sum([x, lwe(rig, 41)], [1, 1]), op.add_constant(x, 0.2)], [1, -1]
    ),
    "a sum of a bound": lambda rig, x: op.noisiest_sum(
        [op.weighted_sum([op.dot_product(x, 1)], [2]), x], [[(0, 0), (1, 0)]]
    ),
    "a sum and its own term": lambda rig, x: op.noisiest_sum(
        [op.noisiest_sum([x, lwe(rig, 41)], [[(0, 0), (1, 0)]], name="inner"), x],
        [[(0, 0), (1, 0)]],
    ),
    "another and a sum of it": lambda rig, x: op.weighted_sum(
        [y := op.another(x), op.noisiest_sum([y], [[(0, 0)]], name="inner"), x], [1, 1, 1]
    ),
    "a bound": lambda rig, x: op.weighted_sum([op.dot_product(x, 2), x], [1, 1]),
}


@pytest.mark.parametrize("name", SUMS, ids=lambda name: name.replace(" ", "_"))
def test_a_weighted_sum(name):
    rig = Ring()
    assert rig.ratio(SUMS[name](rig, lwe(rig)), 1500, 4) == pytest.approx(1, abs=0.08)


def test_noise_that_is_only_bounded_never_cancels():
    rig = Ring(gadget=(15, 3))
    x, glwe = lwe(rig), rig.white(44)
    sums = [op.noisiest_sum([x], [[(0, execution)]]) for execution in (0, 1)]
    moved = op.sample_extraction(external_product(rig, glwe, (0, 1)))
    pairs = sums, (op.dot_product(x, 2**0.5), x), (moved, op.sample_extraction(glwe))
    differences = [op.weighted_sum(pair, [1, -1]) for pair in pairs]
    for wire, measured in zip(differences, rig.measured(differences, 500), strict=True):
        assert 0 < measured < wire.noise.variance


@given(st.lists(st.integers(-(2**20), 2**20), min_size=2, max_size=2), st.integers(-4, 4))
def test_sums_and_constants_give_their_messages(weights, constant):
    rig = Ring(N=32)
    x, y = lwe(rig, 2), lwe(rig, 2)
    wire = op.add_constant(op.weighted_sum([x, y], weights), constant / 5)
    bench, batches = rig.run(8, 0)
    rows, messages = batches[wire].ciphertexts, [DIGIT.decode(batches[w].expected) for w in (x, y)]
    decrypted = DIGIT.decode(rows[:, -1] - rows[:, :-1] @ bench.bits(rig.own))
    assert (decrypted == (np.dot(weights, messages) + constant) % 5).all()
    assert np.abs(bench.errors(batches[wire])).max() < 2**-30


TABLES = [op.Table(DIGIT, DIGIT, lambda m, j=j: m * m + j) for j in range(4)]
ROTATION_TERMS = {
    "key_noise": (Gaussian(36), {"pbs_base_log": 10, "pbs_level": 3}),
    "rounding": (QUIET, {"pbs_base_log": 14}),
    "fft": (QUIET, {"N": 512, "k": 2, "pbs_base_log": 27}),
}


def interleaved(noise=QUIET, kind="centered", tables=TABLES, **values):
    rig = Rig(noise, **{"n": 4, "N": 256} | values)
    x = op.modulus_switch(rig.input(tables[0].source), rig.pbs, kind, coarser=2)
    return rig, x, op.interleaved_rotation(x, rig.pbs, tables)


@pytest.mark.parametrize("term", ROTATION_TERMS)
def test_each_term_of_an_interleaved_rotation(term):
    noise, values = ROTATION_TERMS[term]
    rig, _, wires = interleaved(noise, **values)
    terms = {source.term: variance for source, variance in wires[3].noise.terms().items()}
    del terms["fft_allowance"]
    assert_leads(terms[term], sum(terms.values()), 0.9)
    ratios = rig.measured(wires, 100, keys=30) / sum(terms.values())
    assert ratios == pytest.approx(1, abs=0.22 if term == "fft" else 0.15)


def test_interleaved_tables_share_their_noise():
    rig, _, wires = interleaved(pbs_base_log=14)
    sums = [op.weighted_sum(wires, w) for w in ([1, 1, 1, 1], [1, 0, 0, -1])]
    assert [w.noise.variance / wires[0].noise.variance for w in sums] == pytest.approx(
        [10, 1], 0.03
    )
    ratios = rig.measured(sums, 100, keys=30) / [wire.noise.variance for wire in sums]
    assert ratios == pytest.approx(1, abs=0.15)
    plain = op.blind_rotation(rig.switched(DIGIT), rig.pbs, DIGIT).noise
    exact = (plain + plain.shifted(3 / 256) * -1).variance
    assert sums[1].noise.variance == pytest.approx(exact, rel=1e-9)


def test_an_interleaved_rotation_has_the_allowance_that_is_measured_on_a_plain_one():
    rig, x, wires = interleaved()
    plain = op.blind_rotation(x, rig.pbs, DIGIT).node.operator.added_noise()
    assert wires[0].node.operator.added_noise() == plain and plain["fft_allowance"] > 0


@pytest.mark.parametrize("kind", op.SWITCHES)
@pytest.mark.parametrize(
    "encoding", [DIGIT, op.Encoding(4), op.Encoding(6, padding=False)], ids=str
)
def test_after_a_coarser_switch_every_table_is_right_up_to_the_margin(kind, encoding):
    shifts = [op.Table(encoding, DIGIT, lambda m, j=j: 2 * m // encoding.p + j) for j in range(3)]
    rig, x, wires = interleaved(kind=kind, tables=shifts, N=128)
    wires += (op.blind_rotation(x, rig.pbs, shifts[0]),)
    margin, (start,) = rig.circuit.probes["before_interleaved_rotation"].margin, rig.circuit.loops
    bench = NativeBench(rig.noise, 0)
    messages = bench.random.choice(encoding.plaintexts, 3000)
    errors = (bench.random.uniform(-1.3, 1.3, 3000) * margin.width * 2.0**64).astype(np.int64)
    noisy = bench.noiseless(start.form, messages + errors.view(np.uint64))
    batches = whole_runs.execute(rig.circuit, bench, {start: replace(noisy, expected=messages)})
    is_within = np.abs(bench.errors(batches[x])) < margin.width - margin.narrowing - margin.offset
    is_right = np.all([np.abs(bench.errors(batches[wire])) < 0.01 for wire in wires], axis=0)
    assert is_right[is_within].all() and is_within.mean() > 0.5 and not is_right.all()


@pytest.mark.parametrize(
    "secret", [BINARY, TERNARY, GAUSSIAN, SecretDistribution("light", (0, 0, 0, 1))], ids=str
)
@pytest.mark.parametrize("kind", [*op.SWITCHES, "rounding"])
def test_a_coarser_switch_or_a_rounding_under_any_secret(kind, secret):
    rig = Ring(secret=secret, N=256)
    if kind == "rounding":
        wire = op.rounding(lwe(rig, 2), 40)
    else:
        wire = op.modulus_switch(lwe(rig, 2), Secret("ring", 2**14, 2**14), kind, coarser=3)
        assert wire.form.log2_q == 12
    assert rig.ratio(wire, 200, 40) == pytest.approx(1, abs=0.08)
    assert np.isfinite(wire.noise.key_spread)
