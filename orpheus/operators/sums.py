"""Free steps between bootstraps: sums of related ciphertexts, shifts, and lifts from a subring."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from orpheus.circuit import Form, Noise, Operator, Wire
from orpheus.circuit.noise import Source
from orpheus.errors import InputError
from orpheus.parameters import Number, Secret, Work

#: One term of a sum: which wire, and from which execution of the nodes behind it.
Term = tuple[int, int]


@dataclass(frozen=True)
class Sums(Operator):
    secret: Secret
    sums: tuple[tuple[Term, ...], ...]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        @cache
        def gains_of(wires: tuple[int, ...]) -> dict[Source, Number]:
            return Noise.total(inputs[wire].noise for wire in wires).gains()

        cases = []
        for groups in _by_execution(self.sums):
            # Executions are independent, so their variances add up.
            case: dict[Source, Number] = {}
            for wires, count in groups:
                for source, gain in gains_of(wires).items():
                    case[source] = case.get(source, 0.0) + count * gain
            cases.append(case)
        return [Noise.bounding(cases, "sum")]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", max(map(len, self.sums)) * self.secret.dimension)]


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
    return wires[0].circuit.apply(Sums(secret, terms), *wires, name=name)[0]


@dataclass(frozen=True)
class LeftShift(Operator):
    secret: Secret
    by: int

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [inputs[0].noise * 2.0**self.by]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.secret.dimension)]


def left_shift(x: Wire, by: int, *, name: str = "shift") -> Wire:
    """x times 2^`by`. The message's top bits fall off the torus."""
    if not 0 <= by < 64:
        raise InputError(f"a shift is by 0 to 63 bits, not {by}")
    return x.circuit.apply(LeftShift(x.form.secret, by), x, name=name)[0]


@dataclass(frozen=True)
class Lift(Operator):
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
