"""The client of a program: it makes the keys, and alone can decrypt."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from orpheus import _native
from orpheus.aes.files import PathLike, check_output, reading, writing, writing_keys
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import parse_perr
from orpheus.program.client_program import ClientProgram
from orpheus.program.compiled import Compiled
from orpheus.program.ports import named
from orpheus.program.transciphered import AesOutput
from orpheus.security import SecurityLevel


class Client:
    """The holder of a program's client key file.

    Randomness comes from the system. `insecure_seed` replaces it, for tests only.
    """

    def __init__(self, compiled: Compiled | ClientProgram, client_key: PathLike) -> None:
        self.compiled, self._path = compiled, Path(client_key)
        with reading(client_key) as source:
            self.native = _native.ProgramClient(compiled.protocol, source)

    @classmethod
    def generate(
        cls,
        compiled: Compiled | ClientProgram,
        client_key: PathLike,
        server_key: PathLike,
        *,
        aes_client_key: PathLike | None = None,
        security: str | float = 128,
        perr: str | float = "2^-128",
        replace: bool = False,
        insecure_seed: int | None = None,
    ) -> Self:
        """Write a new client key, readable by its owner alone, and the server key for it.

        Raises NegativeAnswer unless the program has this `security`, and fails at most `perr` a
        bootstrap. A program with transciphered inputs needs the AES engine's client key. Existing
        keys are kept, unless `replace`.
        """
        wanted = SecurityLevel.parse(security).bits, parse_perr(perr)
        aes = _aes_client(compiled, aes_client_key)
        others = [] if aes_client_key is None else [aes_client_key]
        client = cls.__new__(cls)
        client.compiled, client._path = compiled, Path(client_key)
        with writing_keys(client_key, server_key, *others, replace=replace) as sinks:
            compiled.refuse_unless(*wanted)
            protocol = compiled.protocol
            client.native = _native.ProgramClient.generate(protocol, aes, sinks, insecure_seed)
        return client

    @property
    def key_set(self) -> str:
        """The name that all files of one key generation share."""
        return self.native.key_set

    def encrypt(
        self,
        runs: Mapping[str, object] | Iterable[Mapping[str, object]],
        output: PathLike,
        *,
        insecure_seed: int | None = None,
    ) -> int:
        """Encrypt the inputs of one run, or of several. Returns how many runs there are."""
        self.compiled.refuse_if_biased()
        elements = []
        for number, values in enumerate([runs] if isinstance(runs, Mapping) else runs, 1):
            try:
                elements.append(self.compiled.program.elements(values, by_client=True))
            except InputError as error:
                raise InputError(f"{'' if runs is values else f'run {number}: '}{error}") from None
        if not elements:
            raise InputError("there is no run to encrypt: give the inputs of at least one")
        check_output(output, self._path)
        with writing(output) as sink:
            self.native.encrypt(elements, sink, insecure_seed)
        return len(elements)

    def decrypt(self, results: PathLike) -> list[dict[str, Any]]:
        """The outputs of each run."""
        with reading(results) as source:
            return [named(self.compiled.outputs, run) for run in self.native.decrypt(source)]


def _aes_client(
    compiled: Compiled | ClientProgram, path: PathLike | None
) -> _native.AesClient | None:
    wanted = compiled.aes
    if wanted is None:
        if path is not None:
            raise InputError("the program reads no transciphered input: leave out --aes-client-key")
        return None
    if path is None:
        raise InputError("the program reads transciphered inputs: add --aes-client-key FILE")
    with reading(path) as source:
        client = _native.AesClient(source)
    try:
        found = AesOutput.of(ParameterFile.model_validate_json(client.parameters))
    except (InputError, ValidationError):
        found = None
    if found is None or found.dimension != wanted.dimension or found.log2_sigma > wanted.log2_sigma:
        raise InputError(
            f"{path} gives other ciphertexts than the program was compiled for: compile it with "
            "--aes-parameters and the set of that key"
        )
    return client
