"""The client, which holds the secrets, and the server, which holds none."""

from orpheus import _native
from orpheus.aes.client import KeyHolder
from orpheus.aes.compression import Compression
from orpheus.aes.files import PathLike, blaming, check_output, reading, writing
from orpheus.aes.openssl import refuse_unless_raw
from orpheus.aes.parameters import STREAMS
from orpheus.aes.server import thread_count
from orpheus.progress import Progress
from orpheus.stream.clear import iv_bytes, key_bytes


class Client(KeyHolder):
    """The client of a stream cipher. Its parameter set says which."""

    _FAMILY = STREAMS

    @property
    def cipher(self) -> str:
        with blaming(self._path):
            return _native.StreamCipher(self._native.parameters).name

    def encrypt_key(
        self,
        key: bytes | str,
        output: PathLike,
        *,
        iv: bytes | str | None = None,
        insecure_seed: int | None = None,
    ) -> None:
        """Encrypt the cipher's key for the server.

        Kreyvium's serves every IV. Transistor's is expanded with one `iv`, and serves no other.
        """
        key, iv = key_bytes(key), None if iv is None else iv_bytes(self.cipher, iv)
        check_output(output, self._path)
        with blaming(self._path), writing(output) as sink:
            _native.StreamKey.write(self._native, key, iv, sink, insecure_seed)


class Server:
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
        self._paths, count = (server_key, encrypted_key), thread_count(threads)
        with reading(encrypted_key) as source:
            self._key = _native.StreamKey(source)
            with reading(server_key) as keys:
                self._native = _native.AesServer(keys, count)
                self._cipher = _native.StreamCipher(self._native.parameters)
            self._key.check(self._native)
        self.cipher: str = self._cipher.name
        self.key_set: str = self._native.key_set
        self.compression = Compression.of_engine(self._native.parameters) if compress else None

    def transcipher(
        self,
        iv: bytes | str,
        ciphertext: PathLike,
        output: PathLike,
        *,
        progress: Progress | None = None,
    ) -> int:
        """Turn the output of `encrypt` into TFHE ciphertexts of its plaintext. Returns its bytes.

        Progress counts rotations.
        """
        iv = iv_bytes(self.cipher, iv)
        check_output(output, ciphertext, *self._paths)
        with reading(ciphertext) as source:
            refuse_unless_raw(source, self.cipher.capitalize())
            total = self._cipher.rotations(source.bytes_left or 0)
            steps = (lambda done: progress(done, max(done, total))) if progress else None
            log2_modulus = self.compression.log2_modulus if self.compression else None
            with writing(output) as sink:
                return self._key.transcipher(self._native, iv, (source, sink), log2_modulus, steps)
