"""The facts of FIPS 197, and the sums that decide the noise of an AES round."""

from functools import reduce
from operator import xor

from orpheus.ciphers.graphs import sums_of

#: The rounds, by the key's length in bytes.
ROUNDS_BY_KEY = {16: 10, 24: 12, 32: 14}
#: The patterns, and the papers' counts, are for AES-128.
ROUNDS = ROUNDS_BY_KEY[16]
SBOXES_PER_BLOCK = 16 * ROUNDS
SBOXES_PER_KEY_EXPANSION = 4 * ROUNDS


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
    rotations = (
        [inverses[x] * 0x101 >> 8 - shift & 0xFF for shift in range(5)] for x in range(256)
    )
    return tuple(reduce(xor, rotated, 0x63) for rotated in rotations)


SBOX = _sbox()


def mix_columns_terms() -> list[list[tuple[int, int]]]:
    """For each bit of a byte after MixColumns, the (byte, bit) pairs whose XOR it is.

    >>> [len(terms) for terms in mix_columns_terms()]
    [5, 7, 5, 7, 7, 5, 5, 5]
    """
    outputs = sums_of("aes_linear_layer").outputs[:8]
    return [[(node // 8 % 4, node % 8) for node in form if node < 128] for form in outputs]


def key_schedule_depth() -> int:
    """The most S-box outputs that one bit of a round key is the XOR of, for any length of key.

    >>> key_schedule_depth()
    10
    """
    return max(
        sum(weight**2 for node, weight in form.items() if node >= 8 * length)
        for length in ROUNDS_BY_KEY
        for form in sums_of(f"aes_{8 * length}_key_schedule").outputs
    )
