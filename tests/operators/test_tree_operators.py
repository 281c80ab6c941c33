"""Multi-value bootstrap, packing and the rotation of an encrypted table, on real ciphertexts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import QUIET, Rig, assert_leads

from orpheus.ciphers.rijndael import SBOX
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.operators import (
    Encoding,
    Table,
    accumulator_rotation,
    automorphism_packing,
    incoming,
    lift,
    multi_value,
    noisiest_sum,
    packing,
)
from orpheus.operators.glwe import first_phases, glwe_batch, noiseless_glwes
from orpheus.operators.multi_value import factors, gain_bounds
from orpheus.parameters import Gaussian

SBOX_ROWS = [[SBOX[16 * high + low] & 15 for low in range(16)] for high in range(16)]


@pytest.mark.parametrize("way", ["keyswitch", "automorphisms"])
@pytest.mark.parametrize("kind", ["centered", "standard"])
@pytest.mark.parametrize("p", [2, 3, 4, 6, 7, 17])
def test_a_tree_reads_every_entry_of_a_table(p, kind, way):
    rig, digit = Rig(n=8), Encoding(p)
    table = np.random.default_rng(p).integers(p, size=(p, p))
    low, high = rig.switched(digit, kind), rig.switched(digit, kind)
    entries = multi_value(low, rig.pbs, table.tolist(), digit, digit)
    (column,) = rig.pack(way, [entries], digit, kind)
    result = accumulator_rotation(high, column, rig.pbs)

    bench, batches = rig.run(6 * p * p, seed=0)
    read = table[digit.decode(batches[high].expected), digit.decode(batches[low].expected)]
    assert np.array_equal(digit.decode(batches[result].expected), read)
    assert np.abs(bench.errors(batches[result])).max() < 0.25 / p


@pytest.mark.parametrize(("k", "degree"), [(1, 512), (2, 256)])
def test_the_sbox_factors_give_the_declared_noise_and_not_their_norm(k, degree):
    rig, nibble = Rig(k=k, N=degree, n=8), Encoding(17)
    outputs = multi_value(rig.switched(nibble), rig.pbs, SBOX_ROWS, nibble, nibble)
    declared = np.array([wire.noise.variance for wire in outputs])
    measured = rig.measured(outputs, 400, keys=8)
    assert measured / declared == pytest.approx(1, abs=0.15)

    norms = np.sum(np.square(factors(tuple(map(tuple, SBOX_ROWS)), nibble, nibble)), axis=1)
    assert np.max(measured / (norms * sum(rig.pbs.rotation_noise().values()))) > 1.3


def test_key_noise_is_not_correlated_between_coefficients():
    rig, nibble = Rig(Gaussian(26.0), n=8, pbs_base_log=12, pbs_level=3), Encoding(17)
    outputs = multi_value(rig.switched(nibble), rig.pbs, SBOX_ROWS, nibble, nibble)
    declared = [wire.noise.variance for wire in outputs]
    assert rig.measured(outputs, 500) / declared == pytest.approx(1, abs=0.15)


def test_bits_of_one_bootstrap_keep_their_correlation_in_a_sum():
    rig, nibble, bit = Rig(n=8), Encoding(17), Encoding(2, padding=False)
    tables = [[m >> i & 1 for m in range(16)] for i in range(4)]
    bits = multi_value(rig.switched(nibble), rig.pbs, tables, nibble, bit)
    sums = [
        noisiest_sum(bits, [terms])
        for terms in ([(0, 0), (0, 0)], [(0, 0), (0, 1)], [(0, 0), (1, 0), (3, 0), (2, 1)])
    ]
    declared = [wire.noise.variance for wire in sums]
    assert declared[0] == pytest.approx(2 * declared[1])
    assert rig.measured(sums, 400, keys=8) / declared == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("term", "k", "degree", "p", "entries", "base_log", "level", "noise"),
    [
        ("rounding", 1, 256, 17, 16, 8, 1, QUIET),
        ("rounding", 2, 128, 4, 4, 5, 3, QUIET),
        ("key_noise", 1, 256, 17, 16, 10, 3, Gaussian(30.0)),
        ("key_noise", 2, 128, 7, 2, 16, 1, Gaussian(34.0)),
        ("fft", 1, 512, 17, 16, 26, 1, QUIET),
        ("fft", 2, 256, 5, 5, 26, 1, QUIET),
        ("fft", 1, 256, 32, 32, 24, 2, QUIET),
    ],
)
def test_each_packing_term(term, k, degree, p, entries, base_log, level, noise):
    rig, index = Rig(noise, k=k, N=degree, pack_base_log=base_log, pack_level=level), Encoding(p)
    wires = [rig.input(index, rig.ring) for _ in range(entries)]
    tables = packing([wires, wires[::-1]], rig.packer, index, "centered")
    terms = tables[0].node.operator.added_noise()
    assert_leads(terms[term], sum(terms.values()), 0.9)
    # An f64's relative error depends on where the sums fall between two powers of two.
    centre, tolerance = (0.925, 0.175) if term == "fft" else (1, 0.12)
    # 2,400 samples have an error of 0.03.
    measured = rig.measured(tables, 50, keys=24).mean()
    assert measured / sum(terms.values()) == pytest.approx(centre, abs=tolerance)


def test_noiseless_glwes_have_masks_and_no_error():
    rig = Rig()
    bench = NativeBench(rig.noise, 0)
    glwes = noiseless_glwes(bench, rig.ring, 3)
    assert glwes.any()
    assert first_phases(bench, rig.ring, glwes).tolist() == [0, 0, 0]


def coefficient_errors(rig, wire, count, keys):
    """A packed table's errors on all of its coefficients, against the windows in the clear."""
    degree, form, errors = int(rig.ring.degree), wire.form, []
    for seed in range(keys):
        bench, batches = rig.run(count, seed)
        tables = batches[wire]
        expected = [
            Table(form.index, form.index, form.index.decode(row).__getitem__).accumulator(
                degree, form.edges
            )[0]
            for row in tables.entries
        ]
        errors.append(
            bench.errors(glwe_batch(bench, rig.ring, tables.ciphertexts, np.array(expected)))
        )
    return np.concatenate(errors)


