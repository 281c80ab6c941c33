"""The Rust side, built from native/binding. Batches go in as arrays and come back as bytes."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

_Words = NDArray[np.uint64]
_Reals = NDArray[np.float64]
_Noise = tuple[str, float]
_Recipe = tuple[_Words, _Words, _Noise, int]

TFHE_VERSION: str
BUILD: Literal["tuned", "portable"]
#: Rises whenever the kernel's speed changes.
KERNEL_REVISION: int

class KeyswitchKey:
    def __init__(
        self,
        dimensions: tuple[int, int],
        gadget: tuple[int, int],
        log2_q: int,
        recipe: _Recipe | None,
        kernel: bool = False,
    ) -> None: ...
    def apply(self, inputs: _Words, parallel: bool) -> bytes: ...

class BootstrapKey:
    def __init__(
        self,
        dimensions: tuple[int, int, int],
        gadget: tuple[int, int],
        log2_q: int,
        grouping: int,
        recipe: _Recipe | None,
        kernel: bool = False,
        unrolling: tuple[int, int, tuple[int, int]] | None = None,
    ) -> None: ...
    def rotate(self, inputs: _Words, accumulators: _Words, parallel: bool) -> bytes: ...

def switch_modulus(inputs: _Words, dimension: int, log2_modulus: int, centered: bool) -> bytes: ...
def grouped_phases(inputs: _Words, secret: _Words, log2_modulus: int, grouping: int) -> bytes: ...
def fft_plans() -> list[str]: ...
def pin_fft_plans(plan: str | None = None) -> None: ...
def thread_count() -> int: ...
def cheapest_choices_in_grid(
    gadgets: list[int],
    terms: list[tuple[int, int, _Reals, _Reals]],
    limits: _Reals,
    cells: list[tuple[int, int, int]],
    count: int,
) -> list[list[tuple[float, list[int]]]]: ...
def shipped_sets() -> list[tuple[str, str]]: ...
def shipped_parts() -> list[tuple[str, str]]: ...
def encrypt_with_public_key(
    secret: _Words, noise: _Noise, plaintexts: _Words, seeds: tuple[int, int]
) -> bytes: ...

class ListPackingKey:
    def __init__(
        self, dimensions: tuple[int, int, int], gadget: tuple[int, int], recipe: _Recipe | None
    ) -> None: ...
    def apply(self, inputs: _Words, parallel: bool) -> bytes: ...
    def pack(self, inputs: _Words) -> bytes: ...

def check_every_message(tfhe_json: str) -> tuple[int, int]: ...

class ShortintStopwatch:
    def __init__(self, tfhe_jsons: list[str]) -> None: ...
    def bootstrap_ms(self, index: int) -> float: ...

_Layout = tuple[int, int, bool]

def whole_windows(layout: _Layout) -> list[tuple[int, int, int]]: ...

class MultiValue:
    accumulator_constant: int
    factors: list[list[int]]
    def __init__(
        self, layout: _Layout, tables: Sequence[Sequence[int]], output_modulus: int
    ) -> None: ...
    def extract(self, rotated: _Words, rank: int) -> bytes: ...

class PackingKey:
    def __init__(
        self, dimensions: tuple[int, int, int], gadget: tuple[int, int], recipe: _Recipe | None
    ) -> None: ...
    def pack(
        self, layout: _Layout, inputs: _Words, tables: int, entries: int, parallel: bool
    ) -> bytes: ...

class _Source(Protocol):
    def read(self, size: int, /) -> bytes: ...

class _Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...

_Steps = Callable[[int], None] | None

class FileError(Exception): ...
class WrongOutput(Exception): ...
class KeyPlan: ...

MAGIC: bytes

class Client:
    parameters: str
    key_set: str
    def __init__(self, source: _Source) -> None: ...
    @staticmethod
    def generate(
        plan: KeyPlan, imported: Client | None, keys: tuple[_Sink, _Sink], seed: int | None
    ) -> Client: ...
    def encrypt(self, source: _Source, sink: _Sink, seed: int | None) -> int: ...
    def decrypt(self, source: _Source, sink: _Sink) -> int: ...

class Server:
    parameters: str
    key_set: str
    def __init__(self, source: _Source, threads: int) -> None: ...
    def check_compression(self) -> None: ...

class AesParameters:
    PATTERNS: list[str]
    STREAM_PATTERNS: list[str]
    plan: KeyPlan
    compression: tuple[int, int, int, int]
    def __init__(self, json: str) -> None: ...
    def bench(
        self, ctr: bool, blocks: int, threads: int, progress: _Steps
    ) -> tuple[float, float, float, float, int]: ...
    def probe_noise(
        self, by_server: bool, blocks: int, seed: int | None, progress: _Steps
    ) -> dict[str, list[float]]: ...

def cipher_sums(name: str) -> tuple[list[dict[int, int]], list[dict[int, int]]]: ...
def aes_ctr(key: bytes, counter: int, files: tuple[_Source, _Sink]) -> int: ...
def key_check(key: bytes) -> bytes: ...

class AesEncryptedKey:
    label: str
    rounds: int
    sboxes: int
    def __init__(self, source: _Source) -> None: ...
    @staticmethod
    def write(
        client: Client,
        key: bytes,
        derivation: str | None,
        by_server: bool,
        sink: _Sink,
        seed: int | None,
    ) -> None: ...

class AesRoundKeys:
    def __init__(
        self, server: Server, key: AesEncryptedKey, log2_modulus: int | None, progress: _Steps
    ) -> None: ...
    def count_blocks(self, source: _Source) -> int: ...
    def transcipher(self, counter: int, files: tuple[_Source, _Sink], progress: _Steps) -> int: ...
    def encrypt_blocks(self, files: tuple[_Source, _Sink], progress: _Steps) -> int: ...

class TfheClientKey:
    moduli: tuple[int, int]
    bootstrap: tuple[int, int, int, int, int, float]
    parameters_json: str
    other_keys: list[str]
    def __init__(self, source: _Source) -> None: ...
    @staticmethod
    def generate() -> TfheClientKey: ...
    def client_key_bytes(self) -> bytes: ...
    def server_key_bytes(self) -> bytes: ...
    def decrypt(self, source: _Source, sink: _Sink) -> tuple[int, bool]: ...
    def write_conversion_key(
        self, parameters: str, engine: Client, sink: _Sink, seed: int | None
    ) -> None: ...

class AesConverter:
    key_set: str
    def __init__(self, source: _Source, threads: int) -> None: ...
    def count_bytes(self, source: _Source) -> int: ...
    def convert(self, source: _Source, sink: _Sink, progress: _Steps) -> int: ...

class RingKey:
    def __init__(
        self,
        purpose: str,
        dimensions: tuple[int, int, int],
        gadget: tuple[int, int],
        recipe: _Recipe | None,
    ) -> None: ...
    def apply(
        self,
        inputs: _Words,
        parallel: bool,
        selector: tuple[int, int] = (1, 1),
        together: int = 1,
        zero: _Words | None = None,
    ) -> bytes: ...
    def pack(
        self, layout: _Layout, inputs: _Words, tables: int, entries: int, parallel: bool
    ) -> bytes: ...
    def pack_densely(self, inputs: _Words, parallel: bool) -> bytes: ...

class GadgetMatrices:
    def __init__(
        self, dimensions: tuple[int, int, int], gadget: tuple[int, int], rows: _Words
    ) -> None: ...
    def product(self, index: int, inputs: _Words, parallel: bool) -> bytes: ...

def cmux_look_up(
    shape: tuple[int, int, int],
    selector: tuple[int, int],
    ggsws: _Words,
    indices: _Words,
    tables: _Words,
    parallel: bool,
) -> bytes: ...

class StreamCipher:
    KREYVIUM: StreamCipher
    TRANSISTOR: StreamCipher
    name: str
    def __init__(self, json: str) -> None: ...
    def rotations(self, bytes: int) -> int: ...
    def apply(self, decrypts: bool, key: bytes, iv: bytes, files: tuple[_Source, _Sink]) -> int: ...

class StreamKey:
    label: str
    def __init__(self, source: _Source) -> None: ...
    @staticmethod
    def write(
        client: Client, key: bytes, iv: bytes | None, sink: _Sink, seed: int | None
    ) -> None: ...
    def check(self, server: Server) -> None: ...
    def transcipher(
        self,
        server: Server,
        iv: bytes,
        files: tuple[_Source, _Sink],
        log2_modulus: int | None,
        progress: _Steps,
    ) -> int: ...

def stream_trial(
    parameters: AesParameters, bytes: int, threads: int, seed: int | None
) -> tuple[float, float, dict[str, list[float]]]: ...

class KernelLaps:
    ms: list[float]
    checked: int
    wrong: int

class KernelRace:
    tfhe_rs: KernelLaps
    single: KernelLaps
    batch: KernelLaps
    instruction_set: str
    conversion_seconds: float
    key_bytes: int
    rotation_multiply_adds: float
    multiply_adds_a_second: float
    bytes_read_a_second: float

def race_kernel(
    tfhe_json: str,
    batch: int,
    rounds: int,
    progress: Callable[[int, int], None],
    unrolling: tuple[int, int, tuple[int, int]] | None = None,
) -> KernelRace: ...

class ProgramSource:
    nodes: int
    input_ranges: list[tuple[int, int]]
    output_ranges: list[tuple[int, int]]
    roles: list[list[int]]
    def __init__(
        self,
        words: bytes,
        labels: list[int],
        tables: list[tuple[int, ...]],
        outputs: list[int],
        transciphered: list[int],
        roles: tuple[list[int], list[int], int],
    ) -> None: ...
    def evaluate(self, inputs: list[int]) -> list[int]: ...
    def label(self, node: int) -> tuple[int, bool]: ...
    def map(
        self,
        method: str,
        most_bootstraps: int = ...,
        keeps_parameters: bool = ...,
        interface: ProgramInterface | None = ...,
    ) -> list[ProgramMapping]: ...

def gadget_weights(
    values: list[bool], modulus: int, steps: int
) -> tuple[bool, list[int] | None]: ...

class ProgramWork:
    rotations: list[tuple[tuple[int, bool], int]]
    passes: int
    selects: int
    reads: list[tuple[int, int]]
    packs: list[tuple[int, int]]

class ProgramInterface:
    source: ProgramSource
    def __init__(self, data: bytes, /, version: int) -> None: ...
    def to_bytes(self) -> bytes: ...
    def suits(self, source: ProgramSource) -> bool: ...

class ProgramMapping:
    source: ProgramSource
    interface: ProgramInterface
    rotations: int
    encrypted_outputs: int
    has_selectors: bool
    fraction_bits: int
    def __init__(self, data: bytes, /, version: int) -> None: ...
    def to_bytes(self, version: int) -> bytes: ...
    def check(self) -> tuple[int, bool, list[int] | None]: ...
    def miter(self) -> bytes | None: ...
    def counterexample(self, bits: list[bool]) -> list[int] | None: ...
    def risks(self) -> list[tuple[str, int, list[float], float, float, int, int, int]]: ...
    def work(self, threads: int) -> ProgramWork: ...
    def cone_size(self, node: int) -> tuple[int, int]: ...

class RunError(Exception): ...

class ProgramKeySets:
    name: str

class ProgramPublicKey:
    key_set: str
    def __init__(self, client: Client, seed: int | None) -> None: ...
    def to_bytes(self) -> bytes: ...

class ProgramProtocol:
    plan: KeyPlan
    def __init__(self, interface: ProgramInterface, parameters: str, texts: list[str]) -> None: ...
    def read_client(self, source: _Source) -> Client: ...
    def read_public_key(self, source: _Source) -> ProgramPublicKey: ...
    def encrypt(
        self,
        key: Client | ProgramPublicKey,
        is_given: list[bool],
        runs: list[list[int]],
        sink: _Sink,
        seed: int | None,
    ) -> None: ...
    def decrypt(self, client: Client, source: _Source, outputs: int) -> list[list[int]]: ...
    def decrypt_state(self, client: Client, data: bytes, text: str, bits: int, /) -> list[bool]: ...

class ProgramKnown: ...

class ProgramRun:
    digest: bytes

class ProgramStage:
    tasks: list[bytes]

class ProgramEvaluation:
    is_finished: bool
    share_done: float
    def __init__(
        self, executable: ProgramExecutable, runs: list[ProgramRun], threads: int
    ) -> None: ...
    def advance(self, server: Server, seconds: float) -> None: ...
    def stage(self, workers: int) -> ProgramStage: ...
    def absorb(self, stage: ProgramStage, results: list[bytes]) -> None: ...
    def save(self) -> bytes: ...
    def restore(self, saved: bytes) -> bool: ...
    def outcomes(self, server: Server) -> list[list[bytes]]: ...

class ProgramExecutable:
    protocol: ProgramProtocol
    reply_bytes: int
    transciphered_bytes: int
    def __init__(
        self,
        mapping: ProgramMapping,
        parameters: str,
        texts: list[str],
        states: list[tuple[str, int, bool]],
        version: int,
    ) -> None: ...
    def read_server(self, source: _Source, threads: int) -> Server: ...
    def runs_at_once(self, threads: int) -> int: ...
    def key_sets(self, server_key: _Source) -> ProgramKeySets: ...
    def given(self, keys: ProgramKeySets, request: bytes) -> list[bool]: ...
    def known(self, values: bytes, has_default: list[bool]) -> ProgramKnown: ...
    def runs(
        self, keys: ProgramKeySets, known: ProgramKnown, requests: list[bytes]
    ) -> list[ProgramRun]: ...
    def with_state(
        self, keys: ProgramKeySets, run: ProgramRun, state: list[bytes | None]
    ) -> ProgramRun: ...
    def reply(self, keys: ProgramKeySets, outputs: list[bytes]) -> bytes: ...
    def relay(
        self,
        keys: ProgramKeySets,
        known: ProgramKnown,
        files: tuple[Sequence[_Source], _Source | None],
        output: tuple[_Sink, Callable[[list[ProgramRun]], list[bytes]], int] | None,
    ) -> int: ...
    def perform(self, server: Server, task: bytes, threads: int) -> bytes: ...
    def measure(
        self,
        parties: tuple[Client, Server],
        point: tuple[int, str, int],
        samples: int,
        seed: int | None,
        progress: _Steps,
    ) -> tuple[list[float], list[float]]: ...
