"""The facts of FIPS 197 that decide the noise of an AES round."""

from functools import reduce
from operator import xor

ROUNDS = 10
SBOXES_A_BLOCK = 16 * ROUNDS
SBOXES_A_KEY_EXPANSION = 4 * ROUNDS


def multiply(a: int, b: int) -> int:
    """The product in GF(2^8).

    >>> hex(multiply(0x57, 0x83))
    '0xc1'
    """
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ 0x11B * (a >> 7)
    return product


def _sbox() -> tuple[int, ...]:
    powers = [1]
    for _ in range(254):
        powers.append(multiply(powers[-1], 3))
    inverses = {0: 0} | {power: powers[-i] for i, power in enumerate(powers)}
    turns = ([inverses[x] * 0x101 >> 8 - turn & 0xFF for turn in range(5)] for x in range(256))
    return tuple(reduce(xor, turned, 0x63) for turned in turns)


SBOX = _sbox()


def mix_columns_terms() -> list[list[tuple[int, int]]]:
    """For each bit of a byte after MixColumns, the (byte, bit) pairs whose XOR it is.

    >>> [len(terms) for terms in mix_columns_terms()]
    [5, 7, 5, 7, 7, 5, 5, 5]
    """
    return [
        [
            (byte, bit)
            for byte, factor in enumerate((2, 3, 1, 1))
            for bit in range(8)
            if multiply(factor, 1 << bit) >> output & 1
        ]
        for output in range(8)
    ]


def key_schedule_depth() -> int:
    """The most S-box outputs that one bit of a round key is the XOR of."""
    subsets = [0] * 4
    for word in range(4, 4 * (ROUNDS + 1)):
        subsets.append(subsets[-4] ^ (subsets[-1] if word % 4 else 1 << word // 4))
    return max(subset.bit_count() for subset in subsets)
