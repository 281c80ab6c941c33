"""Each formula against real ciphertexts, from both sides."""

import numpy as np
import pytest
from rig import assert_leads
from toy_sets import cjp_set

from orpheus.libraries.tfhe_rs import whole_runs
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.parameters import Gaussian, TUniform


def errors_by_key(parameters, name, keys, samples, key_bytes=1e30):
    """The node's errors on noiseless inputs, scaled up if its key was shortened."""
    stand_in = StandIn.within(parameters.circuit.nodes[name], key_bytes=key_bytes)
    errors = []
    for seed in range(keys):
        bench = NativeBench(parameters.noise, seed)
        bench.parallel = True
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, samples))
        errors.append(bench.errors(output) * np.sqrt(stand_in.scale))
    return np.array(errors)


def terms_of(parameters, name):
    return parameters.circuit.nodes[name].operator.added_noise()


@pytest.mark.parametrize(
    ("dominant", "shape"),
    [
        ("key_noise", {"ks": (1, 14), "lwe_noise": Gaussian(50)}),
        ("key_noise", {"ks": (2, 7), "lwe_noise": Gaussian(50), "k": 2}),
        ("key_noise", {"ks": (3, 5), "lwe_noise": TUniform(50), "N": 1024}),
        ("key_noise", {"ks": (7, 3), "lwe_noise": Gaussian(44), "n": 200}),
        ("rounding", {"ks": (4, 3), "lwe_noise": Gaussian(30)}),
        ("rounding", {"ks": (10, 1), "lwe_noise": Gaussian(2, 32), "k": 3}),
        ("key_noise", {"ks": (4, 4), "lwe_noise": TUniform(15, 32)}),
        ("key_noise", {"ks": (3, 6), "lwe_noise": Gaussian(3, 21)}),
        ("key_noise", {"ks": (4, 5), "lwe_noise": TUniform(3, 21)}),
    ],
)
@pytest.mark.parametrize("library", ["tfhe-rs", "orpheus"])
def test_keyswitch(dominant, shape, library):
    parameters = cjp_set(**shape).on(library)
    terms = terms_of(parameters, "keyswitch")
    assert_leads(terms[dominant], sum(terms.values()), 0.8)
    # Claims use the bound on a digit's variance; the decomposer's real digits are smaller.
    base, level = parameters.circuit.keys["ks"].gadget
    real_digits = 1 - (level - 1) * base / (4 * (base + 1)) / (level * (base**2 + 2) / 12)
    expected = terms["key_noise"] * real_digits + terms["rounding"]
    measured = np.mean(errors_by_key(parameters, "keyswitch", 30, 400) ** 2)
    assert measured / expected == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "shape",
    [
        {"switch": "standard", "n": 600, "N": 512},
        {"switch": "standard", "n": 900, "N": 8192},
        {"switch": "centered", "n": 600, "N": 512},
        {"switch": "centered", "n": 900, "N": 8192},
        {"grouping": 2, "n": 600},
        {"grouping": 3, "n": 600, "N": 1024},
        {"grouping": 4, "n": 600, "N": 4096},
    ],
)
def test_modulus_switch(shape):
    parameters = cjp_set(**shape)
    errors = errors_by_key(parameters, "modulus_switch", 100, 500)
    expected = terms_of(parameters, "modulus_switch")["rounding"]
    assert np.mean(errors**2) / expected == pytest.approx(1, abs=0.025)
    assert abs(np.mean(errors)) < 0.02 * np.sqrt(expected)


@pytest.mark.parametrize("shape", [{"switch": "standard"}, {"grouping": 2}, {"switch": "centered"}])
def test_the_spread_between_keys(shape):
    parameters, samples = cjp_set(n=32, **shape), 6000
    by_key = np.mean(errors_by_key(parameters, "modulus_switch", 300, samples) ** 2, axis=1)
    stated = parameters.circuit.nodes["modulus_switch"].operator.key_spread().get("rounding", 0)
    expected = np.hypot(stated, by_key.mean() * np.sqrt(2 / samples))
    assert by_key.std() / expected == pytest.approx(1, abs=0.13)


ROTATIONS = [
    ("key_noise", 0.08, {"pbs": (10, 3), "glwe_noise": Gaussian(36)}),
    ("key_noise", 0.08, {"pbs": (8, 2), "glwe_noise": TUniform(44), "k": 3}),
    ("key_noise", 0.08, {"pbs": (8, 3), "glwe_noise": Gaussian(8, 32), "log2_q": 32}),
    ("rounding", 0.1, {"pbs": (14, 1), "N": 1024}),
    ("rounding", 0.1, {"pbs": (6, 3), "k": 4}),
    ("rounding", 0.1, {"pbs": (8, 2), "glwe_noise": Gaussian(2, 32), "log2_q": 32}),
    # The FFT term is a fit.
    ("fft", 0.2, {"pbs": (23, 2), "glwe_noise": Gaussian(2), "N": 512, "k": 2}),
    ("fft", 0.2, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 2048}),
    ("fft", 0.2, {"pbs": (15, 3), "glwe_noise": Gaussian(2), "N": 4096}),
    ("key_noise", 0.1, {"pbs": (10, 3), "glwe_noise": Gaussian(36), "grouping": 2}),
    ("key_noise", 0.1, {"pbs": (18, 1), "glwe_noise": Gaussian(28), "grouping": 4}),
    ("rounding", 0.12, {"pbs": (14, 1), "grouping": 3}),
    ("fft", 0.3, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 2048, "grouping": 2}),
    ("fft", 0.3, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 1024, "grouping": 3}),
    ("fft", 0.3, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 512, "k": 2, "grouping": 4}),
]


