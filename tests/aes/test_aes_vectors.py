"""The engine against the standards' vectors and against `cryptography`."""

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given, settings
from hypothesis import strategies as st

from orpheus import aes
from orpheus.ciphers.rijndael import SBOX

hexadecimal = bytes.fromhex
NIST_KEY = hexadecimal("2b7e151628aed2a6abf7158809cf4f3c")
NIST_PLAINTEXT = hexadecimal(
    "6bc1bee22e409f96e93d7e117393172a ae2d8a571e03ac9c9eb76fac45af8e51"
    "30c81c46a35ce411e5fbc1191a0a52ef f69f2445df4f9b17ad2b417be66c3710"
)
BLOCKS = st.binary(min_size=16, max_size=16)
KEYS = st.sampled_from([16, 24, 32]).flatmap(lambda size: st.binary(min_size=size, max_size=size))
EXPANSIONS = ["client", "server"]


def oracle(key, mode, data):
    return Cipher(algorithms.AES(key), mode).encryptor().update(data)


@pytest.mark.parametrize("expansion", EXPANSIONS)
@pytest.mark.parametrize(
    ("key", "plaintext", "ciphertext"),
    [
        (NIST_KEY.hex(), "3243f6a8885a308d313198a2e0370734", "3925841d02dc09fbdc118597196a0b32"),
        (
            "000102030405060708090a0b0c0d0e0f",
            "00112233445566778899aabbccddeeff",
            "69c4e0d86a7b0430d8cdb78070b4c55a",
        ),
        (bytes(range(24)), "00112233445566778899aabbccddeeff", "dda97ca4864cdfe06eaf70a0ec0d7191"),
        (bytes(range(32)), "00112233445566778899aabbccddeeff", "8ea2b7ca516745bfeafc49904b496089"),
    ],
)
def test_fips_197_appendices_b_and_c(parties, expansion, key, plaintext, ciphertext):
    server = parties.server(key, expansion)
    assert parties.enciphered(server, hexadecimal(plaintext)).hex() == ciphertext


def test_sp_800_38a_ecb(parties):
    assert parties.enciphered(parties.server(NIST_KEY), NIST_PLAINTEXT) == hexadecimal(
        "3ad77bb40d7a3660a89ecaf32466ef97 f5d3d58503b9699de785895a96fdbaaf"
        "43b1cd7f598ece23881b00e3ed030688 7b0c785e27e8ad3f8223207104725dd4"
    )


@pytest.mark.parametrize("expansion", EXPANSIONS)
def test_sp_800_38a_ctr(parties, expansion):
    ciphertext = hexadecimal(
        "874d6191b620e3261bef6864990db6ce 9806f66b7970fdff8617187bb9fffdff"
        "5ae4df3edbd5d35e5b4f09020db03eab 1e031dda2fbe03d1792170a0f3009cee"
    )
    server, iv = parties.server(NIST_KEY, expansion), "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"
    assert parties.transciphered(server, iv, ciphertext) == NIST_PLAINTEXT


@pytest.mark.parametrize("expansion", EXPANSIONS)
@pytest.mark.parametrize(
    ("key", "ciphertext", "sboxes"),
    [
        (
            "8e73b0f7da0e6452c810f32b809079e5 62f8ead2522c6b7b",
            "1abc932417521ca24f2b0459fe7e6e0b 090339ec0aa6faefd5ccc2c6f4ce8e94",
            (32, 2 * 192),
        ),
        (
            "603deb1015ca71be2b73aef0857d7781 1f352c073b6108d72d9810a30914dff4",
            "601ec313775789a5b7a7f504bbf3d228 f443e3ca4d62b59aca84e990cacaf5c5",
            (52, 2 * 224),
        ),
    ],
)
def test_sp_800_38a_ctr_with_longer_keys(parties, expansion, key, ciphertext, sboxes):
    paths, seen = (parties.folder / "server.key", parties.folder / "long.tfhe"), []
    iv, progress = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff", lambda *steps: seen.append(steps)
    parties.client.encrypt_key(key, paths[1], expansion=expansion, insecure_seed=1)
    server = aes.Server(*paths, progress=progress)
    assert seen[-1:] == ([(sboxes[0], sboxes[0])] if expansion == "server" else [])
    found = parties.transciphered(server, iv, hexadecimal(ciphertext), progress=progress)
    assert (found, seen[-1]) == (NIST_PLAINTEXT[:32], (sboxes[1], sboxes[1]))


@settings(max_examples=12)
@given(key=KEYS, iv=BLOCKS, data=st.binary(max_size=50), expansion=st.sampled_from(EXPANSIONS))
def test_random_keys_and_data(parties, key, iv, data, expansion):
    ciphertext = oracle(key, modes.CTR(iv), data)
    assert parties.transciphered(parties.server(key, expansion), iv, ciphertext) == data


