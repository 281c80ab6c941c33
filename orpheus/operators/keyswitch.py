"""The LWE keyswitch. Modulo 2^32 or less it is tfhe-rs's KS32, with half the key to read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Terms, Work

BASE_LOGS = Range(1, 20, usual=(1, 7))
LEVELS = Range(1, 32, usual=(2, 12))
#: In a batch of this many, reading the key costs next to nothing.
MAX_TOGETHER = 64
#: The kernel rounds a 64-bit key to 32 bits if that adds at most this share of the rounding term.
_HARMLESS = 2.0**-10


@dataclass(frozen=True, eq=False)
class KeyswitchKey(Key):
    source: Secret
    gadget: Gadget
    on_kernel: bool = False
    #: How many ciphertexts share one reading of the key, on the kernel.
    together: int = 1

    @property
    def word_bits(self) -> int:
        return 32 if self.log2_q <= 32 else 64

    @property
    def rows(self) -> Number:
        return self.source.dimension * self.gadget.level

    @property
    def size_bytes(self) -> Number:
        return self.rows * (self.target.dimension + 1) * (self.word_bits // 8)


@dataclass(frozen=True)
class Keyswitch(Operator):
    keeps_messages: ClassVar[bool] = True
    key: KeyswitchKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def added_noise(self) -> Terms:
        key, q = self.key, 2.0**self.key.log2_q
        # Rounding a Gaussian to integers adds 1/12 to its variance, as does rounding the body.
        grid = 1 / (12 * q**2)
        narrowing = _HARMLESS if key.on_kernel and key.word_bits == 64 else 0.0
        return Terms(
            key_noise=key.rows * key.gadget.digit_variance * (key.variance + grid),
            rounding=key.source.squared_norm * key.gadget.rounding_variance() * (1 + narrowing)
            + grid,
        )

    def work(self) -> Sequence[Work]:
        return self._kernel_work() if self.key.on_kernel else self._stock_work()

    def _kernel_work(self) -> Sequence[Work]:
        key, (base, level) = self.key, self.key.gadget
        words = key.rows * (key.target.dimension + 1)
        # The rule of `rounding_is_harmless` in the kernel.
        added = level * key.gadget.digit_variance * (key.target.dimension + 1) * 2.0**-64
        is_wide = (added > _HARMLESS / 2 * base ** (-2.0 * level)) & (key.word_bits == 64)
        size = words * (4 + 4 * is_wide)
        return [
            Work("kernel_keyswitch_digit", key.rows),
            Work("kernel_keyswitch_multiply", words),
            Work("kernel_keyswitch_wide_multiply", np.where(is_wide, words, 0.0)),
            Work("kernel_keyswitch_read", size / 8 / key.together, size),
        ]

    def _stock_work(self) -> Sequence[Work]:
        key, base, bits = self.key, self.key.gadget.base, self.key.word_bits
        words, level = key.rows * (key.target.dimension + 1), key.gadget.level
        # A zero digit skips its row. The decomposer breaks ties so as to make the next digit zero.
        nonzero = 1 - 1 / base - (level - 1) / (level * base * (base + 1))
        return [
            Work("keyswitch_digit", key.rows),
            Work(f"keyswitch_jump_{bits}", key.rows * nonzero * (1 - nonzero), key.size_bytes),
            Work(f"keyswitch_row_{bits}", words * nonzero, key.size_bytes),
            # Digits up to 2 are shifts, and those up to 16 have multiplications of their own.
            Work(f"keyswitch_multiply_{bits}", words * np.maximum(1 - 5 / base, 0)),
            Work(f"keyswitch_large_digit_{bits}", words * np.maximum(1 - 33 / base, 0)),
        ]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        return super().noiseless_inputs(bench, count, replace(inputs[0], secret=self.key.source))

    def shortened(self, fraction: float) -> tuple[Operator, float]:
        dimension = int(self.key.source.dimension)
        short = max(2 * math.ceil(dimension * fraction / 2), 64)
        if short >= dimension:
            return self, 1.0
        key = replace(self.key, source=self.key.source.stand_in(short))
        return Keyswitch(key), dimension / short


def keyswitch_key(
    c: Circuit, name: str, source: Secret, target: Secret, *, log2_q: int = 64, together: int = 1
) -> KeyswitchKey:
    """Declare a key from `source` to `target`, with a searched gadget.

    `together` ciphertexts are ready for it at one time.
    """
    if not 1 <= together <= MAX_TOGETHER:
        raise InputError(f"from 1 to {MAX_TOGETHER} keyswitches run together, not {together}")
    if not 8 <= log2_q <= 64:
        raise InputError(f"a keyswitch works modulo 2^8 to 2^64, not 2^{log2_q}")
    most_bits = log2_q if log2_q not in (32, 64) else log2_q - 1
    gadget = c.gadget(name, BASE_LOGS, LEVELS, most_bits)
    batching = {"on_kernel": True, "together": together} if c.on_kernel else {}
    return c.key(KeyswitchKey, name, target, log2_q, source=source, gadget=gadget, **batching)


def keyswitch(x: Wire, key: KeyswitchKey, *, name: str = "keyswitch") -> Wire:
    if x.form.secret is not key.source:
        raise InputError(
            f"key `{key.name}` switches from `{key.source.name}`, but the wire is under "
            f"`{x.form.secret.name}`"
        )
    require_lwe(name, x)
    return x.circuit.apply(Keyswitch(key), x, name=name)[0]
