"""SIMON-128/128 (Beaulieu et al., ePrint 2013/404)."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from orpheus.program import Builder, program

Z = "10101111011100000011010010011000101000010001111110010110110011"


def words(data: Any) -> Any:
    """The low word and the high word of a number that is spelled with its high byte first."""
    return data[::-1].reshape(2, 64)


@program
def simon128(
    b: Builder,
    rounds: Annotated[int, Field(ge=1, le=68)] = 68,
    expansion: Literal["client", "server"] = "client",
) -> None:
    """One block. The key is k1, k0 and a block is x, y, as the designers print them."""
    keys = list(words(b.bytes("key", 16)))
    for i in range(rounds - 2):
        constant = np.array([int(Z[i % 62]), 0, *[1] * 62], dtype=object)
        keys.append(keys[-2] ^ np.roll(keys[-1], -3) ^ np.roll(keys[-1], -4) ^ constant)
    y, x = words(b.bytes("plaintext", 16))
    for key in b.by_client(keys[:rounds]) if expansion == "client" else keys[:rounds]:
        x, y = (np.roll(x, 1) & np.roll(x, 8)) ^ (np.roll(x, 2) ^ y ^ key), x
    b.output_bytes("ciphertext", np.reshape([y, x], (16, 8))[::-1])
