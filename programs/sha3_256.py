"""SHA3-256 (FIPS 202). A lane is an array of 64 bits, lowest first."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from orpheus.program import Builder, program

RATE = 1088


def keccak(a: Any, rounds: int) -> Any:
    """The first rounds of Keccak-f[1600], on lanes `a[y, x]`."""
    register = 1
    for _ in range(rounds):
        parity = np.bitwise_xor.reduce(a)
        a = a ^ (np.roll(parity, 1, 0) ^ np.roll(parity, (-1, 1), (0, 1)))
        moved, x, y = a.copy(), 1, 0
        for t in range(24):
            lane, x, y = a[y, x], y, (2 * x + 3 * y) % 5
            moved[y, x] = np.roll(lane, (t + 1) * (t + 2) // 2)
        a = moved ^ ((1 ^ np.roll(moved, -1, 1)) & np.roll(moved, -2, 1))
        for j in range(7):
            a[0, 0, 2**j - 1] ^= register & 1
            register = register << 1 ^ 0x171 * (register >> 7)
    return a


@program
def sha3_256(
    b: Builder,
    bytes: Annotated[int, Field(ge=0)] = 32,
    rounds: Annotated[int, Field(ge=1, le=24)] = 24,
) -> None:
    """A permutation for every 136 bytes of the padded message."""
    bits = [*b.bytes("message", bytes).flat, 0, 1, 1]
    bits += [*[0] * (-(len(bits) + 1) % RATE), 1]
    state = np.zeros(1600, dtype=object)
    for block in np.array(bits, dtype=object).reshape(-1, RATE):
        state[:RATE] ^= block
        state = keccak(state.reshape(5, 5, 64), rounds).ravel()
    b.output_bytes("digest", state[:256])
