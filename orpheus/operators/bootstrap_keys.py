"""Declaring a bootstrap key: classic, multi-bit, unrolled, or one that tfhe-rs lacks."""

import math

from orpheus.circuit import Circuit
from orpheus.errors import InputError
from orpheus.operators.backends import backend_of
from orpheus.operators.blind_rotation import (
    FFT_FITS,
    GGSWS_PER_COEFFICIENT,
    BootstrapKey,
    OtherBootstrapKey,
)
from orpheus.operators.unrolled_rotation import choose_unrolling, unrolled_key
from orpheus.parameters import Range, Secret

BASE_LOGS = Range(1, 32, usual=(4, 26))
LEVELS = Range(1, 32, usual=(1, 4))


def choose_grouping(c: Circuit, threads: int) -> int:
    """The bits a step of a key in tfhe-rs's format. On one core, only batches gain."""
    if threads == 1:
        c.defaults.add("grouping")
    is_worth_it = threads > 1 or backend_of(c).rotation_batch(2) > 1
    return c.choice("grouping", (1, 2, 3, 4) if is_worth_it else (1,), if_stated=(2, 3, 4))


def bootstrap_key(
    c: Circuit,
    name: str,
    source: Secret,
    target: Secret,
    *,
    log2_q: float = 64,
    grouping: int = 1,
    threads: int = 1,
    together: int = 1,
    unrolls: bool = True,
    extends: bool = False,
) -> BootstrapKey:
    """Declare a key that rotates from `source` into the ring of `target`.

    `together` ciphertexts are ready for it at one time. A source that is not binary, or a modulus
    other than 2^32 and 2^64, needs the library `paper` or an outside program.

    The kernel may unroll the key, unless `unrolls` is false because tfhe-rs has to make it. With
    `extends`, its tables may then lie in a larger ring, where only `blind_rotation` reads them.
    """
    if together < 1:
        raise InputError(f"at least one rotation runs at a time, not {together}")
    if not 8 <= log2_q <= 64 or grouping not in FFT_FITS:
        raise InputError("a rotation works modulo 2^8 to 2^64, on groups of 1 to 4 bits")
    c.require(target.degree >= 32, f"`{target.name}` is a ring secret of degree 32 or more")
    if log2_q not in (32, 64) or not _has_bits(source):
        if grouping > 1:
            raise InputError("a multi-bit rotation takes a binary secret, modulo 2^32 or 2^64")
        return other_bootstrap_key(c, name, source, target, log2_q, truncates=False)
    if unrolls and (grouping, log2_q) == (1, 64) and choose_unrolling(c) > 1:
        return unrolled_key(c, name, source, target, together, extends)
    backend = backend_of(c)
    return c.key(
        BootstrapKey,
        name,
        target,
        log2_q,
        source=source,
        gadget=backend.rotation_gadget(c, name, BASE_LOGS, LEVELS, int(log2_q)),
        grouping=grouping,
        threads=threads,
        together=min(together, backend.rotation_batch(grouping)),
        backend=backend,
    )


def other_bootstrap_key(
    c: Circuit, name: str, source: Secret, target: Secret, log2_q: float, truncates: bool
) -> OtherBootstrapKey:
    """Declare a key that rotates from `source` into the ring of `target`, at any modulus."""
    if source.distribution.kind not in GGSWS_PER_COEFFICIENT:
        raise InputError(
            f"there is no noise formula for a rotation by a {source.distribution} secret, which "
            "takes automorphisms or a key for each value"
        )
    gadget = c.gadget(name, BASE_LOGS, LEVELS, math.ceil(log2_q))
    return c.key(
        OtherBootstrapKey, name, target, log2_q, source=source, gadget=gadget, truncates=truncates
    )


def _has_bits(secret: Secret) -> bool:
    return set(secret.distribution.values) == {0, 1}


def require_bits(source: Secret) -> None:
    if not _has_bits(source):
        raise InputError(f"a CMux selects by a bit, so `{source.name}` must be a binary secret")
