"""AES-128 with p-encodings: linear layers are free, and the S-box's middle is made of gadgets."""

from typing import Annotated, Literal

from pydantic import Field

from orpheus.ciphers.aes_circuits import ON_BITS
from orpheus.program import Builder, program


@program(methods=["gadgets"])
def aes_gadget(
    b: Builder,
    rounds: Annotated[int, Field(ge=1, le=10)] = 10,
    expansion: Literal["client", "server"] = "client",
) -> None:
    """One block (Bon, Pointcheval and Rivain, TCHES 2024)."""
    keys = ON_BITS.round_keys(b.bytes("key", 16), rounds)
    keys = b.by_client(keys) if expansion == "client" else keys
    b.output_bytes("ciphertext", ON_BITS.encrypt(b.bytes("plaintext", 16), keys))
