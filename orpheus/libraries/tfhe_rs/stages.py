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
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn, footprint, word_operations

#: Sampling stops at the relative standard error that gives ±1.5 bits (95 %), within these ends ...
_FINEST, _COARSEST = 0.006, 0.015
#: ... or after this many word operations.
OPERATIONS = 1.5e11
_MIN_DRAWS = 8
#: Making a word of key costs about as much as using it this many times.
_KEY_PRICE = 60


@dataclass
class Stage:
    stand_in: StandIn
    samples_per_draw: int
    #: For each draw of a key, the measured variance over the predicted one.
    ratios: list[float] = field(default_factory=list)
    errors_per_draw: int = 1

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
    stages = _stages(
        parameters.circuit, key_bytes=2 << 20, operations_per_draw=1.5e8, min_samples=8
    )
    random = np.random.default_rng(seed)
    for stage in stages.values():
        stage.draw(parameters, random)
    variances = {
        name: sum(part * stages[node].ratios[0] for node, part in _parts(probe).items())
        for name, probe in parameters.circuit.probes.items()
    }
    return variances, any(stage.stand_in.scale > 1 for stage in stages.values())


def precise_noise(parameters: ParameterSet, seed: int) -> dict[str, NoiseEstimate]:
    """Each probe's variance, sampled until the probes that can fail are known well enough."""
    circuit, random = parameters.circuit, np.random.default_rng([seed, 1])
    stages, shares = _precise_stages(circuit), _critical_shares(circuit)
    operations, precision = OPERATIONS, _precision(circuit)
    for stage in stages.values():
        for _ in range(_MIN_DRAWS):
            stage.draw(parameters, random)

    def squared_error(name: str) -> float:
        return shares.get(name, 0.0) ** 2 * stages[name].squared_error

    def gain_for_price(name: str) -> float:
        return squared_error(name) / (len(stages[name].ratios) + 1) / stages[name].price

    while operations > 0 and math.sqrt(sum(map(squared_error, stages))) > precision:
        stage = stages[max(stages, key=gain_for_price)]
        stage.draw(parameters, random)
        operations -= stage.price
    return {name: _estimate(probe, stages) for name, probe in circuit.probes.items()}


def precise_seconds(parameters: ParameterSet) -> float:
    """About what `precise_noise` will take, from one timed draw of each stage.

    Its sampling tends to Neyman's allocation: draws in proportion to √(variance / price). One
    draw shows no spread between keys, which can make the real sampling longer.
    """
    circuit, random = parameters.circuit, np.random.default_rng(0)
    stages, shares = _precise_stages(circuit), _critical_shares(circuit)
    seconds, weights = {}, {}
    for name, stage in stages.items():
        start = time.perf_counter()
        stage.draw(parameters, random)
        seconds[name] = time.perf_counter() - start
        weights[name] = shares.get(name, 0.0) * math.sqrt(stage.min_spread / stage.price)
    price = sum(weights[name] * stage.price for name, stage in stages.items())
    scale = min(price / _precision(circuit) ** 2, OPERATIONS / price) if price else 0.0
    return sum(max(scale * weights[name], _MIN_DRAWS) * seconds[name] for name in stages)


def _precision(circuit: Circuit) -> float:
    # The exponent is about proportional to 1/V, so it has the variance's relative error.
    exponent = -log2_perr_of(circuit, "bootstrap")
    return float(np.clip(1.5 / 1.96 / max(exponent, 1), _FINEST, _COARSEST))


def _precise_stages(circuit: Circuit) -> dict[str, Stage]:
    return _stages(circuit, key_bytes=8 << 20, operations_per_draw=4e8, min_samples=24)


def _stages(
    circuit: Circuit, *, key_bytes: float, operations_per_draw: float, min_samples: int
) -> dict[str, Stage]:
    stages = {}
    for name, node in circuit.nodes.items():
        if added_variance(node) > 0:
            stand_in = StandIn.within(
                node, key_bytes=key_bytes, operations=operations_per_draw / 96
            )
            count = operations_per_draw / word_operations(stand_in.operator)
            stages[name] = Stage(stand_in, int(np.clip(count, min_samples, 400)))
    return stages


def _parts(probe: Probe) -> dict[str, float]:
    """The predicted variance that each node brings to the probe."""
    parts: dict[str, float] = {}
    for source, variance in probe.wire.noise.terms().items():
        if variance > 0:
            parts[source.node] = parts.get(source.node, 0.0) + float(variance)
    return parts


def _critical_shares(circuit: Circuit) -> dict[str, float]:
    """Each node's largest share of a critical probe's variance, discounted where the probe has
    slack.
    """
    loads = {
        probe: float(probe.wire.noise.variance / probe.margin.width**2)
        for probe in circuit.probes.values()
        if probe.margin is not None
    }
    weights = {probe: load / max(loads.values()) for probe, load in loads.items() if load}
    weights |= {probe: 1.0 for probe in circuit.probes.values() if probe.max_variance}
    shares: dict[str, float] = {}
    for probe, weight in weights.items():
        parts = _parts(probe)
        for node, part in parts.items():
            shares[node] = max(shares.get(node, 0.0), weight * part / sum(parts.values()))
    return shares


def _estimate(probe: Probe, stages: dict[str, Stage]) -> NoiseEstimate:
    used = [(part, stages[node]) for node, part in _parts(probe).items()]
    variance = sum(part * float(np.mean(stage.ratios)) for part, stage in used)
    errors = [(part**2 * stage.squared_error, len(stage.ratios) - 1) for part, stage in used]
    total = sum(error for error, _ in errors)
    # Welch and Satterthwaite's degrees of freedom for a sum of means.
    freedom = 1 / sum((error / total) ** 2 / own for error, own in errors) if total else 1.0
    samples = sum(len(stage.ratios) * stage.samples_per_draw for _, stage in used)
    return NoiseEstimate(variance, math.sqrt(total), freedom, samples)
