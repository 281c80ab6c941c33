"""From an operator's type to the function that runs it."""

from collections.abc import Sequence
from functools import singledispatch

from orpheus.circuit import Batch, Bench, Operator
from orpheus.errors import InputError


@singledispatch
def run(step: Operator, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    raise InputError(
        f"{type(step).__name__} has no `run`: write one, or measure this pattern with an "
        "outside program as its library"
    )
