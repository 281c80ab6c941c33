"""The value of an expression that only running its program would give."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True, repr=False)
class Unknown:
    """It spreads through the expressions that use it, so it only stops a set that needs it."""

    reason: str
    line: int = field(default=0, compare=False)

    def __repr__(self) -> str:
        return f"line {self.line}: {self.reason}" if self.line else self.reason


@dataclass(frozen=True, repr=False)
class Symbol(Unknown):
    """A constant that is defined elsewhere. As a variant of an enum, its name is its value."""

    name: str = ""


def unknowns_in(node: object) -> Iterator[Unknown]:
    """Those of a struct, and of the structs in it."""
    pending, seen = [node], set()
    while pending:
        if isinstance(value := pending.pop(), Unknown):
            yield value
        elif isinstance(value, dict) and id(value) not in seen:
            seen.add(id(value))
            pending += value.values()
