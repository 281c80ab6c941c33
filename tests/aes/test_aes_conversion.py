"""The judge is `examples/add_bytes.rs`, which knows only tfhe-rs."""

import json
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from executables import rust_program

from orpheus import aes
from orpheus.aes import conversion
from orpheus.assessment import assess_probe
from orpheus.circuit import Margin
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile, read_parameters

SAMPLES = Path(__file__).parent / "samples" / "version-1"
TFHE_KEY = SAMPLES / "tfhe.key"


def add_bytes(*words):
    command = [rust_program("add_bytes"), *words]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout or "0")


@pytest.fixture
def sample(tmp_path):
    for name in "client.key", "conversion.key", "data.tfhe", "tfhe.key":
        shutil.copy(SAMPLES / name, tmp_path)
    return tmp_path


@pytest.mark.long
@pytest.mark.parametrize("method", ["tiny-insecure", "tiny-insecure-cbs"])
def test_a_transciphered_file_is_added_up_by_tfhe_rs(orpheus, new_parties, method):
    parties = new_parties(path := SAMPLES.parent / f"{method}.json")
    key, iv, data = bytes(range(16)), bytes(16), bytes([0b11100100, 0b00011011, 255, 0, 77])
    encrypted = Cipher(algorithms.AES(key), modes.CTR(iv)).encryptor().update(data)
    assert parties.transciphered(parties.server(key), iv, encrypted) == data
    add_bytes("keygen", "tfhe.key")

    words = "tfhe.key", "--client-key", parties.folder / "client.key", "--format", "json"
    made = orpheus("aes", "conversion-key", *words).json
    assert made["log2_perr"] <= -128
    assert made["log2_perr_block"] == pytest.approx(made["log2_perr"] + 3)
    assert made["security_bits"] > 131
    assert (
        made["arguments"]["in_dimension"] == read_parameters(path).circuit.secrets["glwe"].dimension
    )
    assert made["probes"]["block"]["log2_sigma"] <= made["arguments"]["out_log2_sigma"] == 49.17

    words = parties.folder / "output.tfhe", "--output", "data.uint8", "--format", "json"
    assert orpheus("aes", "convert", *words).json["bytes"] == len(data)
    assert add_bytes("show", "tfhe.key", "data.uint8") == list(data)
    assert add_bytes("sum", "tfhe.key", "data.uint8") == sum(data) % 256
    assert aes.TfheKey("tfhe.key").decrypt("data.uint8", "data") == len(data)
    assert Path("data").read_bytes() == data


def test_a_conversion_with_no_rust_gives_files_that_rust_loads(orpheus):
    for name in "client.key", "data.tfhe":
        shutil.copy(SAMPLES / name, name)
    made = orpheus("aes", "tfhe-key", "--format", "json").json
    assert made["security_bits"] > 128 < -made["log2_perr"]
    for words in (
        ("conversion-key", "tfhe.key"),
        ("convert", "data.tfhe", "--output", "data.uint8"),
        ("decrypt-uint8", "data.uint8", "--output", "data"),
    ):
        assert orpheus("aes", *words).status == 0
    assert Path("data").read_bytes() == b"ok"
    assert add_bytes("show", "tfhe.key", "data.uint8") == list(b"ok")
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in ("tfhe.key", "data")} == {0o600}


