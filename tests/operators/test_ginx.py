"""The formulas of `ginx` against OpenFHE's own ciphertexts.

OpenFHE cannot be seeded, so every tolerance here is five standard errors or more.
"""

import numpy as np
import pytest
from openfhe_rig import needs_openfhe, toy_context

from orpheus.assessment.probes import assess_probe
from orpheus.libraries.openfhe import run_gates
from orpheus.libraries.openfhe.process import ask

pytestmark = [needs_openfhe, pytest.mark.long]
ROTATION, KEYSWITCH = "blind_rotation", "keyswitch"
LOUD = {
    (ROTATION, "key_noise"): {"n": 24, "bits": 20, "q_ks": 2**20},
    (ROTATION, "fine_key_noise"): {"n": 48, "bits": 21, "q_ks": 2**20, "bases": {32: 47, 64: 1}},
    (ROTATION, "rounding"): {"n": 64, "bits": 28, "sigma": 2, "bases": {2**17: 64}},
    (ROTATION, "fine_rounding"): {"n": 64, "sigma": 2, "bases": {2**16: 63, 2**17: 1}},
    (KEYSWITCH, "key_noise"): {"n": 16, "q_ks": 2**14},
    ("modulus_switch", "rounding"): {"n": 96, "N": 256},
}


def terms_of(context):
    nodes = context.parameter_set().circuit.nodes
    steps = (ROTATION, "first_modulus_switch", KEYSWITCH, "modulus_switch")
    return {(s, t): float(v) for s in steps for t, v in nodes[s].operator.added_noise().items()}


def errors_by_key(context, keys, gates):
    return np.array([each.errors for each in run_gates([], gates, beside=[context] * keys)])


def assert_leads(terms, term):
    assert terms[term] > 0.75 * sum(terms.values())


def assert_measured(context, terms, term, keys=16, gates=80):
    assert_leads(terms, term)
    ratio = np.mean(errors_by_key(context, keys, gates) ** 2) / sum(terms.values())
    assert ratio == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("term", LOUD, ids="-".join)
def test_each_term(term):
    context = toy_context(**LOUD[term])
    assert_measured(context, terms_of(context), term)


def test_a_keyswitch_in_base_25_modulo_a_prime():
    context = toy_context(n=16, q_ks=12289, ks_base=25)
    assert_measured(context, terms_of(context), (KEYSWITCH, "key_noise"))


def test_the_first_modulus_switch():
    """The keyswitch always drowns it, so the real key is made without noise."""
    context = toy_context(n=16, q=256, q_ks=512, ks_base=8)
    terms = terms_of(context) | {(KEYSWITCH, "key_noise"): 0}
    quiet = context.model_copy(update={"sigmas": (3.19, 0.01, 3.19)})
    assert_measured(quiet, terms, ("first_modulus_switch", "rounding"))


def test_a_switching_key_has_a_bias_of_its_own():
    context, gates = toy_context(n=16, N=256, q_ks=2**15, ks_base=2, bases={512: 16}), 12
    errors = errors_by_key(context, 400, gates)
    between = np.mean(errors.mean(axis=1) ** 2) - errors.var(axis=1, ddof=1).mean() / gates
    predicted = context.parameter_set().circuit.keys["ks"].bias_variance
    assert between / predicted == pytest.approx(1, abs=0.4)


def test_a_heavier_secret_rounds_more():
    context, gates = toy_context(n=8, N=256, ks_base=4, bases={128: 8}), 120
    squares = errors_by_key(context, 150, gates) ** 2
    between = squares.mean(axis=1).var(ddof=1) - squares.var(axis=1, ddof=1).mean() / gates
    predicted = context.parameter_set().circuit.nodes["modulus_switch"].operator.key_spread()
    assert np.sqrt(between) / predicted["rounding"] == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize(("inputs", "gates"), [(2, "AND OR"), (3, "AND3 OR3"), (4, "AND4 OR4")])
def test_the_margin_is_what_the_narrowest_window_leaves(inputs, gates):
    context = toy_context(n=16, N=256)
    q, bodies = context.q, list(range(context.q))
    found = ask(
        "windows",
        tree=context.to_file(),
        inputs=inputs,
        bodies=dict.fromkeys(gates.split(), bodies),
    )
    room = []
    for gate, answers in found.items():
        for ones in range(inputs + 1):
            right = ones == inputs if gate.startswith("AND") else ones > 0
            away = (np.arange(q) - ones * q / (2 * inputs) + q / 2) % q - q / 2
            # An error rounds to the first wrong body from half a step before it.
            room.append(np.abs(away[np.array(answers) != right]).min() - 0.5)
    circuit = context.parameter_set(2 * inputs, np.sqrt(inputs)).circuit
    margin = circuit.probes["before_rotation"].margin
    bias = 4.75 * inputs * np.sqrt(circuit.keys["ks"].bias_variance)
    assert 0 <= min(room) - q * (margin.width - margin.offset + bias) + 1e-9 < 1


@pytest.mark.parametrize(("inputs", "gates"), [(2, "AND OR XOR"), (3, "AND3 OR3"), (4, "AND4 OR4")])
def test_by_default_an_input_may_err_as_far_as_its_copies_can(inputs, gates):
    context = toy_context(n=16, N=256)
    q, room = context.q, []
    for bit in (0, 1):
        centre = bit * q / (2 * inputs)
        near = np.arange(-q // (4 * inputs), q // (4 * inputs), 1) + round(centre)
        bodies = dict.fromkeys(gates.split(), (near % q).tolist())
        found = ask(
            "windows", tree=context.to_file(), inputs=inputs, bodies=bodies, takes_copies=True
        )
        for gate, answers in found.items():
            is_wrong = np.array(answers) != (bit and gate != "XOR")
            room.append(np.abs(near - centre)[is_wrong].min() - 0.5)
    circuit = context.parameter_set(2 * inputs).circuit
    before, after = (circuit.probes[name] for name in ("before_rotation", "after_gate"))
    gain = np.sqrt(before.wire.noise.variance / after.wire.noise.variance)
    bias = 4.75 * inputs * np.sqrt(circuit.keys["ks"].bias_variance)
    allowed = q * (before.margin.width - before.margin.offset + bias) / gain
    assert 0 <= min(room) - allowed + 1e-9 < 1


def test_gates_on_copies_keep_the_default_claim_and_break_that_of_independent_inputs():
    context, keys, gates = toy_context(n=96, N=256, q=256, sigma=2, bases={128: 96}), 8, 400
    any_inputs, independent = context.parameter_set(8), context.parameter_set(8, 2)
    # Every other gate gets copies.
    rate = sum(each.wrong for each in run_gates([any_inputs] * keys, gates)) / (keys * gates / 2)

    def claim(parameters, plain=False):
        probe = parameters.circuit.probes["before_rotation"]
        return 2 ** assess_probe(probe, plain=plain).log2_perr

    assert claim(independent) < rate < claim(any_inputs)
    # On copies, AND4 and OR4 can fail on one side only.
    assert rate == pytest.approx(claim(any_inputs, plain=True) / 2, rel=0.75)
