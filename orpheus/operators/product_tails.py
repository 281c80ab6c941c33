"""The tails of noise that is partly a short sum of products.

A selector's noise is one number a level, and a CMux multiplies it by a sum of random digits. A
tensor product multiplies an LWE ciphertext's noise by the other input's unreduced phase. A sum of
m such products of Gaussians has exponential tails, which 2^-128 is far enough out to meet.
With V_p of the variance in them and V_g in Gaussians, the cumulant function is

    K(t) = V_g·t²/2 − (m/2)·ln(1 − t²·V_p/m).

The margin w is passed as rarely as a Gaussian passes √(2I) of its σ, with I = t·w − K(t) at the
saddle point K′(t) = w. That errs on the safe side, by up to 2.5 bits when m is small. Both the
variance and I are explicit in t, so either is found by bisection.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import numpy as np

from orpheus.circuit import Margin, Operator, Probe
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.circuit.graph import Graph
from orpheus.circuit.names import register
from orpheus.parameters import Number, special

#: A margin over the largest σ that products may have in it. The first is no ceiling at all, and the
#: others keep the tails close to Gaussian down to about 2^-40, 2^-128 and 2^-512.
PRODUCT_HEADROOMS = (4, 96, 256, 1024)


@dataclass(frozen=True, kw_only=True)
class ProductMargin(Margin):
    """A margin whose noise has up to `max_product_variance` of its variance in products."""

    max_product_variance: Number
    #: m. For unequal products it is their total variance over the largest one's.
    products: Number

    def plain_log2_perr(self, variance: Number) -> Number:
        """Even an audit keeps these tails: without them it could be wrong by half the exponent."""
        return self.log2_perr(variance)

    def budget(self, log2_perr: Number, key_spread: Number = 0.0) -> Number:
        """For a heavy key. The average over keys may be worse, so a search checks its sets."""
        edge = self.width - self.narrowing - self.offset
        budgets: Number = np.vectorize(_budget, otypes=[float])(
            edge, self.max_product_variance, self.products, log2_perr
        )
        return budgets - HEAVY_KEY_SCORE * key_spread

    def _log_tails(self, variance: Number) -> Number:
        rate = self._solved(lambda own_variance, _: own_variance > variance)[1]
        tails: Number = np.minimum(math.log(2) + special.log_ndtr(-np.sqrt(2 * rate)), 0.0)
        return tails

    def _solved(self, is_short: Callable[[Number, Number], object]) -> tuple[Number, Number]:
        """The variance and the rate at the last t for which `is_short` holds of them."""
        log2_t: Number = 24.0
        for step in 2.0 ** np.arange(4, -29, -1):
            log2_t = log2_t + np.where(np.asarray(is_short(*self._at(log2_t))), step, -step)
        return self._at(log2_t)

    def _at(self, log2_t: Number) -> tuple[Number, Number]:
        t, edge, m = 2.0**log2_t, self.width - self.narrowing - self.offset, self.products
        # The products alone would put the saddle point at t with the second of these variances.
        in_products = np.minimum(self.max_product_variance, edge / (t + edge * t**2 / m))
        room = np.maximum(1 - t**2 * in_products / m, m / (m + edge * t))
        gaussian = np.maximum(edge / t - in_products / room, 0.0)
        rate = t * edge - gaussian * t**2 / 2 + m / 2 * np.log(room)
        return gaussian + in_products, np.maximum(rate, 0.0)


@lru_cache(maxsize=4096)
def _budget(edge: float, max_product_variance: float, products: float, log2_perr: float) -> float:
    """A search asks for the same few budgets thousands of times."""
    margin = ProductMargin(edge, max_product_variance=max_product_variance, products=products)
    rate = special.ndtri_exp((log2_perr - 1) * math.log(2)) ** 2 / 2
    return float(margin._solved(lambda _, own_rate: own_rate < rate)[0])


class MultipliesNoise(Operator):
    """A step whose output's noise may be one product of two Gaussians. It has a term `fft`."""


def limit_products(c: Graph) -> None:
    """Have the margins that such a step's noise will reach allow for its tails."""
    c.choice("product_headroom", PRODUCT_HEADROOMS)
    c.finishers[_limit_products] = None


def _limit_products(c: Graph) -> None:
    """The tails are taken at a ceiling on each step's noise, which keeps the search linear."""
    headroom, ceilings = c.chosen["product_headroom"], dict[str, Number]()
    for name, probe in c.probes.items():
        if (margin := probe.margin) is None:
            continue
        # What follows a step multiplies all of its noise as it multiplies this one term.
        gains = {
            source.node: gain
            for source, gain in probe.wire.noise.gains().items()
            if source.term == "fft" and isinstance(c.nodes[source.node].operator, MultipliesNoise)
        }
        if not gains:
            continue
        allowed = (margin.width / headroom) ** 2
        for node, gain in gains.items():
            # The steps may share noise, so it is their σ that adds up.
            own = allowed / len(gains) ** 2 / np.maximum(gain, 1e-100)
            ceilings[node] = np.minimum(ceilings.get(node, own), own)
        earlier = margin.max_product_variance if isinstance(margin, ProductMargin) else 0.0
        edges = margin.width, margin.narrowing, margin.offset
        heavier = ProductMargin(*edges, max_product_variance=earlier + allowed, products=1)
        c.probes[name] = replace(probe, margin=heavier)
    for node, ceiling in ceilings.items():
        step, name = c.nodes[node], f"{node}_ceiling"
        # During a search a ceiling may be an array.
        probe = Probe(name, step.outputs[0], None, step.repeat, cast("float", ceiling))
        register(c.probes, name, probe, "probe")
