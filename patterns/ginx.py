"""A Boolean gate of OpenFHE's `binfhe`, bootstrapped by its GINX method."""

from typing import Any

import numpy as np

from orpheus.circuit import Circuit, Form, Margin, pattern
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.errors import InputError
from orpheus.operators import dot_product
from orpheus.operators.ginx import GinxKeyswitch, GinxRotation, RefreshKey, Rescaling, SwitchingKey
from orpheus.parameters import TERNARY, Gadget, Number, Range, Secret

DEGREES = Range(1024, 4096, powers_of_two=True, usual=(1024, 2048), limits=(256, 16384))
#: Up to 28 bits, OpenFHE keeps the accumulator in 32-bit words, which is much faster.
Q_BITS = {32: Range(24, 28, limits=(14, 28)), 64: Range(29, 54, limits=(14, 60))}
BASE_LOGS, LEVELS = Range(2, 27, usual=(6, 18)), Range(1, 12, usual=(1, 4))
#: n is their sum. As two variables, each makes every cost and every noise rise.
COARSE_STEPS = Range(1, 2048, usual=(300, 600), limits=(1, 65536))
FINE_STEPS = Range(1, 2048, usual=(1, 300), limits=(1, 65536))
KS_BASES = Range(32, 256, usual=(32, 32), limits=(2, 4096), tried=(32, 64, 128, 192, 256))
KS_LEVELS = Range(2, 3, usual=(3, 3), limits=(2, 32))


@pattern
def ginx(
    c: Circuit, p: int = 2, norm: float | None = None, sigma: float = 3.19, q: int | None = None
) -> None:
    """An OpenFHE gate: a sum, a rotation under ternary secrets, and the way back to n and q.

    p: 2 for gates of two inputs. OpenFHE's own moduli 4, 6 and 8 mean two, three and four inputs.
    norm: the 2-norm of the inputs' sum. By default it is their number, as for copies of one
        ciphertext. Its square root will do only if no gate's inputs are ever related.
    sigma: the absolute σ of every key. Security then bounds each key's modulus.
    q: the ciphertexts' modulus, if it is less than 2N.
    """
    if p not in (2, 4, 6, 8):
        raise InputError(f"a gate works on bits: P is 2, or 6 or 8 for 3 or 4 inputs, not {p}")
    if not 2 <= sigma <= 64:
        raise InputError(f"sigma must be from 2 to 64, not {sigma:g}")
    inputs = max(p // 2, 2)
    # OpenFHE refuses only the same object twice. It takes a copy, and x beside NOT NOT x.
    norm = norm or inputs
    steps = c.integer("coarse_steps", COARSE_STEPS), c.integer("fine_steps", FINE_STEPS)
    short = c.secrets["lwe"] = Secret("lwe", sum(steps), distribution=TERNARY)
    degree = c.integer("N", DEGREES)
    ring = c.secrets["glwe"] = Secret("glwe", degree, degree, distribution=TERNARY)
    c.soft_constraints.append(short.dimension <= 700)
    modulus = 2 * degree if q is None else q
    c.require((modulus >= 64) & (2 * degree % modulus == 0), "q divides 2N, and is 64 or more")
    pbs, ks = _refresh_key(c, steps, ring, sigma), _switching_key(c, ring, short, sigma)
    # A fresh ciphertext has the keys' σ, out of q. So it is no weaker than the switching key, and
    # no noisier than a gate's output, whose last rounding alone has the variance n/18.
    c.require(modulus <= 2.0**ks.log2_q * (1 + 1e-9), "q is at most the keyswitch's modulus")
    c.require(sigma**2 <= np.maximum(short.dimension / 18, 3.2**2), "σ² is at most n/18")

    start = c.loop(Form(short, np.log2(modulus), "standard"), np.zeros(1, np.uint64))
    x = dot_product(start, norm, name="sum")
    c.probe("before_rotation", x, _margin(inputs, norm, modulus, ks))
    (x,) = c.apply(GinxRotation(pbs, short), x, name="blind_rotation")
    (x,) = c.apply(Rescaling(x.form, ks.log2_q), x, name="first_modulus_switch")
    (x,) = c.apply(GinxKeyswitch(ks), x, name="keyswitch")
    (x,) = c.apply(Rescaling(x.form, np.log2(modulus)), x, name="modulus_switch")
    c.close(start, c.probe("after_gate", x))


def _refresh_key(
    c: Circuit, counts: tuple[Number, Number], ring: Secret, sigma: float
) -> RefreshKey:
    """A step for each coefficient of the short secret. Fine ones have a smaller base."""
    word_bits = c.choice("word_bits", (32, 64), implied=True, on_request=(64,))
    bits = c.integer("Q_bits", Q_BITS[word_bits])
    coarse, fine = (_gadget(c, name, bits, word_bits) for name in ("pbs", "fine"))
    c.require(fine.base <= coarse.base, "fine_base_log is at most pbs_base_log")
    steps = tuple(zip(counts, (coarse, fine), strict=True))
    key = c.fixed_noise_key(RefreshKey, "pbs", ring, sigma, bits, steps=steps, word_bits=word_bits)
    c.require(key.log2_q > bits - 1, "a secure Q has Q_bits bits")
    return key


def _gadget(c: Circuit, name: str, bits: Number, word_bits: int) -> Gadget:
    """OpenFHE takes the base alone: it has as many digits as Q needs, and drops the lowest."""
    gadget = c.gadget(name, BASE_LOGS, LEVELS, Q_BITS[word_bits].high + 5)
    base_log: Any = np.log2(gadget.base)
    c.require(np.ceil(bits / base_log) == gadget.level + 1, f"{name}_level is Q's digits less one")
    c.require(base_log * (gadget.level + 1) < word_bits, f"{name}'s digits fit a word")
    return gadget


def _switching_key(c: Circuit, ring: Secret, short: Secret, sigma: float) -> SwitchingKey:
    gadget = Gadget(c.integer("ks_base", KS_BASES), c.integer("ks_level", KS_LEVELS))
    max_log2_q = np.minimum(gadget.level * np.log2(gadget.base), 60)
    return c.fixed_noise_key(
        SwitchingKey, "ks", short, sigma, max_log2_q, source=ring, gadget=gadget
    )


def _margin(inputs: int, norm: float, modulus: Number, ks: SwitchingKey) -> Margin:
    """XOR doubles its sum and has twice the window, so AND and OR are the worst."""
    width = 1 / (4 * inputs)
    # The sum of m copies moves in strides of m, and half a stride rounds onto the edge.
    stride = max(int(norm**2 / inputs + 1e-9), 1)
    # A window takes its first edge and leaves its last. AND3's edge is 11·⌊q/12⌋, not 11·q/12.
    steps = stride / 2 + (4 * inputs - 1) * (modulus * width % 1)
    # Every input carries the same bias of the switching key, and a user keeps one key.
    bias = HEAVY_KEY_SCORE * inputs * np.sqrt(ks.bias_variance)
    return Margin(width, offset=steps / modulus + bias)
