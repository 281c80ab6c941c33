"""Compressed replies: their bytes, their size, their failure probability and their file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from aes.conftest import SAMPLES, Parties
from aes.test_aes_vectors import NIST_KEY, NIST_PLAINTEXT, oracle
from cryptography.hazmat.primitives.ciphers import modes
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus import aes
from orpheus.aes.compression import reply_parameters
from orpheus.assessment import assess, assess_probe
from orpheus.errors import InputError
from orpheus.parameter_file import read_parameters
from orpheus.storage.places import bundled

IV = bytes(16)
#: The header, the modulus and the end, then what each GLWE has beside its words.
FRAME_BYTES, SECTION_BYTES = 72 + 36 + 36, 36
SHIPPED = sorted(bundled("models", "aes").glob("*.json"))
TRANSCIPHER = "aes", "transcipher", "in", "--encrypted-key", "aes.key.tfhe", "--iv", IV.hex()


def file_bytes(compression, count):
    mask = compression.rank * compression.degree // 8 * compression.log2_modulus
    glwes = -(-8 * count // compression.degree)
    return FRAME_BYTES + glwes * (SECTION_BYTES + mask) + count * compression.log2_modulus


def compressing(parties):
    parties.client.encrypt_key(NIST_KEY, parties.folder / "key.tfhe", insecure_seed=1)
    return aes.Server(parties.folder / "server.key", parties.folder / "key.tfhe", compress=True)


def check_round_trip(parties, data):
    server, encrypted = compressing(parties), oracle(NIST_KEY, modes.CTR(IV), data)
    assert parties.transciphered(server, IV, encrypted) == data
    size = (parties.folder / "output.tfhe").stat().st_size
    assert size == file_bytes(server.compression, len(data))
    return server.compression


# A GLWE of the small set holds 16 bytes.
@settings(max_examples=8)
@given(data=st.binary(max_size=50))
def test_any_bytes_come_back(parties, data):
    check_round_trip(parties, data)


@pytest.mark.parametrize("length", [0, 1, 16, 17])
def test_empty_partial_and_full_glwes(parties, length):
    check_round_trip(parties, NIST_PLAINTEXT[:length])


@pytest.mark.parametrize(
    ("sample", "values", "ring"),
    [
        ("tiny-insecure-cbs", {}, (1, 64)),
        ("tiny-insecure-cbs", {"k": 4, "N": 32}, (1, 128)),
        ("tiny-insecure-cbs", {"k": 6, "N": 32}, (3, 64)),
        ("tiny-insecure", {"k": 2}, (1, 256)),
    ],
)
def test_both_methods_pack_in_the_largest_ring(tmp_path, sample, values, ring):
    document = json.loads((SAMPLES / f"{sample}.json").read_text())
    document["values"] |= values
    (tmp_path / "set.json").write_text(json.dumps(document))
    parties = Parties.generate(tmp_path / "set.json", tmp_path, seed=3)
    compression = check_round_trip(parties, NIST_PLAINTEXT[:13])
    assert (compression.rank, compression.degree) == ring
    assert compression.log2_perr <= compression.log2_target


def test_the_block_ciphers_output_is_compressed_too(parties):
    block = NIST_PLAINTEXT[:16]
    assert parties.enciphered(compressing(parties), block) == oracle(NIST_KEY, modes.ECB(), block)
    assert (parties.folder / "output.tfhe").stat().st_size < 1000


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_sets_reply_is_small_and_meets_its_target(path):
    text, engine = path.read_text(), read_parameters(path)
    compression = aes.Compression.of_engine(text)
    assert file_bytes(compression, 64) <= 8000
    assert file_bytes(compression, 10**6) <= 32 * 10**6

    reply, coarser = (assess(reply_parameters(text, compression.log2_modulus - i)) for i in (0, 1))
    assert reply.log2_perr == compression.log2_perr
    assert reply.log2_perr <= compression.log2_target < coarser.log2_perr
    assert compression.log2_target <= json.loads(text)["targets"]["log2_perr"]
    assert reply.log2_perr > assess_probe(engine.circuit.probes["decryption"]).log2_perr
    assert reply.security_bits >= assess(engine).security_bits


def test_a_target_for_a_block_is_shared_among_its_bits(changed):
    each, block = (
        aes.Compression.of_engine(
            changed(targets={"log2_perr": -40, "per": per, "security": 128}).read_text()
        )
        for per in ("bootstrap", "block")
    )
    assert (each.log2_target, block.log2_target) == (-40, -47)
    assert not block.warnings


def test_a_set_that_cannot_meet_its_target_or_be_judged_is_warned_of(changed):
    targets = {"log2_perr": -128, "security": 128}
    noisy = changed({"pbs_base_log": 10}, targets=targets)
    found = aes.Compression.of_engine(noisy.read_text())
    assert (found.log2_modulus, found.log2_perr > -128) == (16, True)
    assert "misses this set's target" in found.warnings[0]
    found = aes.Compression.of_engine(changed({"colour": 3}).read_text())
    assert (found.log2_modulus, found.log2_perr) == (16, None)
    assert "may be wrong" in found.warnings[0]


def reply_errors(parties, data):
    """Each bit's error in the reply, read by the file's documented layout. The ring has rank 1."""
    compression = check_round_trip(parties, data)
    degree, width = compression.degree, compression.log2_modulus
    secrets = sum(
        read_parameters(SAMPLES / "tiny-insecure.json").values[name] for name in ("N", "n", "bit_n")
    )
    secret = np.frombuffer((parties.folder / "client.key").read_bytes()[-32 - secrets :], np.uint8)
    secret = secret[:degree].astype(np.int64)
    sections = np.frombuffer((parties.folder / "output.tfhe").read_bytes()[108:-36], np.uint8)
    stored = sections.reshape(8 * len(data) // degree, -1)[:, 4:-32]
    words = np.unpackbits(stored, bitorder="little").reshape(-1, width) @ (1 << np.arange(width))
    places = [int(f"{i:0{degree.bit_length() - 1}b}"[::-1], 2) for i in range(degree)]
    phases = []
    for mask, body in words.reshape(-1, 2, degree):
        product = np.append(np.convolve(mask, secret), 0)
        phases.append(body - (product[:degree] - product[degree:])[places])
    bits = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")
    return (np.concatenate(phases) / 2**width - bits / 2 + 0.5) % 1 - 0.5, secret.sum()


def test_the_files_noise_is_the_patterns(tiny, parties):
    errors, weight = reply_errors(parties, bytes(range(256)))
    compression = parties.client.compression
    reply = reply_parameters(tiny.read_text(), compression.log2_modulus)
    # The rounding leads, and goes with this key's weight where the pattern has the average one.
    declared = reply.circuit.probes["decryption"].wire.noise.variance
    declared *= (weight + 1) / (compression.degree / 2 + 1)
    # Half of the noise is common to a GLWE's coefficients, and there are 16 GLWEs.
    assert np.mean(errors**2) / declared == pytest.approx(1, abs=0.45)


@pytest.fixture
def sample(orpheus):
    """The stored samples of format version 2. The AES key is NIST_KEY."""
    shutil.copytree(SAMPLES / "version-2" / "compressed", ".", dirs_exist_ok=True)
    Path("in").write_bytes(oracle(NIST_KEY, modes.CTR(IV), b"a small reply"))


def test_version_2_files_still_work(orpheus, sample):
    assert orpheus("aes", "decrypt", "reply.tfhe", "--output", "old").status == 0
    assert Path("old").read_bytes() == b"a small reply"
    run = orpheus(*TRANSCIPHER, "--compress", "--output", "new.tfhe", "--format", "json")
    assert run.json["compression"] == aes.Client("client.key").compression.to_json()
    assert orpheus("aes", "decrypt", "new.tfhe", "--output", "new").status == 0
    assert Path("new").read_bytes() == b"a small reply"
    told = orpheus(*TRANSCIPHER, "--compress", "--output", "new.tfhe").err
    assert f"a bit fails at 2^{run.json['compression']['log2_perr']:.1f}" in told


def test_a_cut_changed_or_appended_reply_is_refused(sample):
    whole, client = Path("reply.tfhe").read_bytes(), aes.Client("client.key")
    changed = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for files, words in [
        ([whole[:length] for length in range(0, len(whole), 7)], "is cut short"),
        (changed[::3], ""),
        ([whole * 2], "compressed TFHE ciphertext file is damaged"),
    ]:
        for content in files:
            Path("bad").write_bytes(content)
            with pytest.raises(InputError, match=f"bad: this .*{words}"):
                client.decrypt("bad", "output")
    assert not Path("output").exists()


def test_another_key_sets_reply_is_refused(sample, parties):
    with pytest.raises(InputError, match="compressed TFHE ciphertext file belongs to key set"):
        parties.client.decrypt("reply.tfhe", "output")


def test_a_reply_cannot_be_computed_on(orpheus, sample):
    shutil.copy(SAMPLES / "version-1" / "conversion.key", ".")
    for words in ("cipher", "--encrypted-key", "aes.key.tfhe"), ("convert",):
        run = orpheus("aes", *words, "reply.tfhe", "--output", "output")
        assert (run.status, Path("output").exists()) == (2, False)
        assert "reply.tfhe: this file is compressed" in run.err


def test_a_released_server_key_is_refused_before_any_work():
    old, steps = SAMPLES / "version-1", []
    with pytest.raises(InputError, match=r"server\.key: .* without compression: .* keygen"):
        aes.Server(
            old / "server.key",
            old / "aes.key.tfhe",
            progress=lambda *step: steps.append(step),
            compress=True,
        )
    assert not steps
