"""The keys of a tfhe-rs configuration, and each path from a ciphertext into a bootstrap.

The names of the compute set's variables are those of the pattern `cjp`. tfhe-rs gives a side key
the noise of the compute key under the same secret, which is also the noise that a search gives it.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from orpheus.circuit import Circuit, Form, Wire
from orpheus.circuit.declaration import DIMENSIONS
from orpheus.errors import InputError
from orpheus.operators.backends import backend_of
from orpheus.operators.blind_rotation import (
    BlindRotation,
    BootstrapKey,
    blind_rotation,
    rotation_input,
)
from orpheus.operators.bootstrap_keys import bootstrap_key, choose_grouping
from orpheus.operators.dot_product import dot_product
from orpheus.operators.incoming import incoming
from orpheus.operators.keyswitch import BASE_LOGS, LEVELS, KeyswitchKey, keyswitch, keyswitch_key
from orpheus.operators.list_packing import list_packing, list_packing_key
from orpheus.operators.modulus_switch import ModulusSwitch, modulus_switch
from orpheus.operators.public_key import public_encryption, public_secret
from orpheus.operators.sums import left_shift, noisiest_sum
from orpheus.operators.tables import Encoding, Table
from orpheus.parameters import Key, Range, Secret, Words

Destination = Literal["small", "big"]
#: Below degree 256, a long list takes more bytes a block than under tfhe-rs's own parameters.
PACKING_DEGREES = Range(256, 1024, powers_of_two=True, limits=(32, 65536))
PACKING_RANKS = Range(1, 8, usual=(1, 4), limits=(1, 64))


@dataclass(frozen=True, eq=False)
class CastingKey(KeyswitchKey):
    """tfhe-rs keeps it in 64-bit words, even under a 32-bit modulus."""

    @property
    def word_bits(self) -> int:
        return 64


@dataclass(frozen=True)
class _EmptyCarry(Encoding):
    """A block as the high-level API stores it."""

    message_modulus: int = 2

    @property
    def plaintexts(self) -> Words:
        return self.encode(np.arange(min(self.message_modulus, 4096)))


@dataclass(frozen=True)
class Compute:
    """A compute set whose ciphertexts rest under the big key."""

    c: Circuit
    pbs: BootstrapKey
    ks: KeyswitchKey
    block: Encoding
    message_modulus: int
    norm: float
    #: An encryption of zero that is added to each ciphertext before it is used.
    zero: Wire | None = None

    @classmethod
    def declare(
        cls,
        c: Circuit,
        p: int,
        message_modulus: int,
        norm: float,
        threads: int = 1,
        ks32_log2_q: int = 32,
        together: int = 1,
    ) -> Self:
        if p.bit_count() != 1:
            raise InputError(f"a block's P is a power of two, such as 16, not {p}")
        if not (1 <= threads <= 4096 and 8 <= ks32_log2_q <= 32):
            raise InputError("threads must be from 1 to 4096, and ks32_log2_q from 8 to 32")
        grouping = choose_grouping(c, threads)
        bits = c.choice("keyswitch_bits", (32, 64) if grouping == 1 else (64,))
        short = c.lwe_secret("lwe", values=replace(DIMENSIONS, step=grouping))
        long = c.ring_secret("glwe")
        pbs = bootstrap_key(
            c,
            "pbs",
            short,
            long,
            grouping=grouping,
            threads=threads,
            together=together,
            unrolls=False,
        )
        ks = keyswitch_key(
            c, "ks", long, short, log2_q=ks32_log2_q if bits == 32 else 64, together=together
        )
        return cls(c, pbs, ks, Encoding(p), message_modulus, norm)

    def loop(self) -> Wire:
        """From one bootstrap to the next. The result has an empty carry."""
        start = self.c.loop(Form(self.pbs.target), self.block.plaintexts)
        message = Table(self.block, self.block, lambda value: value % self.message_modulus)
        x = modulus_switch(self.operation(start, ""), self.pbs)
        end = blind_rotation(x, self.pbs, message, probe="before_rotation")
        self.c.close(start, end)
        return end

    def operation(self, x: Wire, path: str) -> Wire:
        """The noisiest sum that shortint allows, under the small key."""
        if self.zero is not None:
            x = noisiest_sum([x, self.zero], [[(0, 0), (1, 0)]], name=f"{path}rerandomization")
        x = dot_product(x, self.norm, name=f"{path}dot_product")
        return keyswitch(x, self.ks, name=f"{path}keyswitch")

    def declare_oprf_key(self) -> None:
        """The high-level API makes a second bootstrap key, for encrypted random numbers."""
        shape = {name: getattr(self.pbs, name) for name in ("source", "gadget", "grouping")}
        self.c.key(BootstrapKey, "oprf", self.pbs.target, **shape)

    def public_key(self) -> Key:
        return self.c.key(Key, "public", public_secret(self.c, "public", "public_n"), size_bytes=0)

    def keep(self, log2_sigma: float) -> Wire:
        """A ciphertext of an earlier set under the same big key, up to its next bootstrap."""
        with self.c.repeat(0):
            stored = _EmptyCarry(self.block.p, message_modulus=self.message_modulus)
            x = incoming(self.c, self.pbs.target, stored, log2_sigma, name="kept")
            used = modulus_switch(self.operation(x, "kept_"), self.pbs, name="kept_modulus_switch")
        self._enter(used, "after_keeping")
        return x

    def cast(
        self, public: Key, destination: Destination, kept_log2_sigma: float | None = None
    ) -> None:
        """A public-key encryption, up to its first bootstrap, which is an iteration of `loop`."""
        target = self.ks if destination == "small" else self.pbs
        casting = self._casting_key("casting", public.target, target)

        def enter(x: Wire, path: str) -> None:
            x = keyswitch(x, casting, name=f"{path}casting")
            if destination == "big":
                x = keyswitch(x, self.ks, name=f"{path}cast_keyswitch")
            x = modulus_switch(x, self.pbs, name=f"{path}cast_modulus_switch")
            self._enter(x, f"after_{path}casting")

        enter(public_encryption(self.c, public, self.block), "")
        if kept_log2_sigma is not None:
            with self.c.repeat(0):
                name = "kept_public"
                enter(
                    incoming(self.c, public.target, self.block, kept_log2_sigma, name=name), "kept_"
                )

    def rerandomized(self, public: Key | None) -> Self:
        """With zeros under that public key, or under one that is derived from the big key."""
        nothing = Encoding(1, padding=False)
        key = public or self.c.key(Key, "derived_public", self.pbs.target, size_bytes=0)
        zero = public_encryption(self.c, key, nothing, name="zero")
        if public is not None:
            casting = self._casting_key("rerandomizing", public.target, self.pbs)
            zero = keyswitch(zero, casting, name="rerandomizing")
        return replace(self, zero=zero)

    def compress(
        self,
        x: Wire,
        storage_log_modulus: int | None,
        lwe_per_glwe: int | None,
        grouping: int,
        kept: Wire | None = None,
    ) -> None:
        """Into a list and out again. What comes out is then computed on, or compressed again."""
        c, long, message = self.c, self.pbs.target, self.message_modulus
        if message**2 != self.block.p:
            raise InputError("tfhe-rs compresses blocks whose carry modulus is the message modulus")
        ring = c.ring_secret(
            "packing", "packing_k", "packing_N", ranks=PACKING_RANKS, degrees=PACKING_DEGREES
        )
        packer = list_packing_key(c, "packing", long, ring)
        threads = 1 if grouping == 1 else self.pbs.threads
        unpacker = bootstrap_key(
            c, "decompression", ring, long, grouping=grouping, threads=threads, unrolls=False
        )
        # The rotation's own switch is exact, unless the list kept more bits than it does.
        steps = long.degree if storage_log_modulus is None else 2.0 ** (storage_log_modulus - 1)
        c.require(np.less_equal(steps, long.degree), "the storage modulus is at most 2N")
        stored, count = Encoding(message), lwe_per_glwe or ring.degree

        def in_a_list(x: Wire, path: str) -> Wire:
            x = left_shift(x, message.bit_length() - 1, name=f"{path}shift")
            x = list_packing(x, packer, count, name=f"{path}packing")
            return c.apply(ModulusSwitch(ring, steps, "standard"), x, name=f"{path}storage")[0]

        margin = stored.rotation_margin(steps, "standard")
        x = c.probe("before_decompression", in_a_list(x, ""), margin)
        rotation = BlindRotation(unpacker, Table(stored, self.block), "standard")
        (x,) = c.apply(rotation, x, name="decompression")
        # These two paths take no time beside what is counted already.
        with c.repeat(0):
            again, used = in_a_list(x, "second_"), self.operation(x, "decompressed_")
            used = modulus_switch(used, self.pbs, name="decompressed_modulus_switch")
        c.probe("before_second_decompression", again, margin)
        self._enter(used, "after_decompression")
        if kept is not None:
            with c.repeat(0):
                kept = in_a_list(kept, "kept_")
            c.probe("before_kept_decompression", kept, margin)

    def _enter(self, switched: Wire, probe: str) -> None:
        rotation_input(switched, self.pbs, self.block, probe)

    def _casting_key(self, name: str, source: Secret, like: Key) -> CastingKey:
        most_bits = int(like.log2_q if like.log2_q not in (32, 64) else like.log2_q - 1)
        base_logs = replace(BASE_LOGS, high=32) if like is self.pbs else BASE_LOGS
        gadget = self.c.gadget(name, base_logs, LEVELS, most_bits)
        fields: dict[str, Any] = {"source": source, "gadget": gadget, "backend": backend_of(self.c)}
        return self.c.key(CastingKey, name, like.target, like.log2_q, **fields)
