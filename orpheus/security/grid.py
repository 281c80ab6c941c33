"""Which instances the security table is built from."""

from orpheus.security.instance import LweInstance

SMALLEST_DIMENSION, LARGEST_DIMENSION = 256, 65536
#: log2(q/σ) of each row. The estimator's answer depends on q and σ only through this ratio,
#: so rows at q = 2^64 serve every modulus. Rows are closer where the level curves bend.
NOISE_GAPS = (4, 4.5, 5, 6, 8, 11, 14, 17, 20, 25, 31, 39, 50, 62.5)
LEVELS = (46, 62, 80, 96, 112, 128, 148, 170, 196, 235, 285)
#: Only noise squashing works modulo 2^128. Its instances are slow to estimate, so they are few.
WIDE_NOISE_GAPS, WIDE_LEVELS = (99, 126.5), (46, 62, 80, 112, 128, 148)


def rough_dimension(bits: float, noise_gap: float) -> int:
    """About the n that gives `bits`. It only places points; no claim rests on it."""
    return round(0.297 * bits * (noise_gap + 2.8))


def table_instances() -> list[LweInstance]:
    """Each row's instances, from broken to well above 256 bits."""
    instances = []
    for log2_q, gaps, levels in ((64.0, NOISE_GAPS, LEVELS), (128.0, WIDE_NOISE_GAPS, WIDE_LEVELS)):
        for gap in gaps:
            dimensions = [rough_dimension(bits, gap) for bits in levels]
            if dimensions[0] > SMALLEST_DIMENSION:
                dimensions.insert(0, SMALLEST_DIMENSION)
            instances += [LweInstance(n, log2_q - gap, log2_q) for n in dimensions]
    return instances
