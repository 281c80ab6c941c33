"""What a step's output keeps of its inputs' noise and of its own, on real ciphertexts."""

import numpy as np
import pytest
from rig import QUIET, Rig, assert_leads

from orpheus import operators as op
from orpheus.circuit import Form
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.parameters import Gaussian, TUniform

DIGIT = op.Encoding(5)


def source(rig, secret, log2_sigma):
    return op.incoming(rig.circuit, secret, DIGIT, log2_sigma)


def keyswitch(rig, loud):
    key = op.keyswitch_key(rig.circuit, "ks", rig.ring, rig.short)
    return op.keyswitch(source(rig, rig.ring, loud), key)


def ring_keyswitch(rig, loud):
    key = op.ring_keyswitch_key(rig.circuit, "ks", rig.ring, rig.ring)
    return op.ring_keyswitch(source(rig, rig.ring, loud), key)


def modulus_switch(rig, loud):
    # With a ring of 64 the switch's own error is 2^56.
    return op.modulus_switch(source(rig, rig.short, loud + 8), rig.pbs, "standard")


def packing(rig, loud, way="keyswitch"):
    # A table's noise is measured at its first entry.
    entries = [source(rig, rig.ring, log2_sigma) for log2_sigma in (loud, 2, 2, 2, 2)]
    return rig.pack(way, [entries], DIGIT, "centered")[0]


def automorphism_packing(rig, loud):
    return packing(rig, loud, "automorphisms")


def dense_packing(rig, loud):
    return op.dense_packing(source(rig, rig.ring, loud), rig.trace)


def accumulator_rotation(rig, loud):
    (table,) = op.packing([[source(rig, rig.ring, loud)] * 5], rig.packer, DIGIT, "centered")
    return op.accumulator_rotation(rig.switched(DIGIT), table, rig.pbs)


def dot_product(rig, loud):
    return op.dot_product(source(rig, rig.ring, loud), 7**0.5)


def noisiest_sum(rig, loud):
    wires = [source(rig, rig.ring, loud), source(rig, rig.ring, loud + 0.5)]
    return op.noisiest_sum(wires, [[(0, 0)], [(0, 0), (0, 0), (0, 1), (1, 0)]])


def lift(rig, loud):
    return op.lift(source(rig, rig.circuit.subring_secret("small", rig.ring, "small_N"), loud))


def small_rig():
    return Rig(N=64, small_N=32, ks_base_log=10, ks_level=2, trace_level=1, trace_base_log=22)


def own_variance(wire):
    return sum(v for s, v in wire.noise.terms().items() if s.node == wire.node.name)


NOISY_STEPS = [
    keyswitch,
    ring_keyswitch,
    modulus_switch,
    packing,
    automorphism_packing,
    dense_packing,
]


@pytest.mark.parametrize(
    "step",
    [*NOISY_STEPS, accumulator_rotation, dot_product, noisiest_sum, lift],
)
def test_a_loud_input_is_carried(step):
    rig = small_rig()
    wire = step(rig, 52)
    assert_leads(wire.noise.variance - own_variance(wire), wire.noise.variance, 0.9)
    # 6,000 samples have an error of 0.02.
    assert rig.measured([wire], 1500) / wire.noise.variance == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("step", NOISY_STEPS)
def test_a_quiet_input_leaves_the_steps_own_noise(step):
    rig = small_rig()
    wire = step(rig, 2)
    # A secret's weight varies by an eighth, so 200 keys and 6,000 samples have an error of 0.025.
    assert rig.measured([wire], 30, keys=200) / wire.noise.variance == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("noise", [Gaussian(40), TUniform(40), TUniform(1)])
@pytest.mark.parametrize("kind", ["encryption", "silent_lfsr", "incoming"])
def test_a_source(kind, noise):
    rig = Rig(noise)
    given = rig.circuit, rig.short, DIGIT
    extra = {"encryption": (), "silent_lfsr": (3,), "incoming": (40,)}[kind]
    wire = getattr(op, kind)(*given, *extra, name="source")
    assert rig.measured([wire], 5000) / wire.noise.variance == pytest.approx(1, abs=0.045)


ROTATION_TERMS = {
    "key_noise": (Gaussian(36), {"N": 64, "pbs_base_log": 10, "pbs_level": 3}),
    "rounding": (QUIET, {"N": 128, "pbs_base_log": 14}),
    "fft": (QUIET, {"N": 512, "k": 2, "pbs_base_log": 27}),
}


def rotations(rig):
    """A rotation of each kind, by one key."""
    x, entry = rig.switched(DIGIT), source(rig, rig.ring, 2)
    (table,) = op.packing([[entry]], rig.packer, DIGIT, "centered")
    return {
        "blind": op.blind_rotation(x, rig.pbs, DIGIT),
        "accumulator": op.accumulator_rotation(x, table, rig.pbs),
        "constant": op.multi_value(x, rig.pbs, [[1]], DIGIT, DIGIT)[0].node.inputs[0],
    }


@pytest.mark.parametrize("term", ROTATION_TERMS)
@pytest.mark.parametrize("kind", ["accumulator", "constant"])
def test_each_term_of_the_other_rotations(kind, term):
    noise, values = ROTATION_TERMS[term]
    rig = Rig(noise, n=4, **values)
    node = rotations(rig)[kind].node
    terms = {s.term: v for s, v in node.outputs[0].noise.terms().items() if s.node == node.name}
    del terms["fft_allowance"]
    assert_leads(terms[term], sum(terms.values()), 0.9)
    squares = []
    for seed in range(40):
        bench = NativeBench(rig.noise, seed)
        inputs = node.operator.noiseless_inputs(bench, 100, *(wire.form for wire in node.inputs))
        squares.append(bench.errors(node.operator.run(bench, *inputs)[0]) ** 2)
    # The FFT term is a fit.
    tolerance = 0.2 if term == "fft" else 0.12
    assert np.mean(squares) / sum(terms.values()) == pytest.approx(1, abs=tolerance)


def test_every_kind_of_rotation_has_the_allowance_that_is_measured_on_one():
    found = [wire.node.operator.added_noise() for wire in rotations(Rig()).values()]
    assert found[0]["fft_allowance"] > 0
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("term", ["key_noise", "rounding"])
def test_the_steepest_table_meets_the_bound_for_any_table(term):
    noise, values = ROTATION_TERMS[term]
    rig, digit = Rig(noise, n=4, **values | {"N": 256}), op.Encoding(7)
    staircase = [-m if m <= 3 else m for m in range(7)]
    wires = op.multi_value(rig.switched(digit), rig.pbs, [staircase], digit, digit, any_table=True)
    measured = rig.measured(wires, 100, keys=40)
    assert measured / wires[0].noise.variance == pytest.approx(1, abs=0.12)


def test_a_formula_declares_the_step_that_it_stands_for():
    rig = Rig(Gaussian(41.5))
    x = source(rig, rig.short, 40)
    terms = op.dot_product(x, 3), op.encryption(rig.circuit, rig.short, DIGIT)
    real = op.noisiest_sum(terms, [[(0, 0), (1, 0)]])
    measured = rig.measured([real], 5000)
    noise = {"fresh": Gaussian(41.5).variance}
    declared = op.formula(rig.circuit, "both", Form(rig.short), x, noise=noise, gain=3)
    assert measured / declared.noise.variance == pytest.approx(1, abs=0.045)
