"""The registers that Trivium and Kreyvium share. Their bits may be clear or encrypted."""

from collections.abc import Iterator, Sequence
from itertools import cycle, repeat
from typing import Any

WARM_UP = 1152


def trivium(key: Sequence[Any], iv: Sequence[Any]) -> Iterator[Any]:
    """From the first step on (De Cannière and Preneel, eSTREAM). Each list is K1 or IV1 first."""
    return _steps([*key, *[0] * 13, *iv, *[0] * 112, 1, 1, 1], repeat(0), repeat(0))


def kreyvium(key: Sequence[Any], iv: Sequence[Any]) -> Iterator[Any]:
    """The same for Kreyvium (Canteaut et al., FSE 2016)."""
    return _steps([*key[:93], *iv, *[1] * 66, 0], cycle(key), cycle(iv))


def _steps(state: list[Any], keys: Iterator[Any], ivs: Iterator[Any]) -> Iterator[Any]:
    # Cells count from 1, as in the specifications.
    s = [0, *state]
    for key, iv in zip(keys, ivs, strict=True):
        t1, t2, t3 = s[66] ^ s[93], s[162] ^ s[177], s[243] ^ s[288] ^ key
        yield t1 ^ t2 ^ t3
        fed = (
            (s[286] & s[287]) ^ (t3 ^ s[69]),
            (s[91] & s[92]) ^ (t1 ^ s[171] ^ iv),
            (s[175] & s[176]) ^ (t2 ^ s[264]),
        )
        s.insert(1, s.pop())
        s[1], s[94], s[178] = fed
