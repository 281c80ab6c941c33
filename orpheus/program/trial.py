"""A whole run on one machine, under throwaway keys, checked against the clear result."""

import json
import statistics
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from orpheus import _native
from orpheus.aes.client import KeyHolder
from orpheus.kernel import DEFAULT_SET
from orpheus.libraries.build import this_build
from orpheus.libraries.tfhe_formats import shipped_set
from orpheus.machines.build import Build
from orpheus.program.client import Client
from orpheus.program.compiled import Compiled
from orpheus.program.function import picked
from orpheus.program.ports import named, spelled
from orpheus.program.server import Server
from orpheus.program.source import Program
from orpheus.program.state_file import StateFile
from orpheus.progress import Progress

#: Stock bootstraps that are timed before the evaluation, and again after it.
_STOCK_RUNS = 9


@dataclass(frozen=True)
class Trial:
    inputs: dict[str, Any]
    #: As they were decrypted, and as the source gives them in the clear.
    outputs: dict[str, Any]
    expected: dict[str, Any]
    #: The evaluation alone.
    seconds: float
    threads: int
    #: One bootstrap of tfhe-rs's default set on one thread, timed around the evaluation.
    stock_pbs_ms: float
    #: Of the tfhe-rs that gave that time.
    build: Build = field(default_factory=this_build)

    @property
    def is_correct(self) -> bool:
        return self.outputs == self.expected

    @property
    def stock_bootstraps(self) -> float:
        return 1000 * self.seconds / self.stock_pbs_ms

    def to_json(self) -> dict[str, Any]:
        sides = {"inputs": self.inputs, "outputs": self.outputs, "expected": self.expected}
        return {
            **{side: {n: spelled(v) for n, v in values.items()} for side, values in sides.items()},
            "correct": self.is_correct,
            "seconds": self.seconds,
            "threads": self.threads,
            "stock_pbs_ms": self.stock_pbs_ms,
            "stock_bootstraps": self.stock_bootstraps,
            "build": self.build,
        }


@contextmanager
def throwaway_keys(
    compiled: Compiled, threads: int | None = None, seed: int | None = None
) -> Iterator[tuple[Client, Server, KeyHolder | None, Path]]:
    """In a private folder that goes with them."""
    with tempfile.TemporaryDirectory() as name:
        folder, engine, aes_key = Path(name), None, None
        if compiled.aes is not None:
            (folder / "aes.json").write_text(json.dumps(compiled.aes.parameters.to_json()))
            aes_key, public = folder / "aes-client.key", folder / "aes-server.key"
            engine = KeyHolder.generate(
                folder / "aes.json", aes_key, public, unchecked=True, insecure_seed=seed
            )
        keys = folder / "client.key", folder / "server.key"
        # They protect nothing, so the program is held to its own targets.
        client = Client.generate(
            compiled,
            *keys,
            aes_client_key=aes_key,
            security=compiled.targets.security,
            perr=f"2^{compiled.targets.log2_perr}",
            insecure_seed=seed,
        )
        yield client, Server(compiled, keys[1], threads=threads), engine, folder


def run_program(
    compiled: Compiled,
    inputs: Mapping[str, object] | None = None,
    *,
    function: str | None = None,
    threads: int | None = None,
    insecure_seed: int | None = None,
    progress: Progress | None = None,
) -> Trial:
    """Make keys, encrypt, evaluate and decrypt. An input that is not given is drawn at random.

    A transciphered input is encrypted under the AES engine's key directly, with no AES to undo.
    The state is among the inputs, and what is written to it among the outputs, as `new NAME`.
    """
    program = picked(compiled.functions, function).program
    drawn, is_given = program.given(inputs or {}, program.inputs)
    others = program.elements(program.random_inputs(insecure_seed))
    values = named(program.inputs, np.where(is_given, drawn, others).tolist())
    theirs = [port.name for port in program.inputs if port.transciphered]
    public = {port.name: values[port.name] for port in program.inputs if port.public}
    sent = {port.name: values[port.name] for port in program.sent if not port.transciphered}
    compiled = _starting_at(compiled, program, values)
    with throwaway_keys(compiled, threads, insecure_seed) as (client, server, engine, folder):
        records, state = None, folder / "state" if program.states else None
        client.encrypt(sent, folder / "inputs", function=function, insecure_seed=insecure_seed)
        if engine is not None and theirs:
            (folder / "clear").write_bytes(b"".join(values[name] for name in theirs))
            engine.encrypt(
                folder / "clear", records := folder / "records", insecure_seed=insecure_seed
            )
        stopwatch = _native.ShortintStopwatch([json.dumps(shipped_set(DEFAULT_SET))])
        stock = [stopwatch.bootstrap_ms(0) for _ in range(_STOCK_RUNS)]
        server.evaluate(
            folder / "inputs",
            folder / "results",
            function=function,
            public=public,
            state=state,
            transciphered=records,
            progress=progress,
        )
        stock += [stopwatch.bootstrap_ms(0) for _ in range(_STOCK_RUNS)]
        (outputs,) = client.decrypt(folder / "results", function=function)
        stored = StateFile.read(state).values if state and program.updates else {}
        for name, data in stored.items():
            outputs[f"new {name}"] = client.decrypt_state(name, data, function=function)
    expected, updated = program.call(values)
    expected |= {f"new {name}": value for name, value in updated.items()}
    times = server.seconds, server.threads, statistics.median(stock)
    return Trial(values, outputs, expected, *times)


def _starting_at(compiled: Compiled, program: Program, values: Mapping[str, object]) -> Compiled:
    """The same, with these values as the start of that function's state."""
    if not program.states:
        return compiled
    inputs = [
        port.model_copy(update={"default": spelled(values[port.name])}) if port.state else port
        for port in program.inputs
    ]
    new = replace(program, inputs=inputs)
    parts = tuple((new if own is program else own, mapping) for own, mapping in compiled.parts)
    return replace(compiled, parts=parts)
