"""A mapped program as a pattern: one step of each kind, and a probe for each kind of point.

The steps that carry noise are counted zero times, and those that carry work meet no probe. So a
million nodes cost the search no more than ten. `native/runtime` runs what is declared here.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from orpheus.circuit import Circuit, Margin, Pattern, Wire
from orpheus.operators import (
    Encoding,
    Table,
    automorphism_keys,
    bootstrap_key,
    circuit_bootstrapping,
    incoming,
    keyswitch,
    keyswitch_key,
    rotation_key,
    scheme_switch,
    scheme_switch_key,
    trace,
)
from orpheus.operators.backends.kernel import MAX_BITS, MIN_BASE_LOG
from orpheus.operators.blind_rotation import BlindRotation
from orpheus.operators.keyswitch_choice import Switch, choose_keyswitch
from orpheus.operators.many_table_rotation import ManyTableRotation
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.product_tails import ProductMargin
from orpheus.operators.ring_product import ring_gadget
from orpheus.parameters import Key, Number, Range
from orpheus.program.operators import (
    Fraction,
    Fresh,
    Mixture,
    Packing,
    Pass,
    Reading,
    Selection,
    SelectorTransform,
)
from orpheus.program.summary import Points, Summary
from orpheus.program.transciphered import AesOutput
from orpheus.program.wire import Ends, PublicOwn, PublicShared

NAME = "program"
_DEGREES = Range(256, 65536, powers_of_two=True, usual=(512, 4096), limits=(32, 65536))
_RANKS = Range(1, 8, limits=(1, 16))
_DIMENSIONS = Range(400, 1600, usual=(550, 1100), limits=(256, 4096))
_BIT = Encoding(2, padding=False)


def program_pattern(summary: Summary, aes: AesOutput | None) -> Pattern:
    """With arrays in the summary, each probe has an array of figures: one for each noise."""

    def declare(c: Circuit) -> None:
        (_Selectors if summary.has_selectors else _Windows)(c, summary, aes).declare()

    return Pattern(NAME, declare)


@dataclass
class _Family:
    """What programs of bootstraps and of circuit bootstraps share."""

    c: Circuit
    summary: Summary
    aes: AesOutput | None

    def declare_keyswitch(self, dimensions: Range, ranks: Range, degrees: Range) -> None:
        c, step = self.c, choose_keyswitch(self.c, "lwe", others_on_request=True)
        self.short = step.secret(c, "", dimensions)
        self.ring = c.ring_secret("glwe", ranks=ranks, degrees=degrees)
        self.switch = step.key(c, "ks", (self.ring, self.short), step.log2_moduli[0], 1)
        #: One wire for each kind of noise that the program has.
        self.kinds: dict[str, Wire] = {}

    def declare_inputs(self, pbs: Key) -> None:
        """Any request may be under the public key, which is the noisier."""
        c, summary = self.c, self.summary
        self.ends, kinds = None, {"fresh": Fresh(pbs)}
        if summary.reply_bits is not None:
            self.ends = Ends.declare(c, self.ring, summary.reply_bits, summary.packed)
            kinds = {"fresh": PublicOwn(self.ends.public), "shared": PublicShared(self.ends.public)}
        with c.repeat(0):
            for kind, encryption in kinds.items():
                (self.kinds[kind],) = c.apply(encryption, name="input")

    def declare_probes(self, steps: Number) -> None:
        """A rotation switches to the modulus 2·`steps`."""
        c = self.c
        for name, points in self.summary.points.items():
            # The work of the key `import` is counted as the other key's. A little more makes the
            # search prefer few levels for it too.
            with c.repeat(0.01 if points.kind == "transciphered" else 0):
                x, switch_key = self._start(name, points)
                if self.ends and points.kind == "decryption":
                    x = self.ends.replied(x, points.size, name)
                if self.ends and points.kind == "state":
                    x = self.ends.stored(x, name)
                if points.kind != "decryption":
                    switch = ModulusSwitch(self.short, steps, "centered")
                    x = switch_key(x, name=f"{name}_keyswitch")
                    (x,) = c.apply(switch, x, name=f"{name}_modulus_switch")
            with c.repeat(points.count):
                margin = self.margin(points)
                c.probe(name, x, replace(margin, offset=margin.offset + points.bias))

        outputs = (own for own in self.summary.points.values() if own.kind == "decryption")
        further = sum(np.sum(own.count * (np.ceil(np.log2(own.size)) - 1)) for own in outputs)
        if self.ends and further:
            self.ends.probe_multiples(self.kinds["fresh"], int(further))

    def margin(self, points: Points) -> Margin:
        raise NotImplementedError

    def declare_keyswitch_work(self) -> None:
        x = self.kinds["fresh"]
        for size, count in self.summary.batches:
            with self.c.repeat(count):
                short = self.switch(x, together=size)
                self.c.apply(ModulusSwitch(self.short, 1, "centered"), short, name="modulus_switch")
        with self.c.repeat(self.summary.passes):
            self.c.apply(Pass(self.ring), x, name="sums")

    def _start(self, name: str, points: Points) -> tuple[Wire, Switch]:
        c, aes = self.c, self.aes
        if points.kind != "transciphered":
            mixture = Mixture(points.gains, tuple(self.kinds))
            return c.apply(mixture, *self.kinds.values(), name=f"{name}_value")[0], self.switch
        assert aes is not None
        secret = c.lwe_secret("aes", "aes_n", values=Range(aes.dimension, aes.dimension))
        key = keyswitch_key(c, "import", secret, self.short, log2_q=32)
        return incoming(c, secret, _BIT, aes.log2_sigma), partial(keyswitch, key=key)


def _together(batch: int, most: int) -> int:
    """The kernel rotates a batch in equal groups."""
    return round(batch / math.ceil(batch / most))


class _Windows(_Family):
    def declare(self) -> None:
        c = self.c
        self.declare_keyswitch(_DIMENSIONS, _RANKS, _DEGREES)
        short, ring = self.short, self.ring
        # Samples of an extended accumulator share noise as usual only if they lie in one GLWE.
        sizes = [
            int(np.max(p.size)) for p in self.summary.points.values() if p.kind != "decryption"
        ]
        extends = not self.summary.packings and all(size.bit_count() == 1 for size in sizes)
        pbs = bootstrap_key(c, "pbs", short, ring, extends=extends and self.summary.may_extend)
        # The engine runs on the kernel, whichever library prices it.
        base, level = pbs.gadget
        is_faithful = (base >= 2**MIN_BASE_LOG) & (np.log2(base) * level <= MAX_BITS)
        c.require(is_faithful, "the kernel takes the gadget of `pbs`")
        rotation = BlindRotation(pbs, Table(_BIT, _BIT), "centered")
        self.declare_inputs(pbs)
        with c.repeat(0):
            (self.kinds["white"],) = c.apply(rotation, name="blind_rotation")
        for size, count in self.summary.batches:
            with c.repeat(count):
                c.apply(
                    replace(rotation, key=replace(pbs, together=_together(size, pbs.max_together))),
                    name="batch",
                )
        for windows, count in self.summary.packings:
            key = automorphism_keys(c, "trace", ring)
            packing = Packing(key, Encoding(windows), "centered", 1, windows)
            with c.repeat(count):
                (self.kinds["packing"],) = c.apply(packing, name="packing")
        self.declare_keyswitch_work()
        self.degree = pbs.degree
        self.declare_probes(pbs.degree)

    def margin(self, points: Points) -> Margin:
        if points.kind == "decryption":
            return Margin(1 / (2 * points.size))
        windows = int(np.max(points.size))
        self.c.require(self.ring.degree >= 2 * windows, "a window has two coefficients or more")
        return Encoding(windows).rotation_margin(self.degree, "centered")


class _Selectors(_Family):
    def declare(self) -> None:
        c, usual, summary = self.c, circuit_bootstrapping, self.summary
        self.ceiling = c.choice("product_log2_sigma", usual.PRODUCT_CEILINGS)
        self.declare_keyswitch(usual.DIMENSIONS, usual.RANKS, usual.DEGREES)
        short, ring = self.short, self.ring
        pbs = rotation_key(c, "pbs", short, ring)
        automorphisms = automorphism_keys(c, "trace", ring)
        switcher = scheme_switch_key(c, "scheme_switch", ring)
        gadget = ring_gadget(c, "selector", usual.SELECTOR_BASE_LOGS, usual.SELECTOR_LEVELS)
        self.selection = Selection(ring, gadget)
        self.declare_inputs(pbs)
        with c.repeat(0):
            (x,) = c.apply(ManyTableRotation(pbs, gadget, 1), name="rotation")
        for size, count in summary.batches:
            with c.repeat(count):
                c.apply(
                    ManyTableRotation(pbs, gadget, _together(size, pbs.max_together)), name="batch"
                )
        with c.repeat(sum(count for _, count in summary.batches)):
            self.selector = scheme_switch(levels := trace(x, automorphisms), switcher)
            c.apply(SelectorTransform(ring, gadget, 1, 1), self.selector, name="selector_fft")
        if any(np.any(points.gains.white) for points in summary.points.values()):
            kept = np.log2(gadget.base) * gadget.level
            c.require(kept >= summary.fraction_bits, "a selector has the finest fraction's bits")
            with c.repeat(0):
                (self.kinds["white"],) = c.apply(Fraction(ring, gadget), x, levels, name="fraction")
        with c.repeat(summary.selections):
            (self.kinds["cmux"],) = c.apply(self.selection, self.selector, name="cmux")
        for bits, count in summary.readings:
            with c.repeat(count):
                c.apply(Reading(ring, gadget, bits, 1), self.selector, name="table")
        most = max(float(np.max(points.gains.cmux)) for points in summary.points.values())
        # During a search this ceiling is an array, with one value for each selector's gadget.
        ceiling = self.ceiling - np.log2(max(most, 1) * self.selection.product.gain) / 2
        c.probe("selector", self.selector, most_log2_sigma=cast("float", ceiling))
        self.declare_keyswitch_work()
        self.declare_probes(ring.degree / 2 ** np.ceil(np.log2(gadget.level)))

    def margin(self, points: Points) -> Margin:
        if points.kind == "transciphered":
            return Margin(1 / 4)
        gain, level = points.gains.cmux, self.selection.selector.level
        in_products: Number = 4.0 ** (self.ceiling - 64)
        if np.ndim(gain):
            in_products = gain * self.selection.product.gain * self.selector.noise.variance
        # A selector's levels share half of their noise, so they count for fewer than two products.
        selectors = np.maximum(gain / np.maximum(points.heaviest, 1e-9), 1)
        products = selectors * 2 * level / (level + 1)
        return ProductMargin(1 / 4, max_product_variance=in_products, products=products)
