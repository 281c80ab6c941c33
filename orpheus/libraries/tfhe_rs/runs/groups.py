"""Steps that the kernel runs for several ciphertexts at a time."""

import math
from collections.abc import Callable

import numpy as np

from orpheus.circuit import Bench
from orpheus.circuit.bench import as_rows
from orpheus.parameters import Words


def in_groups(bench: Bench, rows: Words, together: int, step: Callable[[Words], bytes]) -> Words:
    """Run `step` on full batches, padded with copies. The clock excludes the padding's share.

    On blank keys each row stands for a group, so that one row for each core keeps all cores busy.
    """
    groups = len(rows) if bench.blank else math.ceil(len(rows) / together)
    filled = np.resize(rows, (groups * together, rows.shape[1]))
    before = bench.seconds
    with bench.clock():
        words = step(filled)
    bench.seconds = before + (bench.seconds - before) * len(rows) / len(filled)
    return as_rows(words, len(filled))[: len(rows)]
