"""The engine measured under throwaway keys: its time, and its noise at every probe."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from orpheus import _native
from orpheus.aes.client import Expansion, is_by_server
from orpheus.aes.parameters import engine_parameters
from orpheus.aes.server import Progress, over_blocks
from orpheus.errors import InputError, NegativeAnswer
from orpheus.libraries.build import this_build
from orpheus.machines.build import Build
from orpheus.parameters.quantities import Reals
from orpheus.runtime import thread_count
from orpheus.runtime.files import PathLike

#: Inputs and outputs are held in memory, some 4 MB a block.
MAX_BLOCKS = 256


@dataclass(frozen=True)
class Benchmark:
    mode: str
    threads: int
    blocks: int
    seconds_per_block: float
    #: One `apply_lookup_table` at tfhe-rs's PARAM_MESSAGE_2_CARRY_2_KS_PBS, on one thread.
    stock_pbs_ms: float
    key_generation_seconds: float
    server_key_bytes: int
    #: Of the whole process, with key generation and the stock bootstrap's keys.
    peak_memory_bytes: int
    #: What transciphering does once for each AES key. It is not part of a block's time.
    set_up_seconds: float = 0.0
    #: Of the tfhe-rs that gave `stock_pbs_ms`.
    build: Build = field(default_factory=this_build)

    @property
    def stock_bootstraps(self) -> float:
        """A block's time, in a unit that carries over between machines."""
        return 1000 * self.seconds_per_block / self.stock_pbs_ms

    @property
    def set_up_stock_bootstraps(self) -> float:
        return 1000 * self.set_up_seconds / self.stock_pbs_ms


def bench(
    parameters: PathLike,
    *,
    mode: Literal["block", "ctr"] = "block",
    threads: int = 1,
    blocks: int = 1,
    unchecked: bool = False,
    progress: Progress = None,
) -> Benchmark:
    """Time AES on encrypted blocks, or transciphering, and check every output against AES."""
    if mode not in ("block", "ctr"):
        raise InputError(f"the mode is block or ctr, not {mode!r}")
    count = thread_count(threads)
    with _checked(blocks):
        seconds, stock, keys, set_up, size = engine_parameters(parameters, unchecked).bench(
            mode == "ctr", blocks, count, over_blocks(progress, blocks)
        )
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return Benchmark(mode, threads, blocks, seconds, 1000 * stock, keys, size, peak, set_up)


def probe_noise(
    parameters: PathLike,
    *,
    blocks: int = 1,
    expansion: Expansion = "server",
    unchecked: bool = False,
    seed: int | None = None,
    progress: Progress = None,
) -> dict[str, Reals]:
    """The error, on the torus, of every ciphertext that passes each of the pattern's probes."""
    with _checked(blocks):
        errors = engine_parameters(parameters, unchecked).probe_noise(
            is_by_server(expansion), blocks, seed, over_blocks(progress, blocks)
        )
    return {name: np.array(values) for name, values in errors.items()}


@contextmanager
def _checked(blocks: int) -> Iterator[None]:
    if not 1 <= blocks <= MAX_BLOCKS:
        raise InputError(f"a measurement takes from 1 to {MAX_BLOCKS} blocks, not {blocks}")
    try:
        yield
    except _native.WrongOutput as error:
        raise NegativeAnswer(str(error)) from None