@settings(max_examples=25)
@given(
    p=st.integers(2, 32),
    share=st.floats(0, 1),
    k=st.integers(1, 3),
    degree=st.sampled_from([64, 128, 256]),
    kind=st.sampled_from(["centered", "standard"]),
)
def test_automorphisms_fill_every_coefficient_of_every_window(p, share, k, degree, kind):
    rig, index = Rig(k=k, N=degree), Encoding(p)
    wires = [rig.input(index, rig.ring) for _ in range(max(round(share * p), 1))]
    (table,) = automorphism_packing([wires], rig.trace, index, kind)
    assert np.abs(coefficient_errors(rig, table, 2, 1)).max() < 2.0**-16


def test_one_ciphertext_in_every_window_has_more_rounding_and_is_bounded():
    rig, index = Rig(N=512, trace_base_log=20, trace_level=1), Encoding(17)
    (table,) = automorphism_packing(
        [[rig.input(index, rig.ring)] * 17], rig.trace, index, "centered"
    )
    distinct = table.node.operator.added_noise()["rounding"]
    for start in rig.circuit.loops:
        rig.circuit.close(start, incoming(rig.circuit, rig.ring, index, 2))
    assert table.noise.variance == pytest.approx(17 * distinct, rel=0.02)
    assert distinct < np.mean(coefficient_errors(rig, table, 4, 128) ** 2) < table.noise.variance


