"""Nodes, wires and probes, and what an operator must say about itself."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

from orpheus.circuit.bench import Batch, Bench
from orpheus.circuit.failure import Margin
from orpheus.circuit.form import Form
from orpheus.circuit.names import register
from orpheus.circuit.noise import Draw, Noise, Source
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.parameters import BINARY, Number, Terms, Words, Work

Option = TypeVar("Option", str, int)


class Operator:
    """One step of a pattern, as mathematics: its keys, its noise and its work.

    Formulas get NumPy arrays of candidates during a search, so they use no `if` on a parameter.
    """

    #: The names of the added terms that the coefficients of one output share.
    correlated_terms: ClassVar[tuple[str, ...]] = ()
    #: Whether its output has the same plaintext as its input.
    keeps_messages: ClassVar[bool] = False
    #: Whether its output is a sum of multiples of its inputs.
    is_linear: ClassVar[bool] = False
    #: Whether its output's noise is exact, rather than a bound, if its inputs' is. Only then may
    #: the noise that two wires share cancel in their difference.
    has_exact_noise: ClassVar[bool] = False

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        """The form of each output. Raises InputError if the inputs do not suit."""
        return [inputs[0]]

    def features(self) -> tuple[str, ...]:
        """What a library needs for this step, by the names that `Limits.lacks` takes."""
        return (re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower(),)

    def coherence(self) -> float:
        """The share of a correlated term that comes from the secret's mean, and so is shared."""
        return BINARY.coherence

    def added_noise(self) -> Terms:
        """The variances that this step adds."""
        return {}

    def unpublished_terms(self) -> tuple[str, ...]:
        """The added terms that the formulas behind published claims leave out."""
        return ()

    def typical_shares(self) -> Terms:
        """For each term that is a bound, the share of it that a measurement should find."""
        return {}

    def harmless_variance(self) -> Number:
        """What its output's measured noise holds besides, which cannot cause a failure."""
        return 0.0

    def uniform_summands(self) -> Terms:
        """For each term that is a sum of i.i.d. uniform errors, an upper bound on their number."""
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

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        """Each output's plaintexts in a run without noise; nothing if they are unknown.

        Raises InputError if the step cannot work on these inputs. An operator that has only a
        `run` of its own is asked through that.
        """
        return inputs[:1] if self.keeps_messages else []

    def message_weights(self) -> Sequence[int]:
        """The integer factors other than 1 that the step may apply to its messages, left open by
        the pattern.
        """
        return ()

    def run(self, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
        """Execute on real ciphertexts, timing the library's part with `bench.clock()`.

        The bench runs the bundled operators. One of your own overrides this.
        """
        return bench.run(self, *inputs)

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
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

    circuit: "Graph"
    #: Its secret and its modulus.
    form: Form
    node: "Node | None" = None
    index: int = 0

    @property
    def noise(self) -> Noise:
        if self.node is not None:
            return self.node.output_noise()[self.index]
        # The loop's previous iteration is an independent execution of the same nodes.
        return self.circuit.loop_end(self).noise.copy("previous iteration")


def require_lwe(step: str, *wires: Wire) -> None:
    for wire in wires:
        if not wire.form.is_lwe:
            maker = f"`{wire.node.name}`" if wire.node else "the loop"
            raise InputError(
                f"`{step}` takes LWE ciphertexts, but {maker} gives a GLWE, a whole table or a "
                "selector: read it first, with `sample_extraction`, `accumulator_rotation` or "
                "`cmux_lookup`"
            )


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
            shared, coherence = operator.correlated_terms, operator.coherence()
            sources = [
                Source(self.name, term, v, term in shared, spread.get(term, 0.0), coherence)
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
    max_variance: float | None = None
    #: Raises InputError for plaintexts that are not where the margin takes them to be.
    read: Callable[[Words], object] | None = None


class Graph:
    """Nodes and probes, with the choices and requirements that operators add along the way."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._repeat: Number = 1
        self.choices: dict[str, tuple[Any, ...]] = {}
        #: The choices that a set may leave out.
        self.implied: set[str] = set()
        #: The choices that a set gets the first option of, and then states, if it leaves them out.
        self.defaults: set[str] = set()
        #: The options of each choice that a search takes only if the user names that choice.
        self.on_request: dict[str, Sequence[int | str]] = {}
        #: Conditions on the values, each under its statement.
        self.requirements: dict[str, Any] = {}
        self.nodes: dict[str, Node] = {}
        self.probes: dict[str, Probe] = {}
        #: Each loop's first wire, with the plaintexts that a run may start from.
        self.loops: dict[Wire, Words] = {}
        self._loop_ends: dict[Wire, Wire] = {}
        self._sent: dict[Wire, None] = {}
        #: What operators still have to declare once every loop is closed. `finish` calls each once.
        self.finishers: dict[Callable[[Graph], None], None] = {}

    def choice(
        self,
        name: str,
        options: Sequence[Option],
        *,
        implied: bool = False,
        on_request: Sequence[Option] = (),
        if_stated: Sequence[Option] = (),
    ) -> Option:
        """A searched choice. Unlike an integer it is never an array, so it may steer an `if`.

        Declaring a choice early, with fewer options, narrows it for the operators that follow.
        With `implied`, a set that does not state the choice means the first option. So a pattern
        can gain a choice, and its stored sets and datasets keep their meaning. Options `on_request`
        are valid, but searched only if the user names the choice. Those `if_stated` are valid, and
        never searched.
        """
        stated = [own for own in if_stated if own == self._values.get(name) and own not in options]
        options = list(options) + stated
        if on_request:
            self.on_request[name] = on_request
        if implied:
            self.implied.add(name)
        if name in self.choices and set(self.choices[name]) <= set(options):
            options = self.choices[name]
        register(self.choices, name, tuple(options), "choice")
        value: Option = self._values.get(name, options[0])
        if value not in options:
            allowed = " or ".join(map(str, options))
            raise InputError(f"{name} must be {allowed} here, not {value!r}")
        return value

    @property
    def chosen(self) -> dict[str, Any]:
        """The option that each choice has here."""
        return {name: self._values.get(name, own[0]) for name, own in self.choices.items()}

    def require(self, condition: Any, statement: str) -> None:
        """Rule out the values for which `condition` is false."""
        self.requirements[statement] = self.requirements.get(statement, True) & condition

    def apply(self, operator: Operator, *inputs: Wire, name: str) -> tuple[Wire, ...]:
        """Add a node, and return its outputs. A name that is taken gets a number."""
        unique, number = name, 1
        while unique in self.nodes:
            number += 1
            unique = f"{name}_{number}"
        node = register(self.nodes, unique, Node(unique, operator, inputs, self._repeat), "node")
        forms = operator.outputs(*(wire.form for wire in inputs))
        node.outputs = tuple(Wire(self, form, node, index) for index, form in enumerate(forms))
        return node.outputs

    def probe(
        self,
        name: str,
        wire: Wire,
        margin: Margin | None = None,
        *,
        most_log2_sigma: float | None = None,
        read: Callable[[Words], object] | None = None,
    ) -> Wire:
        """Read the noise on `wire`, against a margin or a ceiling on σ out of q = 2^64."""
        ceiling = None if most_log2_sigma is None else 4.0 ** (most_log2_sigma - 64)
        probe = Probe(name, wire, margin, self._repeat, ceiling, read)
        register(self.probes, name, probe, "probe")
        return wire

    @contextmanager
    def repeat(self, times: Number) -> Iterator[None]:
        """Count the nodes and probes declared inside this many times."""
        outer, self._repeat = self._repeat, self._repeat * times
        yield
        self._repeat = outer

    def loop(self, form: Form, plaintexts: Words) -> Wire:
        """The input of a pattern that feeds on its own output; `close` says which."""
        wire = Wire(self, form)
        self.loops[wire] = plaintexts
        return wire

    def close(self, start: Wire, end: Wire) -> None:
        """Feed `end` back to the loop's `start`."""
        if start not in self.loops or start.form.secret is not end.form.secret:
            raise InputError("`close` takes a wire from `loop`, then one under the same secret")
        if start.form.switch not in (None, end.form.switch) or start.form.is_lwe != end.form.is_lwe:
            raise InputError(
                "the loop starts with one kind of ciphertext and is closed with another: end it "
                "with the steps that lead back to its start's form"
            )
        self._loop_ends[start] = end

    def loop_end(self, start: Wire) -> Wire:
        if start not in self._loop_ends:
            raise InputError("a loop is never closed: call `close(start, end)`")
        return self._loop_ends[start]

    def send(self, wire: Wire) -> Wire:
        """Count `wire` among the ciphertexts that are sent or stored, in place of the usual."""
        self._sent[wire] = None
        return wire

    @property
    def sent(self) -> list[Wire]:
        """Those of `send`; or else each loop's start; or else the inputs and the results."""
        if named := list(self._sent or self.loops):
            return named
        read = {wire for node in self.nodes.values() for wire in node.inputs}
        inputs = [wire for node in self.nodes.values() if not node.inputs for wire in node.outputs]
        bounded = (p.wire for p in self.probes.values() if p.margin or p.max_variance is not None)
        return list(dict.fromkeys([*inputs, *(wire for wire in bounded if wire not in read)]))

    def finish(self) -> None:
        while self.finishers:
            self.finishers.popitem()[0](self)
