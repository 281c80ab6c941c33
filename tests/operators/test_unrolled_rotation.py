"""The unrolled and extended rotations against real ciphertexts, each term from both sides."""

import numpy as np
import pytest
from cbs_sets import cbs_set
from rig import assert_leads
from toy_sets import cjp_set, unrolled

from orpheus import operators as op
from orpheus.circuit import Batch, Form, ParameterSet, pattern
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.measure.retest import retest
from orpheus.operators.glwe import extract
from orpheus.parameters import Gaussian

QUIET, LOUD = Gaussian(2), Gaussian(28)


def measured_over_typical(parameters, node, term, samples):
    stand_in = StandIn.within(parameters.circuit.nodes[node], key_bytes=1)
    operator, squares = stand_in.node.operator, []
    shares = operator.typical_shares()
    terms = {name: own * shares.get(name, 1) for name, own in operator.added_noise().items()}
    assert_leads(terms[term], sum(terms.values()), 0.8)
    for seed in range(12):
        bench = NativeBench(parameters.noise, seed)
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, samples))
        squares.append(np.mean(bench.errors(output) ** 2) * stand_in.scale)
    return np.mean(squares) / sum(terms.values())


@pytest.mark.parametrize(
    ("term", "shape", "own"),
    [
        ("key_noise", {"pbs": (14, 2), "glwe_noise": LOUD, "k": 2}, {"body": (8, 3)}),
        (
            "key_noise",
            {"pbs": (14, 2), "glwe_noise": LOUD},
            {"body": (8, 3), "bits": 3, "extension": 2},
        ),
        ("body_key_noise", {"pbs": (9, 3), "glwe_noise": LOUD}, {"body": (18, 1)}),
        ("body_key_noise", {"pbs": (9, 3), "glwe_noise": LOUD}, {"body": (14, 2), "bits": 3}),
        ("rounding", {"pbs": (14, 1), "N": 512}, {}),
        ("rounding", {"pbs": (6, 3), "k": 3}, {"bits": 3, "extension": 4}),
        ("body_rounding", {"pbs": (12, 2)}, {"body": (12, 1)}),
        ("body_rounding", {"pbs": (12, 2)}, {"body": (5, 2), "extension": 16}),
        ("fft", {"pbs": (28, 1), "glwe_noise": QUIET, "N": 1024}, {"body": (20, 1)}),
        ("fft", {"pbs": (23, 2), "glwe_noise": QUIET, "k": 4}, {"body": (16, 2), "bits": 3}),
        ("fft", {"pbs": (28, 1), "glwe_noise": QUIET}, {"body": (20, 1), "extension": 8}),
        ("body_fft", {"pbs": (15, 2), "glwe_noise": QUIET, "N": 512}, {"body": (27, 1)}),
    ],
)
def test_each_term(term, shape, own):
    ratio = measured_over_typical(
        unrolled(cjp_set(n=240, **shape), **own), "blind_rotation", term, 400
    )
    assert ratio == pytest.approx(1, abs=0.15 if "fft" in term else 0.1)


@pytest.mark.parametrize(
    ("term", "changes", "body"),
    [
        ("key_noise", {"noise": {"pbs": 25}, "pbs": (15, 2)}, (8, 4)),
        ("rounding", {"pbs": (18, 1), "selector": (3, 3)}, None),
        ("body_rounding", {"pbs": (15, 2), "selector": (7, 1)}, (16, 1)),
    ],
)
def test_the_rotation_of_a_circuit_bootstrap(term, changes, body):
    parameters = unrolled(cbs_set({"p": 256, "outputs": 1}, **changes), body=body)
    ratio = measured_over_typical(parameters, "rotation", term, 300)
    assert ratio == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ({"pbs": (14, 1)}, None),
        ({"pbs": (12, 2)}, (12, 1)),
        ({"pbs": (14, 2), "glwe_noise": LOUD}, None),
        ({"pbs": (15, 2), "glwe_noise": QUIET}, (27, 1)),
    ],
)
def test_the_covariance_of_one_rotations_coefficients(shape, body):
    parameters = unrolled(cjp_set(n=32, **shape), body=body)
    node, differences = parameters.circuit.nodes["blind_rotation"], []
    operator, scale = node.operator.shortened(0)
    key = operator.key
    for seed in range(30):
        bench = NativeBench(parameters.noise, seed)
        (inputs,) = operator.noiseless_inputs(bench, 150, node.inputs[0].form)

        glwes = key.rotate(bench, inputs, key.trivial(bench, np.zeros(256, np.uint64)))
        rows = extract(glwes, 256) - extract(glwes, 256, 16)
        differences.append(bench.errors(Batch(key.target, rows, inputs.expected)))
    noise = node.outputs[0].noise
    expected = (noise + noise.shifted(1 / 16) * -1).variance
    assert np.mean(np.square(differences)) * scale / expected == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("p", "extension", "switch"), [(64, 16, "centered"), (17, 4, "standard")])
def test_an_extension_holds_a_table_that_its_ring_cannot(p, extension, switch):
    shape = {"n": 47, "N": 128, "ks": (5, 4), "lwe_noise": Gaussian(30), "switch": switch}
    small = cjp_set(p=p, **shape)
    assert retest(small, library="orpheus", n_tests=400, seed=0).evidence.wrong_decryptions > 0
    extended = unrolled(small, bits=3, extension=extension)
    result = retest(extended, library="orpheus", n_tests=400, seed=0)
    assert result.evidence.wrong_decryptions == 0
    assert not result.contradictions


def test_only_a_plain_rotation_takes_an_extended_key():
    @pattern
    def many(c, p):
        short, ring, encoding = c.lwe_secret("lwe"), c.ring_secret("glwe"), op.Encoding(p)
        pbs = op.bootstrap_key(c, "pbs", short, ring, extends=True)
        x = start = c.loop(Form(ring), encoding.plaintexts)
        x = op.modulus_switch(op.keyswitch(x, op.keyswitch_key(c, "ks", ring, short)), pbs)
        c.close(start, op.blind_rotation(x, pbs, encoding))
        op.multi_value(x, pbs, [[0, 1, 2, 3]], encoding, encoding)

    cjp = cjp_set()
    values = {n: v for n, v in cjp.values.items() if n not in ("grouping", "keyswitch_bits")}
    classic = ParameterSet(many, {"p": 4}, values, cjp.noise)
    assert unrolled(classic).values["pbs_extension"] == 1
    with pytest.raises(InputError, match="extended for `blind_rotation` alone"):
        unrolled(classic, extension=2)


def test_tfhe_rs_is_never_given_an_unrolled_key():
    with pytest.raises(InputError, match=r"tfhe-rs cannot run unrolling = 2: .* unrolling=1"):
        unrolled(cjp_set()).on("tfhe-rs")
    classic = unrolled(cjp_set(), bits=1)
    assert classic.on("tfhe-rs").values == cjp_set().values
