"""What tfhe-rs really samples, where that is weaker than the instance that the estimator judges.

tfhe 1.8.2 (`math/random/gaussian.rs`, `math/torus/mod.rs`) draws a Gaussian as an f64 and scales it
to the modulus. An f64 holds 53 bits, so an error of 2^53 or more is always even. Modulo 2, every
sample is then a parity equation in the secret that is right more often than not: an instance of
learning parity with noise, which no lattice attack sees. TUniform is drawn in integers.
"""

import math

import numpy as np

from orpheus.parameters import Number, special

SIGNIFICAND_BITS = 53
#: Up to this σ, errors lose their lowest bit alone, but for one in 16,000. Beyond it they leak
#: modulo 4 and 8 as well, which `parity_attack_bits` does not count.
MAX_LOG2_SIGMA = SIGNIFICAND_BITS - 1
#: Secrets and errors come from a generator whose seed has this many bits (`tfhe_csprng::Seed`).
SEED_BITS = 128
#: A ring's degree that lets the attack fold as far as it can use.
ANY_RING = 2**10


def bias_bits(log2_sigma: Number) -> Number:
    """−log2 of P(even) − P(odd), which is the share of errors that reach 2^53.

    >>> [round(float(bias_bits(log2_sigma)), 1) for log2_sigma in (50, 51, 52, 53)]
    [49.5, 13.9, 4.5, 1.7]
    """
    score = 2.0 ** np.minimum(SIGNIFICAND_BITS - log2_sigma, 100)
    bits: Number = -1 - special.log_ndtr(-score) / math.log(2)
    return bits


def parity_attack_bits(n: Number, log2_sigma: Number, degree: int = 1) -> Number:
    """A low estimate of the work to recover secret bits modulo 2, from unlimited samples.

    The attack is Blum, Kalai and Wasserman's, ended by a Walsh-Hadamard transform (Levieil and
    Fouque, SCN 2006). With x blocks it takes 2^(n/x) samples to cancel a block, and each of the
    x − 1 cancellations squares the bias ε, so it takes ε^(−2^x) to see what is left. The two are
    balanced at a fractional x, which is cheaper than any whole number of blocks.

    In a ring, X^(N/2) + 1 divides X^N + 1 modulo 2. Reducing by it squares the bias as well, but
    halves the dimension, so ring secrets fall much earlier.

    >>> [round(float(parity_attack_bits(576, 51.883, degree))) for degree in (1, 64)]
    [134, 85]
    """
    bias, least = bias_bits(log2_sigma), np.inf
    for folds in range(int(degree).bit_length()):
        dimension, folded = n / 2**folds, bias * 2**folds
        ratio = math.log(2) * dimension / np.maximum(folded, 1e-9)
        blocks = np.maximum(special.lambertw(ratio).real / math.log(2), 1)
        least = np.minimum(least, np.maximum(dimension / blocks, folded * 2**blocks))
    # Past the bound, all that is sure is that the bias takes 1/ε² samples to see.
    bits: Number = np.where(log2_sigma > MAX_LOG2_SIGMA, 2 * bias, least + np.log2(n))
    return bits


def seed_warnings(bits: float | str) -> list[str]:
    """What to say wherever a level is asked for."""
    if isinstance(bits, str) or bits <= SEED_BITS:
        return []
    return [
        f"tfhe-rs seeds its generator with {SEED_BITS} bits, so keys that it makes have at most "
        f"{SEED_BITS} bits of security: {bits:g} bits is the hardness of their LWE instances alone"
    ]
