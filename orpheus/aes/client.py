"""The client: it makes the keys, and alone can decrypt."""

from pathlib import Path
from typing import Literal, Self

from orpheus import _native, runtime
from orpheus.aes.compression import Compression
from orpheus.aes.levels import DEFAULT_PERR, KeyLevels
from orpheus.aes.openssl import DerivedKey, key_bytes
from orpheus.aes.parameters import AES, ANY_CIPHER, engine_file, is_shipped
from orpheus.errors import InputError
from orpheus.parameters.targets import parse_perr
from orpheus.runtime.files import (
    PathLike,
    blaming,
    check_output,
    reading,
    same_file,
    writing,
)
from orpheus.security.levels import DEFAULT_BITS

Expansion = Literal["client", "server"]


def is_by_server(expansion: str) -> bool:
    if expansion not in ("client", "server"):
        raise InputError(f"round keys are expanded by the client or the server, not {expansion!r}")
    return expansion == "server"


class KeyHolder(runtime.Client):
    """The holder of a client key file, for any of the ciphers."""

    _FAMILY = ANY_CIPHER

    @classmethod
    def generate(
        cls,
        parameters: PathLike,
        client_key: PathLike,
        server_key: PathLike,
        *,
        security: str | float = DEFAULT_BITS,
        perr: str | float | None = None,
        unchecked: bool = False,
        replace: bool = False,
        insecure_seed: int | None = None,
    ) -> Self:
        """Write a new client key, readable by its owner alone, and the server key for it.

        `parameters` is a parameter file or a shipped set's name. Unless `unchecked`, it must be for
        the cipher, pass the audit, and meet `security` and `perr`, whatever its own targets are.
        `perr` is 2^-128 if not given, but a shipped set's name states its own. Existing keys are
        kept, unless `replace`.
        """
        if perr is None and not is_shipped(parameters, cls._FAMILY):
            perr = DEFAULT_PERR
        for path in map(Path, (client_key, server_key)):
            if same_file(path, Path(parameters)):
                raise InputError(f"{path} is the parameter file: give the key another name")

        def plan() -> _native.KeyPlan:
            text = engine_file(parameters, unchecked, cls._FAMILY)
            if not unchecked:
                levels = KeyLevels.of_engine(text)
                levels.refuse_under(security, str(parameters))
                if perr is not None:
                    levels.refuse_failures_over(parse_perr(perr), str(parameters))
            return _native.AesParameters(text).plan

        return cls._generate(
            plan, client_key, server_key, replace=replace, insecure_seed=insecure_seed
        )

    @property
    def levels(self) -> KeyLevels:
        """The security and the failure probability of this key set."""
        return KeyLevels.of_engine(self.native.parameters)

    @property
    def compression(self) -> Compression:
        """How a server compresses its replies under this key set."""
        return Compression.of_engine(self.native.parameters)

    def encrypt(
        self, plaintext: PathLike, output: PathLike, *, insecure_seed: int | None = None
    ) -> int:
        """Encrypt a file directly under TFHE, for `Server.encrypt_blocks`. Returns its bytes."""
        check_output(output, self.path, plaintext)
        with reading(plaintext) as source, writing(output) as sink:
            return self.native.encrypt(source, sink, insecure_seed)

    def decrypt(self, ciphertexts: PathLike, output: PathLike) -> int:
        """Decrypt TFHE ciphertexts, compressed or not, into a file for its owner alone.

        Returns the count of bytes.
        """
        check_output(output, self.path, ciphertexts)
        with reading(ciphertexts) as source, writing(output, private=True) as sink:
            return self.native.decrypt(source, sink)


class Client(KeyHolder):
    """The client of AES."""

    _FAMILY = AES

    def encrypt_key(
        self,
        aes_key: bytes | str,
        output: PathLike,
        *,
        expansion: Expansion = "client",
        insecure_seed: int | None = None,
    ) -> None:
        """Encrypt an AES key for the server: its round keys, or the key alone to expand.

        A key of 16, 24 or 32 bytes chooses AES-128, AES-192 or AES-256.
        """
        key, by_server = key_bytes(aes_key), is_by_server(expansion)
        derivation = str(aes_key.derivation) if isinstance(aes_key, DerivedKey) else None
        check_output(output, self.path)
        with blaming(self.path), writing(output) as sink:
            _native.AesEncryptedKey.write(
                self.native, key, derivation, by_server, sink, insecure_seed
            )
