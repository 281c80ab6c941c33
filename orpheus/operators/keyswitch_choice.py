"""The keyswitches that may start a bootstrap, under the names that the runtime knows them by.

AES and every program choose from one table, so a line there opens a step to them all.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from orpheus.circuit import Circuit, Wire
from orpheus.operators.keyswitch import MAX_TOGETHER, keyswitch, keyswitch_key
from orpheus.operators.ring_keyswitch import ring_keyswitch, ring_keyswitch_key, small_ring_secret
from orpheus.parameters import Range, Secret

#: Takes a wire, and optionally the step's `name` and `together`.
Switch = Callable[..., Wire]


class KeyswitchStep(Protocol):
    #: log2 of each modulus that its key may have, the default first.
    log2_moduli: tuple[int, ...]

    def secret(self, c: Circuit, prefix: str, dimensions: Range) -> Secret:
        """Declare the secret `{prefix}lwe` that it goes to, of dimension `{prefix}n`."""

    def key(
        self, c: Circuit, name: str, ends: tuple[Secret, Secret], log2_q: int, together: int
    ) -> Switch:
        """Declare its key, for `together` ciphertexts at a time unless a call says otherwise."""


class _Lwe:
    log2_moduli: tuple[int, ...] = (32, 64)

    def secret(self, c: Circuit, prefix: str, dimensions: Range) -> Secret:
        return c.lwe_secret(f"{prefix}lwe", f"{prefix}n", values=dimensions)

    def key(
        self, c: Circuit, name: str, ends: tuple[Secret, Secret], log2_q: int, together: int
    ) -> Switch:
        key = keyswitch_key(c, name, *ends, log2_q=log2_q, together=min(together, MAX_TOGETHER))

        def switch(x: Wire, name: str = "keyswitch", together: int | None = None) -> Wire:
            return keyswitch(x, replace(key, together=together) if together else key, name=name)

        return switch


class _Ring:
    log2_moduli: tuple[int, ...] = (64,)

    def secret(self, c: Circuit, prefix: str, dimensions: Range) -> Secret:
        if prefix:
            # One degree for all short secrets, or the search would try every pair.
            c.choice(f"{prefix}lwe_N", (int(c.secrets["lwe"].degree),))
        return small_ring_secret(c, f"{prefix}lwe", f"{prefix}n", usual=dimensions.usual)

    def key(
        self, c: Circuit, name: str, ends: tuple[Secret, Secret], log2_q: int, together: int
    ) -> Switch:
        key = ring_keyswitch_key(c, name, *ends)
        return lambda x, name="keyswitch", together=None: ring_keyswitch(x, key, name=name)


KEYSWITCHES: dict[str, KeyswitchStep] = {"lwe": _Lwe(), "ring": _Ring()}


def choose_keyswitch(c: Circuit, default: str, *, others_on_request: bool = False) -> KeyswitchStep:
    """The choice `keyswitch`. A set that does not state it means `default`."""
    others = [name for name in KEYSWITCHES if name != default]
    on_request = others if others_on_request else []
    return KEYSWITCHES[
        c.choice("keyswitch", [default, *others], implied=True, on_request=on_request)
    ]
