"""The reference operation: a fixed, short bootstrap, whose time shows the machine's state.

Processor time leaves out preemption, but not a neighbour that shares the core or the memory bus.
That slows a bootstrap by up to two times, for seconds on end.
"""

from collections.abc import Iterator
from functools import cache
from itertools import cycle

import numpy as np

from orpheus import _native
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.machines.fingerprint import Fingerprint

NAME = "short bootstrap from memory"
_ROWS, _COLUMNS, _STEPS, _DEGREE = 128, 800, 128, 2048
#: Copies of the keys take turns, so that they come from main memory as real keys do. A single copy
#: would be in a shared cache only by luck, which moves its time by a quarter.
_COPIES = 8


def reference_ms(*, busy: bool) -> float:
    """Its time on one core, or on each core while all run it."""
    (switch, rotation), bench = next(_keys()), NativeBench({}, 0)
    count, bench.cores = (_native.thread_count(), busy_cores()) if busy else (1, 1)
    long, short, table = (
        bench.random.integers(2**64, size=size, dtype=np.uint64)
        for size in (count * (_ROWS + 1), count * (_STEPS + 1), 2 * _DEGREE)
    )
    with bench.clock():
        switch.apply(long, busy)
        rotation.rotate(short, table, busy)
    return bench.seconds * 1e3


@cache
def busy_cores() -> int:
    return min(_native.thread_count(), Fingerprint.of_this_machine().threads)


@cache
def _keys() -> Iterator[tuple[_native.KeyswitchKey, _native.BootstrapKey]]:
    # glibc maps and unmaps each large buffer until it has freed a larger one, of up to 32 MiB.
    # Without this, the first sets would pay for page faults that the later ones do not.
    np.empty(31 << 20, np.uint8)
    copies = [
        (
            _native.KeyswitchKey((_ROWS, _COLUMNS), (4, 5), 64, None),
            _native.BootstrapKey((_STEPS, 1, _DEGREE), (23, 1), 64, 1, None),
        )
        for _ in range(_COPIES)
    ]
    return cycle(copies)
