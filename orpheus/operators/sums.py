"""Free steps between bootstraps: sums of related ciphertexts, shifts, and lifts from a subring."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import ClassVar

import numpy as np

from orpheus.circuit import Form, Noise, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.circuit.noise import Origin
from orpheus.circuit.plaintexts import AnyOf, Plaintexts, distinct, spread
from orpheus.errors import InputError
from orpheus.operators.shared_noise import SCALAR, total_of
from orpheus.parameters import Number, Secret, Words, Work

#: One term of a sum: which wire, and from which execution of the nodes behind it.
Term = tuple[int, int]
#: A run without noise adds up at most this many values of each independent term.
_MAX_VALUES = 512


@dataclass(frozen=True)
class Sums(Operator):
    is_linear: ClassVar[bool] = True
    secret: Secret
    sums: tuple[tuple[Term, ...], ...]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        @cache
        def gains_of(wires: tuple[int, ...]) -> dict[Origin, Number]:
            return total_of([inputs[wire].noise for wire in wires]).gains_by_origin()

        cases = []
        for groups in _by_execution(self.sums):
            # Executions are independent, so their variances add up.
            case: dict[Origin, Number] = {}
            for wires, count in groups:
                for origin, gain in gains_of(wires).items():
                    case[origin] = case.get(origin, 0.0) + count * gain
            cases.append(case)
        return [Noise.bounding(cases, SCALAR)]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", max(map(len, self.sums)) * self.secret.dimension)]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        known = [each for each in inputs if each is not None]
        if len(known) < len(inputs):
            return []

        def related(wires: tuple[int, ...]) -> Words:
            return sum((known[wire] for wire in wires[1:]), known[wires[0]])

        @cache
        def independent(executions: tuple[tuple[int, ...], ...]) -> Words:
            if len(executions) < 2:
                return distinct(related(executions[0])) if executions else np.zeros(1, np.uint64)
            half = len(executions) // 2
            parts = independent(executions[:half]), independent(executions[half:])
            return distinct(np.add.outer(*(spread(part, _MAX_VALUES) for part in parts)))

        each = [
            tuple(wires for wires, count in groups for _ in range(count))
            for groups in _by_execution(self.sums)
        ]
        if len(each) == 1:
            # Later steps reuse its first execution, so they stay correlated with that one.
            return [AnyOf(independent(each[0][1:]), plus=related(each[0][0]))]
        return [AnyOf(np.concatenate([independent(tuple(sorted(one))) for one in each]))]


@lru_cache(maxsize=16)
def _by_execution(sums: tuple[tuple[Term, ...], ...]) -> list[list[tuple[tuple[int, ...], int]]]:
    """For each sum, the wires that one execution brings, and how many executions bring those."""
    found = []
    for terms in sums:
        executions = sorted({execution for _, execution in terms})
        groups = (tuple(wire for wire, own in terms if own == each) for each in executions)
        found.append(list(Counter(groups).items()))
    return found


def noisiest_sum(
    wires: Sequence[Wire], sums: Sequence[Sequence[Term]], *, name: str = "sum"
) -> Wire:
    """One wire that stands for all of `sums`, with the noise of the worst.

    A term is (index into `wires`, execution). Terms of one execution keep their correlation, as
    the outputs of one multi-value bootstrap have; different executions are independent.
    """
    terms = tuple(tuple((wire, execution) for wire, execution in one) for one in sums)
    if not terms or not all(one and all(0 <= i < len(wires) for i, _ in one) for one in terms):
        raise InputError(f"each sum needs terms that name wires from 0 to {len(wires) - 1}")
    secret = wires[0].form.secret
    if any(wire.form.secret is not secret for wire in wires):
        raise InputError("only wires under one secret can be summed")
    if len({(wire.form.switch, wire.form.coarser) for wire in wires}) > 1:
        raise InputError(f"`{name}` adds a wire from `modulus_switch` to another kind: sum first")
    require_lwe(name, *wires)
    return wires[0].circuit.apply(Sums(secret, terms), *wires, name=name)[0]


@dataclass(frozen=True)
class LeftShift(Operator):
    is_linear: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    secret: Secret
    by: int

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [inputs[0].noise * 2.0**self.by]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [None if each is None else each << np.uint64(self.by) for each in inputs]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.secret.dimension)]


def left_shift(x: Wire, by: int, *, name: str = "shift") -> Wire:
    """x times 2^`by`. The message's top bits fall off the torus."""
    if not 0 <= by < 64:
        raise InputError(f"a shift is by 0 to 63 bits, not {by}")
    require_lwe(name, x)
    return x.circuit.apply(LeftShift(x.form.secret, by), x, name=name)[0]


@dataclass(frozen=True)
class Lift(Operator):
    keeps_messages: ClassVar[bool] = True
    secret: Secret
    parent: Secret

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.parent, inputs[0].log2_q)]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.secret.dimension)]


def lift(x: Wire, *, name: str = "lift") -> Wire:
    """A wire under a `subring_secret`, reordered to be under that secret's parent."""
    secret = x.form.secret
    if secret.parent is None:
        raise InputError(
            f"`lift` takes a wire under a subring secret, and `{secret.name}` is not one"
        )
    return x.circuit.apply(Lift(secret, secret.parent), x, name=name)[0]
