"""The client's tfhe-rs key: what a conversion leads to, and what decrypts its `FheUint8` values."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from orpheus import _native
from orpheus.aes.levels import KeyLevels
from orpheus.errors import InputError
from orpheus.runtime.files import PathLike, check_new_key, check_output, reading, same_file, writing
from orpheus.storage.secrets import TFHE_SERVER_KEY


class TfheKey:
    """The holder of a `tfhe::ClientKey` in a file from `safe_serialize`, whoever made it."""

    def __init__(self, tfhe_key: PathLike) -> None:
        self._path = Path(tfhe_key)
        with reading(tfhe_key) as source:
            self._native = _native.TfheClientKey(source)

    @classmethod
    def generate(
        cls, tfhe_key: PathLike, *, server_key: PathLike | None = None, replace: bool = False
    ) -> Self:
        """Write a new key on tfhe-rs's default parameters, readable by its owner alone.

        `server_key` gets its `tfhe::CompressedServerKey`, with which a tfhe-rs program computes on
        the values. Existing keys are kept, unless `replace`.
        """
        if server_key is not None and same_file(Path(tfhe_key), Path(server_key)):
            raise InputError("the tfhe-rs key and its server key need different paths")

        def check(path: Path) -> None:
            check_new_key(path, replace)
            # Even on request, a key replaces no key but one of its own kind.
            if path != Path(tfhe_key):
                check_output(path, replaces=TFHE_SERVER_KEY)
            elif not _is_tfhe_key(path):
                check_output(path)

        key = cls.__new__(cls)
        key._path, key._native = Path(tfhe_key), _native.TfheClientKey.generate()
        # Both names are held until both keys are whole, so two runs cannot mix or replace them.
        with ExitStack() as files:
            secret = files.enter_context(writing(tfhe_key, private=True, check=check))
            if server_key is not None:
                public = files.enter_context(writing(server_key, check=check))
                public.write(key._native.server_key_bytes())
            secret.write(key._native.client_key_bytes())
        return key

    @property
    def levels(self) -> KeyLevels:
        """The security and the failure probability of this key's parameters."""
        return KeyLevels.of_tfhe_key(self._native)

    def decrypt(self, values: PathLike, output: PathLike, *, count: int | None = None) -> int:
        """Decrypt `FheUint8` values into a file for its owner alone. Returns their count.

        A conversion's output must be whole, and no file may be empty, unless `count` says how
        many values there are.
        """
        check_output(output, self._path, values)
        with reading(values) as source, writing(output, private=True) as sink:
            if source.look_ahead(len(_native.MAGIC)) == _native.MAGIC:
                raise InputError(
                    f"{values} is a file of the AES engine, not FheUint8 values: "
                    "`orpheus aes decrypt` reads its ciphertexts"
                )
            found, is_cut = self._native.decrypt(source, sink)
            if count is None and (is_cut or not found):
                raise InputError(
                    f"{values} is cut short after {found} values: copy it again, or add "
                    f"--count {found} if that is all of them"
                )
            if count not in (None, found):
                raise InputError(f"{values} holds {found} values, not {count}: copy it again")
            return found


def _is_tfhe_key(path: Path) -> bool:
    try:
        TfheKey(path)
    except InputError:
        return False
    return True
