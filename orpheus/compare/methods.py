"""The methods: for each a pattern, and how many runs of it transcipher 128 bits.

"The thesis" is Nicolas Bon's. An AES method's set-up is the key expansion of FIPS 197, counted in
that method's operations: 40 S-boxes and 160 XORs of bytes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orpheus.ciphers.rijndael import SBOXES_A_BLOCK, SBOXES_A_KEY_EXPANSION
from orpheus.circuit.pattern import Argument

_XORS_A_KEY_EXPANSION = 160


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    pattern: str
    p: int
    #: Runs of the pattern for 128 bits, and for what the server does once a key.
    runs: int
    setup_runs: float
    #: Where `runs` comes from.
    source: str
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    #: Whether `orpheus.aes` runs it whole.
    in_engine: bool = False


METHODS = (
    Method(
        "boolean",
        "Boolean-circuit AES",
        "gate",
        p=2,
        runs=23_360,
        setup_runs=115 * SBOXES_A_KEY_EXPANSION + 8 * _XORS_A_KEY_EXPANSION,
        source="Bon's thesis, table 4.5: 23,360 gates, 115 an S-box; tfhe-rs bootstraps XOR too",
    ),
    Method(
        "full-lut",
        "Full-LUT AES",
        "tree_lut",
        p=16,
        runs=2 * (608 + 448),
        setup_runs=2 * (SBOXES_A_KEY_EXPANSION + _XORS_A_KEY_EXPANSION),
        source="Trama et al. (WAHC 2023), table 4: 608 XORs and 448 tables, each of two trees",
    ),
    Method(
        "p-encoding",
        "p-encoding AES",
        "gadget",
        p=11,
        arguments={"norm": 16.0},
        runs=(36 + 8) * SBOXES_A_BLOCK,
        setup_runs=(36 + 8) * SBOXES_A_KEY_EXPANSION,
        source="Bon's thesis, section 4.7.5: 36 gadgets and 8 encoding switches an S-box, one set",
    ),
    Method(
        "hippogryph",
        "Hippogryph",
        "hippogryph",
        p=17,
        runs=1,
        setup_runs=SBOXES_A_KEY_EXPANSION / SBOXES_A_BLOCK,
        source="the pattern is one block of the engine",
        in_engine=True,
    ),
    Method(
        "circuit-bootstrap",
        "Circuit-bootstrapped AES",
        "aes_cbs",
        p=2,
        runs=1,
        setup_runs=SBOXES_A_KEY_EXPANSION / SBOXES_A_BLOCK,
        source="the pattern is one block of the engine",
        in_engine=True,
    ),
    Method(
        "kreyvium",
        "Kreyvium",
        "cjp",
        p=16,
        arguments={"message_modulus": 4},
        runs=7 * 128,
        setup_runs=7 * 1152,
        source="tfhe 1.8.2, and Bon's thesis, table 4.1: 7 bootstraps a bit; 1,152 warm-up rounds",
    ),
    Method(
        "transistor",
        "Transistor",
        "transistor",
        p=17,
        runs=128 // (4 * 4),
        setup_runs=0,
        source="Bon's thesis, sections 6.2 and 6.4.2: a round gives 4 digits, each for 4 bits",
    ),
)
