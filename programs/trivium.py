"""Trivium's keystream, in the bit order of tfhe-rs."""

from itertools import islice
from typing import Annotated

from pydantic import Field

from orpheus.ciphers import trivium as cipher
from orpheus.program import Builder, program


@program
def trivium(
    b: Builder,
    bits: Annotated[int, Field(ge=1)] = 64,
    warm_up: Annotated[int, Field(ge=0)] = cipher.WARM_UP,
) -> None:
    """The first bit is the lowest of the first byte. Zeros fill the last byte."""
    key, iv = (b.bytes(name, 10).ravel()[::-1] for name in ("key", "iv"))
    stream = islice(cipher.trivium(key, iv), warm_up, warm_up + bits)
    b.output_bytes("keystream", [*stream, *[0] * (-bits % 8)])
