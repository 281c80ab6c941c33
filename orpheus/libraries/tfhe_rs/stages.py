"""Noise measured stage by stage.

A modulus switch costs microseconds and a rotation tens of milliseconds, so whole runs would
spend their time on the smallest term. Here each node is run alone on noiseless inputs, under a
fresh key for each draw, as often as its share and its price deserve. A probe's variance is then
the sum of its sources, each scaled by what was measured over what was predicted for its node.
"""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from orpheus.circuit import Circuit, Node, ParameterSet, Probe
from orpheus.circuit.bounds import log2_perr_of
from orpheus.libraries.interface import NoiseEstimate
from orpheus.libraries.tfhe_rs.runs import NativeBench, has_run
from orpheus.libraries.tfhe_rs.stand_ins import StandIn, footprint, word_operations
from orpheus.operators.blind_rotation import BlindRotation
from orpheus.operators.keyswitch import Keyswitch
from orpheus.operators.modulus_switch import ModulusSwitch

#: Sampling stops at the relative standard error that gives ±1.5 bits (95 %), within these ends ...
_FINEST, _COARSEST = 0.006, 0.015
#: ... or after this many word operations.
OPERATIONS = 1.5e11
_MIN_DRAWS = 8
#: Making a word of key costs about as much as using it this many times.
_KEY_PRICE = 60


@dataclass(eq=False)
class Stage:
    stand_in: StandIn
    samples_per_draw: int
    #: For each draw of a key, the measured variance over the predicted one.
    ratios: list[float] = field(default_factory=list)
    errors_per_draw: int = 1
    #: The nodes that it stands for.
    nodes: set[str] = field(default_factory=set)

    @property
    def price(self) -> float:
        operator = self.stand_in.operator
        return (
            self.samples_per_draw * word_operations(operator) + footprint(operator) / 8 * _KEY_PRICE
        )

    @property
    def min_spread(self) -> float:
        """The variance of one draw's ratio, were its errors independent and Gaussian."""
        return 2 / self.errors_per_draw

    @property
    def squared_error(self) -> float:
        """The squared standard error of the mean ratio, which includes the spread between keys."""
        # Draws that agree by chance would end the sampling early, with too narrow an interval.
        spread = max(float(np.var(self.ratios, ddof=1)), self.min_spread)
        return spread / len(self.ratios)

    def draw(self, parameters: ParameterSet, random: np.random.Generator) -> None:
        bench, node = NativeBench(parameters.noise, random), self.stand_in.node
        bench.parallel = True
        inputs = self.stand_in.inputs(bench, self.samples_per_draw)
        outputs = self.stand_in.operator.run(bench, *inputs)
        errors = [bench.errors(batch) for batch in outputs]
        self.errors_per_draw = sum(each.size for each in errors)
        measured = sum(float(np.mean(each**2)) for each in errors)
        self.ratios.append(measured * self.stand_in.scale / added_variance(node))


def added_variance(node: Node) -> float:
    """What the formulas say that the node's outputs hold when its inputs are noiseless."""
    terms = [item for wire in node.outputs for item in wire.noise.terms().items()]
    return float(sum(variance for source, variance in terms if source.node == node.name))


def rough_noise(parameters: ParameterSet, seed: int) -> tuple[dict[str, float], bool]:
    """Each probe's variance from one quick draw, and whether any key was shortened for it."""
    circuit, random = parameters.circuit, np.random.default_rng(seed)
    stages = _stages(circuit, key_bytes=2 << 20, operations_per_draw=1.5e8, min_samples=8)
    for stage in stages:
        stage.draw(parameters, random)
    variances = {name: _variance(probe, stages) for name, probe in circuit.probes.items()}
    return variances, any(stage.stand_in.scale > 1 for stage in stages)


def precise_noise(parameters: ParameterSet, seed: int) -> dict[str, NoiseEstimate]:
    """Each probe's variance, sampled until the probes that can fail are known well enough."""
    circuit, random = parameters.circuit, np.random.default_rng([seed, 1])
    stages = _precise_stages(circuit)
    shares = _critical_shares(circuit, stages)
    operations, precision = OPERATIONS, _precision(circuit)
    for stage in stages:
        for _ in range(_MIN_DRAWS):
            stage.draw(parameters, random)

    def squared_error(stage: Stage) -> float:
        return shares[stage] ** 2 * stage.squared_error

    def gain_for_price(stage: Stage) -> float:
        return squared_error(stage) / (len(stage.ratios) + 1) / stage.price

    while operations > 0 and math.sqrt(sum(map(squared_error, stages))) > precision:
        stage = max(stages, key=gain_for_price)
        stage.draw(parameters, random)
        operations -= stage.price
    return {name: _estimate(probe, stages) for name, probe in circuit.probes.items()}


