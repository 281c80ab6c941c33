"""The LWE keyswitch. Modulo 2^32 or less it is tfhe-rs's KS32, with half the key to read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from orpheus.circuit import Batch, Bench, Circuit, Form, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.operators.backends import STOCK, Backend, backend_of
from orpheus.operators.backends.interface import KeyswitchShape
from orpheus.parameters import Range, Secret, Terms, Work

BASE_LOGS = Range(1, 20, usual=(1, 7))
LEVELS = Range(1, 32, usual=(2, 12))
#: In a batch of this many, reading the key costs next to nothing.
MAX_TOGETHER = 64


@dataclass(frozen=True, eq=False)
class KeyswitchKey(KeyswitchShape):
    backend: Backend = STOCK


@dataclass(frozen=True)
class Keyswitch(Operator):
    keeps_messages: ClassVar[bool] = True
    has_exact_noise: ClassVar[bool] = True
    key: KeyswitchKey

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.key.target, self.key.log2_q)]

    def added_noise(self) -> Terms:
        key, q = self.key, 2.0**self.key.log2_q
        # Rounding a Gaussian to integers adds 1/12 to its variance, as does rounding the body.
        grid = 1 / (12 * q**2)
        rounding = key.source.squared_norm * key.gadget.rounding_variance()
        return Terms(
            key_noise=key.rows * key.gadget.digit_variance * (key.variance + grid),
            rounding=rounding * key.backend.keyswitch_rounding(key) + grid,
        )

    def typical_shares(self) -> Terms:
        return Terms(key_noise=self.key.gadget.real_digit_share)

    def work(self) -> Sequence[Work]:
        return self.key.backend.keyswitch_work(self.key)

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
    c: Circuit, name: str, source: Secret, target: Secret, *, log2_q: float = 64, together: int = 1
) -> KeyswitchKey:
    """Declare a key from `source` to `target`, with a searched gadget.

    `together` ciphertexts are ready for it at one time.
    """
    if not 1 <= together <= MAX_TOGETHER:
        raise InputError(f"from 1 to {MAX_TOGETHER} keyswitches run together, not {together}")
    if not 8 <= log2_q <= 64:
        raise InputError(f"a keyswitch works modulo 2^8 to 2^64, not 2^{log2_q}")
    most_bits = int(log2_q) - (log2_q in (32, 64))
    gadget = c.gadget(name, BASE_LOGS, LEVELS, most_bits)
    backend = backend_of(c)
    fields: dict[str, Any] = {
        "backend": backend,
        "together": min(together, backend.keyswitch_batch),
    }
    return c.key(KeyswitchKey, name, target, log2_q, source=source, gadget=gadget, **fields)


def keyswitch(x: Wire, key: KeyswitchKey, *, name: str = "keyswitch") -> Wire:
    """`x` under the key's target, and modulo the key's modulus."""
    if x.form.secret is not key.source:
        raise InputError(
            f"key `{key.name}` switches from `{key.source.name}`, but the wire is under "
            f"`{x.form.secret.name}`"
        )
    require_lwe(name, x)
    return x.circuit.apply(Keyswitch(key), x, name=name)[0]
