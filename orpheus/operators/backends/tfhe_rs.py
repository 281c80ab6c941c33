"""The keyswitch and the blind rotation of unmodified tfhe-rs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from orpheus.circuit import Circuit
from orpheus.circuit.declaration import TFHE_RS
from orpheus.operators.backends.interface import BootstrapShape, KeyswitchShape
from orpheus.parameters import Gadget, Range, Terms, Work


@dataclass(frozen=True)
class TfheRsBackend:
    name: ClassVar[str] = TFHE_RS
    keyswitch_batch: ClassVar[int] = 1
    unrollings: ClassVar[tuple[int, ...]] = (1,)
    has_fast_keyswitch: ClassVar[bool] = False

    def keyswitch_rounding(self, key: KeyswitchShape) -> float:
        return 1.0

    def keyswitch_work(self, key: KeyswitchShape) -> list[Work]:
        base, bits = key.gadget.base, key.word_bits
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

    def rotation_batch(self, bits_per_step: int) -> int:
        return 1

    def rotation_gadget(
        self, c: Circuit, name: str, base_logs: Range, levels: Range, log2_q: int
    ) -> Gadget:
        return c.gadget(name, base_logs, levels, log2_q - 1)

    def rotation_noise(self, key: BootstrapShape, stock: Terms) -> Terms:
        return stock

    def rotation_work(self, key: BootstrapShape) -> list[Work]:
        level, columns, degree = key.gadget.level, key.target.rank + 1, key.target.degree
        words, log2_degree = key.steps * columns * degree, np.log2(degree)
        accumulator, ggsw = 8 * columns * degree, 8 * key.ggsw_words
        # A 32-bit accumulator has half the bytes to pass over, and the same Fourier polynomials.
        kind, width = "", key.log2_q / 64
        if key.grouping > 1:
            kind = f"_groups_of_{key.grouping}_on_{key.threads}_threads"
        work = [
            Work(f"polynomial_call{kind}", key.steps * columns * (level + 1)),
            Work(f"decomposition{kind}", words * level * width, accumulator),
            Work(f"fft{kind}", words * level * log2_degree, 8 * degree),
            Work(f"inverse_fft{kind}", words * log2_degree, 8 * degree),
            Work(f"accumulator_pass{kind}", words * width, accumulator),
            Work(f"fourier_multiply_add{kind}", key.steps * key.ggsw_words, ggsw),
            Work(f"key_read{kind}", key.size_bytes / 8, key.size_bytes),
        ]
        return work if key.grouping == 1 else [*work, Work(f"hand_over{kind}", key.steps)]