def test_a_tfhe_key_is_replaced_on_request_and_by_a_new_one(orpheus, sample):
    assert orpheus("aes", "tfhe-key", "--replace").status == 0
    first = Path("tfhe.key").read_bytes()
    aes.TfheKey.generate("tfhe.key", replace=True)
    assert len({TFHE_KEY.read_bytes(), first, Path("tfhe.key").read_bytes()}) == 3


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Eight values under TFHE_KEY."""
    folder = tmp_path_factory.mktemp("uint8")
    aes.Converter(SAMPLES / "conversion.key").convert(SAMPLES / "data.tfhe", folder / "values")
    return 4 * (folder / "values").read_bytes()


def test_values_that_cannot_be_decrypted_are_refused(tmp_path, converted):
    own, other = aes.TfheKey(TFHE_KEY), aes.TfheKey.generate(tmp_path / "other.key")
    for key, content, words in [
        (own, converted[:-1], "value 8 is no FheUint8"),
        (own, b"plain text, and no ciphertext", "value 1 is no FheUint8"),
        (own, TFHE_KEY.read_bytes(), "value 1 is no FheUint8"),
        (own, (SAMPLES / "data.tfhe").read_bytes(), "`orpheus aes decrypt` reads"),
        (other, converted, "is under another tfhe-rs key"),
    ]:
        (tmp_path / "values").write_bytes(content)
        with pytest.raises(InputError, match=words):
            key.decrypt(tmp_path / "values", tmp_path / "output")
    assert not (tmp_path / "output").exists()


def test_a_file_cut_between_two_values_is_refused(orpheus, sample, converted):
    size = len(converted) // 8
    decrypt = "aes", "decrypt-uint8", "values", "--output", "data"
    for count in (0, 1, 7):
        Path("values").write_bytes(converted[: count * size])
        run = orpheus(*decrypt)
        assert (run.status, f"cut short after {count} values" in run.err) == (2, True), run.err
        assert orpheus(*decrypt, "--count", 8).status == 2
        assert not Path("data").exists()
    assert orpheus(*decrypt, "--count", 7).status == 0
    assert Path("data").read_bytes() == b"okokoko"


def test_whole_files_and_a_programs_choice_of_values_are_decrypted(tmp_path, converted):
    size = len(converted) // 8
    first, second = converted[:size], converted[size : 2 * size]
    # The sample's values have no places, as when a program has computed them.
    unmarked = (SAMPLES / "data.uint8").read_bytes()
    for content, data in [(converted, 4 * b"ok"), (second + first, b"ko"), (unmarked, b"ok")]:
        (tmp_path / "values").write_bytes(content)
        aes.TfheKey(TFHE_KEY).decrypt(tmp_path / "values", tmp_path / "data")
        assert (tmp_path / "data").read_bytes() == data


@pytest.mark.parametrize("data", [bytes(range(256)), b""], ids=["every byte", "empty"])
def test_a_version_1_conversion_key_still_converts(sample, data):
    (sample / "data").write_bytes(data)
    aes.Client(sample / "client.key").encrypt(sample / "data", sample / "in", insecure_seed=0)
    converter, steps = aes.Converter(sample / "conversion.key"), []
    count = converter.convert(sample / "in", sample / "out", progress=lambda *s: steps.append(s))
    assert count == len(data)
    assert steps[-1:] == ([(256, 256)] if data else [])
    assert add_bytes("show", TFHE_KEY, sample / "out") == list(data)


def test_the_key_is_searched_for_the_engines_own_noise_and_target(changed, new_parties):
    targets = {"log2_perr": -40, "per": "block", "security": 128}
    noise = {"pbs": {"distribution": "gaussian", "log2_sigma": 26.0, "log2_q": 64}}
    folder = new_parties(changed(noise=noise, targets=targets)).folder
    found = aes.conversion_key(folder / "client.key", TFHE_KEY, folder / "conversion.key")
    assert found.assessment.log2_perr <= found.problem.log2_perr == -47
    declared = assess_probe(read_parameters(changed(noise=noise)).circuit.probes["decryption"])
    assert 0 <= found.parameters.arguments["in_log2_sigma"] - declared.log2_sigma < 0.01


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("conversion-key", "client.key"), "client.key: this is not a tfhe::ClientKey"),
        (("conversion-key", SAMPLES.parent / "multi-bit-tfhe.key"), "a multi-bit key cannot"),
        (("conversion-key", "cut.key"), "cut.key: this is not a tfhe::ClientKey, or it is damaged"),
        (("conversion-key", "tfhe.key", "--output", "tfhe.key"), "needed as an input"),
        (("conversion-key", "tfhe.key", "--perr", "often"), "often"),
        (("tfhe-key",), "tfhe.key exists"),
        (("tfhe-key", "--output", "client.key", "--replace"), "holds a client's secrets"),
        (("tfhe-key", "--output", "new", "--server-key", "tfhe.key", "--replace"), "holds a"),
        (("tfhe-key", "--output", "new", "--server-key", "./new"), "different paths"),
        (("decrypt-uint8", "cut.key", "--output", "tfhe.key"), "needed as an input"),
        (("decrypt-uint8", "cut.key", "--output", "o", "--tfhe-key", "client.key"), "not a tfhe::"),
        (("convert", "cut.tfhe", "--output", "out"), "cut.tfhe: this TFHE ciphertext file is cut"),
        (("convert", "conversion.key", "--output", "out"), "this is the conversion key, where"),
        (("convert", "data.tfhe", "--output", "client.key"), "holds a client's secrets"),
        (("convert", "data.tfhe", "--output", "tfhe.key"), "holds a client's secrets"),
        (("convert", "data.tfhe", "--output", "o", "--conversion-key", "client.key"), "client key"),
    ],
)
def test_a_wrong_file_is_named_and_nothing_is_lost(orpheus, sample, words, message):
    (sample / "cut.key").write_bytes(TFHE_KEY.read_bytes()[:5000])
    (sample / "cut.tfhe").write_bytes((sample / "data.tfhe").read_bytes()[:-1])
    before = {path: path.read_bytes() for path in sample.iterdir()}
    run = orpheus("aes", *words)
    assert run.status == 2
    assert message in run.err
    assert {path: path.read_bytes() for path in sample.iterdir()} == before


def test_heavy_tails_are_converted_as_a_gaussian_that_fails_no_less():
    engine = ParameterFile.read(SAMPLES.parent / "heavy-tails-cbs.json")
    output = assess_probe(engine.parameter_set().circuit.probes["decryption"])
    log2_sigma = conversion._input(engine)["in_log2_sigma"]
    assert log2_sigma > output.log2_sigma + 0.1
    assert 0 <= Margin(1 / 4).log2_perr(4 ** (log2_sigma - 64)) - output.log2_perr < 1


def test_another_key_sets_file_is_refused(new_parties, tiny, tmp_path):
    (tmp_path / "data").write_bytes(b"x")
    new_parties(tiny, seed=99).client.encrypt(tmp_path / "data", tmp_path / "in")
    with pytest.raises(InputError, match="belongs to key set"):
        aes.Converter(SAMPLES / "conversion.key").convert(tmp_path / "in", tmp_path / "out")
