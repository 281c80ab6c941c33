"""Sums of given wires with signed weights, public constants, and independent copies of a wire."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from orpheus.circuit import Form, Noise, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.circuit.noise import Execution
from orpheus.circuit.plaintexts import AnyOf, Plaintexts, distinct
from orpheus.errors import InputError
from orpheus.operators.glwe_wires import GlweForm
from orpheus.operators.shared_noise import SCALAR, bound_on, parts_of, scaled
from orpheus.parameters import Words, Work

#: A run takes another ciphertext from the same batch, which has eight.
MAX_OTHERS = 7


@dataclass(frozen=True)
class WeightedSum(Operator):
    is_linear: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    form: Form
    weights: tuple[int, ...]

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [self.form]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        terms = [(wire.noise, weight) for wire, weight in zip(inputs, self.weights, strict=True)]
        if self.form.is_lwe and _is_exact(inputs):
            return [Noise.total(noise * weight for noise, weight in terms)]
        shape = SCALAR if self.form.is_lwe else None
        return [bound_on(part for noise, w in terms for part in scaled(parts_of(noise, shape), w))]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", len(self.weights) * self.form.secret.dimension)]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        known = [each for each in inputs if each is not None]
        return [self.of(known)] if len(known) == len(inputs) else []

    def of(self, terms: Sequence[Words]) -> Words:
        weights = (np.uint64(weight % 2**64) for weight in self.weights)
        return reduce(np.add, map(np.multiply, terms, weights))


def _is_exact(wires: Sequence[Wire]) -> bool:
    """Whether no bound stands for the real noise, in any step whose noise is on these wires."""
    waiting, seen = list(wires), set(wires)
    while waiting:
        wire = waiting.pop()
        if wire.node is None:
            # Two loops that one wire closes would seem to start with the same ciphertext.
            if len(wire.circuit.loops) > 1:
                return False
            continue
        operator = wire.node.operator
        # A subclass may have a noise of its own, so it does not inherit the claim.
        if not vars(type(operator)).get("has_exact_noise"):
            return False
        if operator.keeps_messages or operator.is_linear:
            waiting += (new := set(wire.node.inputs) - seen)
            seen |= new
    return True


def weighted_sum(wires: Sequence[Wire], weights: Sequence[int], *, name: str = "sum") -> Wire:
    """Σ weight × wire, for LWE or GLWE wires under one secret. The weights are signed integers."""
    if not wires or len(wires) != len(weights):
        raise InputError(f"`{name}` takes a list of wires, and a list with a weight for each")
    if not all(isinstance(each, Integral) and abs(int(each)) < 2**63 for each in weights):
        raise InputError(
            f"the weights of `{name}` are integers of 64 bits. To search one, make it a `c.choice`"
        )
    first = wires[0].form
    if not all(isinstance(wire.form, GlweForm) for wire in wires):
        require_lwe(name, *wires)
    if any(wire.form.secret is not first.secret for wire in wires):
        raise InputError("only wires under one secret can be summed")
    kinds = {(wire.form.switch, wire.form.coarser) for wire in wires}
    if len(kinds) > 1 or first.switch == "centered":
        raise InputError(f"`{name}` takes a wire from `modulus_switch`: sum first, and then switch")
    merged = Counter[Wire]()
    for wire, weight in zip(wires, weights, strict=True):
        merged[wire] += int(weight)
    form = replace(first, log2_q=reduce(np.maximum, (wire.form.log2_q for wire in wires)))
    return wires[0].circuit.apply(WeightedSum(form, tuple(merged.values())), *merged, name=name)[0]


@dataclass(frozen=True)
class AddConstant(Operator):
    is_linear: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    word: int

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [None if each is None else each + np.uint64(self.word) for each in inputs]


def add_constant(x: Wire, constant: float | Fraction, *, name: str = "constant") -> Wire:
    """`x` plus a public fraction of the torus, such as −1/8. It adds no noise."""
    if not isinstance(constant, Real) or not -1 < constant < 1:
        raise InputError(
            f"the constant of `{name}` is one fraction of the torus, between −1 and 1. Message m "
            "is at m/encoding.period"
        )
    require_lwe(name, x)
    if x.form.switch is not None:
        raise InputError(f"`{name}` takes a wire from `modulus_switch`: add first, and then switch")
    return x.circuit.apply(AddConstant(round(constant * 2**64) % 2**64), x, name=name)[0]


@dataclass(frozen=True)
class Another(Operator):
    is_linear: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    number: int

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [inputs[0].noise.copy(Execution(self.number))]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        return [] if inputs[0] is None else [AnyOf(distinct(inputs[0]))]


def another(x: Wire, *, name: str = "another") -> Wire:
    """An independent LWE or GLWE ciphertext that was made as `x` was, with any of its messages.

    It counts no work: declare the steps that make `x` inside `c.repeat(2)`.
    """
    if not isinstance(x.form, GlweForm):
        require_lwe(name, x)
    number = 1 + sum(isinstance(node.operator, Another) for node in x.circuit.nodes.values())
    if number > MAX_OTHERS:
        raise InputError(
            f"a pattern takes `another` at most {MAX_OTHERS} times: for a longer sum, use "
            "`dot_product` or `noisiest_sum`"
        )
    return x.circuit.apply(Another(number), x, name=name)[0]
