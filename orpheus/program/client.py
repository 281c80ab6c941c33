"""The client of a program: it makes the keys, and alone can decrypt."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import ValidationError

from orpheus import _native, runtime
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import parse_perr
from orpheus.program.client_program import ClientProgram
from orpheus.program.compiled import Compiled
from orpheus.program.ports import named
from orpheus.program.transciphered import AesOutput
from orpheus.runtime.files import PathLike, check_output, reading, writing
from orpheus.security import SecurityLevel


class Client(runtime.Client):
    """The holder of a program's client key file."""

    def __init__(self, compiled: Compiled | ClientProgram, client_key: PathLike) -> None:
        super().__init__(client_key, compiled.protocol)
        self.compiled = compiled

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

        def plan() -> _native.KeyPlan:
            compiled.refuse_unless(*wanted)
            return compiled.protocol.plan

        client = cls._generate(
            plan,
            client_key,
            server_key,
            imported=_cipher_client(compiled, aes_client_key),
            replace=replace,
            insecure_seed=insecure_seed,
        )
        client.compiled = compiled
        return client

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
        check_output(output, self.path)
        with writing(output) as sink:
            self.compiled.protocol.encrypt(self.native, elements, sink, insecure_seed)
        return len(elements)

    def decrypt(self, results: PathLike) -> list[dict[str, Any]]:
        """The outputs of each run."""
        with reading(results) as source:
            runs = self.compiled.protocol.decrypt(self.native, source)
        return [named(self.compiled.outputs, run) for run in runs]


def _cipher_client(
    compiled: Compiled | ClientProgram, path: PathLike | None
) -> runtime.Client | None:
    wanted = compiled.aes
    if wanted is None:
        if path is not None:
            raise InputError("the program reads no transciphered input: leave out --aes-client-key")
        return None
    if path is None:
        raise InputError("the program reads transciphered inputs: add --aes-client-key FILE")
    client = runtime.Client(path)
    try:
        found = AesOutput.of(ParameterFile.model_validate_json(client.native.parameters))
    except (InputError, ValidationError):
        found = None
    if found is None or found.dimension != wanted.dimension or found.log2_sigma > wanted.log2_sigma:
        raise InputError(
            f"{path} gives other ciphertexts than the program was compiled for: compile it with "
            "--aes-parameters and the set of that key"
        )
    return client
