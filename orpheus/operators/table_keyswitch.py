"""The keyswitch of tfhe/tfhe and TFHEpp, whose key holds every multiple of each digit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from orpheus.circuit import Form, Operator, Wire
from orpheus.operators.keyswitch import KeyswitchKey
from orpheus.parameters import Number, Terms, Work


@dataclass(frozen=True, eq=False)
class TableKeyswitchKey(KeyswitchKey):
    @property
    def size_bytes(self) -> Number:
        return (self.gadget.base - 1) * super().size_bytes


@dataclass(frozen=True)
class TableKeyswitch(Operator):
    keeps_messages: ClassVar[bool] = True
    key: TableKeyswitchKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    @property
    def rows_added(self) -> Number:
        """A digit picks one row, unscaled, and a zero digit picks none."""
        return self.key.rows * (1 - 1 / self.key.gadget.base)

    def added_noise(self) -> Terms:
        """Chillotti et al., ePrint 2018/421, section 4, on average instead of at worst."""
        key, grid = self.key, 4.0**-self.key.log2_q / 12
        return Terms(
            key_noise=self.rows_added * (key.variance + grid),
            rounding=key.source.squared_norm * key.gadget.rounding_variance() + grid,
        )

    def work(self) -> Sequence[Work]:
        key, words = self.key, self.rows_added * (self.key.target.dimension + 1)
        return [
            Work("keyswitch_digit", key.rows),
            Work(f"keyswitch_row_{key.word_bits}", words, key.size_bytes),
        ]


def table_keyswitch(x: Wire, key: TableKeyswitchKey) -> Wire:
    return x.circuit.apply(TableKeyswitch(key), x, name="keyswitch")[0]
