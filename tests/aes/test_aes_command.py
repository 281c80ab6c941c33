"""`orpheus aes`, as a client and a server use it."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from executables import heed_ctrl_c

from orpheus.aes.parameters import parameter_path

KEY, IV = "2b7e151628aed2a6abf7158809cf4f3c", "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
APP = Path(__file__).parents[2] / "app.py"
SERVER = ["--encrypted-key", "aes.key.tfhe", "--output", "data.tfhe"]
needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="no openssl program")


@pytest.fixture
def aes(orpheus):
    def run(*words):
        result = orpheus("aes", *words, "--format", "json")
        assert result.status == 0, result.err
        return result.json

    return run


def names():
    return sorted(path.name for path in Path().iterdir())


def openssl(data, bits, *options):
    command = ["openssl", "enc", f"-aes-{bits}-ctr", "-out", "data.aes", *options]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()


def without_the_client_key(aes, iv):
    secret = Path("client.key").read_bytes()
    Path("client.key").unlink()
    result = aes("transcipher", "data.aes", *SERVER, "--iv", iv)
    Path("client.key").write_bytes(secret)
    assert aes("decrypt", "data.tfhe", "--output", "data") == result | {"output": "data"}
    return Path("data").read_bytes()


@pytest.mark.long
def test_a_shipped_set_transciphers_a_standard_vector(aes):
    Path("aes.key").write_text(KEY + "\n")
    Path("data.aes").write_bytes(bytes.fromhex("874d6191b620e3261bef6864990db6ce"))
    ten_rounds = aes("keygen", "--parameters", "hippogryph-40")["log2_perr_block"]
    Path("long.key").write_text(2 * KEY)
    fourteen = aes("encrypt-key", "long.key", "--output", "long.tfhe")["log2_perr_block"]
    assert 2 ** (fourteen - ten_rounds) == pytest.approx(1.4)
    aes("encrypt-key", "aes.key", "--output", "aes.key.tfhe")
    assert without_the_client_key(aes, IV).hex() == "6bc1bee22e409f96e93d7e117393172a"


@needs_openssl
@pytest.mark.parametrize(
    ("bits", "source"),
    [(128, ["-K", KEY, "-iv", IV])]
    + [(bits, ["-pbkdf2", "-pass", "pass:orpheus"]) for bits in (128, 192, 256)],
)
def test_a_file_from_openssl(aes, tiny, bits, source):
    data = "Eurydice, ne te retourne pas. ✓\n".encode()
    printed = openssl(data, bits, "-p", *source)
    Path("aes.key").write_text(printed)
    aes("keygen", "--parameters", tiny, "--unchecked")
    sent = aes("encrypt-key", "aes.key", "--output", "aes.key.tfhe", "--expansion", "server")
    assert sent["key_bits"] == bits
    assert without_the_client_key(aes, re.search(r"iv =(\w+)", printed)[1]) == data


def test_the_cipher_on_an_encrypted_block(aes, tiny):
    Path("aes.key").write_bytes(bytes.fromhex(KEY))
    Path("block").write_bytes(bytes.fromhex("3243f6a8885a308d313198a2e0370734"))
    aes("keygen", "--parameters", tiny, "--unchecked")
    aes("encrypt-key", "aes.key", "--output", "aes.key.tfhe")
    aes("encrypt", "block", "--output", "block.tfhe")
    aes("cipher", "block.tfhe", *SERVER, "--threads", 1)
    assert aes("decrypt", "data.tfhe", "--output", "data")["bytes"] == 16
    assert Path("data").read_bytes().hex() == "3925841d02dc09fbdc118597196a0b32"


@pytest.mark.long
def test_bench_reports_both_times(aes, tiny):
    result = aes("bench", "--parameters", tiny, "--unchecked", "--mode", "ctr", "--blocks", 2)
    ratio = 1000 * result["seconds_per_block"] / result["stock_pbs_ms"]
    assert result["stock_bootstraps"] == pytest.approx(ratio)
    assert ratio > 0
    assert (result["mode"], result["threads"], result["blocks"]) == ("ctr", 1, 2)


def test_a_toy_set_is_refused(orpheus, tiny):
    run = orpheus("aes", "keygen", "--parameters", tiny)
    assert (run.status, names()) == (1, [])
    assert "fails the audit" in run.err
    assert "--unchecked" in run.err


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [
        ("values", "n", 608),
        ("values", "ks_level", 2),
        ("noise", "packing", {"distribution": "gaussian", "log2_sigma": 2.0, "log2_q": 64}),
    ],
)
def test_a_shipped_set_that_was_edited_is_refused(orpheus, part, name, value):
    document = json.loads(parameter_path("hippogryph-128").read_text())
    document[part][name] = value
    Path("edited.json").write_text(json.dumps(document))
    run = orpheus("aes", "keygen", "--parameters", "edited.json")
    assert (run.status, names()) == (1, ["edited.json"])
    assert "fails the audit" in run.err


def test_another_patterns_file_is_refused_unless_it_can_run_unchecked(orpheus, aes, changed):
    emit = ["parameter_generation", "tfhe-rs", "reference", "cjp", "2^-40", 4]
    assert orpheus(*emit, "--output", "cjp.json").status == 0
    for path, extra in (("cjp.json", []), ("cjp.json", ["--unchecked"])):
        run = orpheus("aes", "keygen", "--parameters", path, *extra)
        assert run.status == 2
        assert "cjp" in run.err
        assert "hippogryph" in run.err
    renamed = changed(pattern="my_hippogryph")
    assert orpheus("aes", "keygen", "--parameters", renamed).status == 2
    aes("keygen", "--parameters", renamed, "--unchecked")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["keygen", "--parameters", "absent"], "hippogryph-128"),
        (["transcipher", "x", *SERVER, "--iv", "00"], "32 hexadecimal digits"),
        (["transcipher", "x", *SERVER, "--iv", IV, "--threads", 0], "threads"),
        (["cipher", "x", *SERVER], "cannot read"),
        (["bench", "--parameters", "hippogryph-40", "--blocks", 0], "blocks"),
    ],
)
def test_bad_input(orpheus, words, reason):
    run = orpheus("aes", *words)
    assert (run.status, run.out) == (2, "")
    assert reason in run.err


def test_ctrl_c_during_key_generation_leaves_nothing(tmp_path):
    command = [sys.executable, APP, "aes", "keygen", "--parameters", "hippogryph-128"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_ctrl_c,
    ) as process:
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.iterdir()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        error = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in error
    assert list(tmp_path.iterdir()) == []
