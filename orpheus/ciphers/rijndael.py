"""The facts of FIPS 197 that decide the noise of an AES round."""

from functools import reduce
from operator import xor

#: The rounds, by the key's length in bytes.
ROUNDS_BY_KEY = {16: 10, 24: 12, 32: 14}
#: The patterns, and the papers' counts, are for AES-128.
ROUNDS = ROUNDS_BY_KEY[16]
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


def key_schedule(rounds: int) -> list[frozenset[int]]:
    """Each word of the round keys, as the substituted words whose XOR it is, beside the key's."""
    key_words = rounds - 6
    words: list[frozenset[int]] = [frozenset()] * key_words
    for i in range(key_words, 4 * (rounds + 1)):
        is_substituted = i % key_words == 0 or (key_words == 8 and i % 8 == 4)
        words.append(words[-key_words] ^ ({i} if is_substituted else words[-1]))
    return words


def key_expansion_sboxes(rounds: int) -> int:
    """How many S-boxes the key schedule takes.

    >>> [key_expansion_sboxes(rounds) for rounds in (10, 12, 14)]
    [40, 32, 52]
    """
    return 4 * len(frozenset().union(*key_schedule(rounds)))


def key_schedule_depth() -> int:
    """The most S-box outputs that one bit of a round key is the XOR of, for any length of key.

    >>> [max(map(len, key_schedule(rounds))) for rounds in (10, 12, 14)]
    [10, 8, 7]
    """
    return max(len(word) for rounds in ROUNDS_BY_KEY.values() for word in key_schedule(rounds))
