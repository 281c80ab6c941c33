"""The steps of a gate in OpenFHE 1.6's `binfhe`, by its GINX method.

The method is Micciancio and Polyakov's (ePrint 2020/086), with the ternary step of Bonte et al.
(ePrint 2022/074). Its arithmetic is exact, so there is no FFT error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Form, Noise, Operator, Wire
from orpheus.parameters import Gadget, Number, Secret, Terms, Work
from orpheus.parameters.keys import FixedNoiseKey
from orpheus.parameters.primes import transform_prime

#: The name of the library that runs these steps.
OPENFHE = "openfhe"


@dataclass(frozen=True, eq=False)
class RefreshKey(FixedNoiseKey):
    """Two GGSWs for each coefficient of the source. Each step has one of two gadgets."""

    #: How many steps have each gadget.
    steps: tuple[tuple[Number, Gadget], ...]
    word_bits: int

    @property
    def levels(self) -> Number:
        """Over all steps."""
        return sum(count * gadget.level for count, gadget in self.steps)

    @property
    def size_bytes(self) -> Number:
        return self.levels * 8 * self.target.degree * self.word_bits // 8

    def modulus_up_to(self, limit: int) -> int:
        return transform_prime(limit, int(self.target.degree))


@dataclass(frozen=True, eq=False)
class SwitchingKey(FixedNoiseKey):
    """A row for each value of each digit, but zero. The digits are unsigned, and lose nothing."""

    source: Secret
    #: Its base is any integer.
    gadget: Gadget

    @property
    def digits(self) -> list[tuple[Number, Number]]:
        """How many of the source's digits are zero how often. The top ones have fewer values."""
        (base, level), count = self.gadget, self.source.dimension
        top_values = np.maximum(2.0**self.log2_q / base ** (level - 1.0), 1)
        return [(count * (level - 1), 1 / base), (count, 1 / top_values)]

    @property
    def bias_variance(self) -> Number:
        """The variance, from key to key, of the mean error of the rows that a keyswitch adds."""
        return sum(count * zero * (1 - zero) for count, zero in self.digits) * self.variance

    @property
    def size_bytes(self) -> Number:
        """At most: the top digit may have fewer rows."""
        rows = self.source.dimension * self.gadget.level * (self.gadget.base - 1)
        return rows * (self.target.dimension + 1) * 4


class OpenFheStep(Operator):
    def features(self) -> tuple[str, ...]:
        return ("openfhe_gate",)


@dataclass(frozen=True)
class GinxRotation(OpenFheStep):
    key: RefreshKey
    source: Secret

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def added_noise(self) -> Terms:
        """A step multiplies two GGSWs by the same digits, and then each product by X^±a − 1.

        The digits are signed. The lowest is left out, and the highest has what is left of Q.
        """
        key, ring, modulus = self.key, self.key.target, 2.0**self.key.log2_q
        terms = Terms()
        for name, (count, gadget) in zip(("", "fine_"), key.steps, strict=True):
            top = Gadget(modulus / gadget.base**gadget.level, 1)
            digits = (gadget.level - 1) * gadget.digit_variance + top.digit_variance
            # Two GGSWs, two polynomials of digits, and the two terms of X^a − 1.
            terms[f"{name}key_noise"] = count * 8 * ring.degree * digits * key.variance
            # Only a GGSW of 1 passes the lowest digit on.
            active = count * self.source.distribution.mean_square
            left_out = gadget.digit_variance / modulus**2
            terms[f"{name}rounding"] = active * 2 * (1 + ring.squared_norm) * left_out
        return terms

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [added]

    def work(self) -> Sequence[Work]:
        degree, bits = self.key.target.degree, self.key.word_bits
        work = []
        for count, gadget in self.key.steps:
            transforms = count * 2 * (gadget.level + 1)
            work += [
                Work(f"ntt_{bits}", transforms * degree * np.log2(degree)),
                Work(f"gadget_product_{bits}", count * gadget.level * 8 * degree),
                Work(f"monomial_product_{bits}", count * 4 * degree),
                Work(f"ginx_step_{bits}", count),
            ]
        return work


@dataclass(frozen=True)
class GinxKeyswitch(OpenFheStep):
    key: SwitchingKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def added_noise(self) -> Terms:
        rows = sum(count * (1 - zero) for count, zero in self.key.digits)
        return Terms(key_noise=rows * self.key.variance)

    def work(self) -> Sequence[Work]:
        key = self.key
        rows = key.source.dimension * key.gadget.level
        return [Work("switching_row", rows * (key.target.dimension + 1))]


@dataclass(frozen=True)
class Rescaling(OpenFheStep):
    """A modulus switch between any two moduli."""

    source: Form
    log2_q: Number

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.source.secret, self.log2_q, "standard")]

    @property
    def one_rounding(self) -> Number:
        """Between powers of two, ties round up. The second term is that bias."""
        variance: Number = (4.0**-self.log2_q + 2 * 4.0**-self.source.log2_q) / 12
        return variance

    def added_noise(self) -> Terms:
        return Terms(rounding=(1 + self.source.secret.squared_norm) * self.one_rounding)

    def key_spread(self) -> Terms:
        secret = self.source.secret
        spread = np.sqrt(secret.dimension * secret.distribution.variance_of_square)
        return Terms(rounding=spread * self.one_rounding)
