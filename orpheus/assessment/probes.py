"""The noise and the failure probability at one probe."""

import math
from dataclasses import dataclass

from orpheus.circuit import Probe
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.parameters.quantities import log2_sigma_of


@dataclass(frozen=True)
class ProbeAssessment:
    name: str
    variance: float
    #: Each noise term's part of the variance, largest first.
    shares: dict[str, float]
    #: How many times one run of the pattern passes the probe.
    count: float
    #: The margin on the torus and the probability of passing it, for a critical probe.
    margin: float | None
    log2_perr: float | None

    @property
    def log2_sigma(self) -> float:
        """Absolute, out of q = 2^64."""
        return log2_sigma_of(max(self.variance, 2.0**-200))


def assess_probe(probe: Probe, *, plain: bool = False) -> ProbeAssessment:
    nodes, every = probe.wire.circuit.nodes, probe.wire.noise.terms()
    published = {
        source: part
        for source, part in every.items()
        if source.term not in nodes[source.node].operator.unpublished_terms()
    }
    terms = sorted((published if plain else every).items(), key=lambda term: -float(term[1]))
    variance = float(sum(part for _, part in terms))
    shares = {source.name: float(part) / variance for source, part in terms if part > 0}
    if probe.margin is None:
        return ProbeAssessment(probe.name, variance, shares, float(probe.count), None, None)
    log2_perr = failure_at(probe, variance, plain=plain)
    if not plain and len(published) < len(every):
        # The Gaussian formula has some slack of its own, which pays for the FFT's worst plan as
        # far as it goes. The figure is never better than that formula's for the usual plan.
        usual = failure_at(probe, float(sum(published.values())))
        log2_perr = max(usual, log2_perr - _gaussian_slack_bits(probe, variance))
    width = float(probe.margin.width)
    return ProbeAssessment(probe.name, variance, shares, float(probe.count), width, log2_perr)


def _gaussian_slack_bits(probe: Probe, variance: float) -> float:
    """A low estimate of how much rarer failures are than a Gaussian's, as roundings are bounded.

    A sum of m uniform errors that has the share s of the variance takes s²·z⁴/(20·m) from the
    logarithm of the tail at z standard deviations. The two factors under 1 cover the next terms of
    that series. `benchmarks/tails.py` holds the result against the true tail.
    """
    assert probe.margin is not None
    margin, noise, nodes = probe.margin, probe.wire.noise, probe.wire.circuit.nodes
    edge = float(margin.width - margin.narrowing - margin.offset)
    variance += HEAVY_KEY_SCORE * float(noise.key_spread)
    z_squared = max(edge**2 / variance, 6)
    nats = 0.0
    for source, part in noise.terms().items():
        if count := nodes[source.node].operator.uniform_summands().get(source.term):
            each = float(part / variance / count) * z_squared
            nats += float(count) * each**2 / 20 * (1 - 6 / z_squared) * max(1 - each / 4, 0)
    return nats / math.log(2)


def failure_at(probe: Probe, variance: float, *, plain: bool = False) -> float:
    """log2 of a critical probe's failure probability at this variance, predicted or measured."""
    assert probe.margin is not None
    if plain:
        return float(probe.margin.plain_log2_perr(variance))
    return float(probe.margin.log2_perr(variance, probe.wire.noise.key_spread))


def typical_variance(probe: Probe) -> float:
    """What a measurement should find: the declared variance, less the slack of its known bounds."""
    nodes, terms = probe.wire.circuit.nodes, probe.wire.noise.terms().items()
    return float(sum(v * nodes[s.node].operator.typical_shares().get(s.term, 1) for s, v in terms))