def test_every_input_of_the_sbox(parties):
    # Under the zero key, the first round substitutes the plaintext itself.
    key, data = bytes(16), bytes(range(256))
    assert parties.enciphered(parties.server(key), data) == oracle(key, modes.ECB(), data)


def test_the_declared_sbox_is_the_standard_one():
    assert (SBOX[0x00], SBOX[0x01], SBOX[0x53], SBOX[0xFF]) == (0x63, 0x7C, 0xED, 0x16)
    assert sorted(SBOX) == list(range(256))


# Nine threads take three blocks at once, so carries fall inside a batch as well as between two.
@pytest.mark.parametrize("threads", [1, 9])
@pytest.mark.parametrize("carry_bytes", [1, 2, 4, 8, 16])
def test_counter_carries(parties, carry_bytes, threads):
    iv = (b"\x5a" * 16 + b"\xff" * (carry_bytes - 1) + b"\xfe")[-16:]
    ciphertext = oracle(NIST_KEY, modes.CTR(iv), NIST_PLAINTEXT)
    server = parties.server(NIST_KEY, threads=threads)
    assert parties.transciphered(server, iv, ciphertext) == NIST_PLAINTEXT


@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 33])
def test_empty_and_partial_blocks(parties, length):
    data, iv, seen = NIST_PLAINTEXT[:length], bytes(16), []
    ciphertext = oracle(NIST_KEY, modes.CTR(iv), data)
    server, progress = parties.server(NIST_KEY), lambda *steps: seen.append(steps)
    assert parties.transciphered(server, iv, ciphertext, progress=progress) == data
    sboxes = 160 * -(-length // 16)
    assert seen[-1:] == ([(sboxes, sboxes)] if length else [])


def test_no_blocks_encipher_to_none(parties):
    assert parties.enciphered(parties.server(NIST_KEY), b"") == b""


WIDE = {"distribution": "gaussian", "log2_sigma": 34.0, "log2_q": 64}
IN_RINGS = {"keyswitch": "ring", "N": 256, "n": 32, "bit_n": 32, "lwe_N": 32, "bit_lwe_N": 32}
UNROLLED = {"unrolling": 2}
UNROLLED |= {f"{key}_body_base_log": 22 for key in ("bit_pbs", "pbs", "tree_pbs")}
UNROLLED |= {f"{key}_body_level": 1 for key in ("bit_pbs", "pbs", "tree_pbs")}
BOUNDED = {"distribution": "tuniform", "bound_log2": 3, "log2_q": 32}


@pytest.mark.parametrize(
    ("values", "noise"),
    [
        ({"modulus_switch": "standard"}, {}),
        ({"keyswitch_bits": 64}, {"ks": WIDE, "bit_ks": WIDE}),
        ({}, {"ks": BOUNDED, "pbs": BOUNDED | {"log2_q": 64}}),
        ({"k": 2, "N": 256, "bit_N": 64}, {}),
        ({"bit_N": 128, "packing_base_log": 12, "packing_level": 2}, {}),
        ({"tree_pbs_base_log": 23, "tree_pbs_level": 1}, {}),
        ({"packing": "automorphisms", "packing_base_log": 22}, {}),
        ({"packing": "automorphisms", "k": 2, "modulus_switch": "standard"}, {}),
        (UNROLLED, {}),
        (UNROLLED | {"unrolling": 3, "modulus_switch": "standard"}, {}),
        (IN_RINGS, {"ks": WIDE, "bit_ks": WIDE}),
        (IN_RINGS | {"N": 512, "n": 64, "bit_n": 64, "lwe_N": 64}, {"ks": WIDE, "bit_ks": WIDE}),
    ],
)
def test_every_shape_of_parameters(changed, new_parties, values, noise):
    parties, block = new_parties(changed(values, noise)), NIST_PLAINTEXT[:16]
    server = parties.server(NIST_KEY, "server")
    assert parties.enciphered(server, block) == oracle(NIST_KEY, modes.ECB(), block)


def test_unrolled_keys_are_shared_only_if_their_bodies_gadgets_agree(changed, new_parties):
    def server_key_bytes(body_base_log):
        tree = {"tree_pbs_base_log": 23, "tree_pbs_level": 1}
        values = UNROLLED | tree | {"tree_pbs_body_base_log": body_base_log}
        return (new_parties(changed(values)).folder / "server.key").stat().st_size

    assert server_key_bytes(20) > server_key_bytes(UNROLLED["pbs_body_base_log"])
