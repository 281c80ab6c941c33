"""Where messages sit on the torus, and the polynomial that looks them up."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus.circuit import Margin
from orpheus.circuit.mistakes import blaming_function
from orpheus.circuit.plaintexts import MAX_CASES, AnyOf, Misplaced, Plaintexts
from orpheus.errors import InputError
from orpheus.parameters import Number, Words
from orpheus.parameters.quantities import to_torus, to_words

Messages = NDArray[np.int64]


@dataclass(frozen=True)
class Encoding:
    """Messages modulo p. An even p keeps a padding bit unless told not to; an odd p needs none."""

    #: The number of messages.
    p: int
    padding: bool = True

    @property
    def period(self) -> int:
        """Message m sits at m/period."""
        return 2 * self.p if self.padding and self.p % 2 == 0 else self.p

    @property
    def is_negacyclic(self) -> bool:
        """Whether messages come in opposite pairs, which a table cannot treat freely."""
        return self.p % 2 == 0 and not self.padding

    @property
    def windows(self) -> int:
        """How many windows a table has across its N coefficients."""
        return self.p // 2 if self.is_negacyclic else self.p

    @property
    def plaintexts(self) -> Words:
        """Every message, or an even spread of them past 4096."""
        return self.encode(_evenly(self.p, 4096))

    def encode(self, messages: Messages) -> Words:
        """An array of messages as words of the torus."""
        return to_words(messages % self.p / self.period)

    def decode(self, phases: Words) -> Messages:
        """The message nearest to each word."""
        return np.round(to_torus(phases) * self.period).astype(np.int64) % self.period

    def decrypt(self, phases: Words) -> Messages:
        """`decode`, for phases without noise. Refuses one that lies between two messages."""
        steps = to_torus(phases) * self.period
        # Plaintexts are exact to 2^-53, and sums lose a few bits more.
        is_between = np.abs(steps - np.round(steps)) > max(2.0**-20, self.period * 2.0**-44)
        if is_between.any():
            raise Misplaced(
                f"reads {self} at multiples of 1/{self.period} of the torus",
                f"gives {_fraction(phases[is_between][0])}, between two of them",
                "Write and read the messages in one encoding, or add the missing constant in the "
                "function of the table that writes them",
            )
        return self.decode(phases)

    def index(self, phases: Words) -> Messages:
        """The same for a rotation, which also needs the padding bit clear."""
        messages = self.decrypt(phases)
        if (is_over := messages >= self.p).any():
            raise Misplaced(
                f"reads {self}, from 0 to {self.p - 1}",
                f"gives {messages[is_over].max()}, which sets the padding bit",
                "A rotation would negate its result: take an encoding with room for every value, "
                "or keep the values smaller",
            )
        return messages

    def __str__(self) -> str:
        return f"Encoding({self.p}{', padding=False' * self.is_negacyclic})"

    def rotation_margin(self, degree: Number, switch: str | None) -> Margin:
        """The margin of a table of `degree` coefficients after this modulus switch."""
        half_step = 1 / (4 * degree)
        edges_are_whole = degree % (2 * self.windows) == 0
        return Margin(
            width=1 / (4 * self.windows),
            narrowing=np.where(edges_are_whole, 0.0, half_step),
            # Rounded edges already allow for the standard switch's half step.
            offset=np.where(edges_are_whole & (switch != "centered"), half_step, 0.0),
        )


@dataclass(frozen=True)
class Table:
    """A function of messages, from one encoding to another. The identity if none is given."""

    source: Encoding
    target: Encoding
    #: Of an array of messages, or of one message.
    function: Callable[[Any], Any] = lambda messages: messages

    def look_up(self, plaintexts: Words) -> Words:
        return self._outputs(self.source.decode(plaintexts))

    def clear_run(self, plaintexts: Plaintexts) -> Words | AnyOf:
        """Its outputs in a run without noise, which refuses what the source does not hold."""
        if plaintexts is None:
            return AnyOf(self.look_up(self.source.plaintexts))
        self.source.index(plaintexts)
        return self.look_up(plaintexts)

    def check(self) -> None:
        """Refuse a function that fails on some message, or that no rotation computes."""
        self._outputs(_evenly(self.source.p, 2 * MAX_CASES))
        if self.source.is_negacyclic:
            self._centre()

    def accumulator(self, degree: int, switch: str | None) -> tuple[Words, Words]:
        """The polynomial to rotate, and the constant to add to the result."""
        p, windows = self.source.p, self.source.windows
        # Each edge is rounded, never the width: coefficient j stands for the phase j after the
        # standard switch, and for j + 1/2 after the centered one.
        doubled = 2 * np.arange(degree) + (switch == "centered")
        window = (doubled * windows + degree) // (2 * degree)
        messages, negated = _contents(window, p, windows)
        constant = self._centre() if self.source.is_negacyclic else np.zeros(1, np.uint64)
        values = self._outputs(messages) - constant
        return np.where(negated, -values, values), constant

    def _outputs(self, messages: Messages) -> Words:
        with blaming_function(self.function):
            try:
                found = self.function(messages)
            except (TypeError, ValueError):
                # It is written for one message, with an `if` or a list.
                found = np.reshape(
                    [self.function(m) for m in messages.ravel().tolist()], messages.shape
                )
            values = np.broadcast_to(found, messages.shape)
            if values.dtype.kind not in "biu":
                raise InputError("a table's function must return integers")
        return self.target.encode(values.astype(np.int64))

    def _centre(self) -> Words:
        half = self.source.windows
        messages = _evenly(half, MAX_CASES)
        sums = self._outputs(messages) + self._outputs(messages + half)
        differs = np.abs(to_torus(sums - sums[0])) > 2.0**-50
        if differs.any():
            m = messages[differs][0]
            raise InputError(
                "no rotation computes its table. Without a padding bit, f(m) + f(m + p/2) must be "
                f"the same for all m, but f(0) + f({half}) is {_fraction(sums[0])} of the torus "
                f"and f({m}) + f({m + half}) is {_fraction(sums[differs][0])}. Give the source a "
                "padding bit or an odd p, or make the function negacyclic"
            )
        return sums[:1] >> np.uint64(1)


def _evenly(p: int, count: int) -> Messages:
    """The messages modulo p, or `count` of them."""
    return np.linspace(0, p - 1, min(p, count)).round().astype(np.int64)


def _fraction(phase: np.uint64) -> Fraction:
    return Fraction(int(phase), 2**64).limit_denominator(2**24)


def _contents(runs: Messages, p: int, windows: int) -> tuple[Messages, NDArray[np.bool_]]:
    """The message that each run of an accumulator holds, and whether it is negated."""
    if p % 2:
        # Odd windows hold the messages of the torus's other half, negated.
        return (runs + p * (runs % 2)) // 2 % p, runs % 2 == 1
    return runs % windows, runs == windows


def window_messages(p: int) -> list[tuple[int, int]]:
    """The message and the sign of each run of an accumulator. Message 0 is at both ends.

    >>> window_messages(3)
    [(0, 1), (2, -1), (1, 1), (0, -1)]
    """
    messages, negated = _contents(np.arange(p + 1), p, p)
    return list(zip(messages.tolist(), np.where(negated, -1, 1).tolist(), strict=True))


def whole_windows(p: int, degree: int, centered: bool) -> list[tuple[int, int, int]]:
    """Each window's message, start and width. Message 0's is last, and runs on past X^N = −1."""
    rounding = p if centered else 2 * p - 1
    edges = [((2 * run + 1) * degree + rounding) // (2 * p) for run in range(p)]
    spans = pairwise([*edges, degree + edges[0]])
    runs = zip(window_messages(p)[1:], spans, strict=True)
    return [(message, start, end - start) for (message, _), (start, end) in runs]
