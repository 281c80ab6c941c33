"""What a graph's probes say together: how often it fails, and which noise they do not see."""

import math

import numpy as np

from orpheus.circuit.graph import Graph, Node
from orpheus.parameters.targets import Per


def log2_perr_by_probe(circuit: Graph, per: Per) -> dict[str, float]:
    """Each critical probe's failure probability, in one pass or over a run of the pattern."""
    return {
        name: float(
            probe.margin.log2_perr(probe.wire.noise.variance, probe.wire.noise.key_spread)
            + (np.log2(probe.count) if per == "block" else 0.0)
        )
        for name, probe in circuit.probes.items()
        if probe.margin is not None
    }


def log2_perr_of(circuit: Graph, per: Per) -> float:
    """The worst critical probe's failure probability, or the sum over a run of the pattern."""
    combine = np.logaddexp2 if per == "block" else np.maximum
    return min(float(combine.reduce([-math.inf, *log2_perr_by_probe(circuit, per).values()])), 0.0)


def unbounded_nodes(circuit: Graph) -> list[Node]:
    """The steps whose noise reaches no margin and no ceiling, so that no figure speaks of it."""
    bounded = {
        draw.source.node
        for probe in circuit.probes.values()
        if probe.margin is not None or probe.max_variance is not None
        for draw in probe.wire.noise.weights
    }
    return [n for n in circuit.nodes.values() if n.name not in bounded and n.operator.added_noise()]


def unbounded_warnings(circuit: Graph) -> list[str]:
    return [
        f"the noise of `{node.name}` reaches no decryption and no bounded probe, so its output may "
        "be wrong however low the failure probability: end the pattern with `decryption`, "
        "`c.close` or a probe with `most_log2_sigma`"
        for node in unbounded_nodes(circuit)
    ]
