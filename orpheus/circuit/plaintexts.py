"""What a wire holds in a run without noise."""

from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.parameters import Words

#: A wire's phase in each case of the run, or None if it is not known.
Plaintexts: TypeAlias = Words | None
#: Up to this many cases, a run takes them all.
MAX_CASES = 2**16
#: Plaintexts are exact to 2^-53, so sums that should be equal differ below this many bits.
_INEXACT_BITS = np.uint64(16)
Item = TypeVar("Item", bound=np.generic)


@dataclass(frozen=True)
class AnyOf:
    """An output that may be any of `options` in each case, added to the case's `plus` if given."""

    options: Words
    plus: Words | None = None


class Misplaced(InputError):
    """A step gets a plaintext that is not one of its messages. The run adds both steps' names."""

    def __init__(self, expectation: str, finding: str, remedy: str) -> None:
        super().__init__(f"it {expectation}, but its input {finding}. {remedy}")
        self.expectation, self.finding, self.remedy = expectation, finding, remedy


def distinct(plaintexts: Words) -> Words:
    """In ascending order, each once."""
    rounded = (plaintexts + (np.uint64(1) << _INEXACT_BITS - np.uint64(1))) >> _INEXACT_BITS
    return plaintexts.ravel()[np.unique(rounded, return_index=True)[1]]


def spread(items: NDArray[Item], count: int) -> NDArray[Item]:
    """All of them, or `count` that include the first and the last."""
    if len(items) <= count:
        return items
    # An even stride could meet only the multiples of some number.
    inner = np.random.default_rng(0).choice(len(items) - 2, count - 2, replace=False)
    return np.concatenate([items[:1], items[1:-1][np.sort(inner)], items[-1:]])
