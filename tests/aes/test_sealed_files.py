"""Ciphertexts with a header, those of openssl, and secrets that stay off the command line."""

import os
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from manual import PAGES, ROOT

from orpheus import _native, aes, stream
from orpheus.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
KEY, IV = b"0123456789abcdef", bytes(range(16))
DATA = b"\0\xff Orpheus looked back."
CIPHERS = ["aes", *stream.CIPHERS]
#: Where the header's IV starts, and where the header ends.
IV_AT, BODY_AT = 22, 54


class Commands:
    """One cipher's command line, in a folder with tiny keys, `my.key`, `other.key` and `data`."""

    def __init__(self, orpheus, cipher):
        self.orpheus, self.cipher = orpheus, cipher
        self.encrypt = "seal" if cipher == "aes" else f"encrypt --cipher {cipher}"
        tiny = "tiny-insecure.json" if cipher == "aes" else f"tiny-insecure-{cipher}.json"
        shutil.copy(SAMPLES / tiny, "set.json")
        Path("data").write_bytes(DATA)
        self.ok("keygen --parameters set.json --unchecked")
        self.ok("new-key --output my.key")
        self.ok("new-key --output other.key")

    def run(self, words, *more):
        return self.orpheus("aes" if self.cipher == "aes" else "stream", *words.split(), *more)

    def ok(self, words):
        done = self.run(f"{words} --format json")
        assert done.status == 0, done.err
        return done.json

    def refused(self, words, cause, *more):
        done = self.run(f"{words} --output new", *more)
        assert (done.status, cause in done.err) == (2, True), done.err
        assert not Path("new").exists()

    def transciphered(self, words):
        self.ok(f"transcipher {words} --encrypted-key key.tfhe --output data.tfhe")
        self.ok("decrypt data.tfhe --output back")
        return Path("back").read_bytes()


@pytest.fixture(params=CIPHERS)
def each(orpheus, request):
    return Commands(orpheus, request.param)


@pytest.fixture(params=stream.CIPHERS)
def streams(orpheus, request):
    return Commands(orpheus, request.param)


@pytest.mark.parametrize("data", [DATA, b""], ids=["some", "empty"])
def test_no_iv_is_ever_typed(each, data):
    Path("data").write_bytes(data)
    for name in ("sealed", "again"):
        assert each.ok(f"{each.encrypt} data --key my.key --output {name}")["bytes"] == len(data)
    assert len({Path(name).read_bytes()[IV_AT:][:16] for name in ("sealed", "again")}) == 2
    bound = "--ciphertext sealed" if each.cipher == "transistor" else ""
    each.ok(f"encrypt-key my.key {bound} --output key.tfhe")
    assert each.transciphered("sealed") == data
    each.ok(f"{each.encrypt} again --undo --key my.key --output undone")
    assert Path("undone").read_bytes() == data
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in ("my.key", "undone")} == {0o600}


def test_a_wrong_key_is_refused(each):
    made = each.ok(f"{each.encrypt} data --key my.key --output sealed")
    bound = f"--iv {made['iv']}" if each.cipher == "transistor" else ""
    each.ok(f"encrypt-key other.key {bound} --output key.tfhe")
    each.refused("transcipher sealed --encrypted-key key.tfhe", "under another key")
    each.refused(f"{each.encrypt} sealed --undo --key other.key", "under another key")
    if each.cipher != "aes":
        each.refused("encrypt-key other.key --ciphertext sealed", "under another key")


def test_a_wrong_key_is_refused_before_the_server_key_is_read(orpheus):
    commands = Commands(orpheus, "aes")
    commands.ok("seal data --key my.key --output sealed")
    commands.ok("encrypt-key other.key --expansion server --output key.tfhe")
    Path("server.key").unlink()
    commands.refused("transcipher sealed --encrypted-key key.tfhe", "under another key")


def test_a_file_of_another_cipher_is_refused(each):
    other = "transistor" if each.cipher == "kreyvium" else "kreyvium"
    stream.seal(other, stream.read_key("my.key"), "data", "sealed")
    each.refused(f"{each.encrypt} sealed --undo --key my.key", f"is under {other}")
    each.refused("decrypt sealed", "this is no TFHE ciphertext file")


def test_an_empty_or_a_long_iv_is_refused(streams):
    for words in (f"{streams.encrypt} data --key my.key", "encrypt-key my.key"):
        streams.refused(words, "the IV is empty", "--iv", "")
        streams.refused(words, "32 hexadecimal digits", "--iv", 17 * "00")
        streams.refused(words, "IV", "--iv", "0x")


def test_a_chosen_iv_serves_one_plaintext(streams):
    Path("more").write_bytes(DATA[::-1])
    Path("elsewhere").mkdir()
    shutil.copy("my.key", "copy.key")
    chosen = f"{streams.encrypt} --iv {IV.hex()}"
    streams.refused(f"{chosen} absent --key my.key", "cannot read")
    for _ in range(2):
        streams.ok(f"{chosen} data --key my.key --output elsewhere/sealed")
    for words in ("--key my.key", "--key my.key --raw", "--key copy.key"):
        streams.refused(f"{chosen} more {words}", "has been used")
    streams.ok(f"{chosen} more --key other.key --output sealed")


def test_a_drawn_iv_cannot_be_chosen(streams):
    iv = streams.ok(f"{streams.encrypt} data --key my.key --output sealed")["iv"]
    streams.refused(f"{streams.encrypt} set.json --key my.key --iv {iv}", "has been used")


def test_the_python_call_keeps_a_record_too(tmp_path):
    stream.encrypt("kreyvium", KEY, IV, __file__, tmp_path / "one")
    with pytest.raises(InputError, match="has been used"):
        stream.encrypt("kreyvium", KEY, IV, ROOT / "README.md", tmp_path / "two")


