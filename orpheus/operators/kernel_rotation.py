"""The classic rotation as the kernel runs it: its own FFT error, and its own subroutines."""

from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Circuit
from orpheus.operators.ring_product import MAX_BASE_LOG, Product
from orpheus.parameters import Gadget, Number, Range, Terms, Work

#: The rule of `is_faithful` in the kernel: smaller digits would be noisier than tfhe-rs's, and an
#: `f64` holds no more bits.
MIN_BASE_LOG, MAX_BITS = 4, 53
#: More accumulators than this go through the key in several groups.
MAX_TOGETHER = 8
#: Multiply-adds that hide the fetching of one word of key. The fit weighs these for each machine.
_BALANCES = (8, 12)


@dataclass(frozen=True)
class KernelRotation:
    step: Product
    steps: Number
    together: int

    def noise(self, stock: Terms) -> Terms:
        """From tfhe-rs's terms. Its worst FFT plan errs more than the kernel on any CPU, and stays
        allowed for, so that a set fails no more often when tfhe-rs runs some of its bootstraps."""
        own, most = self.steps * self.step.usual_fft_error, stock["fft"] + stock["fft_allowance"]
        return stock | Terms(fft=own, fft_allowance=most - own)

    def work(self) -> list[Work]:
        degree, rows, columns = self.step.ring.degree, self.step.rows, self.step.ring.rank + 1
        coefficients, halvings = self.steps * (rows + columns) * degree, np.log2(degree / 2)
        words, buffers = self.steps * self.step.words, 8 * (rows + columns) * degree
        multiply_adds, read = 1.5 * coefficients * halvings + 2 * words, words / self.together
        # The key is fetched while the arithmetic goes on, so only the excess is waited for.
        waits = {balance: np.maximum(read - multiply_adds / balance, 0) for balance in _BALANCES}
        return [
            Work("kernel_step", self.steps),
            Work("kernel_ends", coefficients, buffers),
            Work("kernel_pass", coefficients * np.ceil(halvings / 2), buffers),
            Work("kernel_multiply_add", words, 8 * self.step.words),
            Work("kernel_key_read", read, 8 * words),
            *(
                Work(f"kernel_key_wait_{balance}", wait, 8 * words)
                for balance, wait in waits.items()
            ),
        ]


def kernel_gadget(c: Circuit, name: str, base_logs: Range, levels: Range, log2_q: int) -> Gadget:
    """A gadget that the kernel runs with tfhe-rs's noise."""
    base_logs = Range(MIN_BASE_LOG, MAX_BASE_LOG, usual=base_logs.usual)
    gadget = c.gadget(name, base_logs, levels, min(log2_q - 1, MAX_BITS))
    fits = (gadget.base >= 2.0**MIN_BASE_LOG) & (gadget.base <= 2.0**MAX_BASE_LOG)
    c.require(fits, f"{MIN_BASE_LOG} ≤ {name}_base_log ≤ {MAX_BASE_LOG} on the kernel")
    return gadget
