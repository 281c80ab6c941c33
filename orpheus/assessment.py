"""What a parameter set achieves: each key's security and each probe's failure probability."""

import math
from dataclasses import dataclass, replace

import numpy as np

from orpheus.circuit import ParameterSet, Probe
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.parameters import Distribution, Key
from orpheus.parameters.quantities import log2_sigma_of
from orpheus.security import LweInstance, Security, security_of
from orpheus.security.grid import LARGEST_DIMENSION


@dataclass(frozen=True)
class KeyAssessment:
    name: str
    secret: str
    dimension: int
    #: Above 1 the secret is used in a ring, and is estimated as plain LWE all the same.
    degree: int
    noise: Distribution
    security: Security
    size_bytes: int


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


@dataclass(frozen=True)
class Assessment:
    keys: list[KeyAssessment]
    probes: list[ProbeAssessment]

    @property
    def critical_probes(self) -> list[ProbeAssessment]:
        return [probe for probe in self.probes if probe.log2_perr is not None]

    @property
    def security_bits(self) -> float | None:
        """The weakest key's."""
        return min((key.security.bits for key in self.keys), default=None)

    @property
    def log2_perr(self) -> float | None:
        """Per bootstrap: the worst probe's."""
        return max((p.log2_perr for p in self.probes if p.log2_perr is not None), default=None)

    @property
    def log2_perr_block(self) -> float | None:
        """Per run of the whole pattern: at most the sum over its critical probes."""
        each = [p.log2_perr + math.log2(p.count) for p in self.probes if p.log2_perr is not None]
        return min(float(np.logaddexp2.reduce(each)), 0.0) if each else None

    def to_json(self) -> dict[str, object]:
        figures = {
            "log2_perr": self.log2_perr,
            "log2_perr_block": self.log2_perr_block,
            "security_bits": self.security_bits,
        }
        return {
            **{name: figure for name, figure in figures.items() if figure is not None},
            "keys": {
                key.name: {
                    "secret": key.secret,
                    "dimension": key.dimension,
                    "ring_degree": key.degree,
                    "log2_sigma": key.noise.log2_sigma,
                    "log2_q": key.noise.log2_q,
                    "security_bits": key.security.bits,
                    "is_lower_bound": key.security.is_lower_bound,
                    "attack": key.security.attack,
                    "bytes": key.size_bytes,
                }
                for key in self.keys
            },
            "probes": {
                probe.name: {
                    "log2_sigma": round(probe.log2_sigma, 4),
                    "margin": probe.margin,
                    "log2_perr": probe.log2_perr,
                    "count": probe.count,
                    "shares": {term: round(share, 6) for term, share in probe.shares.items()},
                }
                for probe in self.probes
            },
        }


def assess(parameters: ParameterSet, *, plain: bool = False) -> Assessment:
    """Judge a set by its numbers alone.

    With `plain`, failure is erfc(t/√(2V)), as papers and libraries claim it. Otherwise it also
    counts the table's whole coefficients, the standard switch's offset, a heavy key and the
    FFT's worst plan.
    """
    circuit = parameters.circuit
    return Assessment(
        [assess_key(key, parameters.noise[name]) for name, key in circuit.keys.items()],
        [assess_probe(probe, plain=plain) for probe in circuit.probes.values()],
    )


def instance_of(key: Key, noise: Distribution) -> LweInstance:
    return LweInstance.with_noise(int(key.target.dimension), noise)


def assess_key(key: Key, noise: Distribution) -> KeyAssessment:
    instance, secret = instance_of(key, noise), key.target
    # A longer secret is no weaker than its first bits.
    covered = replace(instance, n=min(instance.n, LARGEST_DIMENSION))
    security = security_of(covered, int(secret.degree))
    size = int(key.size_bytes)
    return KeyAssessment(
        key.name, secret.name, instance.n, int(secret.degree), noise, security, size
    )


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
