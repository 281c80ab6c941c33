"""One AES-128 block by Hippogryph, exactly as the engine in `aes/` computes it."""

from collections.abc import Callable
from functools import partial

from orpheus.ciphers.rijndael import SBOX, key_schedule_depth, mix_columns_terms
from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    Table,
    accumulator_rotation,
    automorphism_keys,
    automorphism_packing,
    blind_rotation,
    bootstrap_key,
    decryption,
    dot_product,
    lift,
    modulus_switch,
    multi_value,
    noisiest_sum,
    packing,
    packing_key,
)
from orpheus.operators.blind_rotation import rotation_input
from orpheus.operators.keyswitch_choice import choose_keyswitch
from orpheus.parameters import Range

RANKS = Range(1, 4, limits=(1, 16))
DEGREES = Range(512, 8192, powers_of_two=True, usual=(1024, 4096), limits=(128, 16384))
BIT_DEGREES = Range(256, 2048, powers_of_two=True, usual=(256, 1024), limits=(64, 16384))
DIMENSIONS = Range(400, 1600, usual=(700, 1000), limits=(256, 4096))
BIT_DIMENSIONS = Range(256, 1200, usual=(500, 750), limits=(256, 4096))

BIT, NIBBLE = Encoding(2, padding=False), Encoding(17)
#: For each output nibble and each high nibble of the input, a table of the low nibble.
SBOX_ROWS = [
    [SBOX[16 * high + low] >> shift & 15 for low in range(16)]
    for shift in (0, 4)
    for high in range(16)
]
NIBBLE_BITS = [[nibble >> i & 1 for nibble in range(16)] for i in range(4)]
#: Each bit after MixColumns and AddRoundKey, as (bit of a nibble, which nibble). A round key's bit
#: is taken at its noisiest, which is after a homomorphic key expansion.
ROUND_SUMS = [
    [(bit % 4, 2 * byte + bit // 4) for byte, bit in terms]
    + [(output % 4, 8 + word) for word in range(key_schedule_depth())]
    for output, terms in enumerate(mix_columns_terms())
]


@pattern
def hippogryph(c: Circuit, p: int) -> None:
    """An AES-128 block: 160 S-boxes on nibbles modulo 17, between free XORs of bits at q/2.

    p: must be 17, the least odd modulus that holds a nibble.
    """
    if p != NIBBLE.p:
        raise InputError(f"hippogryph works on nibbles modulo 17: give P = 17, not {p}")
    step = choose_keyswitch(c, "lwe")
    log2_q = c.choice("keyswitch_bits", step.log2_moduli)
    ring = c.ring_secret("glwe", ranks=RANKS, degrees=DEGREES)
    bit_ring = c.subring_secret("bit_glwe", ring, "bit_N", degrees=BIT_DEGREES)
    nibble_lwe, bit_lwe = step.secret(c, "", DIMENSIONS), step.secret(c, "bit_", BIT_DIMENSIONS)

    # The 16 bytes of a round take each step together.
    bit_ks = step.key(c, "bit_ks", (ring, bit_lwe), log2_q, 64)
    bit_pbs = bootstrap_key(c, "bit_pbs", bit_lwe, bit_ring, together=128)
    ks = step.key(c, "ks", (ring, nibble_lwe), log2_q, 32)
    pbs = bootstrap_key(c, "pbs", nibble_lwe, ring, together=32)
    # The S-box's factors multiply this rotation's noise by hundreds, so it has a key of its own.
    tree_pbs = bootstrap_key(c, "tree_pbs", nibble_lwe, ring, together=16)
    pack: Callable[..., tuple[Wire, ...]]
    if c.choice("packing", ("keyswitch", "automorphisms"), implied=True) == "keyswitch":
        pack = partial(packing, key=packing_key(c, "packing", ring, ring))
    else:
        pack = partial(automorphism_packing, key=automorphism_keys(c, "packing", ring))
    c.soft_constraints += [ring.dimension <= 4096, bit_ring.rank <= 8]
    c.soft_constraints += [key.gadget.level <= 2 for key in (bit_pbs, pbs, tree_pbs)]

    def switched(x: Wire, step: str) -> Wire:
        return modulus_switch(ks(x, name=f"{step}_ks"), pbs, name=f"{step}_switch")

    x = start = c.loop(Form(ring), BIT.plaintexts)
    with c.repeat(160 * 8):
        x = modulus_switch(bit_ks(x, name="bit_ks"), bit_pbs, name="bit_switch")
        x = blind_rotation(x, bit_pbs, Table(BIT, NIBBLE), name="bit_rotation", probe="recomposer")
        x = lift(x)
    with c.repeat(160 * 2):
        # The weights 1, 2, 4 and 8 are in the four rotations' tables, so the norm is √4.
        x = c.probe("nibble", dot_product(x, 2, name="recomposition"))
        nibble = switched(x, "tree")
        # The low nibble enters one rotation, and the high one two that fail together.
        rotation_input(nibble, pbs, NIBBLE, "tree")
    with c.repeat(160):
        entries = multi_value(nibble, tree_pbs, SBOX_ROWS, NIBBLE, NIBBLE, name="low_rotation")
        column, _ = pack([entries[:16], entries[16:]], index=NIBBLE, switch=nibble.form.switch)
    with c.repeat(160 * 2):
        x = c.probe("substituted", accumulator_rotation(nibble, column, pbs, name="high_rotation"))
        x = switched(x, "decomposer")
        bits = multi_value(x, pbs, NIBBLE_BITS, NIBBLE, BIT, name="decomposer", probe="decomposer")
    with c.repeat(160 * 8):
        x = c.probe("mixed", noisiest_sum(bits, ROUND_SUMS, name="mix_columns"))
    with c.repeat(128):
        decryption(x, BIT)
    c.close(start, x)