def precise_seconds(parameters: ParameterSet) -> float:
    """About what `precise_noise` will take, from one timed draw of each stage.

    Its sampling tends to Neyman's allocation: draws in proportion to √(variance / price). One
    draw shows no spread between keys, which can make the real sampling longer.
    """
    circuit, random = parameters.circuit, np.random.default_rng(0)
    stages = _precise_stages(circuit)
    shares, seconds, weights = _critical_shares(circuit, stages), {}, {}
    for stage in stages:
        start = time.perf_counter()
        stage.draw(parameters, random)
        seconds[stage] = time.perf_counter() - start
        weights[stage] = shares[stage] * math.sqrt(stage.min_spread / stage.price)
    price = sum(weights[stage] * stage.price for stage in stages)
    scale = min(price / _precision(circuit) ** 2, OPERATIONS / price) if price else 0.0
    return sum(max(scale * weights[stage], _MIN_DRAWS) * seconds[stage] for stage in stages)


def _precision(circuit: Circuit) -> float:
    # The exponent is about proportional to 1/V, so it has the variance's relative error.
    exponent = -log2_perr_of(circuit, "bootstrap")
    return float(np.clip(1.5 / 1.96 / max(exponent, 1), _FINEST, _COARSEST))


def _precise_stages(circuit: Circuit) -> list[Stage]:
    return _stages(circuit, key_bytes=8 << 20, operations_per_draw=4e8, min_samples=24)


def _stages(
    circuit: Circuit, *, key_bytes: float, operations_per_draw: float, min_samples: int
) -> list[Stage]:
    stages: dict[object, Stage] = {}
    for name, node in circuit.nodes.items():
        if added_variance(node) > 0 and has_run(node.operator):
            if (kind := _kind_of(node)) not in stages:
                stand_in = StandIn.within(
                    node, key_bytes=key_bytes, operations=operations_per_draw / 96
                )
                count = operations_per_draw / word_operations(stand_in.operator)
                stages[kind] = Stage(stand_in, int(np.clip(count, min_samples, 400)))
            stages[kind].nodes.add(name)
    return list(stages.values())


def _kind_of(node: Node) -> object:
    """Nodes of one kind add the same noise, so one is measured for all."""
    operator, moduli = node.operator, tuple(float(wire.form.log2_q) for wire in node.inputs)
    if type(operator) is BlindRotation:
        return operator.key, moduli
    return (operator, moduli) if type(operator) in (Keyswitch, ModulusSwitch) else node


def _parts(probe: Probe, stages: list[Stage]) -> dict[Stage, float]:
    """The predicted variance that each stage brings to the probe."""
    terms = probe.wire.noise.terms().items()
    parts = {s: float(sum(v for source, v in terms if source.node in s.nodes)) for s in stages}
    return {stage: part for stage, part in parts.items() if part > 0}


def _critical_shares(circuit: Circuit, stages: list[Stage]) -> dict[Stage, float]:
    """Each stage's largest share of a critical probe's variance, discounted where the probe has
    slack.
    """
    loads = {
        probe: float(probe.wire.noise.variance / probe.margin.width**2)
        for probe in circuit.probes.values()
        if probe.margin is not None
    }
    weights = {probe: load / max(loads.values()) for probe, load in loads.items() if load}
    for probe in circuit.probes.values():
        if probe.max_variance:
            # Noise under a ceiling need only be known to a quarter of the room that is left.
            room = abs(1 - float(probe.wire.noise.variance / probe.max_variance))
            weights[probe] = max(weights.get(probe, 0.0), _FINEST / max(room / 4, _FINEST))
    shares = dict.fromkeys(stages, 0.0)
    for probe, weight in weights.items():
        for stage, part in _parts(probe, stages).items():
            shares[stage] = max(shares[stage], weight * part / float(probe.wire.noise.variance))
    return shares


def _variance(probe: Probe, stages: list[Stage]) -> float:
    """What no stage measures counts as it is declared."""
    changes = (part * (np.mean(s.ratios) - 1) for s, part in _parts(probe, stages).items())
    return float(probe.wire.noise.variance + sum(changes))


def _estimate(probe: Probe, stages: list[Stage]) -> NoiseEstimate:
    parts = _parts(probe, stages)
    errors = [(part**2 * s.squared_error, len(s.ratios) - 1) for s, part in parts.items()]
    total = sum(error for error, _ in errors)
    # Welch and Satterthwaite's degrees of freedom for a sum of means.
    freedom = 1 / sum((error / total) ** 2 / own for error, own in errors) if total else 1.0
    samples = sum(len(stage.ratios) * stage.samples_per_draw for stage in parts)
    return NoiseEstimate(_variance(probe, stages), math.sqrt(total), freedom, samples)
