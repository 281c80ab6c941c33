"""The ciphers in the clear, which is all that a sending device needs."""

from orpheus import _native
from orpheus.aes.files import PathLike, check_output, reading, writing
from orpheus.aes.openssl import key_in_file, sized_bytes
from orpheus.errors import InputError

_NATIVE = {
    each.name: each for each in (_native.StreamCipher.KREYVIUM, _native.StreamCipher.TRANSISTOR)
}
CIPHERS = tuple(_NATIVE)
_WHOLE = "16 bytes or 32 hexadecimal digits"


def key_bytes(key: bytes | str, what: str = "the key") -> bytes:
    return sized_bytes(key, what, {16}, _WHOLE)


def iv_bytes(cipher: str, iv: bytes | str) -> bytes:
    if cipher == "transistor":
        return sized_bytes(iv, "the IV", range(17), f"at most {_WHOLE}")
    return sized_bytes(iv, "the IV", {16}, _WHOLE)


def read_key(path: PathLike) -> bytes:
    """The key in a file of 16 raw bytes, or of 32 hexadecimal digits."""
    return key_bytes(key_in_file(path), f"the key in {path}")


def rotations(cipher: str, count: int) -> int:
    """What the server takes for `count` bytes of ciphertext, the warm-up included."""
    return _NATIVE[cipher].rotations(count)


def encrypt(
    cipher: str, key: bytes | str, iv: bytes | str, plaintext: PathLike, output: PathLike
) -> int:
    """Returns the plaintext's bytes. Never use an IV twice under one key."""
    return _apply(cipher, key, iv, (plaintext, output), decrypts=False)


def decrypt(
    cipher: str, key: bytes | str, iv: bytes | str, ciphertext: PathLike, output: PathLike
) -> int:
    """The reverse of `encrypt`, into a file for its owner alone."""
    return _apply(cipher, key, iv, (ciphertext, output), decrypts=True)


def _apply(
    cipher: str, key: bytes | str, iv: bytes | str, paths: tuple[PathLike, PathLike], decrypts: bool
) -> int:
    if cipher not in CIPHERS:
        raise InputError(f"the cipher is {' or '.join(CIPHERS)}, not {cipher!r}")
    key, iv = key_bytes(key), iv_bytes(cipher, iv)
    check_output(paths[1], paths[0])
    with reading(paths[0]) as source, writing(paths[1], private=decrypts) as sink:
        return _NATIVE[cipher].apply(decrypts, key, iv, (source, sink))
