"""A pattern run once without noise, on plaintexts alone, to refuse one that cannot work.

Every margin assumes that a message sits at the centre of the window that reads it. If it does not,
no parameters help, and a failure probability would mean nothing.

The run keeps a table with a row for each case, and a column of plaintexts for each wire. So wires
that come from one message stay related, and an independent input multiplies the rows.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus.circuit.bench import Batch, Bench
from orpheus.circuit.declaration import Circuit
from orpheus.circuit.form import Form
from orpheus.circuit.graph import Node, Operator, Wire
from orpheus.circuit.plaintexts import MAX_CASES, AnyOf, Misplaced, Plaintexts, distinct, spread
from orpheus.errors import InputError
from orpheus.parameters import Gaussian, Words

#: A loop is iterated until it reaches no new plaintext, or at most this many times.
_MAX_ITERATIONS = 16
#: A user's operator runs on real ciphertexts, which is slow, and so on this many inputs at most.
_MAX_CIPHERTEXTS = 64
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class _Fault:
    #: The loop's iteration, and the step's index in it.
    time: tuple[int, int]
    message: str
    #: The wires that the step reads.
    wires: tuple[Wire, ...]


def run_in_the_clear(circuit: Circuit) -> dict[str, int]:
    """Raises InputError, naming the step, if some message is lost whatever the noise is.

    Returns the weight of each sum that has to multiply its messages for the pattern to work.
    """
    weights: dict[str, int] = {}
    fault = _first_fault(circuit, weights)
    while fault is not None:
        for name, weight in _open_weights(fault.wires, weights):
            later = _first_fault(circuit, weights | {name: weight})
            if later is None or later.time > fault.time:
                weights[name], fault = weight, later
                break
        else:
            raise InputError(fault.message)
    return weights


def _open_weights(wires: Iterable[Wire], taken: Mapping[str, int]) -> list[tuple[str, int]]:
    """The weights that are still to be tried, in the linear steps that lead to these wires."""
    nodes: dict[Node, None] = {}
    waiting = list(wires)
    while waiting:
        node = waiting.pop().node
        if node and node not in nodes and (node.operator.keeps_messages or node.operator.is_linear):
            nodes[node] = None
            waiting += node.inputs
    free = (node for node in nodes if node.name not in taken)
    return [(node.name, weight) for node in free for weight in node.operator.message_weights()]


def _first_fault(circuit: Circuit, weights: Mapping[str, int]) -> _Fault | None:
    starts = {wire: distinct(np.asarray(own, np.uint64)) for wire, own in circuit.loops.items()}
    for iteration in range(_MAX_ITERATIONS):
        run = _Iteration(circuit, weights, iteration)
        if fault := run.first_fault(starts):
            return fault
        more = {
            wire: distinct(np.concatenate([own, run.ends.get(wire, own)]))
            for wire, own in starts.items()
        }
        if all(len(more[wire]) == len(own) for wire, own in starts.items()):
            break
        starts = more
    return None


class _Iteration:
    def __init__(self, circuit: Circuit, weights: Mapping[str, int], iteration: int) -> None:
        self.circuit, self.weights, self.iteration = circuit, weights, iteration
        self.random = np.random.default_rng(iteration)
        #: A wire is missing if its plaintexts are unknown, or if no later step reads it.
        self.columns: dict[Wire, Words] = {}
        self.cases = 1
        #: The plaintexts that come back to each loop's start.
        self.ends: dict[Wire, Words] = {}

    def first_fault(self, starts: Mapping[Wire, Words]) -> _Fault | None:
        nodes = list(self.circuit.nodes.values())
        last_use = {wire: place for place, node in enumerate(nodes) for wire in node.inputs}
        fault = None
        for wire, plaintexts in starts.items():
            self._store(wire, AnyOf(plaintexts))
            fault = fault or self._watch(wire, len(nodes))
        for place, node in enumerate(nodes):
            try:
                outputs = self._outputs(node)
            except InputError as error:
                return self._fault(place, f"step `{node.name}`", node.inputs, error)
            # `AnyOf` outputs add rows, so they are stored last: the others index the current rows.
            pairs = zip(node.outputs, outputs, strict=False)
            for wire, output in sorted(pairs, key=lambda pair: isinstance(pair[1], AnyOf)):
                self._store(wire, output)
                # A probe's fault sorts after every step's, since a step makes the clearer message.
                fault = fault or self._watch(wire, len(nodes) + place)
            self.columns = {w: c for w, c in self.columns.items() if last_use.get(w, 0) > place}
        return fault

    def _outputs(self, node: Node) -> Sequence[Plaintexts | AnyOf]:
        operator = node.operator
        if _has_only_a_run(operator):
            return self._from_ciphertexts(node)
        outputs = operator.clear_run(*(self.columns.get(wire) for wire in node.inputs))
        if node.name in self.weights and isinstance(plain := outputs[0], np.ndarray):
            scaled = plain * np.uint64(self.weights[node.name])
            # A weight that merges messages would make any pattern pass.
            return [scaled] if len(distinct(scaled)) == len(distinct(plain)) else outputs
        return outputs

    def _watch(self, wire: Wire, place: int) -> _Fault | None:
        if (plaintexts := self.columns.get(wire)) is None:
            return None
        for start in self.circuit.loops:
            if self.circuit.loop_end(start) is wire:
                self.ends[start] = plaintexts
        for probe in self.circuit.probes.values():
            if probe.wire is wire and probe.read is not None:
                try:
                    probe.read(plaintexts)
                except InputError as error:
                    return self._fault(place, f"probe `{probe.name}`", (wire,), error)
        return None

    def _fault(self, place: int, reader: str, wires: tuple[Wire, ...], error: InputError) -> _Fault:
        message = f"{reader}: {error}"
        if isinstance(error, Misplaced):
            maker = self._maker(wires[0])
            message = f"{reader} {error.expectation}, but {maker} {error.finding}. {error.remedy}"
        return _Fault((self.iteration, place), message, wires)

    def _maker(self, wire: Wire) -> str:
        """The last step that changed this wire's messages."""
        while wire.node is not None and wire.node.operator.keeps_messages and wire.node.inputs:
            wire = wire.node.inputs[0]
        if wire.node is not None:
            return f"step `{wire.node.name}`"
        if not self.iteration:
            return "the loop's start"
        first = _Iteration(self.circuit, self.weights, 0)
        return f"{first._maker(self.circuit.loop_end(wire))}, which closes the loop,"

    def _store(self, wire: Wire, plaintexts: Plaintexts | AnyOf) -> None:
        if isinstance(plaintexts, np.ndarray):
            self.columns[wire] = plaintexts
        elif plaintexts is not None:
            if plaintexts.plus is not None:
                self.columns[wire] = plaintexts.plus
            self._keep(self._distinct_rows(self.columns))
            options = distinct(plaintexts.options)
            rows, picks = self._pairs(len(options))
            self._keep(rows)
            self.columns[wire] = self.columns.get(wire, np.uint64(0)) + options[picks]

    def _pairs(self, options: int) -> tuple[Rows, Rows]:
        """The product of rows and options. If too large, its extremes and a random sample."""
        if self.cases * options <= MAX_CASES:
            rows, picks = np.divmod(np.arange(self.cases * options), options)
            return rows, picks
        flat = [column for column in self.columns.values() if column.ndim == 1]
        extremes = np.array([find(c) for c in flat for find in (np.argmin, np.argmax)], np.intp)
        sample = self.random.permutation(np.arange(MAX_CASES) % self.cases)
        rows = np.concatenate([extremes, extremes, sample])
        ends = np.repeat([0, options - 1], len(extremes))
        return rows, np.concatenate([ends, np.arange(MAX_CASES) % options])

    def _distinct_rows(self, wires: Iterable[Wire]) -> Rows:
        """One row for each distinct tuple of these wires' plaintexts, sorted by the first wire."""
        columns = [self.columns[wire].reshape(self.cases, -1) for wire in wires]
        if not columns:
            return np.zeros(1, np.intp)
        table = np.hstack(columns)
        order = np.lexsort(table.T[::-1])
        is_new = np.any(table[order[1:]] != table[order[:-1]], axis=1)
        return np.concatenate([order[:1], order[1:][is_new]])

    def _keep(self, rows: Rows) -> None:
        self.columns = {wire: column[rows] for wire, column in self.columns.items()}
        self.cases = len(rows)

    def _from_ciphertexts(self, node: Node) -> Sequence[Plaintexts | AnyOf]:
        """What a user's `run` expects of its outputs, on noiseless inputs and blank keys."""
        circuit = self.circuit
        is_known = all(wire in self.columns and wire.form.is_lwe for wire in node.inputs)
        if not (is_known and all(circuit.requirements.values())):
            return []
        noise = {name: Gaussian(2, key.log2_q) for name, key in circuit.keys.items()}
        bench = _ClearBench(noise, self.random, blank=True)
        if node.inputs:
            self._keep(spread(self._distinct_rows(node.inputs), _MAX_CIPHERTEXTS))
        bench.batch_size = self.cases if node.inputs else _MAX_CIPHERTEXTS
        try:
            inputs = [bench.noiseless(wire.form, self.columns[wire]) for wire in node.inputs]
            found = [batch.expected for batch in node.operator.run(bench, *inputs)]
        except Exception:
            # These dimensions are arbitrary. A run on a real set reports a mistake with its line.
            return []
        if any(each.shape != (bench.batch_size,) or each.dtype != np.uint64 for each in found):
            return []
        return found if node.inputs else [AnyOf(each) for each in found[:1]]