@pytest.mark.parametrize(
    ("term", "k", "degree", "p", "entries", "base_log", "level", "noise"),
    [
        ("rounding", 1, 2048, 17, 16, 20, 1, QUIET),
        ("rounding", 2, 256, 4, 4, 8, 3, QUIET),
        ("rounding", 1, 512, 7, 2, 12, 2, QUIET),
        ("key_noise", 1, 2048, 17, 16, 12, 3, Gaussian(24.0)),
        ("key_noise", 2, 512, 16, 16, 22, 1, Gaussian(22.0)),
        ("key_noise", 1, 1024, 17, 16, 22, 1, Gaussian(22.0)),
        ("fft", 1, 2048, 17, 16, 24, 1, QUIET),
        ("fft", 1, 2048, 17, 16, 18, 2, QUIET),
        ("fft", 2, 256, 5, 5, 26, 1, QUIET),
        ("fft", 1, 1024, 16, 16, 22, 2, QUIET),
    ],
)
def test_each_term_of_packing_by_automorphisms(term, k, degree, p, entries, base_log, level, noise):
    rig, index = Rig(noise, k=k, N=degree, trace_base_log=base_log, trace_level=level), Encoding(p)
    wires = [rig.input(index, rig.ring) for _ in range(entries)]
    (table,) = automorphism_packing([wires], rig.trace, index, "centered")
    terms = table.node.operator.added_noise()
    assert_leads(terms[term], sum(terms.values()), 0.9)
    # A window's coefficients share their noise, and the FFT's stays with its key.
    keys = min(2**16 // degree, 128) * (2 if term == "fft" else 1)
    measured = np.mean(coefficient_errors(rig, table, 4, keys) ** 2)
    # The FFT's term is a fit that errs on the safe side, by about a sixth.
    centre, tolerance = (0.85, 0.17) if term == "fft" else (1, 0.15)
    assert measured / sum(terms.values()) == pytest.approx(centre, abs=tolerance)


@pytest.mark.parametrize("pack_base_log", [14, 20])
def test_a_rotated_table_keeps_its_entry_noise_and_adds_a_rotations(pack_base_log):
    rig, digit = Rig(N=256, pack_base_log=pack_base_log), Encoding(5)
    entries = multi_value(rig.switched(digit), rig.pbs, [[0, 1, 0, 0, 0]] * 5, digit, digit)
    (column,) = packing([entries], rig.packer, digit, "centered")
    result = accumulator_rotation(rig.switched(digit), column, rig.pbs)
    assert rig.measured([result], 200, keys=8) / result.noise.variance == pytest.approx(1, abs=0.15)


def gains(table, digit):
    """The multiples of the key noise and of the rounding noise that a table is declared with."""
    rig = Rig()
    (wire,) = multi_value(rig.switched(digit), rig.pbs, [table], digit, digit)
    found = {source.term: gain for source, gain in wire.noise.gains().items()}
    return np.array([found.get("key_noise", 0), found.get("rounding", 0)])


@given(
    st.integers(2, 17).flatmap(lambda p: st.lists(st.integers(0, p - 1), min_size=p, max_size=p))
)
def test_no_table_passes_the_bound_for_any_table(table):
    digit = Encoding(len(table))
    assert np.all(gains(table, digit) <= np.array(gain_bounds(digit, digit)) + 1e-6)


def test_some_table_comes_near_the_bound():
    odd, even = Encoding(17), Encoding(16)
    staircase = [-m if m <= 8 else m for m in range(17)]
    assert gains(staircase, odd) == pytest.approx(gain_bounds(odd, odd))
    assert np.all(gains([0, 15] * 8, even) > 0.85 * np.array(gain_bounds(even, even)))


def test_a_lifted_ciphertext_decrypts_under_the_parent():
    rig = Rig(k=2, small_N=128)
    x = lift(rig.input(Encoding(17), rig.circuit.subring_secret("small", rig.ring, "small_N")))
    bench, batches = rig.run(20, seed=0)
    assert batches[x].secret is rig.ring
    assert not bench.errors(batches[x]).any()


def test_two_rotations_of_one_wire_count_as_one_failure():
    rig, digit = Rig(), Encoding(5)
    x = rig.switched(digit)
    entries = multi_value(x, rig.pbs, [[1]] * 5, digit, digit)
    accumulator_rotation(x, packing([entries], rig.packer, digit, "centered")[0], rig.pbs)
    assert list(rig.circuit.probes) == ["before_multi_value"]


def test_wires_that_do_not_suit_are_refused():
    rig, digit = Rig(), Encoding(5)
    x, long = rig.switched(digit), rig.input(digit, rig.ring)
    (standard,) = packing([[long]], rig.packer, digit, "standard")
    for call, reason in [
        (lambda: multi_value(x, rig.pbs, [[0] * 6], digit, digit), "1 to p = 5"),
        (lambda: multi_value(long, rig.pbs, [[0]], digit, digit), "modulus_switch"),
        (lambda: packing([[x]], rig.packer, digit, "centered"), "under `glwe` only"),
        (lambda: packing([[long], []], rig.packer, digit, "centered"), "one length"),
        (lambda: accumulator_rotation(x, long, rig.pbs), "a table packed"),
        (lambda: accumulator_rotation(x, standard, rig.pbs), "standard modulus switch"),
        (lambda: noisiest_sum([x, long], [[(0, 0)]]), "one secret"),
        (lambda: lift(long), "subring"),
    ]:
        with pytest.raises(InputError, match=reason):
            call()
