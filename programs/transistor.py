"""Transistor's keystream, from the state that the client expands its key and IV to."""

from typing import Annotated

import numpy as np
from pydantic import Field

from orpheus.ciphers import transistor as cipher
from orpheus.program import Builder, program, table


@program
def transistor(b: Builder, rounds: Annotated[int, Field(ge=1)] = 5) -> None:
    """`state` is the 64 cells of the key register, then the 32 of the whitening register.

    A round gives four digits modulo 17.
    """
    loaded = b.integer("state", 0, cipher.P - 1, 96)
    keys = (loaded[:64] @ weights for weights in cipher.lfsr_weights(cipher.KEY_TAPS))
    masks = (loaded[64:] @ weights for weights in cipher.lfsr_weights(cipher.WHITENING_TAPS))
    cells, stream = np.zeros(16, dtype=object), []
    for _ in range(rounds):
        cells = table(cipher.SBOX, [(cell + next(keys)) % cipher.P for cell in cells])
        stream += [(cells[at] + next(masks)) % cipher.P for at in cipher.FILTER]
        shifted = [np.roll(row, -turn) for turn, row in enumerate(cells.reshape(4, 4))]
        cells = np.ravel(cipher.MATRIX @ np.array(shifted))
    b.output("keystream", stream)
