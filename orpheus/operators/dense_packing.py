"""A small reply: N ciphertexts in the coefficients of one GLWE, rounded to a small modulus."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.trace import AutomorphismKeys
from orpheus.parameters import Number, Terms, Work


@dataclass(frozen=True)
class DensePacking(Operator):
    """One ciphertext's part in packing a full GLWE (Chen, Dai, Kim and Song, ePrint 2020/015)."""

    keeps_messages: ClassVar[bool] = True
    key: AutomorphismKeys

    def added_noise(self) -> Terms:
        # Each coefficient passes all log2 N steps, and a step's halving undoes its doubling.
        key, steps = self.key, self.key.matrices
        # A mask is half the difference of two, so its first digit has half of the variance.
        digits = 1 - 0.5 / key.gadget.level
        return Terms(
            key_noise=steps * digits * key.product.gain * key.variance,
            rounding=steps * key.target.squared_norm * key.gadget.rounding_variance(),
            fft=steps * digits * key.product.fft_error,
        )

    def work(self) -> Sequence[Work]:
        key = self.key
        moved = (key.target.rank + 1) * key.target.degree
        read = Work("ring_key_read", key.size_bytes / 8 / key.target.degree, key.size_bytes)
        return [*key.product.work(1), Work("packing_automorphism", moved), read]


def dense_packing(x: Wire, key: AutomorphismKeys, *, name: str = "packing") -> Wire:
    """`x` as one coefficient of a GLWE whose others hold more ciphertexts like it."""
    if x.form.secret is not key.target or np.any(x.form.log2_q != 64):
        raise InputError(f"`dense_packing` takes a wire under `{key.target.name}`, modulo 2^64")
    require_lwe(name, x)
    return x.circuit.apply(DensePacking(key), x, name=name)[0]


def rounding(x: Wire, log2_modulus: Number, *, name: str = "rounding") -> Wire:
    """Each word of `x` rounded to the modulus: the standard switch, with no rotation after it."""
    if not np.all(np.isin(log2_modulus, range(2, 64))):
        given = "" if np.ndim(log2_modulus) else f", not {log2_modulus}"
        raise InputError(f"log2 of a modulus to round to is a whole number from 2 to 63{given}")
    x.circuit.require(log2_modulus < x.form.log2_q, f"`{name}` rounds to a smaller modulus")
    require_lwe(name, x)
    switch = ModulusSwitch(x.form.secret, 2.0 ** (log2_modulus - 1), "standard")
    return x.circuit.apply(switch, x, name=name)[0]
