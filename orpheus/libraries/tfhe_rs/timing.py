"""Timing each node on blank keys: buffers of the right shape, which take no time to make."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from orpheus import _native
from orpheus.circuit import Node, ParameterSet
from orpheus.errors import MeasurementError
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn, footprint
from orpheus.machines.memory import available_bytes
from orpheus.parameters.quantities import Reals

#: A key of this size already streams from main memory, so a longer one is truncated to it.
KEY_BYTES = 128 << 20
_AGREEMENT, _CALM = 1.015, 1.06
#: Recent times of the reference operation, on one core (False) and on all (True).
_recent_references = {busy: deque[float](maxlen=300) for busy in (False, True)}


@dataclass(frozen=True)
class Times:
    ms: float
    node_ms: dict[str, float]
    busy_node_ms: dict[str, float]
    reference_ms: float
    is_shortened: bool
    busy_reference_ms: float


class Stopwatch:
    """One set's nodes, run in their order so that each key evicts the others as in real use."""

    def __init__(self, parameters: ParameterSet, seed: int, key_bytes: float = KEY_BYTES) -> None:
        self.bench = NativeBench(parameters.noise, seed, blank=True)
        nodes = parameters.circuit.nodes.values()
        self.stand_ins = [
            StandIn.within(node, key_bytes=key_bytes / _sharing(node)) for node in nodes
        ]
        # Nodes that share a key count it once.
        needed = sum({footprint(each.operator) for each in self.stand_ins})
        if needed > (available := available_bytes()):
            raise MeasurementError(
                f"it needs {needed / 1e6:.0f} MB of memory and {available / 1e6:.0f} MB is free"
            )
        self.lap()

    def lap(self, *, busy: bool = False) -> list[float]:
        """Each node's time, alone or with every core running the same node."""
        self.bench.parallel = busy
        count = _native.thread_count() if busy else 1
        return [stand_in.ms(self.bench, count) for stand_in in self.stand_ins]

    def total(self, node_ms: Sequence[float] | Reals) -> float:
        return float(np.dot([float(each.node.repeat) for each in self.stand_ins], node_ms))


def _sharing(node: Node) -> int:
    """The batch that shares a key. It hides the key's memory traffic, so a shorter key times as
    well.
    """
    return min(getattr(getattr(node.operator, "key", None), "together", 1), 8)


def time_nodes(parameters: ParameterSet, runs: int, seed: int) -> Times:
    stopwatch, names = Stopwatch(parameters, seed), list(parameters.circuit.nodes)
    node_ms, reference = _undisturbed(stopwatch, runs, busy=False)
    busy_node_ms, busy_reference = _undisturbed(stopwatch, min(runs, 3), busy=True)
    return Times(
        ms=stopwatch.total(node_ms),
        node_ms=dict(zip(names, node_ms, strict=True)),
        busy_node_ms=dict(zip(names, busy_node_ms, strict=True)),
        reference_ms=reference,
        is_shortened=any(stand_in.scale > 1 for stand_in in stopwatch.stand_ins),
        busy_reference_ms=busy_reference,
    )


def _undisturbed(stopwatch: Stopwatch, runs: int, *, busy: bool) -> tuple[list[float], float]:
    """Each node's time and the reference operation's, as the mean of their two fastest laps.

    A disturbance only ever adds time. More laps than asked for are run, until the two fastest
    agree and the reference operation is as fast as it has been known to be. A busy lap waits for
    its slowest core, so it is disturbed more often and gets more tries.
    """
    laps: list[list[float]] = []
    recent, max_laps = _recent_references[busy], (6 if busy else 3) * runs
    while len(laps) < max_laps:
        laps.append([reference_ms(busy=busy), *stopwatch.lap(busy=busy)])
        recent.append(laps[-1][0])
        fastest = np.sort(laps, axis=0)[:2]
        agree = stopwatch.total(fastest[-1, 1:]) <= _AGREEMENT * stopwatch.total(fastest[0, 1:])
        is_calm = fastest[-1, 0] <= _CALM * np.quantile(recent, 0.25)
        if len(laps) >= runs and agree and is_calm:
            break
    reference, *node_ms = fastest.mean(axis=0).tolist()
    return node_ms, reference


def reference_ms(*, busy: bool = False) -> float:
    """The wall time of a fixed, small rotation: alone, or one on every core."""
    key, ciphertext, accumulator = _reference_rotation()
    bench, rows = NativeBench({}, 0), np.tile(ciphertext, _native.thread_count() if busy else 1)
    with bench.clock():
        key.rotate(rows, accumulator, busy)
    return bench.seconds * 1e3


@cache
def _reference_rotation() -> tuple[_native.BootstrapKey, np.ndarray, np.ndarray]:
    words = np.random.default_rng(0).integers(2**64, size=4096, dtype=np.uint64)
    return _native.BootstrapKey((128, 1, 2048), (23, 1), 64, 1, None), words[:129], words
