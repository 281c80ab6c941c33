"""Timing each node on blank keys: buffers of the right shape, which take no time to make."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from orpheus import _native
from orpheus.circuit import Bench, ParameterSet
from orpheus.libraries.tfhe_rs.stand_ins import StandIn

#: A key this large streams from memory as a longer one would, so a longer one is cut to it.
KEY_BYTES = 128 << 20


@dataclass(frozen=True)
class Times:
    ms: float
    node_ms: dict[str, float]
    busy_node_ms: dict[str, float]
    reference_ms: float
    is_shortened: bool


class Stopwatch:
    """One set's nodes, run in their order so that each key evicts the others as in real use."""

    def __init__(self, parameters: ParameterSet, seed: int, key_bytes: float = KEY_BYTES) -> None:
        self.bench = Bench(parameters.noise, seed, blank=True)
        nodes = parameters.circuit.nodes.values()
        self.stand_ins = [StandIn.within(node, key_bytes=key_bytes) for node in nodes]
        self.lap()

    def lap(self, *, busy: bool = False) -> list[float]:
        """Each node's time, alone or with every core running the same node."""
        self.bench.parallel = busy
        count = _native.thread_count() if busy else 1
        return [stand_in.ms(self.bench, count) for stand_in in self.stand_ins]

    def total(self, node_ms: Sequence[float]) -> float:
        return float(np.dot([float(each.node.repeat) for each in self.stand_ins], node_ms))


def time_nodes(parameters: ParameterSet, runs: int, seed: int) -> Times:
    stopwatch = Stopwatch(parameters, seed)
    references, laps = [], []
    for _ in range(runs):
        references.append(reference_ms())
        laps.append(stopwatch.lap())
    busy_laps = [stopwatch.lap(busy=True) for _ in range(min(runs, 2))]
    node_ms, names = _typical(laps), list(parameters.circuit.nodes)
    return Times(
        ms=stopwatch.total(node_ms),
        node_ms=dict(zip(names, node_ms, strict=True)),
        busy_node_ms=dict(zip(names, _typical(busy_laps), strict=True)),
        reference_ms=_typical([[ms] for ms in references])[0],
        is_shortened=any(stand_in.scale > 1 for stand_in in stopwatch.stand_ins),
    )


def reference_ms() -> float:
    """A fixed, small rotation."""
    key, ciphertext, accumulator = _reference_rotation()
    bench = Bench({}, 0)
    with bench.clock():
        key.rotate(ciphertext, accumulator, False)
    return bench.seconds * 1e3


@cache
def _reference_rotation() -> tuple[_native.BootstrapKey, np.ndarray, np.ndarray]:
    words = np.random.default_rng(0).integers(2**64, size=4096, dtype=np.uint64)
    return _native.BootstrapKey((128, 1, 2048), (23, 1), 64, 1, None), words[:129], words


def _typical(laps: Sequence[Sequence[float]]) -> list[float]:
    # A disturbance only ever adds time, so the lower quartile is steadier than the median.
    return [float(ms) for ms in np.quantile(laps, 0.25, axis=0)]
