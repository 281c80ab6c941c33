"""The bundled programs: published vectors in the clear, their counts, and short encrypted runs."""

import hashlib

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus.ciphers.aes_circuits import ON_BITS
from orpheus.ciphers.rijndael import SBOX
from orpheus.program import compile_program, load_program, run_program
from orpheus.program.loader import bundled_programs

KEY, IV = "0053A6F94C9FF24598EB", "0D74DB42A91077DE45AC"
#: FIPS 197, appendix C.1.
FIPS = {"key": bytes(range(16)), "plaintext": bytes(range(0, 256, 17))}
FIPS_CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"
SIMON = {"key": "0f0e0d0c0b0a09080706050403020100", "plaintext": b"csed srellevart ".hex()}
VECTORS = [
    ("simon128", {}, SIMON, "49681b1e1e54fe3f65aa832af84e0bbc"),
    ("simon128", {"expansion": "server"}, SIMON, "49681b1e1e54fe3f65aa832af84e0bbc"),
    ("trivium", {}, {"key": bytes(10), "iv": bytes(10)}, "FBE0BF265859051B"),
    ("trivium", {}, {"key": KEY, "iv": IV}, "F4CD954A717F26A7"),
    ("trivium", {"bits": 12}, {"key": KEY, "iv": IV}, "F40D"),
    ("kreyvium", {}, {"key": bytes(16), "iv": bytes(16)}, "26DCF1F4BC0F1922"),
    ("kreyvium", {}, {"key": KEY + 12 * "0", "iv": IV + 12 * "0"}, "D1F0303482061111"),
    (
        "ascon_hash256",
        {"bytes": 0},
        {"message": b""},
        "0b3be5850f2f6b98caf29f8fdea89b64a1fa70aa249b8f839bd53baa304d92b2",
    ),
    # The second entry of the designers' known answers for SP 800-232.
    (
        "ascon_hash256",
        {"bytes": 1},
        {"message": "00"},
        "0728621035af3ed2bca03bf6fde900f9456f5330e4b5ee23e7f6a1e70291bc80",
    ),
    ("aes_boolean", {}, FIPS, FIPS_CIPHERTEXT),
    ("aes_gadget", {"expansion": "server"}, FIPS, FIPS_CIPHERTEXT),
    ("aes_full_lut", {}, FIPS, FIPS_CIPHERTEXT),
    ("aes_full_lut", {"expansion": "server"}, FIPS, FIPS_CIPHERTEXT),
]


@pytest.mark.parametrize(("name", "arguments", "inputs", "expected"), VECTORS)
def test_a_published_vector(name, arguments, inputs, expected):
    (output,) = load_program(name, arguments).evaluate(inputs).values()
    assert output == bytes.fromhex(expected)


@pytest.mark.long
@pytest.mark.parametrize("count", [0, 135, 136])
def test_sha3_on_each_side_of_a_blocks_end(count):
    message = bytes(range(count))
    found = load_program("sha3_256", {"bytes": count}).evaluate({"message": message})
    assert found == {"digest": hashlib.sha3_256(message).digest()}


@pytest.mark.parametrize(
    ("iv", "rounds"),
    [
        (b"", {1: [10, 1, 5, 16], 2: [15, 6, 13, 2], 5: [8, 1, 16, 7], 100: [13, 5, 6, 9]}),
        (b"\0", {1: [4, 5, 4, 2], 2: [14, 8, 13, 13], 5: [1, 6, 2, 16]}),
    ],
)
def test_transistor_follows_its_specification(iv, rounds):
    expanded = hashlib.shake_128(b"0123456789abcdef" + iv + b"\x01").digest(200)
    state = [byte // 15 for byte in expanded if byte != 255][:96]
    program = load_program("transistor", {"rounds": max(rounds)})
    stream = program.evaluate({"state": state})["keystream"]
    assert {at: stream[4 * at - 4 : 4 * at] for at in rounds} == rounds


def test_the_sbox_circuit_on_every_byte():
    for byte, expected in enumerate(SBOX):
        assert list(ON_BITS.substitute(ON_BITS.constant(byte))) == list(ON_BITS.constant(expected))


@pytest.fixture(scope="module")
def counter_mode():
    return load_program("aes_boolean", {"iv": 32 * "f", "bytes": 19})


@settings(max_examples=5)
@given(key=st.binary(min_size=16, max_size=16), data=st.binary(min_size=19, max_size=19))
def test_counter_mode_is_openssls_across_the_counters_end(counter_mode, key, data):
    expected = Cipher(algorithms.AES(key), modes.CTR(16 * b"\xff")).encryptor().update(data)
    assert counter_mode.evaluate({"key": key, "plaintext": data}) == {"ciphertext": expected}


#: A method that stays within the papers' counts, as corrected in docs/benchmarks.md.
COUNTS = [
    ("simon128", {}, "gadgets", 68 * 64),
    ("trivium", {"bits": 64}, "gadgets", 3 * (1152 + 64)),
    ("kreyvium", {"bits": 64}, "gadgets", 3 * (1152 + 64)),
    ("transistor", {"rounds": 8}, "integers", 8 * 16),
    ("sha3_256", {"rounds": 4}, "selectors", 4 * 3200),
    ("ascon_hash256", {"rounds": 3}, "selectors", 4 * 3 * 640),
    ("aes_boolean", {}, "gates", 23_120),
    ("aes_gadget", {}, "gadgets", 9_280),
    # And a rotation for each nibble's bits.
    ("aes_full_lut", {}, "trees", 3_776 + 32),
]


@pytest.mark.long
@pytest.mark.parametrize(("name", "arguments", "method", "most"), COUNTS)
def test_no_more_rotations_than_the_paper(name, arguments, method, most):
    mappings = load_program(name, arguments).graph.map(method)
    assert 0 < min(mapping.rotations for mapping in mappings) <= most


def test_sums_that_nothing_refreshes_are_given_up_at_once():
    assert load_program("ascon_hash256").graph.map("integers") == []


REDUCED = {
    "simon128": {"rounds": 4},
    "trivium": {"warm_up": 140, "bits": 16},
    "kreyvium": {"warm_up": 140, "bits": 16},
    "transistor": {"rounds": 5},
    "sha3_256": {"rounds": 2, "bytes": 8},
    "ascon_hash256": {"rounds": 1, "bytes": 7},
    "aes_boolean": {"rounds": 1, "iv": 32 * "a"},
    "aes_gadget": {"rounds": 2},
    "aes_full_lut": {"rounds": 1},
}


@pytest.mark.long
@pytest.mark.parametrize("name", bundled_programs())
def test_reduced_rounds_run_on_small_keys(name):
    options = {"perr": "2^-36", "security": 80, "proof_seconds": 0}
    result = compile_program(name, arguments=REDUCED[name], **options)
    assert result.compiled.rotations > 16
    assert run_program(result.compiled, insecure_seed=0).is_correct


def test_a_program_of_constants_runs_with_no_rotation():
    compiled = compile_program("ascon_hash256", arguments={"bytes": 0}, security=80).compiled
    trial = run_program(compiled, insecure_seed=0)
    assert (compiled.rotations, trial.outputs["digest"][:4].hex()) == (0, "0b3be585")
