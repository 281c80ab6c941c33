"""The packing keyswitch: ciphertexts become the entries of encrypted accumulators, in one pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.accumulator_rotation import TableForm
from orpheus.operators.modulus_switch import SWITCHES
from orpheus.operators.ring_product import RingKey
from orpheus.operators.tables import Encoding
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Terms, Work

BASE_LOGS = Range(1, 32, usual=(8, 24))
LEVELS = Range(1, 8, usual=(1, 2))
#: The mean square of an f64's relative rounding error, over evenly spread exponents.
_ROUNDING = 2.0**-106 / (8 * math.log(2))
#: The library sums this many mask coefficients' products before it leaves the Fourier domain.
_SUMMED_AT_ONCE = 64
#: What the transforms themselves add, counted as further rows of that sum.
_TRANSFORM_ROUNDINGS = 24
#: What the worst of the FFT's plans adds to that. See `benchmarks/fft_plans.py`.
_WORST_PLAN_ROUNDINGS = 8


@dataclass(frozen=True, eq=False)
class PackingKey(Key):
    source: Secret
    gadget: Gadget

    @property
    def rows(self) -> Number:
        return self.source.dimension * self.gadget.level

    @property
    def size_bytes(self) -> Number:
        return 8 * self.rows * (self.target.rank + 1) * self.target.degree


Packer = TypeVar("Packer", bound=PackingKey | RingKey)


@dataclass(frozen=True)
class PackedTables(Operator, Generic[Packer]):
    """The base of the packing methods. Each defines its noise and its work."""

    key: Packer
    index: Encoding
    switch: str
    tables: int
    entries: int

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [TableForm(self.key.target, index=self.index, edges=self.switch)] * self.tables

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        # The data decide which entry is read.
        noisiest = Noise.worst((wire.noise for wire in dict.fromkeys(inputs)), "entry")
        return [(noisiest + added).copy(table) for table in range(self.tables)]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        """A table's plaintexts have a second axis, for its entries."""
        known = [each for each in inputs if each is not None]
        if not inputs or len(known) < len(inputs):
            return []
        entries = np.reshape(known, (self.tables, self.entries, -1)).transpose(0, 2, 1)
        return list(np.pad(entries, ((0, 0), (0, 0), (0, self.index.p - self.entries))))

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        return super().noiseless_inputs(bench, count, *[Form(self.key.source)] * len(inputs))


@dataclass(frozen=True)
class Packing(PackedTables[PackingKey]):
    def added_noise(self) -> Terms:
        key, ring = self.key, self.key.target
        window = ring.degree / self.index.p
        digits = key.rows * self.entries * window * key.gadget.digit_variance
        # Each row costs the Fourier sum two roundings at its size so far, half the final one on
        # average. Like the digits, these errors are constant across a window, so the secret's
        # mean adds them up coherently, but for the window where X^N = −1 cuts in.
        secret, coherent = ring.distribution, window * (1 - 2 / (3 * self.index.p))
        phase_gain = 1 + ring.dimension * (secret.variance + secret.mean**2 * coherent)
        summed = np.minimum(key.source.dimension, _SUMMED_AT_ONCE) * key.gadget.level
        one_rounding = digits / 12 * _ROUNDING * phase_gain
        return Terms(
            key_noise=digits * key.variance,
            rounding=key.source.squared_norm * key.gadget.rounding_variance(),
            fft=(summed + _TRANSFORM_ROUNDINGS) * one_rounding,
            fft_allowance=_WORST_PLAN_ROUNDINGS * one_rounding,
        )

    def typical_shares(self) -> Terms:
        return Terms(fft_allowance=0.0)

    def work(self) -> Sequence[Work]:
        key, degree = self.key, self.key.target.degree
        products, words = self.tables * key.rows, key.size_bytes / 8
        return [
            Work("packing_digit", products * self.index.p),
            Work("packing_fft", products * degree * np.log2(degree), 8 * degree),
            Work("packing_multiply_add", self.tables * words),
            Work("packing_key_read", words, key.size_bytes),
        ]

    def shortened(self, fraction: float) -> tuple[Operator, float]:
        dimension = int(self.key.source.dimension)
        short = _SUMMED_AT_ONCE * math.ceil(dimension * fraction / _SUMMED_AT_ONCE)
        if short >= dimension:
            return self, 1.0
        key = replace(self.key, source=self.key.source.stand_in(short))
        return replace(self, key=key), dimension / short


def packing_key(c: Circuit, name: str, source: Secret, target: Secret) -> PackingKey:
    """Declare a key that packs ciphertexts under `source` into the ring of `target`."""
    c.require(target.degree >= 32, f"`{target.name}` is a ring secret of degree 32 or more")
    return c.key(PackingKey, name, target, source=source, gadget=c.gadget(name, BASE_LOGS, LEVELS))


def packing(
    tables: Sequence[Sequence[Wire]],
    key: PackingKey,
    index: Encoding,
    switch: str | None,
    *,
    name: str = "packing",
) -> tuple[Wire, ...]:
    """One accumulator a table, with `table[m]` in the window of message m and zero in the rest.

    `switch` is the modulus switch of the wire that will rotate them, its `form.switch`.
    """
    return apply_packing(Packing, tables, key, index, switch, name)


def apply_packing(
    kind: type[PackedTables[Packer]],
    tables: Sequence[Sequence[Wire]],
    key: Packer,
    index: Encoding,
    switch: str | None,
    name: str,
) -> tuple[Wire, ...]:
    wires = [wire for table in tables for wire in table]
    if not wires or len({len(table) for table in tables}) > 1 or len(tables[0]) > index.p:
        raise InputError(f"packed tables must have one length, from 1 to p = {index.p}")
    if index.is_negacyclic or switch is None or switch not in SWITCHES:
        raise InputError("packing needs an odd p or a padding bit, and a kind of modulus switch")
    if any(wire.form.secret is not key.source for wire in wires):
        raise InputError(f"key `{key.name}` packs wires under `{key.source.name}` only")
    require_lwe(name, *wires)
    circuit = wires[0].circuit
    circuit.require(key.target.degree >= 2 * index.p, "a window has two coefficients or more")
    operator = kind(key, index, switch, len(tables), len(tables[0]))
    return circuit.apply(operator, *wires, name=name)
