"""No key is made without its level being said, and none is lost."""

import json
import shutil
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from manual import ROOT

from orpheus import aes
from orpheus.aes.levels import KeyLevels
from orpheus.aes.parameters import STREAMS, parameter_path
from orpheus.errors import InputError

KEYS = Path(__file__).parent / "samples" / "version-1"


def edited(log2_sigma, security):
    document = json.loads(parameter_path("aes-cbs-40").read_text())
    document["noise"]["ks"]["log2_sigma"], document["targets"]["security"] = log2_sigma, security
    Path("set.json").write_text(json.dumps(document))
    return "set.json"


def test_keygen_says_the_level_and_what_it_rests_on(orpheus):
    run = orpheus("aes", "keygen", "--parameters", "aes-cbs-40")
    for words in (
        "128.8 bits of security",
        "2^-30.0 a block",
        "can see decryptions",
        "an IV twice",
    ):
        assert words in run.err
    assert "do not count on" not in run.err
    assert not KeyLevels.of_engine(parameter_path("aes-cbs-128").read_text()).failure_warnings("")


def test_a_set_that_only_the_rust_crate_takes_has_no_figures(tiny):
    document = json.loads(tiny.read_text())
    del document["arguments"]
    assert KeyLevels.of_engine(json.dumps(document)).with_rounds(14) == KeyLevels()
    assert aes.Compression.of_engine(json.dumps(document)).log2_perr is None


def test_keygen_holds_a_file_to_128_bits_unless_asked(orpheus):
    keygen = "aes", "keygen", "--parameters", edited(15, 90), "--perr", "2^-40"
    for extra in ([], ["--security", 120]):
        run = orpheus(*keygen, *extra)
        assert (run.status, "--security" in run.err) == (1, True)
        assert not Path("client.key").exists()
    run = orpheus(*keygen, "--security", 90, "--format", "json")
    assert 95 < run.json["security_bits"] < 110
    assert run.json["log2_perr"] < -40
    assert "do not count on 128 bits" in run.err


def test_keygen_holds_a_file_to_2_to_the_minus_128_whatever_its_name(orpheus):
    shutil.copy(parameter_path("aes-cbs-40"), "aes-cbs-128")
    for words in (["./aes-cbs-128"], ["aes-cbs-40", "--perr", "2^-64"]):
        run = orpheus("aes", "keygen", "--parameters", *words)
        assert (run.status, "--perr" in run.err, Path("client.key").exists()) == (1, True, False)
    shutil.copy(parameter_path("kreyvium-128", STREAMS), "set.json")
    assert orpheus("stream", "keygen", "--parameters", "set.json").status == 0


def test_a_files_own_target_does_not_let_a_weak_key_through(orpheus):
    run = orpheus("aes", "keygen", "--parameters", edited(2, 1))
    assert (run.status, "--unchecked" in run.err, Path("client.key").exists()) == (1, True, False)
    run = orpheus("aes", "keygen", "--parameters", "set.json", "--unchecked", "--format", "json")
    assert run.json["security_bits"] < 70


@pytest.fixture
def sample(orpheus):
    for name in "client.key", "server.key", "data.tfhe", "tfhe.key":
        shutil.copy(KEYS / name, name)


def test_the_tfhe_key_is_judged_before_a_conversion_to_it(orpheus, sample):
    made = orpheus("aes", "conversion-key", "tfhe.key", "--format", "json").json
    assert made["tfhe_key"]["security_bits"] == pytest.approx(134.8, abs=0.3)
    assert made["tfhe_key"]["log2_perr"] == pytest.approx(-129.58, abs=0.05)
    # The same key with TUniform(25) in place of 45 on its short secret.
    key, bound = Path("tfhe.key").read_bytes(), bytes([45, 0, 0, 0])
    assert key.count(bound) == 1
    Path("weak.key").write_bytes(key.replace(bound, bytes([25, 0, 0, 0])))
    run = orpheus("aes", "conversion-key", "weak.key", "--output", "new.key")
    assert (run.status, "--unchecked" in run.err, Path("new.key").exists()) == (1, True, False)
    run = orpheus("aes", "conversion-key", "weak.key", "--unchecked", "--format", "json")
    assert run.json["security_bits"] == run.json["tfhe_key"]["security_bits"] < 75
    assert "the tfhe-rs key has 72" in run.err
    Path("weak.key").write_bytes(key.replace(bound, bytes([40, 0, 0, 0])))
    run = orpheus("aes", "conversion-key", "weak.key", "--output", "new.key")
    assert (run.status, "--security" in run.err, Path("new.key").exists()) == (1, True, False)
    run = orpheus("aes", "conversion-key", "weak.key", "--security", 100, "--format", "json")
    assert 100 < run.json["tfhe_key"]["security_bits"] < 128


def test_of_several_keygens_at_once_one_wins_whole(tiny, tmp_path):
    keys = tmp_path / "client.key", tmp_path / "server.key"

    def keygen(_):
        try:
            return aes.Client.generate(tiny, *keys, unchecked=True).key_set
        except InputError:
            return None

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(keygen, range(4)))
    aes.Client(keys[0]).encrypt_key(bytes(16), tmp_path / "aes.tfhe")
    assert (
        aes.Client(keys[0]).key_set == aes.Server(keys[1], tmp_path / "aes.tfhe").key_set == winner
    )


@pytest.mark.parametrize("secret", ["client.key", "tfhe.key", "aes.key"])
@pytest.mark.parametrize(
    "command",
    [
        "parameter_generation tfhe-rs reference linear 40 2 --output kept.svg",
        "plot security --output kept.svg",
        "aes decrypt data.tfhe --output kept.svg",
        "aes keygen --parameters aes-cbs-40 --client-key new --server-key kept.svg --replace",
        "probe --keep kept.svg -- true",
    ],
    ids=lambda command: command[:11],
)
def test_no_output_replaces_a_secret_key(orpheus, sample, secret, command):
    Path("aes.key").write_text("00112233445566778899aabbccddeeff\n")
    shutil.copy(secret, "kept.svg")
    assert orpheus(*command.split()).status == 2
    assert Path("kept.svg").read_bytes() == Path(secret).read_bytes()


def test_a_plaintext_is_private(orpheus, sample):
    assert orpheus("aes", "decrypt", "data.tfhe", "--output", "data").status == 0
    assert stat.S_IMODE(Path("data").stat().st_mode) == 0o600


def test_the_next_run_clears_what_a_killed_one_left(orpheus, tiny):
    command = [sys.executable, ROOT / "app.py", "aes", "keygen", "--parameters", "hippogryph-128"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(Path().glob(".*.part"))) < 2:
            time.sleep(0.02)
        process.kill()
    assert len(list(Path().glob(".*.part"))) == 2
    words = "--client-key", "a.key", "--server-key", "b.key", "--unchecked"
    assert orpheus("aes", "keygen", "--parameters", tiny, *words).status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["a.key", "b.key"]
