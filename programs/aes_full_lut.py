"""AES-128 on nibbles, where every step is a tree of two bootstraps (Trama et al., WAHC 2023)."""

import operator
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from orpheus.ciphers.aes_rounds import Steps
from orpheus.ciphers.rijndael import SBOX, multiply
from orpheus.program import Builder, join, program, split, table

DOUBLE, TRIPLE = ([multiply(x, factor) for x in range(256)] for factor in (2, 3))


def look_up(entries: Sequence[int], byte: Any) -> Any:
    square = np.reshape(entries, (16, 16))
    return [table(part, byte[1], byte[0]) for part in (square % 16, square // 16)]


def xor(a: Any, b: Any) -> Any:
    return table(operator.xor, a, b)


def mix_column(x: Sequence[Any]) -> list[Any]:
    products = [xor(look_up(DOUBLE, x[i - 1]), look_up(TRIPLE, x[i])) for i in (1, 2, 3, 0)]
    return [xor(xor(product, x[i - 2]), x[i - 1]) for i, product in enumerate(products)]


ON_NIBBLES = Steps(lambda x: [x % 16, x // 16], xor, lambda x: look_up(SBOX, x), mix_column)


@program(methods=["trees"])
def aes_full_lut(
    b: Builder,
    rounds: Annotated[int, Field(ge=1, le=10)] = 10,
    expansion: Literal["client", "server"] = "client",
) -> None:
    """One block. The client sends nibbles, low one first, and gets bits back."""
    key, block = (
        b.by_client(join(b.bytes(name, 16).reshape(16, 2, 4))) for name in ("key", "plaintext")
    )
    keys = ON_NIBBLES.round_keys(key, rounds)
    keys = [key, *b.by_client(keys[1:])] if expansion == "client" else keys
    nibbles = ON_NIBBLES.encrypt(block, keys)
    bits = [table(split(np.arange(16), 4)[:, at], nibbles) for at in range(4)]
    b.output_bytes("ciphertext", np.stack(bits, -1))