@pytest.mark.parametrize("length", [16, 24, 32])
def test_sealing_is_standard_aes_ctr(tmp_path, length):
    key, data = bytes(range(length)), bytes(range(251)) * 600
    (tmp_path / "data").write_bytes(data)
    aes.seal(key, tmp_path / "data", tmp_path / "sealed")
    sealed = (tmp_path / "sealed").read_bytes()
    standard = Cipher(algorithms.AES(key), modes.CTR(sealed[IV_AT:][:16])).encryptor()
    assert sealed[BODY_AT:-8] == standard.update(data)


def test_the_check_depends_on_every_byte_of_the_key():
    keys = [bytes(at) + b"\1" + bytes(31 - at) for at in range(32)] + [bytes(16), bytes(32)]
    assert len({_native.key_check(key) for key in keys}) == len(keys)


def test_a_file_that_is_cut_or_changed_anywhere_is_refused(tmp_path):
    whole, path = (SAMPLES / "sealed-1" / "aes").read_bytes(), tmp_path / "sealed"
    changed = [whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :] for at in range(len(whole))]
    for content in (*changed, *(whole[:at] for at in range(len(whole))), whole + b"\n", 2 * whole):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"damaged|newer ORPHEUS|not from `aes seal`"):
            aes.unseal(KEY, path, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_pipe_is_checked_at_its_end(tmp_path):
    whole, pipe = (SAMPLES / "sealed-1" / "kreyvium").read_bytes(), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[whole[:-1]]).start()
    with pytest.raises(InputError, match="cut short"):
        stream.decrypt("kreyvium", KEY, None, pipe, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_the_stored_samples_open(tmp_path):
    folder, data = SAMPLES / "sealed-1", tmp_path / "data"
    for family, keys, name in (
        (aes, "version-1", "aes"),
        (stream, "version-1-stream", "transistor"),
    ):
        server = family.Server(SAMPLES / keys / "server.key", folder / f"{name}.key.tfhe")
        server.transcipher(None, folder / name, tmp_path / "data.tfhe")
        family.Client(SAMPLES / keys / "client.key").decrypt(tmp_path / "data.tfhe", data)
        assert data.read_bytes() == DATA
    assert stream.decrypt("kreyvium", KEY, None, folder / "kreyvium", data) == len(DATA)
    assert data.read_bytes() == DATA


def test_an_encrypted_key_without_a_label_takes_a_sealed_file(orpheus):
    commands = Commands(orpheus, "aes")
    for name in "client.key", "server.key":
        shutil.copy(SAMPLES / "version-1" / name, name)
    shutil.copy(SAMPLES / "version-1" / "aes.key.tfhe", "key.tfhe")
    aes.seal(bytes(range(16)), "data", "sealed")
    assert commands.transciphered("sealed") == DATA
    aes.seal(bytes(range(32)), "data", "sealed")
    commands.refused("transcipher sealed --encrypted-key key.tfhe", "is under aes-256")


@pytest.mark.parametrize("saltlen", [4, 8, 16])
def test_a_salt_of_any_length(orpheus, saltlen):
    """The samples are from OpenSSL 4.0.1: `enc -aes-128-ctr -pbkdf2 -saltlen N -p`."""
    commands, data = Commands(orpheus, "aes"), b"Hello, Eurydice."
    shutil.copytree(SAMPLES / "openssl", ".", dirs_exist_ok=True)
    _, key, iv = (
        line.split("=")[1] for line in Path(f"salt-{saltlen}.txt").read_text().splitlines()
    )
    file, server = f"salt-{saltlen}.aes", "transcipher --encrypted-key key.tfhe"

    commands.ok(f"encrypt-key salt-{saltlen}.txt --output key.tfhe")
    assert commands.transciphered(file) == commands.transciphered(f"{file} --iv {iv}") == data
    commands.refused(f"{server} {file} --iv {IV.hex()}", "another IV")
    commands.refused(f"{server} {file} --saltlen 5", f"has {saltlen} bytes")
    commands.refused(f"{server} salt-{20 - saltlen if saltlen != 8 else 4}.aes", "another salt")
    commands.refused(f"{server} data", "give the IV")

    Path("bare.key").write_text(key)
    commands.ok("encrypt-key bare.key --output key.tfhe")
    commands.refused(f"{server} {file} --iv {iv}", "add --saltlen 8")
    commands.refused(f"{server} {file} --iv {iv} --saltlen 17", "1 to 16 bytes")
    assert commands.transciphered(f"{file} --iv {iv} --saltlen {saltlen}") == data


def piped(words, data):
    command = [sys.executable, ROOT / "app.py", *words.split()]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def test_secrets_come_from_standard_input(orpheus):
    commands, key = Commands(orpheus, "aes"), Path("my.key").read_bytes()
    assert piped("aes encrypt-key - --output key.tfhe", key).returncode == 0
    assert piped("aes seal - --key my.key --output sealed", DATA).returncode == 0
    assert commands.transciphered("sealed") == DATA
    encrypt = "stream encrypt --cipher kreyvium --key - --output"
    assert piped(f"{encrypt} sealed data --iv {IV.hex()}", key).returncode == 0
    stream.decrypt("kreyvium", key.decode(), None, "sealed", "undone")
    assert Path("undone").read_bytes() == DATA
    both = piped(f"{encrypt} new /dev/stdin", key + DATA)
    assert (both.returncode, b"only one of the inputs" in both.stderr) == (2, True)


def test_no_example_shows_a_key_to_other_users():
    for path in (*PAGES, *ROOT.glob("examples/*.sh")):
        for words in (" -K ", "pass:", "openssl rand"):
            assert words not in path.read_text(), (path.name, words)
