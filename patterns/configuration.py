"""A whole tfhe-rs configuration: the compute set, a public key and compression."""

from typing import Literal

from orpheus.circuit import Circuit, pattern
from orpheus.errors import InputError
from orpheus.operators.shortint import Compute


@pattern
def configuration(
    c: Circuit,
    p: int = 16,
    message_modulus: int = 4,
    norm: float = 5.0,
    public_key: Literal["none", "small", "big"] = "small",
    compression: bool = True,
    bootstraps: int = 8,
    storage_log_modulus: int | None = None,
    lwe_per_glwe: int | None = None,
    decompression_grouping: int = 1,
    rerandomization: Literal["none", "derived", "keyswitch"] = "none",
    threads: int = 1,
    ks32_log2_q: int = 32,
    together: int = 1,
    kept_log2_sigma: float | None = None,
    kept_public_log2_sigma: float | None = None,
) -> None:
    """One block on every path: cast from a public key, computed on, compressed and decompressed.

    public_key: the key that it is cast to.
    bootstraps: how many the block takes in between, which weighs their time against the rest.
    storage_log_modulus: the bits that a list keeps of each word; log2(2N) if not given.
    lwe_per_glwe: the most blocks in one GLWE of a list; its degree if not given.
    decompression_grouping: above 1, decompression is a multi-bit rotation.
    rerandomization: where the zeros that are added to ciphertexts come from.
    threads: as in cjp.
    ks32_log2_q: as in cjp.
    together: how many bootstraps the kernel gets in a batch.
    kept_log2_sigma: the noise of an earlier set's blocks under the same big key, out of q = 2^64.
    kept_public_log2_sigma: the same for an earlier public key's encryptions.
    """
    sizes = bootstraps, lwe_per_glwe, storage_log_modulus
    if any(size is not None and size < 1 for size in sizes) or (storage_log_modulus or 1) > 64:
        raise InputError("bootstraps, lwe_per_glwe and storage_log_modulus (to 64) start at 1")
    keys = Compute.declare(c, p, message_modulus, norm, threads, ks32_log2_q, together)
    keys.declare_oprf_key()
    public = None if public_key == "none" else keys.public_key()
    if rerandomization == "keyswitch" and public is None:
        raise InputError("re-randomization by a keyswitch needs a public key")
    if rerandomization != "none":
        keys = keys.rerandomized(public if rerandomization == "keyswitch" else None)
    with c.repeat(bootstraps + (public is not None)):
        x = keys.loop()
    if public is not None and public_key != "none":
        keys.cast(public, public_key, kept_public_log2_sigma)
    kept = None if kept_log2_sigma is None else keys.keep(kept_log2_sigma)
    if compression:
        keys.compress(x, storage_log_modulus, lwe_per_glwe, decompression_grouping, kept)
