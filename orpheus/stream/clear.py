"""The ciphers in the clear, which is all that a sending device needs."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from orpheus import _native
from orpheus.aes.openssl import key_in_file, printed_key, refuse_unless_raw, sized_bytes
from orpheus.aes.sealed import KeyLabel, Sealed, is_sealed, required, sealing
from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, Source, check_output, reading, writing
from orpheus.stream import ivs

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


def new_iv_bytes(cipher: str, iv: bytes | str) -> bytes:
    """An empty IV is nearly always an unset variable. Data that exists under one is still read."""
    if not iv or not (found := iv_bytes(cipher, iv)):
        raise InputError(f"the IV is empty: leave out --iv, or give {_WHOLE}")
    return found


def read_key(path: PathLike) -> bytes:
    """The key in a file of 16 raw bytes, or of 32 hexadecimal digits."""
    found = key_in_file(path)
    return key_bytes(printed_key(found) if isinstance(found, str) else found, f"the key in {path}")


def rotations(cipher: str, count: int) -> int:
    """What the server takes for `count` bytes of ciphertext, the warm-up included."""
    return _NATIVE[cipher].rotations(count)


def seal(cipher: str, key: bytes | str, plaintext: PathLike, output: PathLike) -> tuple[int, bytes]:
    """Encrypt a file under a random IV, which its header holds. Returns its bytes, and the IV."""
    native, key = _named(cipher), key_bytes(key)
    iv = ivs.drawn(key)
    check_output(output, plaintext)
    with (
        reading(plaintext) as source,
        writing(output) as sink,
        sealing(sink, cipher, key, iv) as body,
    ):
        return native.apply(False, key, iv, (source, body)), iv


def encrypt(
    cipher: str,
    key: bytes | str,
    iv: bytes | str,
    plaintext: PathLike,
    output: PathLike,
    *,
    raw: bool = False,
    record: PathLike | None = None,
) -> int:
    """`seal` under an IV of your own, and with `raw` without the header. Returns its bytes.

    The IV is entered in the file `record`, by default `.orpheus-ivs` beside the output. It is
    refused if it is there already for another plaintext, or if `seal` drew it.
    """
    native, key, iv = _named(cipher), key_bytes(key), new_iv_bytes(cipher, iv)
    record = ivs.record_beside(output) if record is None else Path(record)
    check_output(output, plaintext, record)
    with reading(plaintext) as source, writing(output) as sink:
        ivs.claim(record, cipher, key, iv, source)
        with nullcontext(sink) if raw else sealing(sink, cipher, key, iv) as body:
            return native.apply(False, key, iv, (source, body))


def decrypt(
    cipher: str, key: bytes | str, iv: bytes | str | None, ciphertext: PathLike, output: PathLike
) -> int:
    """The reverse of both, into a file for its owner alone. Only a raw file needs `iv`."""
    native, key = _named(cipher), key_bytes(key)
    check_output(output, ciphertext)
    with (
        opened(ciphertext, cipher, KeyLabel.of_key(key), iv) as (source, iv),
        writing(output, private=True) as sink,
    ):
        return native.apply(True, key, iv, (source, sink))


@contextmanager
def opened(
    ciphertext: PathLike, cipher: str, key: KeyLabel, iv: bytes | str | None
) -> Iterator[tuple[Source | Sealed, bytes]]:
    """The raw ciphertext and its IV, unless a header shows that they are not this key's."""
    given = None if iv is None else iv_bytes(cipher, iv)
    with reading(ciphertext) as source:
        if is_sealed(source):
            sealed = Sealed(source)
            sealed.refuse_unless(cipher, key, given)
            yield sealed, sealed.iv
        else:
            refuse_unless_raw(source, cipher.capitalize())
            yield source, required(given, source)


def _named(cipher: str) -> _native.StreamCipher:
    if cipher not in CIPHERS:
        raise InputError(f"the cipher is {' or '.join(CIPHERS)}, not {cipher!r}")
    return _NATIVE[cipher]
