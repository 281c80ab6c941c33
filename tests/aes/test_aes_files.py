"""Files that are old, foreign, damaged or in the way."""

import os
import shutil
import stat
import threading
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st

from orpheus import aes
from orpheus.errors import InputError, NegativeAnswer

SAMPLES = Path(__file__).parent / "samples"
KEY, IV = bytes(range(16)), bytes(16)
NAMES = ["client.key", "server.key", "aes.key.tfhe", "data.tfhe"]


def names():
    return sorted(path.name for path in Path().iterdir())


def aes_ctr(data, key=KEY):
    return Cipher(algorithms.AES(key), modes.CTR(IV)).encryptor().update(data)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The stored samples of format version 1, whose AES key is KEY."""
    for name in NAMES:
        shutil.copy(SAMPLES / "version-1" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def use_every_file():
    aes.Server("server.key", "aes.key.tfhe", threads=1)
    aes.Client("client.key").decrypt("data.tfhe", "output")


def transciphered(source):
    aes.Server("server.key", "aes.key.tfhe").transcipher(IV, source, "output.tfhe")
    aes.Client("client.key").decrypt("output.tfhe", "output")
    return Path("output").read_bytes()


def test_version_1_files_still_work(folder):
    use_every_file()
    assert Path("output").read_bytes() == b"ok"
    Path("input").write_bytes(aes_ctr(b"from the samples"))
    assert transciphered("input") == b"from the samples"


def test_an_aes_256_key_of_version_2_still_works(folder):
    shutil.copy(SAMPLES / "version-2" / "aes-256.key.tfhe", "aes.key.tfhe")
    Path("input").write_bytes(aes_ctr(b"from the samples", bytes(range(32))))
    assert transciphered("input") == b"from the samples"


def test_an_aes_128_key_is_written_for_earlier_releases_too(folder):
    aes.Client("client.key").encrypt_key(KEY, "new", expansion="server")
    # The version, the kind and the key set. Those releases pass over the label that follows.
    assert Path("new").read_bytes()[:36] == Path("aes.key.tfhe").read_bytes()[:36]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_cut_anywhere_is_refused(folder, name):
    whole = Path(name).read_bytes()
    for length in (0, 5, 14, 39, 60, len(whole) // 2, len(whole) - 36, len(whole) - 1):
        Path(name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=f"{name}: this .* is cut short"):
            use_every_file()
    assert names() == sorted(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_or_appended_byte_is_refused(folder, name):
    whole = Path(name).read_bytes()
    for place in [*range(80), *range(80, len(whole), len(whole) // 23), len(whole) - 1]:
        Path(name).write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match=f"{name}: this"):
            use_every_file()
    Path(name).write_bytes(whole * 2)
    with pytest.raises(InputError, match="damaged"):
        use_every_file()


def test_a_newer_format_asks_for_a_newer_tool(folder):
    whole = Path("client.key").read_bytes()
    Path("client.key").write_bytes(whole[:12] + b"\2" + whole[13:])
    with pytest.raises(InputError, match="version 2, which needs a newer ORPHEUS"):
        aes.Client("client.key")


def test_files_of_another_key_generation_are_refused(folder, parties):
    server = parties.server(KEY)
    for call in (
        lambda: aes.Server(parties.folder / "server.key", "aes.key.tfhe"),
        lambda: server.encrypt_blocks("data.tfhe", "output"),
        lambda: parties.client.decrypt("data.tfhe", "output"),
    ):
        with pytest.raises(InputError, match=f"belongs to key set .* {parties.client.key_set}"):
            call()
    assert not Path("output").exists()


def test_files_in_the_wrong_place_are_named(folder):
    with pytest.raises(InputError, match="the client key, where the server key belongs"):
        aes.Server("client.key", "aes.key.tfhe")
    with pytest.raises(InputError, match="no client key"):
        aes.Client(__file__)
    with pytest.raises(InputError, match="cannot read absent"):
        aes.Client("absent")
    with pytest.raises(InputError, match="not raw AES ciphertext"):
        transciphered("data.tfhe")


def test_the_block_cipher_refuses_a_partial_block(folder):
    with pytest.raises(InputError, match="2 are left over"):
        aes.Server("server.key", "aes.key.tfhe").encrypt_blocks("data.tfhe", "output")


def test_no_output_replaces_an_input_or_a_secret(folder, parties, tiny):
    Path("alias").symlink_to("data.tfhe")
    before = {name: Path(name).read_bytes() for name in NAMES}
    client, server = aes.Client("client.key"), aes.Server("server.key", "aes.key.tfhe")
    for call in (
        lambda: client.decrypt("data.tfhe", "alias"),
        lambda: client.decrypt("data.tfhe", "server.key"),
        lambda: client.encrypt_key(KEY, "./client.key"),
        lambda: server.transcipher(IV, "data.tfhe", "server.key"),
        lambda: parties.client.encrypt_key(KEY, "client.key"),
        lambda: aes.Client.generate(tiny, "client.key", "new.key", unchecked=True),
        lambda: aes.Client.generate(tiny, "new.key", "./new.key", unchecked=True),
        lambda: aes.Client.generate(tiny, "new.key", "client.key", unchecked=True, replace=True),
    ):
        with pytest.raises(InputError, match=r"another name|different paths"):
            call()
    assert before == {name: Path(name).read_bytes() for name in NAMES}


def test_secrets_are_private_and_fresh_and_never_in_the_server_key(folder, tiny):
    Path("client.key").chmod(0o644)
    old = aes.Client("client.key").key_set
    keys = [
        aes.Client.generate(tiny, "client.key", "server.key", unchecked=True, replace=True).key_set
        for _ in range(2)
    ]
    assert len({old, *keys}) == 3
    assert stat.S_IMODE(Path("client.key").stat().st_mode) == 0o600
    secret_bits = Path("client.key").read_bytes()[-32 - 100 : -32]
    assert set(secret_bits) == {0, 1}
    assert secret_bits not in Path("server.key").read_bytes()
    for name in ("one", "two"):
        aes.Client("client.key").encrypt_key(KEY, name)
    assert Path("one").read_bytes() != Path("two").read_bytes()


def test_a_seed_repeats_the_keys(tiny, new_parties):
    one, two, other = (
        (new_parties(tiny, seed).folder / "server.key").read_bytes() for seed in (1, 1, 2)
    )
    assert one == two != other


def test_an_interrupted_run_keeps_the_old_output(folder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    Path("input").write_bytes(aes_ctr(bytes(1600)))
    Path("output").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        aes.Server("server.key", "aes.key.tfhe").transcipher(
            IV, "input", "output", progress=interrupt
        )
    assert Path("output").read_bytes() == b"old"
    assert names() == sorted([*NAMES, "input", "output"])


def test_a_pipe_is_transciphered(folder):
    os.mkfifo("pipe")
    data = b"twenty-one bytes long"
    writer = threading.Thread(target=Path("pipe").write_bytes, args=[aes_ctr(data)])
    writer.start()
    assert transciphered("pipe") == data
    writer.join()


def test_base64_is_not_mistaken_for_ciphertext(folder):
    Path("input").write_bytes(b"U2FsdGVkX1+3n0yV8p1d0m2Zr7Jx\n")
    with pytest.raises(InputError, match="openssl base64 -d"):
        transciphered("input")


@given(
    key=st.sampled_from([16, 24, 32]).flatmap(lambda n: st.binary(min_size=n, max_size=n)),
    layout=st.sampled_from(["{}", "{}\n", "0x{}\r\n", "salt=0011223344556677\nkey={}\niv =00\n"]),
    case=st.sampled_from([str.upper, str.lower]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_key_file_as_people_save_it(parties, key, layout, case, encoding):
    path = parties.folder / "aes.key"
    path.write_bytes(layout.format(case(key.hex())).encode(encoding))
    assert aes.read_aes_key(path) == key


@pytest.mark.parametrize("length", [16, 24, 32])
def test_a_raw_key_file(tmp_path, length):
    (tmp_path / "key").write_bytes(bytes(range(length)))
    assert aes.read_aes_key(tmp_path / "key") == bytes(range(length))


# The last two have the length of a raw key: a key in Base64, and a mistyped one.
@pytest.mark.parametrize(
    "text",
    [
        *("", "0011223344556677", "ab" * 20, "a" * 33, "correct horse battery staple"),
        *("AAECAwQFBgcICQoLDA0ODw==", "O" + "0" * 31),
    ],
)
def test_a_bad_key_is_refused_and_never_echoed(tmp_path, text):
    (tmp_path / "key").write_text(text)
    with pytest.raises(InputError, match="32 hexadecimal digits") as refusal:
        aes.read_aes_key(tmp_path / "key")
    assert not text or text not in str(refusal.value)


@pytest.mark.parametrize(
    ("values", "noise", "reason"),
    [
        ({"N": 1000}, {}, "power of two"),
        ({"bit_N": 256}, {}, "bit_N"),
        ({"n": 0}, {}, "n is 0"),
        ({"pbs_base_log": 32, "pbs_level": 2}, {}, "below 64"),
        ({"ks_base_log": 8, "ks_level": 4}, {}, "below 32"),
        ({"k": 16, "N": 16384}, {}, "over 8 GiB"),
        ({"modulus_switch": "other"}, {}, "modulus_switch"),
        ({"packing": "other"}, {}, "packing must be"),
        ({"keyswitch": "ring", "bit_n": 48, "bit_lwe_N": 32}, {}, "multiple of bit_lwe_N"),
        ({"keyswitch": "ring", "bit_n": 32, "bit_lwe_N": 32}, {}, "log2_q of bit_ks"),
        ({}, {"pbs": {"distribution": "tuniform", "bound_log2": 64, "log2_q": 64}}, "noise of pbs"),
        ({}, {"pbs": {"distribution": "gaussian", "log2_sigma": 3, "log2_q": 32}}, "log2_q of pbs"),
    ],
)
def test_parameters_that_cannot_run_are_refused_even_unchecked(changed, values, noise, reason):
    with pytest.raises(InputError, match=reason):
        aes.bench(changed(values, noise), unchecked=True)


def test_a_measurement_notices_wrong_output(changed):
    with pytest.raises(NegativeAnswer, match="differs from the cipher"):
        aes.probe_noise(changed({"ks_base_log": 3, "ks_level": 1}), unchecked=True, seed=0)