@pytest.mark.parametrize(("dominant", "tolerance", "shape"), ROTATIONS)
def test_blind_rotation(dominant, tolerance, shape):
    lwe_noise = Gaussian(8, shape.get("log2_q", 64))
    assert_rotation(cjp_set(n=240, lwe_noise=lwe_noise, **shape), dominant, tolerance)


@pytest.mark.parametrize(
    ("dominant", "tolerance", "shape"),
    [
        *ROTATIONS[:6],
        ("fft", 0.15, {"pbs": (23, 2), "glwe_noise": Gaussian(2), "N": 512, "k": 2}),
        ("fft", 0.15, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 1024}),
        ("fft", 0.15, {"pbs": (27, 1), "glwe_noise": Gaussian(2), "N": 2048}),
        ("fft", 0.15, {"pbs": (15, 3), "glwe_noise": Gaussian(2), "N": 4096}),
        *ROTATIONS[9:12],
        *(("fft", 0.15, shape) for *_, shape in ROTATIONS[12:]),
        (
            "rounding",
            0.12,
            {"pbs": (8, 2), "glwe_noise": Gaussian(2, 32), "log2_q": 32, "grouping": 2},
        ),
    ],
)
def test_the_kernels_rotation(dominant, tolerance, shape):
    lwe_noise = Gaussian(8, shape.get("log2_q", 64))
    assert_rotation(cjp_set(n=240, lwe_noise=lwe_noise, **shape).on("orpheus"), dominant, tolerance)


def assert_rotation(parameters, dominant, tolerance):
    terms = terms_of(parameters, "blind_rotation")
    terms.pop("fft_allowance", None)
    assert_leads(terms[dominant], sum(terms.values()), 0.8)
    # Multi-bit's threads redraw the errors whatever the seed, so the sampling error is kept far
    # below the tolerance.
    classic, multi_bit = (200, 70) if dominant == "fft" else (900, 250)
    samples = multi_bit if parameters.values["grouping"] > 1 else classic
    errors = errors_by_key(parameters, "blind_rotation", 12, samples, key_bytes=1)
    assert np.mean(errors**2) / sum(terms.values()) == pytest.approx(1, abs=tolerance)


@pytest.mark.long
@pytest.mark.parametrize("key_order", ["big", "small"])
@pytest.mark.parametrize("norm", [1, 5, 7**0.5])
def test_every_probe_of_the_whole_loop(norm, key_order):
    parameters = cjp_set(n=96, pbs=(14, 1), ks=(6, 2), norm=norm, key_order=key_order, p=2)
    circuit, squares = parameters.circuit, {name: [] for name in parameters.circuit.probes}
    for seed in range(24):
        bench = NativeBench(parameters.noise, seed)
        bench.parallel = True
        for name, errors in whole_runs.probed_errors(circuit, bench, 10).items():
            squares[name].append(errors**2)
    for name, probe in circuit.probes.items():
        assert np.mean(squares[name]) / probe.wire.noise.variance == pytest.approx(1, abs=0.12), (
            name
        )


@pytest.mark.parametrize("apart", [1 / 16, 1 / 2, 15 / 16])
def test_the_covariance_of_one_rotations_coefficients(apart):
    from orpheus.circuit import Batch
    from orpheus.operators.glwe import extract

    parameters = cjp_set(n=32, pbs=(14, 1))
    node = parameters.circuit.nodes["blind_rotation"]
    key, scale = node.operator.key.shortened(0)
    differences = []
    for seed in range(30):
        bench = NativeBench(parameters.noise, seed)
        (inputs,) = node.operator.shortened(0)[0].noiseless_inputs(bench, 200, node.inputs[0].form)
        glwes = key.rotate(bench, inputs, key.trivial(bench, np.zeros(256, np.uint64)))
        rows = extract(glwes, 256) - extract(glwes, 256, int(apart * 256))
        differences.append(bench.errors(Batch(key.target, rows, inputs.expected)))
    noise = node.outputs[0].noise
    expected = (noise + noise.shifted(apart) * -1).variance
    assert np.mean(np.square(differences)) * scale / expected == pytest.approx(1, abs=0.1)
