"""The values that a searched integer may take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from orpheus.errors import InputError


@dataclass(frozen=True)
class Range:
    """Integers from `low` to `high`: the multiples of `step`, or the powers of two."""

    low: int
    high: int
    step: int = 1
    powers_of_two: bool = False
    #: Where good sets usually lie, so where a calibration samples. The whole range if not given.
    usual: tuple[int, int] | None = None
    #: How far a user may widen the range. Not at all if not given.
    limits: tuple[int, int] | None = None
    #: If given, a search tries only these, though a set may have any value.
    tried: Sequence[int] = ()

    @property
    def values(self) -> Sequence[int]:
        if tried := [value for value in self.tried if self.low <= value <= self.high]:
            return tried
        if self.powers_of_two:
            return [1 << i for i in range(self.high.bit_length()) if 1 << i >= self.low]
        return range(-(-self.low // self.step) * self.step, self.high + 1, self.step)

    @property
    def usual_values(self) -> Sequence[int]:
        low, high = self.usual or (self.low, self.high)
        return (
            replace(self, low=max(low, self.low), high=min(high, self.high)).values or self.values
        )

    def between(self, name: str, low: int, high: int) -> "Range":
        """This range as a user narrowed or widened it."""
        lowest, highest = self.limits or (self.low, self.high)
        if not lowest <= low <= high <= highest:
            raise InputError(
                f"the range {name}={low}:{high} must run upward, within {lowest}:{highest}"
            )
        return replace(self, low=low, high=high)

    def check(self, name: str, value: object) -> None:
        """Refuse a value that could not be used. A set need not come from the searched part."""
        highest = (self.limits or (self.low, self.high))[1]
        if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= highest:
            raise InputError(f"{name} must be a whole number from 1 to {highest}, not {value!r}")
        if self.powers_of_two and value & (value - 1):
            raise InputError(f"{name} must be a power of two, not {value}")
        if value % self.step:
            raise InputError(f"{name} must be a multiple of {self.step}, not {value}")
