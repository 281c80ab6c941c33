"""A sum of independent ciphertexts, with integer weights of a given 2-norm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Noise, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.parameters import Secret, Work

MAX_NORM = 2.0**31


@dataclass(frozen=True)
class DotProduct(Operator):
    keeps_messages: ClassVar[bool] = True
    secret: Secret
    norm: float

    @property
    def weights(self) -> list[int]:
        """A few integers whose squares add up to the norm's, rounded down."""
        weights, left = [], math.floor(self.norm**2 + 1e-9)
        while left:
            weights.append(math.isqrt(left))
            left -= weights[-1] ** 2
        return weights

    def message_weights(self) -> Sequence[int]:
        """A program keeps its sums among its messages, but may scale them to a coarser encoding."""
        usual = (*range(2, 32), *(1 << bits for bits in range(5, 32)))
        return [weight for weight in usual if weight <= self.norm + 1e-9]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [inputs[0].noise * self.norm]

    def work(self) -> Sequence[Work]:
        # Priced as one pass: the number of terms depends on the program, and each takes
        # microseconds.
        return [Work("vector_call", 1), Work("vector_pass", self.secret.dimension)]


def dot_product(x: Wire, norm: float, *, name: str = "dot_product") -> Wire:
    """Combine independent ciphertexts that are each as noisy as `x`."""
    if not 1 <= norm <= MAX_NORM:
        raise InputError(f"the norm is the 2-norm of integer weights, from 1 to 2^31, not {norm:g}")
    require_lwe(name, x)
    return x.circuit.apply(DotProduct(x.form.secret, norm), x, name=name)[0]
