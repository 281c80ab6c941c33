"""The whole loop of circuit bootstrapping, for patterns to put their counts around."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from orpheus.circuit import Circuit, Form, Margin, Wire
from orpheus.operators.backends import backend_of
from orpheus.operators.cmux_lookup import cmux_lookup, selector_gain
from orpheus.operators.dot_product import dot_product
from orpheus.operators.keyswitch_choice import choose_keyswitch
from orpheus.operators.many_table_rotation import RotationKey, many_table_rotation, rotation_key
from orpheus.operators.product_tails import ProductMargin
from orpheus.operators.ring_product import ring_gadget
from orpheus.operators.scheme_switch import scheme_switch, scheme_switch_key
from orpheus.operators.tables import Encoding
from orpheus.operators.trace import automorphism_keys, trace
from orpheus.operators.unrolled_rotation import UnrolledKey
from orpheus.parameters import Gadget, Range

DIMENSIONS = Range(400, 1400, usual=(512, 832), limits=(256, 4096))
RANKS = Range(1, 5, limits=(1, 16))
DEGREES = Range(512, 4096, powers_of_two=True, usual=(512, 2048), limits=(32, 16384))
SELECTOR_BASE_LOGS, SELECTOR_LEVELS = Range(1, 14, usual=(1, 10)), Range(1, 8, usual=(1, 6))
#: Ceilings on the noise that is made of products, as log2 σ out of 2^64. A low one keeps the
#: tails close to Gaussian, and the last is no ceiling at all.
PRODUCT_CEILINGS = (54, 56, 62)


@dataclass(frozen=True)
class CircuitBootstrap:
    """The steps from a bit at 1/2 to its selector, each with its key."""

    ceiling: int
    switch: Callable[[Wire], Wire]
    pbs: RotationKey | UnrolledKey
    trace: Callable[[Wire], Wire]
    scheme_switch: Callable[[Wire], Wire]
    selector: Gadget

    @classmethod
    def declare(cls, c: Circuit, together: int) -> "CircuitBootstrap":
        """`together` bits are keyswitched in one batch."""
        ceiling = c.choice("product_log2_sigma", PRODUCT_CEILINGS)
        # tfhe-rs's plain keyswitch would take as long as the rotation.
        step = choose_keyswitch(c, "ring", others_on_request=not backend_of(c).has_fast_keyswitch)
        short = step.secret(c, "", DIMENSIONS)
        ring = c.ring_secret("glwe", ranks=RANKS, degrees=DEGREES)
        switch = step.key(c, "ks", (ring, short), step.log2_moduli[0], together)
        c.soft_constraints += [ring.dimension >= 1536, ring.dimension <= 3072]
        return cls(
            ceiling,
            switch,
            rotation_key(c, "pbs", short, ring),
            partial(trace, key=automorphism_keys(c, "trace", ring)),
            partial(scheme_switch, key=scheme_switch_key(c, "scheme_switch", ring)),
            ring_gadget(c, "selector", SELECTOR_BASE_LOGS, SELECTOR_LEVELS),
        )

    def margin(self, bits: int, independent_lookups: float = 1.0) -> Margin:
        """The margin of a bit that is a sum of such lookups' outputs."""
        level = self.selector.level
        # A selector's levels share half of their noise, so they count for fewer than two products.
        products = independent_lookups * max(bits - 1, 1) * 2 * level / (level + 1)
        return ProductMargin(
            1 / 4, max_product_variance=4.0 ** (self.ceiling - 64), products=products
        )

    def probe_selector(self, name: str, x: Wire, bits: int, norm: float) -> None:
        """Bound the selector's noise, so that a lookup and a sum of this 2-norm stay under the
        ceiling.
        """
        gain = norm**2 * selector_gain(self.pbs.target, self.selector, bits)
        # During a search this ceiling is an array, with one value for each selector's gadget.
        x.circuit.probe(name, x, most_log2_sigma=cast("float", self.ceiling - np.log2(gain) / 2))


def table_loop(
    c: Circuit,
    bits: int,
    outputs: int,
    norm: float,
    *,
    independent_lookups: float = 1.0,
    lookups: int = 1,
) -> tuple[Wire, Margin]:
    """Declare `bits` circuit bootstraps and one lookup, whose outputs are XORed and fed back.

    A sum has the 2-norm `norm`, and no one lookup gives more than 1/`independent_lookups` of its
    variance. `lookups` of them are ready at one time. Returns that sum, and the margin within
    which it decrypts.
    """
    steps = CircuitBootstrap.declare(c, lookups * bits)
    margin = steps.margin(bits, independent_lookups)
    together = min(lookups * bits, steps.pbs.max_together)

    x = start = c.loop(Form(steps.pbs.target), Encoding(2, padding=False).plaintexts)
    with c.repeat(bits):
        x = summed = c.probe("after_xor", dot_product(x, norm, name="xor"))
        x = c.probe("after_keyswitch", steps.switch(x))
        x = many_table_rotation(x, steps.pbs, steps.selector, together=together, margin=margin)
        x = c.probe("after_trace", steps.trace(c.probe("after_rotation", x)))
        steps.probe_selector("selector", x := steps.scheme_switch(x), bits, norm)
    c.close(start, c.probe("after_lookup", cmux_lookup(x, bits, outputs)))
    return summed, margin
