"""The bootstrap loop of Chillotti, Joye and Paillier, as tfhe-rs's `shortint` runs it."""

from dataclasses import replace
from typing import Literal

from orpheus.circuit import Circuit, Form, pattern
from orpheus.circuit.declaration import DIMENSIONS
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    blind_rotation,
    bootstrap_key,
    dot_product,
    keyswitch,
    keyswitch_key,
    modulus_switch,
)
from orpheus.operators.bootstrap_keys import choose_grouping


@pattern
def cjp(
    c: Circuit,
    p: int,
    norm: float = 1.0,
    message_modulus: int | None = None,
    key_order: Literal["big", "small"] = "big",
    threads: int = 1,
    log2_q: int = 64,
    ks32_log2_q: int = 32,
) -> None:
    """Dot product, keyswitch, modulus switch and blind rotation, in a loop.

    norm: the largest 2-norm of the weights between two bootstraps.
    message_modulus: how shortint splits p into a message and a carry.
    key_order: the secret that ciphertexts rest under; "small" keyswitches before the dot product.
    threads: the cores that one bootstrap may use; above 1, tfhe-rs searches multi-bit keys too.
    log2_q: the ciphertext modulus, 64 or 32.
    ks32_log2_q: the modulus after a 32-bit keyswitch, if it is reduced.
    """
    if not (1 <= threads <= 4096 and 8 <= ks32_log2_q <= 32):
        raise InputError("threads must be from 1 to 4096, and ks32_log2_q from 8 to 32")
    grouping = choose_grouping(c, threads)
    # tfhe-rs has KS32 only for the classic rotation and the big key.
    has_ks32 = (grouping, key_order, log2_q) == (1, "big", 64)
    bits = c.choice("keyswitch_bits", (32, 64) if has_ks32 else (log2_q,))
    short = c.lwe_secret("lwe", values=replace(DIMENSIONS, step=grouping))
    long = c.ring_secret("glwe")
    pbs = bootstrap_key(
        c, "pbs", short, long, log2_q=log2_q, grouping=grouping, threads=threads, extends=True
    )
    ks = keyswitch_key(c, "ks", long, short, log2_q=ks32_log2_q if bits == 32 else 64)
    encoding = Encoding(p)

    x = start = c.loop(Form(long, log2_q), encoding.plaintexts)
    if key_order == "big":
        x = c.probe("after_dot_product", dot_product(x, norm))
        x = c.probe("after_keyswitch", keyswitch(x, ks))
    else:
        x = c.send(c.probe("after_keyswitch", keyswitch(x, ks)))
        x = c.probe("after_dot_product", dot_product(x, norm))
    x = blind_rotation(modulus_switch(x, pbs), pbs, encoding, probe="before_rotation")
    c.close(start, c.probe("after_rotation", x))
