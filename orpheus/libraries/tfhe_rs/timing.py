"""Timing each node on blank keys: buffers of the right shape, which take no time to make."""

import time
from collections.abc import Sequence

import numpy as np

from orpheus import _native
from orpheus.circuit import Node, Operator, ParameterSet
from orpheus.errors import MeasurementError
from orpheus.libraries.interface import Measurement
from orpheus.libraries.tfhe_rs import reference
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn, footprint
from orpheus.machines.memory import available_bytes, last_cache_bytes
from orpheus.parameters.quantities import Reals

#: A key of this size already streams from main memory, so a longer one is truncated to it.
#: Half as much does where the last cache is small.
KEY_BYTES = 128 << 20
#: A set of microseconds is run over and over for this long, or it would time the misses of the
#: caches that the reference operation has just filled.
_MIN_SECONDS, _MAX_BURST = 0.004, 50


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
        times = []
        for stand_in in self.stand_ins:
            # A user's own step may wait for another process, whose time only the wall clock sees.
            is_bundled = type(stand_in.operator).run is Operator.run
            self.bench.cores = (reference.busy_cores() if busy else 1) if is_bundled else None
            times.append(stand_in.ms(self.bench, count))
        return times

    def total(self, node_ms: Sequence[float] | Reals) -> float:
        return float(np.dot([float(each.node.repeat) for each in self.stand_ins], node_ms))


def _sharing(node: Node) -> int:
    """The batch that shares a key. It hides the key's memory traffic, so a shorter key times as
    well.
    """
    return min(getattr(getattr(node.operator, "key", None), "together", 1), 8)


def time_nodes(parameters: ParameterSet, seed: int) -> Measurement:
    """One visit: new keys, and a few laps alone and on all cores. It has no noise."""
    key_bytes = min(max(2 * last_cache_bytes(), KEY_BYTES // 2), KEY_BYTES)
    stopwatch, names = Stopwatch(parameters, seed, key_bytes), list(parameters.circuit.nodes)
    node_ms, alone = _laps(stopwatch, 3, busy=False)
    busy_node_ms, busy = _laps(stopwatch, 2, busy=True)
    is_shortened = any(stand_in.scale > 1 for stand_in in stopwatch.stand_ins)
    return Measurement(
        ms=stopwatch.total(node_ms),
        noise={},
        method=f"time on {'shortened' if is_shortened else 'full'} blank keys",
        node_ms=dict(zip(names, node_ms, strict=True)),
        busy_node_ms=dict(zip(names, busy_node_ms, strict=True)),
        reference_ms=alone,
        busy_reference_ms=busy,
        reference=reference.NAME,
        visits=1,
    )


def _laps(stopwatch: Stopwatch, count: int, *, busy: bool) -> tuple[list[float], float]:
    """Each node's time and the reference operation's. A lap is set against those on both sides."""
    references, laps = [reference.reference_ms(busy=busy)], []
    for _ in range(count):
        end, burst = time.process_time() + _MIN_SECONDS, [stopwatch.lap(busy=busy)]
        while time.process_time() < end and len(burst) < _MAX_BURST:
            burst.append(stopwatch.lap(busy=busy))
        laps.append(np.median(burst, axis=0))
        references.append(reference.reference_ms(busy=busy))
    beside = np.convolve(references, [0.5, 0.5], "valid")
    usual = float(np.median(beside))
    return (usual * np.median(np.array(laps) / beside[:, None], axis=0)).tolist(), usual
