"""What a back end decides: the work of a keyswitch and of a blind rotation, and some noise."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from orpheus.circuit import Circuit
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Terms, Work


@dataclass(frozen=True, eq=False)
class KeyswitchShape(Key):
    source: Secret
    gadget: Gadget
    #: How many ciphertexts share one pass over the key.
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


@dataclass(frozen=True, eq=False)
class BootstrapShape(Key):
    source: Secret
    gadget: Gadget
    #: Secret bits a step. Above 1 this is a multi-bit key, which tfhe-rs runs on `threads` cores.
    grouping: int = 1
    threads: int = 1
    #: How many accumulators share one pass over the key.
    together: int = 1

    @property
    def bits_per_step(self) -> int:
        return self.grouping

    @property
    def steps(self) -> Number:
        return np.ceil(self.source.dimension / self.bits_per_step)

    @property
    def degree(self) -> Number:
        """Of the accumulator's ring."""
        return self.target.degree

    @property
    def ggsws_per_step(self) -> int:
        return 1 if self.grouping == 1 else 1 << self.grouping

    @property
    def ggsw_words(self) -> Number:
        return self.gadget.level * (self.target.rank + 1) ** 2 * self.target.degree

    @property
    def size_bytes(self) -> Number:
        """In the Fourier domain, where a coefficient takes 8 bytes whatever the modulus."""
        return self.steps * self.ggsws_per_step * self.ggsw_words * 8


class Backend(Protocol):
    name: ClassVar[str]
    #: The largest batch that shares one pass over a keyswitch key.
    keyswitch_batch: ClassVar[int]
    #: The secret bits that a step may take under a key of the back end's own.
    unrollings: ClassVar[tuple[int, ...]]
    #: Whether an LWE keyswitch is fast enough to compete with a ring keyswitch.
    has_fast_keyswitch: ClassVar[bool]

    def keyswitch_rounding(self, key: KeyswitchShape) -> float:
        """The factor on the variance of the decomposition's rounding."""
        ...

    def keyswitch_work(self, key: KeyswitchShape) -> list[Work]: ...

    def rotation_batch(self, bits_per_step: int) -> int:
        """The largest batch that shares one pass over a bootstrap key."""
        ...

    def rotation_gadget(
        self, c: Circuit, name: str, base_logs: Range, levels: Range, log2_q: int
    ) -> Gadget:
        """Declare a decomposition that this back end can run."""
        ...

    def rotation_noise(self, key: BootstrapShape, stock: Terms) -> Terms:
        """A blind rotation's variance, from its variance on tfhe-rs."""
        ...

    def rotation_work(self, key: BootstrapShape) -> list[Work]: ...
