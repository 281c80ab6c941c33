"""The failure probability at 2^-128 without the Gaussian assumption, in two independent ways.

A modulus switch's error is a sum of uniform roundings, and is most of the noise before a rotation.
Its tail is found by Lugannani and Rice's saddlepoint formula, and by importance sampling of
tfhe-rs's own switch: masks are drawn from a tilted density under which failures are common, and
each failure is weighted by its likelihood ratio. The other terms are sums of thousands of
products, and stay Gaussian. Exits with 1 if a claim is below either figure.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, logsumexp
from scipy.stats import binom

from orpheus import _native
from orpheus.assessment import assess
from orpheus.circuit import ParameterSet
from orpheus.circuit.bench import as_rows
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.generation import parameter_generation
from orpheus.parameters.quantities import Reals, to_words
from orpheus.search import Space


@dataclass(frozen=True)
class Switch:
    """One key's error before a rotation, in steps of 1/(2N), for an even p that divides N."""

    is_centered: bool
    secret: Reals
    degree: int
    half_window: int
    other_variance: float

    @classmethod
    def of(cls, parameters: ParameterSet, weight: int) -> "Switch":
        probe, degree = parameters.circuit.probes["before_rotation"], int(parameters.values["N"])
        assert probe.margin is not None
        terms = probe.wire.noise.terms().items()
        other = sum(float(part) for source, part in terms if source.node != "modulus_switch")
        return cls(
            parameters.values["modulus_switch"] == "centered",
            (np.arange(int(parameters.values["n"])) < weight).astype(float),
            degree,
            round(float(probe.margin.width) * 2 * degree),
            other * (2 * degree) ** 2,
        )

    @property
    def factors(self) -> Reals:
        """What multiplies each mask element's rounding error, which is uniform on ±1/2."""
        return self.secret - self.is_centered / 2

    @property
    def edges(self) -> tuple[float, float]:
        """The errors at which the switched phase leaves its window, upward and downward."""
        offset = 0.0 if self.is_centered else 0.5
        return self.half_window - offset, -self.half_window - offset

    def cumulants(self, t: float) -> tuple[float, float, float]:
        """K(t) = ln E[exp(t·error)], and its first two derivatives."""
        halves = self.factors[self.factors != 0] / 2
        x, v = t * halves, self.other_variance
        return (
            float(np.log(np.sinh(x) / x).sum() + v * t**2 / 2),
            float((halves * (1 / np.tanh(x) - 1 / x)).sum() + v * t),
            float((halves**2 * (1 / x**2 - 1 / np.sinh(x) ** 2)).sum() + v),
        )

    def saddle(self, edge: float) -> float:
        root = brentq(lambda t: self.cumulants(t)[1] - abs(edge), 1e-3, 100)
        return math.copysign(root, edge)

    def saddlepoint_log2_perr(self) -> float:
        tails = []
        for edge in self.edges:
            t = self.saddle(edge)
            value, _, curvature = self.cumulants(t)
            w, u = math.sqrt(2 * (t * edge - value)), abs(t) * math.sqrt(curvature)
            # Barndorff-Nielsen's form of the formula, which stays in logarithms.
            tails.append(log_ndtr(-w - math.log(u / w) / w))
        return float(logsumexp(tails)) / math.log(2)

    def sampled_log2_perr(self, samples: int, seed: int) -> float:
        random, steps, tails = np.random.default_rng(seed), 2 * self.degree, []
        for edge in self.edges:
            t = self.saddle(edge)
            # Each rounding has the density ∝ exp(rate·r), drawn by inverting its distribution.
            rates = np.where(self.factors == 0, 1e-9, t * self.factors)
            uniform = random.random((samples, len(rates)))
            roundings = np.log1p(uniform * np.expm1(rates)) / rates - 0.5
            other = random.normal(t * self.other_variance, self.other_variance**0.5, samples)
            masks = to_words((random.integers(steps, size=roundings.shape) + roundings) / steps)
            phases = self._switched_phases(masks, other)
            fails = phases >= self.half_window if edge > 0 else phases < -self.half_window
            log_ratios = self.cumulants(t)[0] - t * (roundings @ self.factors + other)
            tails.append(logsumexp(log_ratios[fails]) - math.log(samples))
        return float(logsumexp(tails)) / math.log(2)

    def _switched_phases(self, masks: np.ndarray, errors: Reals) -> np.ndarray:
        """Encryptions of zero through tfhe-rs's switch, decrypted to whole steps."""
        bits, log2_steps = self.secret.astype(np.uint64), self.degree.bit_length()
        rows = np.column_stack([masks, masks @ bits + to_words(errors / 2**log2_steps)])
        words = _native.switch_modulus(rows, len(bits), log2_steps, self.is_centered)
        rows = as_rows(words, len(rows))
        phases: np.ndarray = (rows[:, -1] - rows[:, :-1] @ bits).view(np.int64) >> 64 - log2_steps
        return phases


def check(switch: str, p: int, message_modulus: int) -> bool:
    parameters = parameter_generation(
        *("tfhe-rs", "reference", "cjp", "2^-128", p),
        arguments={"message_modulus": message_modulus},
        space=Space(choices={"modulus_switch": switch}),
        hints=False,
    ).parameters
    n, claim = int(parameters.values["n"]), assess(parameters).log2_perr or 0.0
    plain = assess(parameters, plain=True).log2_perr
    print(f"{switch}, P = {p}, n = {n}: claimed 2^{claim:.2f}, plain formula 2^{plain:.2f}")
    found = []
    for name, score in (("an average key", 0), ("a heavy key", HEAVY_KEY_SCORE)):
        key = Switch.of(parameters, math.floor((n + score * math.sqrt(n)) / 2))
        found += [key.saddlepoint_log2_perr(), key.sampled_log2_perr(20_000, seed=0)]
        print(f"  {name}: saddlepoint 2^{found[-2]:.2f}, sampled 2^{found[-1]:.2f}")
    weights = np.arange(n // 4, n + 1)
    by_weight = [Switch.of(parameters, each).saddlepoint_log2_perr() for each in weights.tolist()]
    shares = binom.logpmf(weights, n, 0.5) / math.log(2)
    found.append(float(np.logaddexp2.reduce(shares + by_weight)))
    print(f"  averaged over all keys: saddlepoint 2^{found[-1]:.2f}")
    return max(found) <= claim


if __name__ == "__main__":
    requests = [(s, p, m) for p, m in ((16, 4), (4, 2), (64, 8)) for s in ("centered", "standard")]
    sys.exit(not all([check(*request) for request in requests]))  # noqa: C419 (print them all)
