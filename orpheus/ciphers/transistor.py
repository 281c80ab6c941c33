"""The constants of Transistor (Baudrin et al., CRYPTO 2025), as in section 6.2 of Bon's thesis."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

P = 17
SBOX = (1, 12, 6, 11, 14, 3, 15, 5, 10, 9, 13, 16, 7, 8, 0, 2, 4)
MATRIX = ((2, 1, 1, 1), (1, -1, 1, -2), (1, 1, -2, -1), (1, -2, -1, 1))
#: The cells that a round emits.
FILTER = (4, 6, 12, 14)
KEY_TAPS = (
    *(9, 4, 6, 4, 8, 6, 6, 16, 3, 9, 15, 12, 8, 12, 11, 4, 4, 8, 1, 8, 8, 9, 4, 6, 6, 7, 6, 3),
    *(16, 14, 14, 6, 10, 15, 14, 13, 10, 1, 1, 10, 13, 11, 14, 10, 7, 4, 15, 8, 16, 3, 13, 14),
    *(15, 16, 3, 16, 9, 3, 6, 12, 15, 9, 12, 3),
)
WHITENING_TAPS = (
    *(8, 14, 14, 14, 1, 6, 12, 10, 14, 14, 14, 5, 2, 5, 6, 13, 6, 15, 14, 3, 13, 16, 1, 13, 9, 1),
    *(7, 15, 13, 6, 14, 3),
)


def lfsr_weights(taps: Sequence[int]) -> Iterator[NDArray[np.int64]]:
    """Each output as a combination of the register's loaded cells, so noise never builds up."""
    weights = np.eye(len(taps), dtype=np.int64)[-1]
    while True:
        yield weights
        weights = (np.append(weights[1:], 0) - np.multiply(taps, weights[0]) + P // 2) % P - P // 2