class _ClearBench(Bench):
    """For a user's `run` that calls bundled steps. Only `Batch.expected` is meaningful."""

    def run(self, step: Operator, *inputs: Batch) -> Sequence[Batch]:
        forms = step.outputs(*(Form(batch.secret, 64) for batch in inputs))
        outputs = step.clear_run(*(batch.expected for batch in inputs))
        return [
            self.noiseless(Form(form.secret, 64), self._drawn(output))
            for form, output in zip(forms, outputs, strict=True)
        ]

    def rotate(self, key: Any, inputs: Batch, accumulators: Words) -> Words:
        return np.zeros((len(inputs), int((key.target.rank + 1) * key.degree)), np.uint64)

    def _drawn(self, plaintexts: Plaintexts | AnyOf) -> Words:
        if plaintexts is None:
            raise InputError("the step's messages are unknown")
        if not isinstance(plaintexts, AnyOf):
            return plaintexts
        options = np.resize(spread(plaintexts.options, self.batch_size), self.batch_size)
        return options if plaintexts.plus is None else options + plaintexts.plus


def _has_only_a_run(operator: Operator) -> bool:
    """Whether it overrides `run` lower in its class hierarchy than it declares its messages."""
    for kind in type(operator).__mro__:
        if vars(kind).keys() & {"clear_run", "keeps_messages"}:
            return False
        if "run" in vars(kind):
            return True
    return False
