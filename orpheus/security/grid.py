"""Which instances the security tables are built from."""

import math
from collections.abc import Sequence

from orpheus.parameters import BINARY, TERNARY, SecretDistribution
from orpheus.parameters.secret_distributions import GaussianSecret
from orpheus.security.instance import LweInstance

MIN_DIMENSION, MAX_DIMENSION = 256, 65536
#: log2(q/σ) of each row. The estimator's answer depends on q and σ only through this ratio,
#: so rows at q = 2^64 serve every modulus. Rows are closer where the level curves bend.
NOISE_GAPS = (4, 4.5, 5, 6, 8, 11, 14, 17, 20, 25, 31, 39, 50, 62.5)
LEVELS = (46, 62, 80, 96, 112, 128, 148, 170, 196, 235, 285)
#: Only noise squashing works modulo 2^128. Its instances are slow to estimate, so they are few.
WIDE_NOISE_GAPS, WIDE_LEVELS = (99, 126.5), (46, 62, 80, 112, 128, 148)
#: A Gaussian secret of another σ is read between these.
GAUSSIAN_SECRETS = tuple(GaussianSecret.of(sigma) for sigma in (1.0, 3.19, 12.0))
TABULATED_SECRETS = (BINARY, TERNARY, *GAUSSIAN_SECRETS)
#: The other secrets' grids. On the binary points, the fewer stay within half a bit of the full one.
FEWER_NOISE_GAPS = (6, 8, 11, 14, 20, 31, 42, 62.5)
FEWER_LEVELS = (46, 80, 112, 148, 196, 235, 300)
#: Near 128 bits, the cheapest attack on a ternary secret changes, which bends its rows.
TERNARY_NOISE_GAPS, TERNARY_LEVELS = (*FEWER_NOISE_GAPS, 12.5, 17, 25), (*FEWER_LEVELS, 128)


def rough_dimension(bits: float, noise_gap: float, secret: SecretDistribution = BINARY) -> int:
    """About the n that gives `bits`. It only places points; no claim rests on it."""
    gap, wider = noise_gap + 2.8, math.log2(secret.variance / BINARY.variance) / 2
    return round(0.297 * bits * gap * (gap / (gap + wider)))


def table_instances(secret: SecretDistribution = BINARY) -> list[LweInstance]:
    """Each row's instances, from broken to well above 256 bits."""
    parts: list[tuple[float, Sequence[float], Sequence[float]]]
    if secret == BINARY:
        parts = [(64.0, NOISE_GAPS, LEVELS), (128.0, WIDE_NOISE_GAPS, WIDE_LEVELS)]
    elif secret == TERNARY:
        parts = [(64.0, sorted(TERNARY_NOISE_GAPS), sorted(TERNARY_LEVELS))]
    else:
        parts = [(64.0, FEWER_NOISE_GAPS, FEWER_LEVELS)]
    instances = []
    for log2_q, gaps, levels in parts:
        for gap in gaps:
            dimensions = [rough_dimension(bits, gap, secret) for bits in levels]
            if dimensions[0] > MIN_DIMENSION:
                dimensions.insert(0, MIN_DIMENSION)
            # Noise narrower than the secret would take its place, so such a row has a larger q.
            modulus = log2_q if 4 ** (log2_q - gap) > secret.variance else 72.0
            instances += [LweInstance(n, modulus - gap, modulus, None, secret) for n in dimensions]
    return instances
