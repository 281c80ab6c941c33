"""Kreyvium and Transistor on files: their keystreams, their commands, and their noise."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus import program, stream
from orpheus.aes.parameters import STREAMS, parameter_path
from orpheus.errors import InputError
from orpheus.parameter_file import read_parameters

SAMPLES = Path(__file__).parent / "samples"
KEY, IV = b"0123456789abcdef", bytes(range(16))
#: Longer than one piece of either cipher.
DATA = b"\0\xff Orpheus looked back."


def tiny(cipher):
    return SAMPLES / f"tiny-insecure-{cipher}.json"


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    def seal(cipher, data, key=KEY, iv=IV):
        folder = tmp_path_factory.mktemp("clear")
        paths = folder / "data", folder / "sealed"
        paths[0].write_bytes(data)
        assert stream.encrypt(cipher, key, iv, *paths, raw=True) == len(data)
        stream.decrypt(cipher, key, iv, folder / "sealed", folder / "back")
        assert (folder / "back").read_bytes() == data
        return (folder / "sealed").read_bytes()

    return seal


def test_kreyviums_keystream_is_the_published_one(sealed):
    key, iv = (text + 12 * "0" for text in ("0053A6F94C9FF24598EB", "0D74DB42A91077DE45AC"))
    assert sealed("kreyvium", bytes(8), key, iv).hex() == "d1f0303482061111"
    long = program.load_program("kreyvium", {"bits": 320}).evaluate({"key": KEY, "iv": IV})
    assert sealed("kreyvium", bytes(40)) == long["keystream"]


def test_transistors_file_holds_digits_in_base_17(tmp_path):
    """The keystream under an empty IV, which can still be read."""
    sample = SAMPLES / "version-1-stream" / "transistor-no-iv.raw"
    stream.decrypt("transistor", KEY, b"", sample, tmp_path / "data")
    assert (tmp_path / "data").read_bytes() == DATA
    number = int.from_bytes(sample.read_bytes()[:16], "little")
    nibbles = [nibble for byte in DATA for nibble in (byte & 15, byte >> 4)]
    digits = [(number // 17**at - nibbles[at]) % 17 for at in range(20)]
    assert (digits[:4], digits[16:]) == ([10, 1, 5, 16], [8, 1, 16, 7])


@given(cipher=st.sampled_from(stream.CIPHERS), data=st.binary(max_size=100))
def test_decryption_undoes_encryption(sealed, cipher, data):
    extra = -(-len(data) // 15) if cipher == "transistor" else 0
    assert len(sealed(cipher, data)) == len(data) + extra


@pytest.fixture
def commands(orpheus):
    """Keys of a tiny set, a sealed file, and a way to run `orpheus stream`."""

    def run(words):
        return orpheus("stream", *words.replace("$IV", IV.hex()).split())

    def prepare(cipher, data=DATA):
        Path("my.key").write_text(KEY.hex() + "\r\n")
        Path("data").write_bytes(data)
        shutil.copy(tiny(cipher), "set.json")
        for words in (
            "keygen --parameters set.json --unchecked",
            "encrypt-key my.key --iv $IV --output key.tfhe",
            f"encrypt data --cipher {cipher} --key my.key --iv $IV --output sealed",
        ):
            assert (done := run(words)).status == 0, done.err
        return run

    return prepare


TRANSCIPHER = "transcipher sealed --encrypted-key key.tfhe --iv $IV --output data.tfhe"


@pytest.mark.parametrize("data", [DATA, b""], ids=["some", "empty"])
@pytest.mark.parametrize("cipher", stream.CIPHERS)
def test_a_file_is_transciphered(commands, cipher, data):
    run = commands(cipher, data)
    assert run(f"{TRANSCIPHER} --format json").json["bytes"] == len(data)
    assert run("decrypt data.tfhe --output back").status == 0
    assert Path("back").read_bytes() == data


@pytest.mark.parametrize(
    ("cipher", "words", "cause"),
    [
        ("transistor", TRANSCIPHER.replace("$IV", "00"), "made for another IV"),
        ("transistor", "encrypt-key my.key --output new", "add --iv"),
        ("transistor", TRANSCIPHER.replace("sealed", "data"), "not a whole Transistor ciphertext"),
        (
            "transistor",
            "encrypt sealed --undo --cipher transistor --key my.key --iv 01 --output new",
            "made for another IV",
        ),
        ("kreyvium", "encrypt data --cipher kreyvium --key my.key --raw --output new", "add --iv"),
        ("kreyvium", TRANSCIPHER.replace("sealed", "data").replace("--iv $IV", ""), "no header"),
        ("kreyvium", "new-key --output my.key", "my.key exists"),
        ("kreyvium", TRANSCIPHER.replace("$IV", "00"), "32 hexadecimal digits"),
        ("kreyvium", TRANSCIPHER.replace("key.tfhe", "server.key"), "server key"),
        ("kreyvium", TRANSCIPHER.replace("data.tfhe", "key.tfhe"), "needed as an input"),
        ("kreyvium", "encrypt-key data --output new", "16 bytes"),
        ("kreyvium", "encrypt-key my.key --output my.key", "needed as an input"),
        ("kreyvium", "keygen --parameters kreyvium-128", "--replace"),
        ("kreyvium", "keygen --parameters aes-cbs-128 --replace", "kreyvium-128, transistor-128"),
    ],
)
def test_a_mistake_is_refused_and_loses_nothing(commands, cipher, words, cause):
    run = commands(cipher)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(words)
    assert (done.status, cause in done.err) == (2, True), done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_keys_of_a_stream_cipher_run_no_aes(commands, orpheus):
    commands("kreyvium")
    done = orpheus("aes", "encrypt-key", "my.key", "--output", "new")
    assert (done.status, "orpheus stream" in done.err) == (2, True), done.err


def test_an_insecure_set_gets_no_keys(orpheus):
    done = orpheus("stream", "keygen", "--parameters", tiny("kreyvium"))
    assert (done.status != 0, Path("client.key").exists()) == (True, False)


def test_version_1_of_the_encrypted_key_runs(tmp_path):
    folder = SAMPLES / "version-1-stream"
    server = stream.Server(folder / "server.key", folder / "key.tfhe")
    server.transcipher(IV, folder / "sealed", tmp_path / "data.tfhe")
    stream.Client(folder / "client.key").decrypt(tmp_path / "data.tfhe", tmp_path / "data")
    assert (tmp_path / "data").read_bytes() == DATA


def test_raw_files_need_their_iv(tmp_path):
    folder, data = SAMPLES / "version-1-stream", tmp_path / "data"
    stream.decrypt("kreyvium", KEY, IV, folder / "kreyvium.raw", data)
    assert data.read_bytes() == DATA
    with pytest.raises(InputError, match="check the key and the IV"):
        stream.decrypt("transistor", KEY, b"\1", folder / "sealed", data)


def ratios(path, seeds, count):
    """The measured variance at each probe, over the declared."""
    runs = [stream.trial(path, count, unchecked=True, seed=seed).errors for seed in seeds]
    probes = read_parameters(path).circuit.probes
    assert runs[0].keys() == probes.keys()
    squares = {name: np.square([run[name][-4 * count :] for run in runs]) for name in probes}
    # What is declared for a decryption is the noisiest bit of a nibble.
    squares["decryption"] = squares["decryption"].reshape(-1, 4).mean(axis=0).max()
    return {name: np.mean(squares[name]) / probes[name].wire.noise.variance for name in probes}


@pytest.mark.long
@pytest.mark.parametrize("cipher", stream.CIPHERS)
def test_the_noise_at_every_probe_from_both_sides(cipher, tmp_path):
    """The shipped set, cut to a short n: insecure, and quick."""
    document = json.loads(parameter_path(f"{cipher}-128", STREAMS).read_text())
    document["values"]["n"] = 64
    (tmp_path / "short.json").write_text(json.dumps(document))
    for name, ratio in ratios(tmp_path / "short.json", range(10), 32).items():
        assert 0.7 < ratio < 1.25, name


@pytest.mark.long
@pytest.mark.parametrize("cipher", stream.CIPHERS)
def test_a_shipped_set_gives_a_compressed_reply_and_a_programs_input(cipher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = stream.Client.generate(f"{cipher}-128", "client.key", "server.key", insecure_seed=0)
    assert client.levels.security_bits >= 128 and client.levels.log2_perr <= -128
    client.encrypt_key(KEY, "key.tfhe", iv=IV)
    Path("data").write_bytes(b"\x05\x81")
    stream.encrypt(cipher, KEY, IV, "data", "sealed")
    for name, compress in (("small", True), ("full", False)):
        stream.Server("server.key", "key.tfhe", compress=compress).transcipher(IV, "sealed", name)
        client.decrypt(name, "back")
        assert Path("back").read_bytes() == b"\x05\x81"
    assert Path("small").stat().st_size < Path("full").stat().st_size / 4
    b = program.Builder()
    (bits,) = b.bytes("byte", 1, transciphered=True)
    b.output("both", bits[0] & bits[7])
    compiled = program.compile_program(b.build(), aes_parameters=f"{cipher}-128").compiled
    own = program.Client.generate(compiled, "c", "s", aes_client_key="client.key")
    program.Server(compiled, "s").evaluate(None, "results", transciphered="full")
    assert own.decrypt("results") == [{"both": 0}, {"both": 1}]
