"""The server: it computes AES under encryption, and never holds a secret."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from orpheus import _native, runtime
from orpheus.aes.compression import Compression
from orpheus.aes.openssl import Derivation, iv_bytes, skip_salt
from orpheus.aes.sealed import KeyLabel, Sealed, is_sealed
from orpheus.ciphers.rijndael import ROUNDS
from orpheus.runtime.files import (
    PathLike,
    Source,
    blaming,
    check_output,
    is_stored,
    reading,
    writing,
)

#: Called with the S-boxes done and the S-boxes in all.
Progress: TypeAlias = Callable[[int, int], None] | None


def over_blocks(
    progress: Progress, blocks: int | None, rounds: int = ROUNDS
) -> Callable[[int], None] | None:
    """A pipe has no known length, so its progress runs to the end of the current block."""
    if progress is None:
        return None
    sboxes = 16 * rounds
    return lambda done: progress(done, sboxes * max(blocks or 0, -(-done // sboxes)))


@contextmanager
def _ctr_data(
    ciphertext: PathLike, key: _native.AesEncryptedKey, iv: bytes | str | None, saltlen: int | None
) -> Iterator[tuple[Source | Sealed, bytes]]:
    """The raw ciphertext and its IV, unless something shows that they are not this key's."""
    given, label = None if iv is None else iv_bytes(iv), KeyLabel.of_encrypted(key)
    with reading(ciphertext) as source:
        if is_sealed(source):
            sealed = Sealed(source)
            sealed.refuse_unless(f"aes-{32 * (key.rounds - 6)}", label, given)
            yield sealed, sealed.iv
        else:
            derivation = Derivation.parse(label.derivation) if label.derivation else None
            yield source, skip_salt(source, derivation, given, saltlen)


def check_ciphertext(
    encrypted_key: PathLike, iv: bytes | str | None, ciphertext: PathLike, saltlen: int | None
) -> None:
    """Refuse what `Server.transcipher` would, before a `Server` loads and expands its keys."""
    if iv is not None:
        iv_bytes(iv)
    if is_stored(encrypted_key) and is_stored(ciphertext):
        with reading(encrypted_key) as source:
            key = _native.AesEncryptedKey(source)
        with _ctr_data(ciphertext, key, iv, saltlen):
            pass


class CipherServer(runtime.Server):
    """What the servers of AES and of the stream ciphers share."""

    def _load(self, compress: bool) -> None:
        parameters = self.native.parameters
        if compress:
            with blaming(self.path):
                self.native.check_compression()
        #: The modulus and the failure probability of its outputs, if they are compressed.
        self.compression = Compression.of_engine(parameters) if compress else None
        self._log2_modulus = self.compression.log2_modulus if self.compression else None


class Server(CipherServer):
    """A server key and an encrypted AES key, loaded once for any number of files.

    It works on all cores unless `threads` is given. `progress` follows the key expansion, if the
    client has left that to the server. With `compress`, its outputs are small, and can only be
    decrypted.
    """

    def __init__(
        self,
        server_key: PathLike,
        encrypted_key: PathLike,
        *,
        threads: int | None = None,
        progress: Progress = None,
        compress: bool = False,
    ) -> None:
        super().__init__(server_key, threads)
        self._paths = server_key, encrypted_key
        with reading(encrypted_key) as source:
            self._key = key = _native.AesEncryptedKey(source)
            self._load(compress)
            steps = (lambda done: progress(done, key.sboxes)) if progress else None
            self._round_keys = _native.AesRoundKeys(self.native, key, self._log2_modulus, steps)
        #: 10, 12 or 14, for AES-128, AES-192 or AES-256.
        self.rounds: int = key.rounds

    def transcipher(
        self,
        iv: bytes | str | None,
        ciphertext: PathLike,
        output: PathLike,
        *,
        saltlen: int | None = None,
        progress: Progress = None,
    ) -> int:
        """Turn an AES-CTR file into TFHE ciphertexts of its plaintext. Returns its bytes.

        `iv` is None for a file from `seal`. Otherwise it is the first counter block, as
        `openssl enc -iv` takes it. A file that starts with a salt needs `saltlen` too. It needs
        neither if its key was read from the output of `openssl enc -p`.
        """
        check_output(output, ciphertext, *self._paths)
        with _ctr_data(ciphertext, self._key, iv, saltlen) as (source, first):
            counter = int.from_bytes(first)
            size = source.bytes_left
            steps = over_blocks(progress, size and -(-size // 16), self.rounds)
            with writing(output) as sink:
                return self._round_keys.transcipher(counter, (source, sink), steps)

    def encrypt_blocks(
        self, ciphertexts: PathLike, output: PathLike, *, progress: Progress = None
    ) -> int:
        """Apply AES to each 16-byte block of a TFHE ciphertext file. Returns its bytes."""
        check_output(output, ciphertexts, *self._paths)
        with reading(ciphertexts) as source:
            blocks = None
            if source.bytes_left is not None:
                # A fault at the end of the file should not cost the minutes before it.
                blocks = self._round_keys.count_blocks(source)
                source.file.seek(0)
            with writing(output) as sink:
                steps = over_blocks(progress, blocks, self.rounds)
                return self._round_keys.encrypt_blocks((source, sink), steps)
