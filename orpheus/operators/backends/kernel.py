"""The keyswitch and the blind rotations of ORPHEUS's kernel."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Circuit
from orpheus.circuit.declaration import KERNEL
from orpheus.operators.backends.interface import BootstrapShape, KeyswitchShape
from orpheus.operators.ring_product import MAX_BASE_LOG, Product
from orpheus.parameters import Gadget, Number, Range, Terms, Work

#: As `is_faithful` in the kernel: a smaller base would be noisier than on tfhe-rs, and an `f64`
#: holds no more bits.
MIN_BASE_LOG, MAX_BITS = 4, 53
#: A larger batch of accumulators takes several passes over the key.
MAX_TOGETHER, MAX_MULTI_BIT_TOGETHER = 8, 16
#: A 64-bit keyswitch key is rounded to 32 bits if that adds at most this share of the
#: decomposition's rounding variance.
_MAX_KEY_ROUNDING = 2.0**-10
#: Machine balances: multiply-adds that hide the load of one word of key. The fit weighs them.
_BALANCES = (8, 12)


@dataclass(frozen=True)
class KernelBackend:
    name: ClassVar[str] = KERNEL
    keyswitch_batch: ClassVar[int] = 64
    unrollings: ClassVar[tuple[int, ...]] = (1, 2, 3)
    has_fast_keyswitch: ClassVar[bool] = True

    def keyswitch_rounding(self, key: KeyswitchShape) -> float:
        # The key's rounding goes through the target, and the decomposition's through the source.
        wider = max(key.target.distribution.mean_square / key.source.distribution.mean_square, 1)
        return 1 + wider * _MAX_KEY_ROUNDING if key.word_bits == 64 else 1.0

    def keyswitch_work(self, key: KeyswitchShape) -> list[Work]:
        base, level = key.gadget
        words = key.rows * (key.target.dimension + 1)
        # The rule of `rounding_is_harmless` in the kernel.
        added = level * key.gadget.digit_variance * (key.target.dimension + 1) * 2.0**-64
        allowed = _MAX_KEY_ROUNDING / 2 * base ** (-2.0 * level)
        is_wide = (added > allowed) & (key.word_bits == 64)
        size = words * (4 + 4 * is_wide)
        return [
            Work("kernel_keyswitch_digit", key.rows),
            Work("kernel_keyswitch_multiply", words),
            Work("kernel_keyswitch_wide_multiply", np.where(is_wide, words, 0.0)),
            Work("kernel_keyswitch_read", size / 8 / key.together, size),
        ]

    def rotation_batch(self, bits_per_step: int) -> int:
        return MAX_TOGETHER if bits_per_step == 1 else MAX_MULTI_BIT_TOGETHER

    def rotation_gadget(
        self, c: Circuit, name: str, base_logs: Range, levels: Range, log2_q: int
    ) -> Gadget:
        base_logs = Range(MIN_BASE_LOG, MAX_BASE_LOG, usual=base_logs.usual)
        gadget = c.gadget(name, base_logs, levels, min(log2_q - 1, MAX_BITS))
        fits = (gadget.base >= 2.0**MIN_BASE_LOG) & (gadget.base <= 2.0**MAX_BASE_LOG)
        c.require(fits, f"{MIN_BASE_LOG} ≤ {name}_base_log ≤ {MAX_BASE_LOG} on the kernel")
        return gadget

    def rotation_noise(self, key: BootstrapShape, stock: Terms) -> Terms:
        """The total stays that of tfhe-rs's worst FFT plan, which errs more than the kernel on any
        CPU. So a set fails no more often when tfhe-rs runs some of its bootstraps."""
        step = _external_product(key)
        error = step.usual_fft_error
        if key.grouping > 1:
            error = key.ggsws_per_step * multi_bit_fft_error(key, step, is_fused=True)
        own, total = key.steps * error, stock["fft"] + stock["fft_allowance"]
        return stock | Terms(fft=own, fft_allowance=np.maximum(total - own, 0))

    def rotation_work(self, key: BootstrapShape) -> list[Work]:
        step = _external_product(key)
        if key.grouping > 1:
            return multi_bit_work(key, step)
        degree, rows, columns = step.ring.degree, step.rows, step.ring.rank + 1
        coefficients, stages = key.steps * (rows + columns) * degree, np.log2(degree / 2)
        words, buffers = key.steps * step.words, 8 * (rows + columns) * degree
        multiply_adds, read = 1.5 * coefficients * stages + 2 * words, words / key.together
        return [
            Work("kernel_step", key.steps),
            Work("kernel_ends", coefficients, buffers),
            Work("kernel_pass", coefficients * np.ceil(stages / 2), buffers),
            Work("kernel_multiply_add", words, 8 * step.words),
            *_reading("kernel", read, multiply_adds, 8 * words),
        ]


def multi_bit_fft_error(key: BootstrapShape, rows: Product, *, is_fused: bool = False) -> Number:
    """That of one GGSW of a step. Its real factor, and the sum over the group, add about one unit
    of relative error for each bit of the group. See `benchmarks/kernel_error.py`.
    """
    return rows.fft_error_in(key.degree, is_fused=is_fused, extra=key.bits_per_step)


def multi_bit_work(key: BootstrapShape, rows: Product) -> list[Work]:
    """The share of some polynomials' rows. Footprints are as if all had their gadget."""
    extension, stages = key.degree / key.target.degree, np.log2(key.degree / 2)
    together = np.minimum(key.together, np.maximum(MAX_MULTI_BIT_TOGETHER / extension, 1))
    share, terms = rows.inputs / (key.target.rank + 1), key.ggsws_per_step
    coefficients = key.steps * (rows.rows + rows.inputs) * key.degree
    buffers = 8 * together * (rows.rows + rows.inputs) * key.degree / share
    words, entries = key.steps * terms * rows.words, key.steps * rows.words * extension
    multiply_adds = 1.5 * coefficients * stages + (2 + terms) * entries
    return [
        Work("multi_bit_step", share * key.steps * (terms + 1)),
        Work("multi_bit_factor", share * key.steps * (terms + 1) * key.degree),
        Work("multi_bit_ends", coefficients, buffers),
        Work("multi_bit_pass", coefficients * np.ceil(stages / 2), buffers),
        Work("multi_bit_multiply_add", entries),
        Work("multi_bit_combination", terms * entries),
        *_reading("multi_bit", words / together, multiply_adds, 8 * words / share),
    ]


def _reading(kind: str, words: Number, multiply_adds: Number, size: Number) -> list[Work]:
    """The key is fetched while the arithmetic goes on, so only the excess is waited for."""
    waits = {balance: np.maximum(words - multiply_adds / balance, 0) for balance in _BALANCES}
    return [
        Work(f"{kind}_key_read", words, size),
        *(Work(f"{kind}_key_wait_{balance}", wait, size) for balance, wait in waits.items()),
    ]


def _external_product(key: BootstrapShape) -> Product:
    return Product(key.target, key.gadget, key.target.rank + 1)
