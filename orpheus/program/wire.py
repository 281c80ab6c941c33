"""The steps between the parties: a public-key encryption, and the packing of replies and state.

`native/runtime/src/program` runs them, in `encryption.rs` and `packed.rs`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Circuit, Margin, Noise, Operator, Wire
from orpheus.circuit.failure import HEAVY_KEY_SCORE
from orpheus.operators.dense_packing import DensePacking
from orpheus.operators.ring_product import Product, ring_gadget
from orpheus.operators.trace import BASE_LOGS, LEVELS, AutomorphismKeys
from orpheus.parameters import Key, Number, Range, Secret, Terms
from orpheus.program.operators import Fresh

#: The bits that the state keeps of a mask's word and of a body. They are part of its format.
#: The reader fills in a mask's lost bits at random, which costs as much as half a bit.
_STATE_BITS = 14 - 0.5, 12
#: With these, 32 bits of state fit in 4 kB.
MAX_STATE_DIMENSION = 2048
#: Out of 2^64. It leaves a later version of the program room for a state.
_MAX_PACKING_LOG2_SIGMA = 51
_MAX_DEGREE = 16384


def reply_bits(log2_perr: float) -> int:
    """The bits that a reply keeps of a mask's words. Ten serve down to 2^-160, and each further
    one for four times the exponent.
    """
    return min(10 + max(math.ceil(math.log2(-log2_perr / 160) / 2), 0), 16)


def max_reply_bytes(output_bytes: float) -> float:
    """The size that the compiler prefers a reply to keep to."""
    return 4000 + 16 * max(output_bytes - 64, 0)


@dataclass(frozen=True)
class PublicOwn(Fresh):
    """The part of a public-key encryption's noise that each ciphertext has for itself.

    The key's error is multiplied by a polynomial of mean 0 and variance 1/2, and the error of the
    mask by the secret.
    """

    def added_noise(self) -> Terms:
        secret = self.key.target
        gain = secret.dimension * (1 / 2 + secret.distribution.variance) + 1
        return Terms(public_key=gain * self.key.variance)


@dataclass(frozen=True)
class PublicShared(Fresh):
    """The secret's mean adds up the mask's errors, alike for neighbouring ciphertexts."""

    def added_noise(self) -> Terms:
        secret = self.key.target
        return Terms(public_key=secret.dimension * secret.distribution.mean**2 * self.key.variance)


@dataclass(frozen=True, eq=False)
class ReplyKeys(AutomorphismKeys):
    """A trace's keys under the secret as one polynomial, with zeros up to a power of two.

    It is as secure as its true dimension (Bergerat et al., ePrint 2023/979).
    """

    @property
    def degree(self) -> Number:
        degree: Number = 2 ** np.ceil(np.log2(self.target.dimension))
        return degree

    @property
    def product(self) -> Product:
        return Product(Secret(self.target.name, self.degree, self.degree), self.gadget, 1)

    @property
    def matrices(self) -> Number:
        return np.log2(self.degree)


@dataclass(frozen=True)
class Rounding(Operator):
    """A packed ciphertext's mask and body, each cut to so many bits."""

    keeps_messages: ClassVar[bool] = True
    secret: Secret
    mask_bits: Number
    body_bits: Number

    def added_noise(self) -> Terms:
        # A user keeps one key, so this is for a heavy one.
        spread = np.sqrt(self.secret.dimension * self.secret.distribution.variance_of_square)
        weight = self.secret.squared_norm + HEAVY_KEY_SCORE * spread
        return Terms(rounding=(weight * 4.0**-self.mask_bits + 4.0**-self.body_bits) / 12)


@dataclass(frozen=True)
class Scaled(Operator):
    """The sum of its inputs' noises, each times a factor."""

    factors: tuple[Number, ...]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        pairs = zip(inputs, self.factors, strict=True)
        return [Noise.total([wire.noise * factor for wire, factor in pairs if np.any(factor)])]


@dataclass(frozen=True)
class Ends:
    """The keys at a program's two ends."""

    public: Key
    reply: ReplyKeys
    bits: Number

    @classmethod
    def declare(cls, c: Circuit, ring: Secret, reply_bits: int, packed: int) -> "Ends":
        """With the work of packing so many ciphertexts."""
        public = c.key(Key, "public", ring, size_bytes=0)
        gadget = ring_gadget(c, "reply", BASE_LOGS, LEVELS)
        key = c.key(ReplyKeys, "reply", ring, source=ring, gadget=gadget)
        c.require(
            key.degree <= _MAX_DEGREE, f"a reply's ring has a degree of at most {_MAX_DEGREE}"
        )
        bits = c.integer("reply_bits", Range(reply_bits, reply_bits, limits=(5, 16)))
        # A lone ciphertext passes every step of the trace.
        with c.repeat(packed + 10):
            (x,) = c.apply(PublicOwn(public), name="packed")
            (x,) = c.apply(DensePacking(key), x, name="reply_packing")
        with c.repeat(0):
            c.probe("reply_packing", x, most_log2_sigma=_MAX_PACKING_LOG2_SIGMA)
        return cls(public, key, bits)

    def replied(self, x: Wire, period: Number, name: str) -> Wire:
        """The client takes the phase from its highest multiple, which divides the added noise."""
        scale = 2 ** (np.ceil(np.log2(period)) - 1)
        return x.circuit.apply(
            Scaled((1, 1 / scale)), x, self._coarse(x, name), name=f"{name}_reply"
        )[0]

    def probe_multiples(self, x: Wire, count: int) -> None:
        """Twice a multiple's error, less the next one's, must stay within half a turn."""
        with x.circuit.repeat(0):
            error = self._coarse(x, "multiple")
        with x.circuit.repeat(count):
            x.circuit.probe("multiples", error, Margin(1 / 6))

    def _coarse(self, x: Wire, name: str) -> Wire:
        """The noise that a reply adds to each of its ciphertexts."""
        (silent,) = x.circuit.apply(Scaled((0,)), x, name=f"{name}_silent")
        longer = np.maximum(np.log2(self.reply.degree) - 10, 0) // 2
        return self._packed(silent, self.bits + longer, self.bits - 4, name)

    def stored(self, x: Wire, name: str) -> Wire:
        is_small = self.reply.degree <= MAX_STATE_DIMENSION
        x.circuit.require(is_small, f"k·N is at most {MAX_STATE_DIMENSION}, for a small state")
        return self._packed(x, *_STATE_BITS, name)

    def _packed(self, x: Wire, mask_bits: Number, body_bits: Number, name: str) -> Wire:
        (x,) = x.circuit.apply(DensePacking(self.reply), x, name=f"{name}_packing")
        rounding = Rounding(self.reply.target, mask_bits, body_bits)
        return x.circuit.apply(rounding, x, name=f"{name}_rounding")[0]
