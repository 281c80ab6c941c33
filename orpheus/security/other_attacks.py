"""The estimator's two attacks that use no lattice, as formulas. Each wins in one corner."""

import math

import numpy as np

from orpheus.parameters import BINARY, Number, SecretDistribution

#: BKW costs more than the lattice attacks from this log2(q/σ) on.
BKW_BELOW_GAP = 14


def bkw_bits(n: Number, noise_gap: Number, secret: SecretDistribution = BINARY) -> Number:
    """A floor under coded BKW at every modulus. It wins on short secrets with very large noise.

    Its cost falls with q, and switching to a smaller q adds next to no noise, so every instance is
    as weak as at its best q. The floor is fitted under the estimator's answers in
    `datasets/security/bkw*.csv`, with two bits to spare for the moduli between them.
    """
    # A wider secret costs more. It counts up to σ = 2, since noise that narrow may stand in for it.
    gain = np.interp(math.log2(secret.variance / BINARY.variance) / 2, (0, 0.7, 2), (0, 0.65, 1.25))
    # Their fit starts at q/σ = 2^6, and more noise than that never helps an attacker.
    gap = np.maximum(noise_gap, 6) if gain else noise_gap
    bits: Number = 17 + n / (1.55 + 0.92 * np.log2(gap) - gain)
    return bits


def arora_gb_bits(n: int, bound_log2: int) -> float:
    """Arora and Ge's attack on TUniform noise, as the estimator prices it on unlimited samples.

    Each error is a root of one polynomial of degree d = 2^(bound_log2 + 1) + 1. That gives a linear
    system in the C(n + d, d) monomials of the secret, solved in the square of its size.

    >>> round(arora_gb_bits(4096, 0), 1)
    66.8
    """
    # A lower degree only lowers the cost, and this one is past any level.
    degree = 2 ** min(bound_log2 + 1, 10) + 1
    return 2 * math.log2(math.comb(n + degree, degree))
