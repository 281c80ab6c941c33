"""AES-128 by circuit bootstrapping, exactly as the engine in `aes/` computes it."""

import math
from collections import Counter

from orpheus.ciphers.rijndael import ROUNDS, key_schedule_depth, mix_columns_terms
from orpheus.circuit import Circuit, pattern
from orpheus.errors import InputError
from orpheus.operators import table_loop

#: The S-box outputs in the noisiest bit after MixColumns and AddRoundKey. A round key's bit is
#: taken at its noisiest, which is after a homomorphic key expansion.
TERMS = max(map(len, mix_columns_terms())) + key_schedule_depth()
#: The most of them that come from one S-box, and so share its selectors.
RELATED = max(max(Counter(byte for byte, _ in terms).values()) for terms in mix_columns_terms())


@pattern
def aes_cbs(c: Circuit, p: int) -> None:
    """A round of AES-128, ten times for a block: 128 circuit bootstraps, 16 S-boxes by CMuxes.

    p: must be 2. Bits sit at q/2, where ShiftRows, MixColumns and AddRoundKey are sums.
    """
    if p != 2:
        raise InputError(f"aes_cbs works on bits: give P = 2, not {p}")
    with c.repeat(ROUNDS * 16):
        mixed, margin = table_loop(
            c, 8, 8, math.sqrt(TERMS), independent_lookups=TERMS / RELATED, lookups=16
        )
    with c.repeat(128):
        c.probe("decryption", mixed, margin)
