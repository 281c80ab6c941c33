"""Arguments that mean the same in every pattern, because the commands have a flag for each."""

from collections.abc import Collection
from typing import Any

from orpheus.errors import InputError

MAX_MODULUS = 2**32


def settled(arguments: dict[str, Any], given: Collection[str]) -> dict[str, Any]:
    """Check `p` and `message_modulus`, and derive from them a `norm` that was not given.

    >>> settled({"p": 16, "message_modulus": 4, "norm": 1.0}, ["p", "message_modulus"])["norm"]
    5.0
    """
    p, message = arguments.get("p", 2), arguments.get("message_modulus")
    if not 2 <= p <= MAX_MODULUS:
        raise InputError(f"P is the plaintext modulus, from 2 to 2^32, not {p}")
    if message is None:
        return arguments
    if message < 2 or p % message:
        raise InputError(f"the message modulus must divide P = {p} and be at least 2")
    if "norm" in arguments and "norm" not in given:
        # shortint's max_noise_level: as many messages as add up without overflow.
        return arguments | {"norm": float((p - 1) // (message - 1))}
    return arguments
