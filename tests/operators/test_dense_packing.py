"""Dense packing and the pattern `compressed_reply`, on real ciphertexts."""

import numpy as np
import pytest
from rig import QUIET, AverageBench, Rig, assert_leads

from orpheus.assessment import assess_probe
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.whole_runs import execute
from orpheus.operators import Encoding, dense_packing
from orpheus.parameters import Gaussian

BIT = Encoding(2, padding=False)


def errors_by_key(circuit, noise, count, keys):
    for seed in range(keys):
        bench = AverageBench(noise, seed)
        bench.batch_size = count
        starts = {w: bench.noiseless(w.form, np.resize(p, count)) for w, p in circuit.loops.items()}
        yield {w: bench.errors(batch) for w, batch in execute(circuit, bench, starts).items()}


@pytest.mark.parametrize(
    ("term", "k", "degree", "base_log", "level", "noise"),
    [
        ("rounding", 1, 256, 6, 3, QUIET),
        ("rounding", 3, 64, 16, 1, QUIET),
        ("key_noise", 1, 256, 6, 3, Gaussian(44.0)),
        ("key_noise", 2, 64, 20, 1, Gaussian(28.0)),
        ("fft", 1, 256, 24, 2, QUIET),
        ("fft", 2, 128, 30, 1, QUIET),
    ],
)
def test_each_term(term, k, degree, base_log, level, noise):
    rig = Rig(noise, k=k, N=degree, trace_base_log=base_log, trace_level=level)
    packed = dense_packing(rig.input(BIT, rig.ring), rig.trace)
    terms = packed.node.operator.added_noise()
    assert_leads(terms[term], sum(terms.values()), 0.9)
    runs = errors_by_key(rig.circuit, rig.noise, 256, keys=24)
    measured = np.mean([errors[packed] ** 2 for errors in runs])
    # The FFT's term is a fit. The coefficients of one GLWE share part of their noise.
    tolerance = 0.25 if term == "fft" else 0.12
    assert measured / sum(terms.values()) == pytest.approx(1, abs=tolerance)


def reply(log2_modulus, in_log2_sigma):
    arguments = {"p": 2, "degree": 64, "log2_modulus": log2_modulus, "in_log2_sigma": in_log2_sigma}
    values = {"k": 1, "N": 64, "packing_base_log": 6, "packing_level": 3}
    return ParameterSet(load_pattern("compressed_reply"), arguments, values, {"packing": QUIET})


def test_a_replys_wrong_bits_are_counted_where_they_are_frequent():
    parameters = reply(log2_modulus=5, in_log2_sigma=60)
    probe = parameters.circuit.probes["decryption"]
    runs = errors_by_key(parameters.circuit, parameters.noise, 2048, keys=20)
    errors = np.concatenate([errors[probe.wire] for errors in runs])
    assert np.mean(errors**2) / probe.wire.noise.variance == pytest.approx(1, abs=0.05)
    # As the client decrypts. Some 120 of the 40,960 bits are wrong.
    counted = np.log2(np.mean((errors < -1 / 4) | (errors >= 1 / 4)))
    average_key = probe.margin.log2_perr(probe.wire.noise.variance)
    assert counted == pytest.approx(average_key, abs=0.6)
    assert average_key < assess_probe(probe).log2_perr


def test_what_cannot_be_packed_or_rounded_is_refused():
    rig = Rig()
    with pytest.raises(InputError, match="under `glwe`"):
        dense_packing(rig.input(BIT), rig.trace)
    with pytest.raises(InputError, match="from 2 to 63"):
        reply(log2_modulus=1, in_log2_sigma=50)
