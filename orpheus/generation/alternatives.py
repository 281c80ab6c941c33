"""When one bootstrap cannot hold a table, the bundled patterns that can."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import OperationCount
from orpheus.errors import InputError
from orpheus.search import Problem, Space
from orpheus.search.branch_and_bound import Search

_DIGIT_BITS, _MAX_BITS = 4, 16


def alternatives(problem: Problem) -> str:
    """A sentence, or nothing. Each pattern that it names has a set at the same targets."""
    if problem.pattern.name != "cjp":
        return ""
    bits, feasible = (int(problem.arguments["p"] or 2) - 1).bit_length(), []
    for name, arguments in _candidates(bits):
        pattern = bundled_pattern(name).on(problem.pattern.backend)
        try:
            bound, space = pattern.bind(arguments), Space(limits=problem.space.limits)
            other = replace(problem, pattern=pattern, arguments=bound, space=space)
            found = next(Search(replace(other, pricing=OperationCount())).sets(), None)
        except InputError:
            continue
        if found is not None:
            more = "".join(f" --arg {n}={v}" for n, v in arguments.items() if n != "p")
            feasible.append(f"`{name} 2^{problem.log2_perr:g} {arguments['p']}{more}`")
    if not feasible:
        return ""
    return (
        f". A table of {bits} bits is feasible, at norm 1, by the pattern {' or '.join(feasible)}"
    )


def _candidates(bits: int) -> Iterator[tuple[str, Mapping[str, Argument]]]:
    digits = math.ceil(bits / _DIGIT_BITS)
    if 1 < digits <= _MAX_BITS // _DIGIT_BITS:
        yield "tree_lut", {"p": 2 ** math.ceil(bits / digits), "digits": digits, "outputs": digits}
        yield "circuit_bootstrap", {"p": 2**bits}
