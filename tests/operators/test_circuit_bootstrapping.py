"""The steps of circuit bootstrapping against real ciphertexts, each term from both sides."""

import math

import numpy as np
import pytest
from cbs_sets import cbs_set
from hypothesis import given
from hypothesis import strategies as st
from rig import assert_leads
from scipy.special import log_ndtr, logsumexp
from scipy.stats import chi2

from orpheus import _native
from orpheus.circuit import Batch, Margin, Noise, ParameterSet, pattern
from orpheus.circuit.bench import as_rows
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.operators import Encoding, automorphism_keys, encryption, trace
from orpheus.operators.glwe import times_secret
from orpheus.operators.product_tails import ProductMargin
from orpheus.parameters import Secret

BYTE = {"p": 256}


@pytest.mark.parametrize(
    ("node", "term", "changes"),
    [
        ("keyswitch", "key_noise", {"ks": (1, 14), "noise": {"ks": 50}}),
        ("keyswitch", "key_noise", {"ks": (4, 4), "noise": {"ks": 48}, "lwe_N": 128, "n": 384}),
        ("keyswitch", "rounding", {"ks": (5, 2), "N": 512}),
        ("keyswitch", "fft", {"ks": (30, 2), "lwe_N": 256, "n": 512}),
        ("rotation", "key_noise", {"noise": {"pbs": 25}}),
        ("rotation", "rounding", {"pbs": (18, 1), "selector": (3, 4)}),
        ("rotation", "fft", {"pbs": (28, 1), "N": 512, "k": 1}),
        ("trace", "key_noise", {"noise": {"trace": 25}}),
        ("trace", "rounding", {"trace": (9, 2), "k": 3}),
        ("trace", "fft", {"trace": (24, 2), "N": 256}),
        ("scheme_switch", "key_noise", {"noise": {"scheme_switch": 25}}),
        ("scheme_switch", "rounding", {"scheme_switch": (12, 2)}),
        ("scheme_switch", "fft", {"scheme_switch": (30, 2), "N": 1024}),
        ("lookup", "rounding", {"selector": (4, 3)}),
        ("lookup", "fft", {"selector": (28, 2), "N": 256}),
    ],
)
def test_each_term(node, term, changes):
    parameters = cbs_set({"p": 256, "outputs": 1}, **changes)
    stand_in = StandIn.within(parameters.circuit.nodes[node], key_bytes=1e5)
    terms = stand_in.node.operator.added_noise()
    assert_leads(terms[term], sum(terms.values()), 0.9)
    # A polynomial is many samples, unless its noise sits in a few frequencies.
    is_wide = node in ("trace", "scheme_switch") and (node, term) != ("scheme_switch", "rounding")
    squares, samples = [], 4 if is_wide else 80
    for seed in range(16 if is_wide or node == "rotation" else 64):
        bench = NativeBench(parameters.noise, seed)
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, samples))
        squares.append(np.mean(bench.errors(output) ** 2) * stand_in.scale)
    ratio = np.mean(squares) / sum(terms.values())
    # The FFT's term is a fit that errs on the safe side, by up to a quarter.
    assert ratio == (pytest.approx(0.9, abs=0.2) if term == "fft" else pytest.approx(1, abs=0.12))


@pytest.mark.long
@pytest.mark.parametrize(
    ("source", "changes"),
    [
        ("rotation.rounding", {"pbs": (17, 1), "selector": (2, 7)}),
        ("rotation.key_noise", {"noise": {"pbs": 23}, "selector": (5, 3)}),
        ("trace.key_noise", {"noise": {"trace": 26}}),
        ("trace.rounding", {"trace": (11, 2)}),
        ("trace.fft", {"trace": (26, 2)}),
        ("scheme_switch.rounding", {"scheme_switch": (12, 2)}),
        ("lookup.rounding", {"selector": (5, 2)}),
    ],
)
def test_the_whole_loop_where_one_source_leads(source, changes):
    parameters = cbs_set({"p": 16, "outputs": 1}, **changes)
    circuit = parameters.circuit
    noise = circuit.probes["after_lookup"].wire.noise
    assert_leads({s.name: v for s, v in noise.terms().items()}[source], noise.variance, 0.7)
    # One key's figure varies by up to a half, so that 80 keys have an error of 0.05.
    keys, band = (200, (0.89, 0.22)) if source == "trace.fft" else (80, (1, 0.22))
    runs = [probed_errors(circuit, NativeBench(parameters.noise, seed), 4) for seed in range(keys)]
    for name, probe in circuit.probes.items():
        declared = probe.wire.noise.variance
        if probe.margin is not None:
            # The probe also sees the body's own rounding, which moves no phase over an edge.
            declared += 4.0**-probe.wire.form.log2_q / 12
        measured = np.mean([run[name] ** 2 for run in runs])
        assert measured / declared == pytest.approx(band[0], abs=band[1]), name


