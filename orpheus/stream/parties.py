"""The client, which holds the secrets, and the server, which holds none."""

from orpheus import _native
from orpheus.aes.client import KeyHolder
from orpheus.aes.parameters import STREAMS
from orpheus.aes.sealed import KeyLabel
from orpheus.aes.server import CipherServer
from orpheus.progress import Progress
from orpheus.runtime.files import PathLike, blaming, check_output, reading, writing
from orpheus.stream.clear import key_bytes, new_iv_bytes, opened


class Client(KeyHolder):
    """The client of a stream cipher. Its parameter set says which."""

    _FAMILY = STREAMS

    @property
    def cipher(self) -> str:
        with blaming(self.path):
            return _native.StreamCipher(self.native.parameters).name

    def encrypt_key(
        self,
        key: bytes | str,
        output: PathLike,
        *,
        ciphertext: PathLike | None = None,
        iv: bytes | str | None = None,
        insecure_seed: int | None = None,
    ) -> None:
        """Encrypt the cipher's key for the server.

        Kreyvium's serves every IV. Transistor's is expanded with one, and serves no other: that in
        the header of `ciphertext`, or `iv`.
        """
        key, iv = key_bytes(key), None if iv is None else new_iv_bytes(self.cipher, iv)
        check_output(output, self.path)
        if ciphertext is not None:
            check_output(output, ciphertext)
            with opened(ciphertext, self.cipher, KeyLabel.of_key(key), iv) as (_, found):
                iv = found
        with blaming(self.path), writing(output) as sink:
            _native.StreamKey.write(self.native, key, iv, sink, insecure_seed)


class Server(CipherServer):
    """A server key and an encrypted key, loaded once for any number of files.

    It works on all cores unless `threads` is given. With `compress`, its outputs are small, and can
    only be decrypted.
    """

    def __init__(
        self,
        server_key: PathLike,
        encrypted_key: PathLike,
        *,
        threads: int | None = None,
        compress: bool = False,
    ) -> None:
        super().__init__(server_key, threads)
        self._paths = server_key, encrypted_key
        with reading(encrypted_key) as source:
            self._key = _native.StreamKey(source)
            self._load(compress)
            with blaming(server_key):
                self._cipher = _native.StreamCipher(self.native.parameters)
            self._key.check(self.native)
        self.cipher: str = self._cipher.name

    def transcipher(
        self,
        iv: bytes | str | None,
        ciphertext: PathLike,
        output: PathLike,
        *,
        progress: Progress | None = None,
    ) -> int:
        """Turn the output of `seal` into TFHE ciphertexts of its plaintext. Returns its bytes.

        Only a file without a header needs `iv`. Progress counts rotations.
        """
        check_output(output, ciphertext, *self._paths)
        with opened(ciphertext, self.cipher, KeyLabel.of_encrypted(self._key), iv) as (source, iv):
            total = self._cipher.rotations(source.bytes_left or 0)
            steps = (lambda done: progress(done, max(done, total))) if progress else None
            with writing(output) as sink:
                return self._key.transcipher(
                    self.native, iv, (source, sink), self._log2_modulus, steps
                )
