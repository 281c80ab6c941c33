"""An instance's security: the least of the lattice attacks and of those that its noise invites."""

import math

import numpy as np

from orpheus.parameters import Number
from orpheus.security.grid import GAUSSIAN_SECRETS
from orpheus.security.instance import LweInstance, NotJudged
from orpheus.security.other_attacks import BKW_BELOW_GAP, arora_gb_bits, bkw_bits
from orpheus.security.ring import in_ring
from orpheus.security.sampler import MAX_LOG2_SIGMA, bias_bits, parity_attack_bits
from orpheus.security.table import Security, security_table


def security_of(instance: LweInstance, degree: int = 1) -> Security:
    """The level of a key that tfhe-rs makes. `degree` is its ring's, or 1 for plain LWE.

    The lattice attacks are the estimator's, which takes a ring secret for a plain one.
    """
    return as_sampled(with_exact_noise(instance), instance, degree)


def ring_security_of(instance: LweInstance, degree: int) -> Security:
    """The same for a key under a ring secret, with the attacks on the ring."""
    lattice = in_ring(lattice_security(instance), instance.secret)
    return as_sampled(with_exact_noise(instance, lattice), instance, degree)


def lattice_security(instance: LweInstance) -> Security:
    """The tables' answer. Raises NotJudged for a secret that they do not cover."""
    if instance.secret.kind != "gaussian":
        return security_table(instance.secret).security(instance)
    if instance.secret.variance < GAUSSIAN_SECRETS[0].variance:
        raise NotJudged.secret(instance.secret)
    # An attacker may take n errors for the secret, so the narrower of the two counts.
    width = min(math.log2(instance.secret.variance) / 2, instance.log2_sigma)
    widths = [math.log2(each.variance) / 2 for each in GAUSSIAN_SECRETS]
    found = [security_table(each).security(instance) for each in GAUSSIAN_SECRETS]
    bits = _rounded_down(float(np.interp(width, widths, [each.bits for each in found])))
    return Security(bits, width > widths[-1] or any(each.is_lower_bound for each in found))


def with_exact_noise(instance: LweInstance, lattice: Security | None = None) -> Security:
    """The least of `lattice`, which is the table's answer unless given, BKW and Arora-GB."""
    attacks = [lattice or lattice_security(instance)]
    if instance.noise_gap < BKW_BELOW_GAP:
        # More noise never helps an attacker, and the floor was fitted from q/σ = 16.
        bits = bkw_bits(instance.n, max(instance.noise_gap, 4), instance.secret)
        attacks.append(Security(_rounded_down(bits), is_lower_bound=True, attack="bkw"))
    if instance.bound_log2 is not None:
        bits = arora_gb_bits(instance.n, instance.bound_log2)
        attacks.append(Security(_rounded_down(bits), attack="arora-gb"))
    return min(attacks, key=lambda each: each.bits)


def as_sampled(exact: Security, instance: LweInstance, degree: int = 1) -> Security:
    """`exact`, unless tfhe-rs's Gaussian sampler allows a cheaper attack."""
    if instance.bound_log2 is not None:
        return exact
    bits = _rounded_down(parity_attack_bits(instance.n, instance.log2_sigma, degree))
    return Security(bits, is_lower_bound=True, attack="parity") if bits < exact.bits else exact


def _rounded_down(bits: Number) -> float:
    return math.floor(bits * 100) / 100


def parity_weakness(log2_sigma: float) -> str:
    """Why the parity attack sets a key's level, and the remedy."""
    even = (1 + 2 ** -float(bias_bits(log2_sigma))) / 2
    where = f"over the sampler's bound of 2^{MAX_LOG2_SIGMA}"
    if log2_sigma <= MAX_LOG2_SIGMA:
        where = "too close to the sampler's limit for this secret"
    return (
        f"σ = 2^{log2_sigma:.2f} is {where}. tfhe-rs draws Gaussian noise through an f64, so "
        f"{even:.2%} of these errors are even, and their low bits give the secret away modulo 2. "
        "Take less noise with a larger dimension, TUniform noise, or a 32-bit keyswitch"
    )