def test_the_first_cmux_meets_its_bound_on_halves_that_differ_everywhere():
    """Its noise never leads in a whole loop, so here it alone has a noisy selector."""
    parameters, count, bits = cbs_set({"p": 256, "outputs": 1}), 2000, 8
    node, bench = parameters.circuit.nodes["lookup"], NativeBench(parameters.noise, 0)
    (ggsw,), ring = node.inputs, node.outputs[0].form.secret
    rank, degree = int(ring.rank), int(ring.degree)
    (quiet,) = node.operator.noiseless_inputs(bench, 2, ggsw.form)
    selectors = np.resize(quiet.ciphertexts, (count + 2, quiet.ciphertexts.shape[1]))
    bodies = selectors.reshape(count + 2, -1, rank + 1, degree)[2:, :, -1]
    bodies += bench.random.normal(0, 2.0**48, bodies.shape).astype(np.int64).view(np.uint64)
    indices = bench.random.integers(2, size=(count, bits), dtype=np.uint64)
    indices[:, -1] = np.arange(2, count + 2)
    half = bench.random.integers(2, size=degree, dtype=np.uint64)
    table = np.concatenate([half, 1 - half])[None] << np.uint64(63)
    gadget = ggsw.form.gadget.integers
    words = _native.cmux_look_up((rank, degree, bits), gadget, selectors, indices, table, False)
    entries = (indices % 2) @ (1 << np.arange(bits, dtype=np.uint64))
    errors = bench.errors(Batch(ring, as_rows(words, count), table[0, entries]))

    weights = node.outputs[0].noise.weights
    first = Noise({draw: weight for draw, weight in weights.items() if "first bit" in draw.copy})
    gain = first.variance / ggsw.node.inputs[0].noise.variance
    # 2,000 samples have an error of 0.03.
    assert np.mean(errors**2) / (gain * 4.0**-16) == pytest.approx(1, abs=0.13)


@pytest.mark.parametrize("bits", [1, 2, 7, 8, 11, 16])
def test_a_table_of_any_width_is_read_right(bits):
    # N = 128, so from 8 bits on a tree of CMuxes comes before the rotations.
    parameters = cbs_set({"p": 2**bits, "outputs": 1})
    errors = probed_errors(parameters.circuit, NativeBench(parameters.noise, bits), 4)[
        "after_lookup"
    ]
    assert np.abs(errors).max() < 5 * math.sqrt(
        parameters.circuit.probes["after_lookup"].wire.noise.variance
    )
    assert np.abs(errors).max() < 1 / 64


@given(seed=st.integers(0, 2**32), log2_degree=st.integers(1, 6), rank=st.integers(1, 3))
def test_the_product_with_a_secret_is_exact(seed, log2_degree, rank):
    degree, bench = 2**log2_degree, NativeBench({}, seed)
    secret = Secret("s", rank * degree, degree)
    masks = bench.random.integers(2**64, size=(rank, degree), dtype=np.uint64)
    pairs = zip(masks, bench.bits(secret).reshape(rank, degree), strict=True)
    plain = np.append(sum(np.convolve(mask, bits) for mask, bits in pairs), np.uint64(0))
    assert np.array_equal(times_secret(bench, secret, masks), plain[:degree] - plain[degree:])


def exact_log2_tails(gaussian, in_products, products):
    """Given its χ² factor the noise is Gaussian, so the tails are one integral."""
    grid = np.linspace(1e-6, 40 * products + 2000, 200_000)
    sigma = np.sqrt(gaussian + in_products * grid / products)
    logs = chi2.logpdf(grid, products) + math.log(2 * (grid[1] - grid[0])) + log_ndtr(-0.25 / sigma)
    return logsumexp(logs) / math.log(2)


