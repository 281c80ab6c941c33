"""An instance's security: the least of the lattice attacks and of those that its noise invites."""

import math

from orpheus.parameters import Number
from orpheus.security.instance import LweInstance
from orpheus.security.other_attacks import BKW_BELOW_GAP, arora_gb_bits, bkw_bits
from orpheus.security.sampler import MOST_LOG2_SIGMA, bias_bits, parity_attack_bits
from orpheus.security.table import Security, security_table


def security_of(instance: LweInstance, degree: int = 1) -> Security:
    """The level of a key that tfhe-rs makes. `degree` is its ring's, or 1 for plain LWE."""
    return as_sampled(with_exact_noise(instance), instance, degree)


def with_exact_noise(instance: LweInstance, lattice: Security | None = None) -> Security:
    """The least of `lattice`, which is the table's answer unless given, BKW and Arora-GB."""
    attacks = [lattice or security_table().security(instance)]
    if instance.noise_gap < BKW_BELOW_GAP:
        # More noise never helps an attacker, and the floor was fitted from q/σ = 16.
        bits = bkw_bits(instance.n, max(instance.noise_gap, 4))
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
    where = f"over the sampler's bound of 2^{MOST_LOG2_SIGMA}"
    if log2_sigma <= MOST_LOG2_SIGMA:
        where = "too close to the sampler's limit for this secret"
    return (
        f"σ = 2^{log2_sigma:.2f} is {where}. tfhe-rs draws Gaussian noise through an f64, so "
        f"{even:.2%} of these errors are even, and their low bits give the secret away modulo 2. "
        "Take less noise with a larger dimension, TUniform noise, or a 32-bit keyswitch"
    )
