"""Ascon-Hash256 (NIST SP 800-232). A word is an array of 64 bits, lowest first."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from orpheus.program import Builder, program, split

IV = 0x0000080100CC0002
ROTATIONS = ((19, 28), (61, 39), (1, 6), (10, 17), (7, 41))


def permutation(x: Any, rounds: int) -> Any:
    for i in range(12 - rounds, 12):
        x = x.copy()
        x[2] ^= split((15 - i) << 4 | i, 64)
        x[[0, 2, 4]] ^= x[[4, 1, 3]]
        x ^= (1 ^ np.roll(x, -1, 0)) & np.roll(x, -2, 0)
        x[[1, 0, 3]] ^= x[[0, 4, 2]]
        x[2] ^= 1
        for word, (first, second) in zip(x, ROTATIONS, strict=True):
            word ^= np.roll(word, -first) ^ np.roll(word, -second)
    return x


@program
def ascon_hash256(
    b: Builder,
    bytes: Annotated[int, Field(ge=0)] = 7,
    rounds: Annotated[int, Field(ge=1, le=12)] = 12,
) -> None:
    """A permutation for every 8 bytes of the padded message, and three more for the digest."""
    bits = [*b.bytes("message", bytes).flat, 1]
    bits += [0] * (-len(bits) % 64)
    state = permutation(split([IV, 0, 0, 0, 0], 64).astype(object), rounds)
    for block in np.array(bits, dtype=object).reshape(-1, 64):
        state[0] ^= block
        state = permutation(state, rounds)
    digest = [state[0]]
    for _ in range(3):
        state = permutation(state, rounds)
        digest.append(state[0])
    b.output_bytes("digest", digest)
