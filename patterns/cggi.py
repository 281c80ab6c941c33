"""The bootstrap loop of Chillotti, Gama, Georgieva and Izabachène, as other libraries run it."""

import math
from typing import Literal

from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    KeyswitchKey,
    blind_rotation,
    dot_product,
    keyswitch,
    modulus_switch,
)
from orpheus.operators.bootstrap_keys import other_bootstrap_key
from orpheus.operators.keyswitch import BASE_LOGS, LEVELS
from orpheus.operators.table_keyswitch import TableKeyswitchKey, table_keyswitch
from orpheus.parameters import SecretDistribution


@pattern
def cggi(
    c: Circuit,
    p: int,
    norm: float = 1.0,
    key_order: Literal["big", "small"] = "big",
    lwe_secret: str = "binary",
    glwe_secret: str = "binary",
    log2_q: int | float = 64,
    lwe_log2_q: int | float | None = None,
    keyswitch_rows: Literal["scaled", "every_multiple"] = "scaled",
    rotation_digits: Literal["rounded", "truncated"] = "rounded",
) -> None:
    """The loop of `cjp` with any secrets and moduli, for libraries other than tfhe-rs.

    norm: the largest 2-norm of the weights between two bootstraps.
    key_order: the secret that ciphertexts rest under; "small" keyswitches before the dot product.
    lwe_secret: binary, ternary, block:L or sparse:H.
    glwe_secret: the same, or gaussian:SIGMA.
    log2_q: log2 of the ring's modulus, whole or not.
    lwe_log2_q: the same for the keyswitch key, if it differs.
    keyswitch_rows: whether a digit scales one row of the key, or picks one, as in tfhe/tfhe.
    rotation_digits: whether the rotation's decomposition rounds, or truncates as in tfhe/tfhe.
    """
    lwe_log2_q = log2_q if lwe_log2_q is None else lwe_log2_q
    if not (8 <= log2_q <= 64 and 8 <= lwe_log2_q <= 64):
        raise InputError("log2_q and lwe_log2_q must be from 8 to 64")
    c.choice("modulus_switch", ("standard",))
    short = c.lwe_secret("lwe", distribution=SecretDistribution.parse(lwe_secret))
    long = c.ring_secret("glwe", distribution=SecretDistribution.parse(glwe_secret))
    pbs = other_bootstrap_key(c, "pbs", short, long, log2_q, rotation_digits == "truncated")
    gadget = c.gadget("ks", BASE_LOGS, LEVELS, min(math.ceil(max(log2_q, lwe_log2_q)), 63))
    kind = KeyswitchKey if keyswitch_rows == "scaled" else TableKeyswitchKey
    ks = c.key(kind, "ks", short, lwe_log2_q, source=long, gadget=gadget)
    encoding = Encoding(p)

    def switched(x: Wire) -> Wire:
        y = table_keyswitch(x, ks) if isinstance(ks, TableKeyswitchKey) else keyswitch(x, ks)
        return c.probe("after_keyswitch", y)

    x = start = c.loop(Form(long, log2_q), encoding.plaintexts)
    if key_order == "big":
        x = switched(c.probe("after_dot_product", dot_product(x, norm)))
    else:
        x = c.probe("after_dot_product", dot_product(c.send(switched(x)), norm))
    x = blind_rotation(modulus_switch(x, pbs), pbs, encoding, probe="before_rotation")
    c.close(start, c.probe("after_rotation", x))
