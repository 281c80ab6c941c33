"""The sums in the graphs that the ciphers run. Their patterns read their norms from these."""

from functools import cache
from typing import NamedTuple

from orpheus import _native

#: A sum's weight for each node in it. A graph's inputs are its first nodes.
LinearForm = dict[int, int]


class Sums(NamedTuple):
    rotated: list[LinearForm]
    outputs: list[LinearForm]


@cache
def sums_of(graph: str) -> Sums:
    """`aes/src/priced.rs` lists the graphs, with their inputs."""
    return Sums(*_native.cipher_sums(graph))
