"""From the AES engine's bits to a tfhe-rs `FheUint8`, as `aes/src/conversion.rs` computes it."""

import math

from orpheus.circuit import Circuit, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    Table,
    blind_rotation,
    bootstrap_key,
    dot_product,
    incoming,
    keyswitch,
    keyswitch_key,
    lift,
    modulus_switch,
)
from orpheus.parameters import Range

BIT = Encoding(2, padding=False)
DIMENSIONS = Range(256, 2048, usual=(500, 750), limits=(256, 4096))


@pattern
def to_uint8(
    c: Circuit,
    p: int,
    message_modulus: int = 4,
    in_dimension: int = 2048,
    in_log2_sigma: float = 57.0,
    out_rank: int = 1,
    out_degree: int = 2048,
    out_log2_sigma: float = 49.17,
) -> None:
    """A byte: each bit at q/2 is bootstrapped into the ring of a tfhe-rs key, at its weight.

    p, message_modulus: message × carry, and the message, of the tfhe-rs key's blocks.
    in_dimension, in_log2_sigma: the engine's data secret, and the most noise that its output has.
    out_rank, out_degree: the GLWE shape of the tfhe-rs key.
    out_log2_sigma: the noise of that key's own bootstrap, which a block must not pass.

    With P = 16, the defaults are those of tfhe-rs's default key.
    """
    if message_modulus not in (2, 4) or p > 256 or p & (p - 1):
        raise InputError("an FheUint8 has message modulus 2 or 4, and P a power of two up to 256")
    is_ring = 1 <= out_rank <= 64 and out_degree in [1 << log for log in range(8, 17)]
    if not (is_ring and 1 <= in_dimension <= 65536 and 2 <= out_log2_sigma <= 60):
        raise InputError(
            "to_uint8 takes out_rank up to 64, out_degree a power of two from 256 to 65536, "
            "in_dimension up to 65536, and out_log2_sigma from 2 to 60, out of q = 2^64"
        )
    # Both ends are given, so their dimensions are variables with a single value.
    data = c.lwe_secret("data", "data_n", values=Range(in_dimension, in_dimension))
    degrees = Range(out_degree, out_degree, powers_of_two=True)
    ring = c.ring_secret("glwe", ranks=Range(out_rank, out_rank), degrees=degrees)
    # A bit's margin is wide enough for a smaller ring over the same secret bits.
    bit_degrees = Range(256, out_degree, powers_of_two=True)
    bit_ring = c.subring_secret("bit_glwe", ring, "bit_N", degrees=bit_degrees)
    short = c.lwe_secret("lwe", values=DIMENSIONS)
    ks = keyswitch_key(
        c, "ks", data, short, log2_q=c.choice("keyswitch_bits", (32, 64)), together=8
    )
    pbs = bootstrap_key(c, "pbs", short, bit_ring, together=8)

    with c.repeat(8):
        x = modulus_switch(keyswitch(incoming(c, data, BIT, in_log2_sigma), ks), pbs)
        x = lift(blind_rotation(x, pbs, Table(BIT, Encoding(p)), probe="before_rotation"))
    bits = message_modulus.bit_length() - 1
    with c.repeat(8 // bits):
        # The bits' weights are in the rotations' tables, so a block is a plain sum.
        x = dot_product(x, math.sqrt(bits), name="block")
        c.probe("block", x, most_log2_sigma=out_log2_sigma)
