"""Four constructions from the literature, written with bundled operators alone."""

import numpy as np
import pytest

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_rs import whole_runs
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.measure.retest import retest
from orpheus.parameters import Gaussian

MODULI = {"mhwwz_fdfb": 16, "clot_manylut": 4, "clot_product": 16, "lmp_sign": 4096}


@pytest.mark.parametrize("name", MODULI)
def test_it_is_short_and_has_no_operator_of_its_own(name):
    source = bundled_patterns()[name].read_text()
    assert len(source.splitlines()) <= 40
    assert "class " not in source and "formula" not in source


def decrypted(name, p, period, messages, arguments=None, **choices):
    """Every wire's messages by its node, from one run on small real keys."""
    pattern = load_pattern(name)
    bound = pattern.bind({"p": p, **(arguments or {})})
    choices = {"keyswitch_bits": 64, "modulus_switch": "centered", **choices}
    outline, values = pattern.outline(bound, choices), {"n": 16, "k": 1, "N": 512}
    for gadget in outline.gadgets:
        values |= {f"{gadget}_base_log": 10, f"{gadget}_level": 4}
    noise = dict.fromkeys(outline.keys, Gaussian(2))
    circuit = ParameterSet(pattern, bound, outline.chosen | values, noise).circuit
    bench, (start,) = NativeBench(noise, 0), circuit.loops
    words = np.array([(int(m) << 64) // period for m in messages], np.uint64)
    batches = whole_runs.execute(circuit, bench, {start: bench.noiseless(start.form, words)})
    secret = bench.bits(start.form.secret)

    def read(wire):
        rows = batches[wire].ciphertexts
        return np.round((rows[:, -1] - rows[:, :-1] @ secret) / 2.0**64 * period) % period

    return [read(wire).tolist() for wire in circuit.loop_end(start).node.outputs]


@pytest.mark.parametrize("switch", ["centered", "standard"])
@pytest.mark.parametrize("p", [2, 6, 16])
def test_the_full_domain_bootstrap_squares_every_message(p, switch):
    found = decrypted("mhwwz_fdfb", p, p, range(p), modulus_switch=switch)
    assert found == [[m * m % p for m in range(p)]]


@pytest.mark.parametrize(("p", "period", "tables"), [(4, 8, 4), (5, 5, 3), (2, 4, 8), (8, 16, 1)])
def test_one_rotation_gives_every_table(p, period, tables):
    found = decrypted("clot_manylut", p, period, range(p), {"tables": tables})
    assert found == [[(m + j) % p for m in range(p)] for j in range(tables)]


@pytest.mark.parametrize(("p", "period", "values"), [(16, 32, 4), (7, 7, 7)])
def test_the_product_of_every_pair(p, period, values):
    # Each ciphertext is multiplied by the next.
    messages = [m for pair in np.ndindex(values, values) for m in pair]
    expected = [a * b % p % values for a, b in zip(messages, np.roll(messages, -1), strict=True)]
    assert decrypted("clot_product", p, period, messages) == [expected]


@pytest.mark.parametrize(("bits", "digit"), [(1, 3), (7, 3), (8, 4), (16, 5), (20, 4)])
def test_the_sign_even_beside_its_edges(bits, digit):
    p, random = 2**bits, np.random.default_rng(bits)
    messages = [0, 1, p // 2 - 1, p // 2, (p // 2 + 1) % p, p - 1, *random.integers(p, size=40)]
    found = decrypted("lmp_sign", p, p, messages, digit_bits=digit)
    assert found == [[int(m >= p // 2) for m in messages]]


@pytest.mark.long
@pytest.mark.parametrize("log2_perr", [-40, -128])
@pytest.mark.parametrize("name", MODULI)
def test_it_passes_its_retest_with_the_predicted_noise(name, log2_perr):
    found = parameter_generation(
        "tfhe-rs", "reference", name, log2_perr, MODULI[name], runners_up=0, hints=False
    )
    result = retest(found.parameters, log2_perr, n_tests=32, seed=1)
    low, high = result.log2_perr_interval
    print(found.parameters, found.assessment.log2_perr, result.to_json())
    assert result.passed and not result.injected_steps and not result.evidence.wrong_decryptions
    # Twice the 95 % interval, so that nearly every seed passes.
    assert abs(result.typical_log2_perr - result.log2_perr) < high - low < 0.1 * -log2_perr
