"""The external product by FFT, which all steps of circuit bootstrapping share."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Circuit, Form
from orpheus.errors import InputError
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Terms, Words, Work

#: The library's rounding by addition needs digits of at most this many bits.
MAX_BASE_LOG = 32
#: A product's mean square relative error, in units of 2^-106: a term for each radix-2 stage of the
#: three transforms, a constant, and a term for each row of the Fourier sum. Fitted from N = 32 to
#: 16384 on the kernel's portable path, which may have no fused multiply-add; see its
#: `tests/products.rs`.
_ERROR_PER_STAGE, _ERROR_CONSTANT, _ERROR_PER_ROW = 1.3, 0.5, 0.15
#: The term for each stage with AVX2 or AVX-512.
_FUSED_ERROR_PER_STAGE = 1.12


@dataclass(frozen=True)
class Product:
    """The digits of `inputs` polynomials, times one GLWE under `ring` for each digit."""

    ring: Secret
    gadget: Gadget
    inputs: Number

    @property
    def rows(self) -> Number:
        return self.inputs * self.gadget.level

    @property
    def words(self) -> Number:
        return self.rows * (self.ring.rank + 1) * self.ring.degree

    @property
    def gain(self) -> Number:
        """The multiple of the rows' variance that a coefficient of the product has."""
        return self.rows * self.ring.degree * self.gadget.digit_variance

    @property
    def phase_gain(self) -> Number:
        """An error in each coefficient reaches the phase through the body and the secret."""
        return 1 + self.ring.squared_norm

    @property
    def fft_error(self) -> Number:
        """The variance that floating point leaves in the phase, on the least exact of CPUs."""
        return self.fft_error_in(self.ring.degree)

    @property
    def usual_fft_error(self) -> Number:
        return self.fft_error_in(self.ring.degree, is_fused=True)

    def cmux_noise(self) -> Terms:
        """Half of what the digits miss is added back, so the error is ±1/2 of it for either bit."""
        rounding = self.phase_gain * self.gadget.rounding_variance() / 4
        return Terms(rounding=rounding, fft=self.fft_error)

    def work(self, count: Number, kind: str = "ring") -> list[Work]:
        """The subroutines of `count` such products."""
        degree, polynomials = self.ring.degree, self.rows + self.ring.rank + 1
        return [
            Work(f"{kind}_call", count * polynomials),
            Work(f"{kind}_fft", count * polynomials * degree * np.log2(degree), 8 * degree),
            Work(f"{kind}_pass", count * (self.inputs + self.ring.rank + 1) * degree),
            Work(f"{kind}_multiply_add", count * self.words, 8 * self.words),
        ]

    def fft_error_in(self, degree: Number, *, is_fused: bool = False, extra: float = 0) -> Number:
        """With transforms of this degree, and a further relative error."""
        per_stage = _FUSED_ERROR_PER_STAGE if is_fused else _ERROR_PER_STAGE
        stages = np.log2(degree / 2)
        relative = per_stage * stages + _ERROR_CONSTANT + _ERROR_PER_ROW * self.rows + extra
        return self.gain / 12 * relative * 2.0**-106 * self.phase_gain


@dataclass(frozen=True, eq=False)
class RingKey(Key):
    """`matrices` matrices of one shape, which encrypt `source`."""

    purpose: ClassVar[str]
    source: Secret
    gadget: Gadget

    @property
    def product(self) -> Product:
        return Product(self.target, self.gadget, self.target.rank + 1)

    @property
    def matrices(self) -> Number:
        return 1

    @property
    def size_bytes(self) -> Number:
        return 8 * self.matrices * self.product.words

    @property
    def read_work(self) -> Work:
        """One pass over the whole key."""
        return Work("ring_key_read", self.size_bytes / 8, self.size_bytes)


@dataclass(frozen=True, eq=False, kw_only=True)
class RingForm(Form):
    """A ciphertext inside a circuit bootstrap. Its noise is the mean over its coefficients."""

    is_lwe: ClassVar[bool] = False
    stage: str
    gadget: Gadget


def expect_stage(form: Form, stage: str, secret: Secret | None = None) -> RingForm:
    if not isinstance(form, RingForm) or form.stage != stage:
        raise InputError(f"this step takes the output of `{stage}`")
    if secret is not None and form.secret is not secret:
        raise InputError(f"the key is under `{secret.name}`, the wire under `{form.secret.name}`")
    return form


def ring_gadget(c: Circuit, name: str, base_logs: Range, levels: Range) -> Gadget:
    gadget = c.gadget(name, base_logs, levels)
    c.require(gadget.base <= 2.0**MAX_BASE_LOG, f"{name}_base_log ≤ {MAX_BASE_LOG}")
    return gadget


def require_ring(c: Circuit, secret: Secret) -> None:
    c.require(secret.degree >= 32, f"`{secret.name}` is a ring secret of degree 32 or more")


def gadget_words(gadget: Gadget) -> Words:
    """1/B, 1/B², ... on the torus."""
    base_log, level = gadget.integers
    return np.array([1 << 64 - base_log * j for j in range(1, level + 1)], np.uint64)
