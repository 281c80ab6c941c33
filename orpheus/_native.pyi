"""The Rust side, built from probes/binding. Batches go in as arrays and come back as bytes."""

import numpy as np
from numpy.typing import NDArray

_Words = NDArray[np.uint64]
_Reals = NDArray[np.float64]
_Noise = tuple[str, float]
_Recipe = tuple[_Words, _Words, _Noise, int]

TFHE_VERSION: str

class KeyswitchKey:
    def __init__(
        self,
        dimensions: tuple[int, int],
        gadget: tuple[int, int],
        log2_q: int,
        recipe: _Recipe | None,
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
    ) -> None: ...
    def rotate(self, inputs: _Words, accumulators: _Words, parallel: bool) -> bytes: ...

def switch_modulus(inputs: _Words, dimension: int, log2_modulus: int, centered: bool) -> bytes: ...
def grouped_phases(inputs: _Words, secret: _Words, log2_modulus: int, grouping: int) -> bytes: ...
def encrypt_glwe(secret: _Words, body: _Words, distribution: _Noise, seed: int) -> bytes: ...
def thread_count() -> int: ...
def cheapest_choices(
    tables: list[_Reals], budgets: _Reals, count: int
) -> list[list[tuple[float, list[int]]]]: ...
def shipped_sets() -> list[tuple[str, str]]: ...
def check_every_message(tfhe_json: str) -> tuple[int, int]: ...

class ShortintStopwatch:
    def __init__(self, tfhe_json: str, *, real_keys: bool = False) -> None: ...
    def bootstrap_ms(self) -> float: ...
