"""Units. Noise is always a variance on the torus, V = (σ/q)²."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Reals: TypeAlias = NDArray[np.float64]
#: One set's value, or an array of candidates' values during a search.
Number: TypeAlias = float | Reals
#: Variances on the torus, each under the name of its cause.
Terms: TypeAlias = dict[str, Number]
#: Torus elements as 64-bit words; a smaller modulus uses the high bits.
Words: TypeAlias = NDArray[np.uint64]


@dataclass(frozen=True)
class Work:
    """Count × complexity of one subroutine, in word operations.

    `footprint` is the bytes that it cycles through: a word costs more once they outgrow a cache.
    """

    subroutine: str
    amount: Number
    footprint: Number = 1


def log2_sigma_of(variance: float) -> float:
    """log2 of the absolute σ, out of q = 2^64."""
    return 64 + math.log2(variance) / 2


def plainly(number: float) -> float:
    """A whole number as an int, so that it is written without a point."""
    return int(number) if float(number).is_integer() else number


def to_words(torus: Number) -> Words:
    """Fractions of the torus as words, exact to 2^-53."""
    return np.round(np.mod(torus, 1.0) * 2.0**53).astype(np.uint64) << np.uint64(11)


def to_torus(words: Words) -> Reals:
    """Words as signed fractions of the torus."""
    return np.asarray(words.view(np.int64) / 2.0**64, dtype=np.float64)


def rounded_to(words: Words, log2_q: int) -> Words:
    """The nearest multiples of 1/q."""
    dropped = np.uint64(64 - log2_q)
    return (words + (np.uint64(1) << dropped >> np.uint64(1))) >> dropped << dropped
