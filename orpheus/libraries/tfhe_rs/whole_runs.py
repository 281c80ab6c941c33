"""The whole pattern on full, real keys, with every critical probe decrypted."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, ParameterSet, Probe, Wire
from orpheus.circuit.clear_run import run_in_the_clear
from orpheus.errors import InputError
from orpheus.libraries.interface import NoiseEstimate, RetestPlan
from orpheus.libraries.tfhe_rs import stages
from orpheus.libraries.tfhe_rs.injection import inject
from orpheus.libraries.tfhe_rs.runs import NativeBench, has_run
from orpheus.libraries.tfhe_rs.stand_ins import StandIn, footprint, word_operations
from orpheus.parameters.quantities import Reals

KEYS = 4
#: Without a number of runs, as many are made as fit in this many word operations.
_OPERATIONS = 4e10
#: A sum takes its terms from neighbours in the batch, which must be distinct ciphertexts.
_BATCH = 8
_TIMED_RUNS = 5


@dataclass(frozen=True)
class WholeRuns:
    ms: float
    decryptions: int
    wrong: int
    noise: dict[str, NoiseEstimate]


def execute(
    circuit: Circuit,
    bench: Bench,
    starts: dict[Wire, Batch],
    weights: Mapping[str, int] | None = None,
) -> dict[Wire, Batch]:
    """Run each node once, for every wire's batch. The clock gains each node's time × repeats.

    `weights` are those of `run_in_the_clear`. A node that has no run is injected.
    """
    batches, unknown = dict(starts), set[Wire]()
    for node in circuit.nodes.values():
        before, operator = bench.seconds, node.operator
        inputs = [batches[wire] for wire in node.inputs]
        if has_run(operator):
            outputs = operator.run(bench, *inputs)
        else:
            outputs = inject(node, bench, *inputs)
            if not operator.clear_run(*(batch.expected for batch in inputs)):
                unknown.update(node.outputs)
        if (operator.keeps_messages or operator.is_linear) and unknown.intersection(node.inputs):
            unknown.update(node.outputs)
            # A constant or a term may have been meant to complete the message that is not known.
            if operator.is_linear and node.outputs[0].form.is_lwe:
                outputs = [b.moved(np.zeros_like(b.expected)) for b in outputs]
        bench.seconds = before + (bench.seconds - before) * float(node.repeat)
        if weights and node.name in weights:
            outputs = [b.moved(b.expected * np.uint64(weights[node.name])) for b in outputs]
        batches.update(zip(node.outputs, outputs, strict=True))
    return batches


def probed_errors(circuit: Circuit, bench: Bench, iterations: int) -> dict[str, Reals]:
    """The errors at each probe over this many iterations of a batch.

    A wrong bootstrap corrupts what follows, so an iteration is read up to its first failing probe.
    """
    errors: dict[str, list[Reals]] = {name: [] for name, _ in _in_running_order(circuit)}
    stream = _iterate(circuit, bench, _BATCH)
    if circuit.loops:
        # The first iteration starts from noiseless ciphertexts, unlike every later one.
        next(stream)
    for _ in range(iterations):
        batches = next(stream)
        for name, probe in _in_running_order(circuit):
            errors[name].append(found := bench.errors(batches[probe.wire]))
            if _failures(probe, found):
                break
    return {name: np.concatenate(parts or [np.zeros(0)]) for name, parts in errors.items()}


def errors_by_key(
    parameters: ParameterSet, runs: int | None, seed: int
) -> Iterator[tuple[Bench, dict[str, Reals]]]:
    """For each draw of the keys, the errors at each probe, in running order."""
    circuit, random = parameters.circuit, np.random.default_rng([seed, 0])
    for _ in range(KEYS):
        bench = NativeBench(parameters.noise, random)
        bench.parallel = True
        yield bench, probed_errors(circuit, bench, _iteration_count(circuit, runs))
        # The caller may still hold the bench, and two draws of the keys may not fit in memory.
        bench.forget()


def run(
    parameters: ParameterSet, runs: int | None, seed: int, progress: Callable[[int], None]
) -> WholeRuns:
    circuit = parameters.circuit
    critical = [name for name, probe in circuit.probes.items() if probe.margin is not None]
    by_key, times, wrong = [], [], 0
    for bench, errors in errors_by_key(parameters, runs, seed):
        by_key.append(errors)
        wrong += sum(_failures(probe, errors[name]) for name, probe in circuit.probes.items())
        bench.parallel = False
        alone = _iterate(circuit, bench, 1)
        for _ in range(_TIMED_RUNS):
            bench.seconds = 0.0
            next(alone)
            times.append(bench.seconds * 1e3)
        progress(len(by_key))
    decryptions = sum(errors[name].size for errors in by_key for name in critical)
    seen = {name: [each[name] for each in by_key if each[name].size] for name in circuit.probes}
    noise = {
        name: NoiseEstimate.across_keys([NoiseEstimate.of_errors(each) for each in errors])
        for name, errors in seen.items()
        if len(errors) > 1
    }
    return WholeRuns(float(np.quantile(times, 0.25)), decryptions, wrong, noise)


def plan(parameters: ParameterSet, runs: int | None) -> RetestPlan:
    """Extrapolates from generating and using a small part of each key."""
    circuit, bench, a_key = parameters.circuit, NativeBench(parameters.noise, 0), 0.0
    batches = _iteration_count(circuit, runs) + bool(circuit.loops)
    for node in (each for each in circuit.nodes.values() if has_run(each.operator)):
        stand_in = StandIn.within(node, key_bytes=2 << 20)
        stand_in.ms(NativeBench(parameters.noise, 0, blank=True), 1)
        with_key, _ = _call_seconds(stand_in, bench, 1)
        without_key, alone = _call_seconds(stand_in, bench, 1)
        batch = min(_call_seconds(stand_in, bench, _BATCH)[1] for _ in range(2))
        if footprint(node.operator) > 1:
            a_key += max(with_key - without_key, 0) * stand_in.scale
        a_key += batches * batch + _TIMED_RUNS * alone
    steps = (*[a_key] * KEYS, stages.precise_seconds(parameters))
    return replace(RetestPlan.holding_keys(parameters, sum(steps)), steps=steps)


def _call_seconds(stand_in: StandIn, bench: Bench, size: int) -> tuple[float, float]:
    """What one call on `size` ciphertexts takes, and what it would take with the whole key.

    The bench's clock has only the step's own work. A call can take far longer, as when it fills
    a GLWE around a few ciphertexts, and that part does not grow with the key.
    """
    inputs = stand_in.inputs(bench, size)
    bench.parallel, bench.seconds, start = size > 1, 0.0, time.perf_counter()
    stand_in.operator.run(bench, *inputs)
    seconds = time.perf_counter() - start
    return seconds, seconds + bench.seconds * (stand_in.scale - 1)


def _iterate(circuit: Circuit, bench: Bench, size: int) -> Iterator[dict[Wire, Batch]]:
    """Iterate the pattern without end, feeding each loop its own last output."""
    if not all(wire.form.is_lwe for wire in circuit.loops):
        raise InputError("a run gives a loop new messages, so start the loop at an LWE wire")
    bench.batch_size = size
    starts = {
        wire: bench.noiseless(wire.form, np.resize(p, size)) for wire, p in circuit.loops.items()
    }
    critical = [probe for probe in circuit.probes.values() if probe.margin is not None]
    weights = run_in_the_clear(circuit)
    while True:
        for wire, plaintexts in circuit.loops.items():
            starts[wire] = starts[wire].moved(bench.random.choice(plaintexts, size))
        batches = execute(circuit, bench, starts, weights)
        yield batches
        starts = {wire: batches[circuit.loop_end(wire)] for wire in circuit.loops}
        if any(_failures(probe, bench.errors(batches[probe.wire])) for probe in critical):
            narrowest = min(float(probe.margin.width) for probe in critical if probe.margin)
            starts = {
                wire: _reencrypted(bench, wire, end, narrowest) for wire, end in starts.items()
            }


def _in_running_order(circuit: Circuit) -> list[tuple[str, Probe]]:
    order = {node: number for number, node in enumerate([None, *circuit.nodes.values()])}
    return sorted(circuit.probes.items(), key=lambda named: order[named[1].wire.node])


def _failures(probe: Probe, errors: Reals) -> int:
    return 0 if probe.margin is None else int(np.sum(np.abs(errors) > probe.margin.width))


def _reencrypted(bench: Bench, start: Wire, end: Batch, margin: float) -> Batch:
    """Re-encrypt the ciphertexts with a wrong message, which would fail ever after."""
    is_wrong = np.abs(bench.errors(end)) > margin
    fresh = bench.noiseless(start.form, end.expected).ciphertexts
    return Batch(end.secret, np.where(is_wrong[:, None], fresh, end.ciphertexts), end.expected)


def _iteration_count(circuit: Circuit, runs: int | None) -> int:
    if runs is None:
        operators = (node.operator for node in circuit.nodes.values())
        price = sum(word_operations(each) if has_run(each) else 1e6 for each in operators)
        runs = min(int(_OPERATIONS / price), 4096)
    return max(math.ceil(runs / KEYS / _BATCH), 1)
