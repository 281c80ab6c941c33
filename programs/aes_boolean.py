"""AES-128 with a bootstrap for every gate, as a library of Boolean gates runs it."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from orpheus.ciphers.aes_circuits import ON_BITS
from orpheus.errors import InputError
from orpheus.program import Builder, program


@program(methods=["gates"])
def aes_boolean(
    b: Builder,
    rounds: Annotated[int, Field(ge=1, le=10)] = 10,
    expansion: Literal["client", "server"] = "client",
    iv: Annotated[str, Field(pattern="^((0x)?[0-9a-fA-F]{32})?$")] = "",
    bytes: Annotated[int, Field(ge=1)] = 16,
) -> None:
    """One block. With an `iv` of 32 hex digits, so many bytes in counter mode from that counter."""
    if bytes != 16 and not iv:
        raise InputError("a block has 16 bytes: for counter mode, add --arg iv=HEX")
    keys = ON_BITS.round_keys(b.bytes("key", 16), rounds)
    keys = b.by_client(keys) if expansion == "client" else keys
    plaintext = b.bytes("plaintext", bytes)
    if not iv:
        return b.output_bytes("ciphertext", ON_BITS.encrypt(plaintext, keys))
    stream = []
    for at in range(0, bytes, 16):
        counter = ((int(iv, 16) + at // 16) % 2**128).to_bytes(16, "big")
        stream += ON_BITS.encrypt([*map(ON_BITS.constant, counter)], keys)
    return b.output_bytes("ciphertext", plaintext ^ np.array(stream[:bytes]))
