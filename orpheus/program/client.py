"""The client of a program, who makes the keys and alone can decrypt, and its other senders."""

import io
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError

from orpheus import _native, runtime
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import parse_perr
from orpheus.program.client_program import ClientProgram
from orpheus.program.compiled import Compiled
from orpheus.program.function import ClientFunction, picked, state_text
from orpheus.program.ports import named
from orpheus.program.transciphered import AesOutput
from orpheus.runtime.files import (
    PathLike,
    Sink,
    Source,
    blaming,
    check_apart,
    check_new_key,
    check_output,
    reading,
    writing,
)
from orpheus.security import SecurityLevel
from orpheus.storage.secrets import PUBLIC_KEY

Runs = Mapping[str, object] | Iterable[Mapping[str, object]]


class Request(NamedTuple):
    """One sender's inputs, checked and not yet encrypted."""

    function: ClientFunction
    is_given: list[bool]
    runs: list[list[int]]
    #: The inputs that other senders must give, whole or in part.
    left_out: list[str]

    @classmethod
    def of(cls, function: ClientFunction, runs: Runs) -> Self:
        program, rows = function.program, []
        ports = [port for port in program.inputs if not port.transciphered]
        for number, values in enumerate([runs] if isinstance(runs, Mapping) else runs, 1):
            try:
                rows.append(program.given(values, ports))
                if not np.array_equal(rows[-1][1], rows[0][1]):
                    raise InputError("it gives other inputs than run 1: give each run the same")
            except InputError as error:
                raise InputError(f"{'' if runs is values else f'run {number}: '}{error}") from None
        if not rows:
            raise InputError("there is no run to encrypt: give the inputs of at least one")
        if not (is_given := rows[0][1]).any():
            program.refuse_if_missing(is_given, ports)
        left_out = [port.name for port in program.missing(is_given, ports)]
        return cls(function, is_given.tolist(), [row.tolist() for row, _ in rows], left_out)


class _Encrypting:
    compiled: Compiled | ClientProgram
    path: Path

    @property
    def _key(self) -> _native.Client | _native.ProgramPublicKey:
        raise NotImplementedError

    def encrypt(
        self,
        runs: Runs | Request,
        output: PathLike,
        *,
        function: str | None = None,
        insecure_seed: int | None = None,
    ) -> int:
        """Encrypt the inputs of one run, or of several. Returns how many runs there are.

        They may be some of the inputs only, or parts of an array such as `bids[3]`.
        """
        request = self._checked(runs, function)
        check_output(output, self.path)
        with writing(output) as sink:
            self._write(request, sink, insecure_seed)
        return len(request.runs)

    def request(
        self, runs: Runs, *, function: str | None = None, insecure_seed: int | None = None
    ) -> bytes:
        """The same as bytes, for `Server.call`."""
        self._write(self._checked(runs, function), sink := io.BytesIO(), insecure_seed)
        return sink.getvalue()

    def _checked(self, runs: Runs | Request, function: str | None) -> Request:
        self.compiled.refuse_if_biased()
        if isinstance(runs, Request):
            return runs
        return Request.of(self.compiled.client_function(function), runs)

    def _write(self, request: Request, sink: Sink | io.BytesIO, seed: int | None) -> None:
        request.function.protocol.encrypt(self._key, request.is_given, request.runs, sink, seed)


class Sender(_Encrypting):
    """The holder of a program's public key, who can encrypt and not decrypt."""

    def __init__(self, compiled: Compiled | ClientProgram, public_key: PathLike) -> None:
        self.compiled, self.path = compiled, Path(public_key)
        with reading(public_key) as source:
            self._public = compiled.protocol.read_public_key(source)

    @property
    def _key(self) -> _native.ProgramPublicKey:
        return self._public


class Client(_Encrypting, runtime.Client):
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
        public_key: PathLike | None = None,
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

        def check(path: Path) -> None:
            check_new_key(path, replace)
            check_output(path, replaces=PUBLIC_KEY)

        with ExitStack() as stack:
            if public_key is not None:
                _refuse_without_public_key(compiled)
                check_apart(Path(public_key), client_key, server_key)
                sink = stack.enter_context(writing(public_key, check=check))
            client = cls._generate(
                plan,
                client_key,
                server_key,
                imported=_cipher_client(compiled, aes_client_key),
                replace=replace,
                insecure_seed=insecure_seed,
            )
            client.compiled = compiled
            if public_key is not None:
                sink.write(_native.ProgramPublicKey(client.native, insecure_seed).to_bytes())
        return client

    def decrypt(
        self, results: PathLike | bytes, *, function: str | None = None
    ) -> list[dict[str, Any]]:
        """The outputs of each run, from a file or from the bytes of a reply."""
        own = self.compiled.client_function(function)
        outputs = own.program.outputs
        with ExitStack() as stack:
            source: Source | io.BytesIO
            if isinstance(results, bytes):
                stack.enter_context(blaming("the reply"))
                source = io.BytesIO(results)
            else:
                source = stack.enter_context(reading(results))
            runs = own.protocol.decrypt(self.native, source, sum(port.size for port in outputs))
        return [named(outputs, run) for run in runs]

    def decrypt_state(self, name: str, data: bytes, *, function: str | None = None) -> Any:
        """A value of the state. It takes the whole program, since a client's file has no state."""
        if not isinstance(self.compiled, Compiled):
            raise InputError("a client's file has no state: have a function output the value")
        own = picked(self.compiled.functions, function)
        for port in (port for port in own.program.states if port.name == name):
            with blaming(f"state `{name}`"):
                shape = state_text(port), port.size
                bits = own.executable.protocol.decrypt_state(self.native, data, *shape)
            return port.value([*map(int, bits)])
        raise InputError(f"{own.program.name} has no state `{name}`")

    @property
    def _key(self) -> _native.Client:
        return self.native


def _refuse_without_public_key(compiled: Compiled | ClientProgram) -> None:
    if "public" not in compiled.parameters.noise:
        raise InputError(
            "these parameters have no public key. If the program is from an earlier release, "
            "compile it again. Otherwise its sums are too wide for one: allow all methods"
        )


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
