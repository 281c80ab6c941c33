import io
import random
import struct
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import traces
from hypothesis import given
from hypothesis import strategies as st
from traces import END, HEADER, SECRET, ciphertext, key, noisy

from orpheus.errors import InputError
from orpheus.trace import read_trace, reader
from orpheus.trace.decrypt import decrypt
from orpheus.trace.diagnosis import diagnose
from orpheus.trace.tally import tally_stream

MODULI = st.one_of(
    st.sampled_from([2**8, 2**12, 2**32, 2**40, 2**64, 2**128, 3329, 2**64 - 2**32 + 1, 2**960]),
    st.integers(2**8, 2**900),
)


def tally(data):
    return tally_stream(io.BytesIO(data), "trace")


@given(
    q=MODULI,
    size=st.sampled_from([1, 1, 3, 8]),
    slots=st.sampled_from([1, 2, 3, 17, 32]),
    largest=st.sampled_from([1, 255, 32767]),
    expect=st.booleans(),
    seed=st.integers(0, 99),
)
def test_decryption_is_exact_under_any_modulus(q, size, slots, largest, expect, seed):
    rng = random.Random(seed)
    secret = [rng.randint(-largest, largest) for _ in range(2 * size)]
    messages = [rng.randrange(slots) for _ in range(size)]
    phases = [m * q // slots + rng.randint(-2, 2) for m in messages]
    words = traces.encrypt(rng, secret, phases, q)
    data = HEADER + key(secret) + ciphertext("x", words, q, slots, messages * expect, size) + END
    (batch,) = reader.read_events(io.BytesIO(data), "trace")
    noise = [
        float(Fraction(p, q) - Fraction(m, slots)) for p, m in zip(phases, messages, strict=True)
    ]
    assert decrypt(batch).noise[0] == pytest.approx(noise, rel=1e-12, abs=0)


def test_the_largest_glwe_under_the_largest_key_is_exact():
    size, q = 2**16, 2**64
    # With a constant mask and key, coefficient i of the product is a·s·(2i + 2 − N).
    body = [((q - 1) * 255 * (2 * i + 2 - size) + 1) % q for i in range(size)]
    data = (
        HEADER + key([255] * size) + ciphertext("x", [q - 1] * size + body, q, 2, size=size) + END
    )
    (batch,) = reader.read_events(io.BytesIO(data), "trace")
    assert (decrypt(batch).noise == 1 / q).all()


def test_a_cut_at_any_byte_gives_the_whole_records_and_a_warning(monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_BYTES", 50)
    start, one = HEADER + key(SECRET), noisy("x", 0.01)
    data = start + 3 * one + END
    for length in range(1, len(data)):
        read = tally(data[:length])
        assert read.ciphertexts == max(length - len(start), 0) // len(one)
        assert "cut short" in read.warnings[0]
    assert not tally(data).warnings


def test_zeros_after_a_power_cut_are_a_cut_but_a_hole_is_damage():
    data = HEADER + key(SECRET) + noisy("x", 0.01) + bytes(4096)
    assert (tally(data).ciphertexts, tally(data).cut_at) == (1, len(data) - 4096)
    with pytest.raises(InputError, match="damaged"):
        tally(data + noisy("x", 0.01))


def test_joined_traces_are_pooled_even_after_a_crash():
    other = [0, 1, 1, 0]
    crashed = HEADER + key(SECRET) + noisy("x", [0.01, 0.02])
    read = tally(crashed + HEADER + key(other) + noisy("x", 0.03, secret=other) + END)
    (probe,) = read.probes.values()
    assert (probe.noise.count, probe.noise.keys, read.cut_at) == (3, 2, len(crashed))
    assert probe.noise.mean == pytest.approx(0.02)


def test_keys_are_chosen_by_name_and_replaced_in_order():
    bob = [0, 1, 1, 0]
    first = (
        key(SECRET) + key(bob, "bob") + noisy("x", 0.01) + noisy("x", 0.01, secret=bob, key="bob")
    )
    (probe,) = tally(HEADER + first + key(bob) + noisy("x", 0.01, secret=bob) + END).probes.values()
    assert (probe.noise.count, probe.noise.keys) == (3, 2)
    assert probe.noise.largest == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "empty"),
        (b"n,sigma\n630,49\n", "not a probe trace"),
        (HEADER.replace(b"\r\n", b"\n"), "copied as text"),
        (HEADER[:8] + struct.pack("<I", 3), "upgrade ORPHEUS"),
        (HEADER + noisy("x", 0), "probe the secret key first"),
        (HEADER + struct.pack("<II", 2, 2**31), "limit is 64 MiB"),
        (HEADER + key([1]) + ciphertext("x", [1, 2], 256, 0), "no `slots`"),
        (HEADER + key([1]) + ciphertext("x", [1, 200], 128, 2), "word 200"),
        (HEADER + key([1]) + ciphertext("x", [2**100 + 5, 7], 2**100, 2), "below the modulus"),
        (HEADER + key([1]) + ciphertext("x", [1, 2], 2**1000, 2), "words of 128 bytes"),
        (HEADER + key([1]) + ciphertext("\x1b[2J", [1, 2], 256, 2), "not printable"),
        (HEADER + key([1]) + ciphertext("x", [1, 2], 256, 2, [0, 0]), "shape needs"),
        (HEADER + key([1]) + ciphertext("x", [1, 2], 256, 2, margin=64.0), "fraction"),
        (HEADER + traces.timing("total", float("nan")), "nan seconds"),
        (HEADER + b"".join(traces.timing(str(i), 1) for i in range(5000)), "different names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_trace_is_refused_with_its_cause(data, complaint):
    with pytest.raises(InputError, match=complaint):
        tally(data)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=4), st.binary())
def test_any_bytes_give_a_result_or_a_clear_error(changes, tail):
    data = bytearray(HEADER + key(SECRET) + noisy("x", [0.01, 0.02]) + traces.timing("t", 1))
    data += traces.watch() + traces.site(2, "a.rs:1", "f", "add") + traces.bootstrap(2) * 2 + tail
    for place, value in changes:
        data[place % len(data)] = value
    try:
        assert diagnose(tally(bytes(data)), -40).conclusion
    except InputError as error:
        assert str(error)


def test_memory_does_not_grow_with_the_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_BYTES", 1 << 16)
    block = noisy("x", np.random.default_rng(0).normal(0, 0.001, 1000))
    peaks = []
    for blocks in (10, 100):
        with traces.write(tmp_path / "trace", block * blocks).open("rb") as file:
            tracemalloc.start()
            assert tally_stream(file, "trace").ciphertexts == 1000 * blocks
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_the_stored_sample_of_version_1_still_reads():
    lwe, glwe = read_trace(Path(__file__).parent / "version-1.trace").probes
    assert (lwe.name, lwe.samples, lwe.wrong, lwe.bias) == ("lwe", 2, 0, pytest.approx(0.015))
    assert (glwe.modulus, list(glwe.kept * 3329)) == (3329, pytest.approx([3, -4]))


def test_the_writer_in_the_specification_works(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/probe-format.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    (probe,) = read_trace("toy.trace").probes
    assert (probe.name, probe.wrong, probe.bias) == ("fresh", 0, pytest.approx(26 / 97 - 1 / 4))
