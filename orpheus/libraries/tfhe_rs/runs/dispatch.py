"""From an operator's type to the function that runs it."""

from collections.abc import Sequence
from functools import singledispatch

from orpheus.circuit import Batch, Bench, Operator
from orpheus.errors import InputError


@singledispatch
def run(step: Operator, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    raise InputError(
        f"{type(step).__name__} has no `run`, so it cannot be timed: write one, measure this "
        "pattern with an outside program as its library, or search it under the library `paper`"
    )


@singledispatch
def fits_its_run(step: Operator) -> bool:
    """Whether the run of its type takes this step's modulus and gadget."""
    return True


def has_run(step: Operator) -> bool:
    if type(step).run is not Operator.run:
        return True
    return run.dispatch(type(step)) is not run.dispatch(Operator) and fits_its_run(step)
