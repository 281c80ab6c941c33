"""The kernel's rotation by two or three secret bits a step (Bourse et al., ePrint 2017/1114).

Its accumulator may lie in a ring that extends the key's (Lee and Yoon, ePrint 2023/402), and its
masks and its body have a gadget each.
"""

from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit
from orpheus.operators.backends import backend_of
from orpheus.operators.backends.kernel import multi_bit_fft_error, multi_bit_work
from orpheus.operators.blind_rotation import BootstrapKey
from orpheus.operators.ring_product import Product
from orpheus.parameters import Gadget, Number, Range, Secret, Terms, Words, Work

#: The feature that a library lacks, if its keys are made by tfhe-rs.
UNROLLED = "unrolled_rotation"
#: A leaf of the kernel's transform holds at most so many copies of the key's values.
EXTENSIONS = Range(1, 16, powers_of_two=True, limits=(1, 16))
_BASE_LOGS, _LEVELS = Range(4, 32, usual=(10, 24)), Range(1, 8, usual=(1, 2))


@dataclass(frozen=True, eq=False, kw_only=True)
class UnrolledKey(BootstrapKey):
    """A GGSW for each value but 0 of each group of `unrolling` bits. `gadget` is the masks'."""

    unrolling: int
    body: Gadget
    #: ν: the accumulator has ν·N coefficients, and X^ν takes the place of the key's variable.
    extension: Number = 1

    @property
    def bits_per_step(self) -> int:
        return self.unrolling

    @property
    def ggsws_per_step(self) -> int:
        return (1 << self.unrolling) - 1

    @property
    def degree(self) -> Number:
        return self.extension * self.target.degree

    @property
    def products(self) -> tuple[Product, Product]:
        """The masks' rows of a GGSW, and the body's. The search takes their gadgets apart."""
        ring = self.target
        return Product(ring, self.gadget, ring.rank), Product(ring, self.body, 1)

    @property
    def size_terms(self) -> list[Number]:
        return [8 * self.steps * self.ggsws_per_step * each.words for each in self.products]

    @property
    def size_bytes(self) -> Number:
        return sum(self.size_terms)

    @property
    def native_unrolling(self) -> tuple[int, int, tuple[int, int]]:
        """As the kernel takes them: the bits a step, the extension and the body's gadget."""
        return self.unrolling, int(self.extension), self.body.integers

    def features(self) -> tuple[str, ...]:
        return (UNROLLED,)

    def rotation_noise(self) -> Terms:
        """Each GGSW is multiplied by a difference of two monomials, which doubles its variance.

        A step replaces the accumulator by its digits, so it rounds whatever the bits are.
        """
        step, gain = Terms(), 2 * self.ggsws_per_step
        through_secret = self.target.squared_norm, 1
        for name, rows, weight in zip(("", "body_"), self.products, through_secret, strict=True):
            step[f"{name}key_noise"] = gain * rows.gain * self.variance
            step[f"{name}rounding"] = weight * rows.gadget.rounding_variance()
            step[f"{name}fft"] = gain * multi_bit_fft_error(self, rows)
        return {term: self.steps * variance for term, variance in step.items()}

    def typical_shares(self) -> Terms:
        """The FFT's error is that of a processor with no fused multiply-add."""
        shares = (
            multi_bit_fft_error(self, rows, is_fused=True) / multi_bit_fft_error(self, rows)
            for rows in self.products
        )
        return dict(zip(("fft", "body_fft"), shares, strict=True))

    def rotation_work(self) -> list[Work]:
        return [work for rows in self.products for work in multi_bit_work(self, rows)]

    def trivial(self, bench: Bench, polynomial: Words) -> Words:
        """Coefficient i of the extended ring lies in the GLWE numbered i mod ν."""
        glwes = polynomial.reshape(-1, int(self.extension)).T
        return np.column_stack([BootstrapKey.trivial(self, bench, each) for each in glwes]).ravel()

    def rotate(self, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
        """Gives the first of those GLWEs, which holds the constant coefficient."""
        return np.ascontiguousarray(
            super().rotate(bench, inputs, accumulators)[:, :: int(self.extension)]
        )


def choose_unrolling(c: Circuit) -> int:
    """The secret bits that a step takes, for all of a pattern's rotations that can take several."""
    options = backend_of(c).unrollings
    return c.choice("unrolling", options, implied=True) if len(options) > 1 else 1


def unrolled_key(
    c: Circuit, name: str, source: Secret, target: Secret, together: int, extends: bool
) -> UnrolledKey:
    backend, bits = backend_of(c), choose_unrolling(c)
    mask, body = (
        backend.rotation_gadget(c, each, _BASE_LOGS, _LEVELS, 64) for each in (name, f"{name}_body")
    )
    c.soft_constraints.append(body.level <= mask.level)
    extension = c.integer(f"{name}_extension", EXTENSIONS) if extends else 1
    if extends:
        c.require(extension * target.degree <= 2**17, f"{name}_extension × N ≤ 2^17")
        c.soft_constraints.append(extension * target.dimension <= 32768)
    return c.key(
        UnrolledKey,
        name,
        target,
        source=source,
        gadget=mask,
        body=body,
        unrolling=bits,
        extension=extension,
        together=min(together, backend.rotation_batch(bits)),
        backend=backend,
    )