@pytest.mark.parametrize("products", [2, 9, 53])
@pytest.mark.parametrize("share", [0.02, 0.3, 1.0])
@pytest.mark.parametrize("variance", [2.0**-8, 2.0**-10, 2.0**-12])
def test_product_tails_against_their_integral(products, share, variance):
    margin = ProductMargin(1 / 4, max_product_variance=share * variance, products=products)
    claimed = margin.log2_perr(variance)
    exact = exact_log2_tails((1 - share) * variance, share * variance, products)
    assert exact - 0.1 <= claimed <= exact + 2.5
    assert margin.budget(claimed) == pytest.approx(variance, rel=2e-6)


def test_products_fail_more_often_than_a_gaussian_of_their_variance():
    variance = Margin(1 / 4).budget(-128)
    assert ProductMargin(1 / 4, max_product_variance=1.0, products=53).log2_perr(variance) > -80
    none = ProductMargin(1 / 4, max_product_variance=0.0, products=53)
    assert none.log2_perr(variance) == pytest.approx(-128, abs=0.01)


def test_a_lookups_tails_are_heavy_as_declared():
    # One CMux with one level is a single product. Counted at 3.5 σ, where a Gaussian has 0.05 %.
    parameters = cbs_set({"p": 4, "outputs": 1}, N=64, selector=(12, 1), noise={"pbs": 21})
    circuit = parameters.circuit
    runs = [probed_errors(circuit, NativeBench(parameters.noise, seed), 120) for seed in range(4)]
    errors = np.concatenate([run["after_lookup"] for run in runs])
    variance = circuit.probes["after_lookup"].wire.noise.variance
    width, products = 3.5 * math.sqrt(variance), circuit.probes["before_rotation"].margin.products
    claimed = 2 ** ProductMargin(width, max_product_variance=1.0, products=products).log2_perr(
        variance
    )
    assert 8 * 2 ** Margin(width).log2_perr(variance) < np.mean(np.abs(errors) > width) < claimed


@pytest.mark.parametrize(
    ("arguments", "changes", "message"),
    [
        ({"p": 12}, {}, "1 to 16 input bits"),
        ({"p": 2**17}, {}, "1 to 16 input bits"),
        ({"p": 16, "bits": 5}, {}, "1 to 16 input bits"),
        ({"p": 2, "outputs": 0}, {}, "output bits"),
        (BYTE, {"n": 48}, "multiple of 32"),
        (BYTE, {"lwe_N": 256, "n": 256, "k": 1}, "divides the dimension"),
        (BYTE, {"N": 32, "selector": (1, 17)}, "two coefficients"),
    ],
)
def test_what_cannot_run_is_refused(arguments, changes, message):
    with pytest.raises(InputError, match=message):
        cbs_set(arguments, **changes)


def test_a_step_out_of_order_is_refused():
    @pattern
    def wrong(c, p):
        ring = c.ring_secret("glwe")
        trace(encryption(c, ring, Encoding(p)), automorphism_keys(c, "trace", ring))

    with pytest.raises(InputError, match="output of `many_table_rotation`"):
        ParameterSet(wrong, {"p": 2}, {}, {})


def test_the_library_refuses_wrong_shapes():
    words = np.zeros(100, np.uint64)
    for purpose, dimensions, gadget in [
        ("keyswitch", (48, 1, 32), (4, 2)),
        ("trace", (0, 1, 48), (4, 2)),
        ("rotation", (0, 1, 32), (4, 2)),
        ("rotation", (4, 1, 32), (33, 1)),
        ("packing", (4, 1, 32), (4, 2)),
    ]:
        with pytest.raises(ValueError, match=r"."):
            _native.RingKey(purpose, dimensions, gadget, None)
    with pytest.raises(ValueError, match="not a batch"):
        _native.RingKey("trace", (32, 1, 32), (4, 2), None).apply(words, False)
    with pytest.raises(ValueError, match="names none"):
        _native.cmux_look_up((1, 32, 1), (4, 1), words[:0], words[:2], words[:2], False)
