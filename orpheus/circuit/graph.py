"""Nodes, wires and probes, and what an operator must say about itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from orpheus.circuit.failure import Margin
from orpheus.circuit.noise import Draw, Noise, Source
from orpheus.errors import InputError
from orpheus.parameters import Number, Secret, Terms, Work
from orpheus.parameters.targets import Per

if TYPE_CHECKING:
    from orpheus.circuit.bench import Batch, Bench
    from orpheus.circuit.declaration import Circuit


@dataclass(frozen=True, eq=False)
class Form:
    """The kind of ciphertext on a wire."""

    secret: Secret
    log2_q: Number = 64
    #: After a modulus switch, "standard" or "centered": the latter sits half a step low.
    switch: str | None = None


class Operator:
    """One step of a pattern, read three ways: noise, cost and a run on ciphertexts.

    Formulas get NumPy arrays of candidates during a search, so they use no `if` on a parameter.
    """

    #: The names of the added terms that the coefficients of one output share.
    correlated_terms: ClassVar[tuple[str, ...]] = ()

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        """The form of each output. Raises InputError if the inputs do not suit."""
        return [inputs[0]]

    def added_noise(self) -> Terms:
        """The variances that this step adds."""
        return {}

    def unpublished_terms(self) -> tuple[str, ...]:
        """The added terms that the formulas behind published claims leave out."""
        return ()

    def uniform_summands(self) -> Terms:
        """For each term that is a sum of equal uniform errors, the most that it has."""
        return {}

    def key_spread(self) -> Terms:
        """The standard deviation over secret keys of each term where that matters."""
        return {}

    def noise(self, added: Noise, *inputs: "Wire") -> Sequence[Noise]:
        """Each output's noise, from this step's own and whichever inputs' it carries on."""
        return [Noise.total([added, *(wire.noise for wire in inputs)])]

    def work(self) -> Sequence[Work]:
        """The subroutines that one execution runs."""
        return []

    def run(self, bench: "Bench", *inputs: "Batch") -> Sequence["Batch"]:
        """Execute on real ciphertexts, timing the library's part with `bench.clock()`."""
        raise InputError(
            f"{type(self).__name__} has no `run`: write one, or measure this pattern with an "
            "outside program as its library"
        )

    def noiseless_inputs(self, bench: "Bench", count: int, *inputs: Form) -> Sequence["Batch"]:
        """Inputs on which the output's error is the added noise alone."""
        return [bench.noiseless(form, np.zeros(count, np.uint64)) for form in inputs]

    def shortened(self, fraction: float) -> tuple["Operator", float]:
        """A stand-in with about this fraction of the key, for keys too large to make or hold.

        Its time and its noise, multiplied by the number returned, are this operator's.
        """
        return self, 1.0


@dataclass(eq=False)
class Wire:
    """A ciphertext in the graph: a node's output, or the start of a loop."""

    circuit: "Circuit"
    form: Form
    node: "Node | None" = None
    index: int = 0

    @property
    def noise(self) -> Noise:
        if self.node is not None:
            return self.node.output_noise()[self.index]
        # The loop's previous turn is another execution of the same nodes.
        return self.circuit.loop_end(self).noise.copy("previous turn")


@dataclass(eq=False)
class Node:
    """An operator applied to wires, `repeat` times in one run of the pattern."""

    name: str
    operator: Operator
    inputs: tuple[Wire, ...]
    repeat: Number = 1
    outputs: tuple[Wire, ...] = ()
    _noise: Sequence[Noise] | None = field(default=None, repr=False)
    _is_open: bool = field(default=False, repr=False)

    def output_noise(self) -> Sequence[Noise]:
        if self._noise is None:
            if self._is_open:
                raise InputError(
                    f"the noise of `{self.name}` feeds back into itself and grows without "
                    "bound: put a blind rotation in the loop"
                )
            self._is_open = True
            operator, spread = self.operator, self.operator.key_spread()
            sources = [
                Source(self.name, term, v, term in operator.correlated_terms, spread.get(term, 0.0))
                for term, v in operator.added_noise().items()
            ]
            added = Noise({Draw(source): 1.0 for source in sources})
            self._noise = operator.noise(added, *self.inputs)
        return self._noise


@dataclass(frozen=True, eq=False)
class Probe:
    """A named point where noise is read. With a margin it is critical: it can fail."""

    name: str
    wire: Wire
    margin: Margin | None = None
    #: How many times one run of the pattern passes this point.
    count: Number = 1
    #: A ceiling on the variance, for a wire that leaves the pattern.
    most_variance: float | None = None


def log2_perr_of(circuit: "Circuit", per: Per) -> float:
    """The worst critical probe's failure probability, or the sum over a run of the pattern."""
    exponents = [
        probe.margin.log2_perr(probe.wire.noise.variance, probe.wire.noise.key_spread)
        + (np.log2(probe.count) if per == "block" else 0.0)
        for probe in circuit.probes.values()
        if probe.margin is not None
    ]
    combine = np.logaddexp2 if per == "block" else np.maximum
    return min(float(combine.reduce([-math.inf, *map(float, exponents)])), 0.0)


def unbounded_nodes(circuit: "Circuit") -> list[Node]:
    """The steps whose noise reaches no margin and no ceiling, so that no figure speaks of it."""
    bounded = {
        draw.source.node
        for probe in circuit.probes.values()
        if probe.margin is not None or probe.most_variance is not None
        for draw in probe.wire.noise.weights
    }
    return [n for n in circuit.nodes.values() if n.name not in bounded and n.operator.added_noise()]


def unbounded_warnings(circuit: "Circuit") -> list[str]:
    return [
        f"the noise of `{node.name}` reaches no decryption and no bounded probe, so its output may "
        "be wrong however low the failure probability: end the pattern with `decryption`, "
        "`c.close` or a probe with `most_log2_sigma`"
        for node in unbounded_nodes(circuit)
    ]
