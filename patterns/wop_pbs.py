"""A table of a whole integer with no padding bit (Bergerat et al., ePrint 2022/704)."""

from orpheus.circuit import Circuit, Form, Wire, pattern
from orpheus.errors import InputError
from orpheus.operators import (
    Encoding,
    Table,
    bootstrap_key,
    cmux_lookup,
    dot_product,
    left_shift,
    many_table_rotation,
    modulus_switch,
    noisiest_sum,
)
from orpheus.operators.blind_rotation import BlindRotation
from orpheus.operators.circuit_bootstrapping import CircuitBootstrap

BIT, MAX_BITS = Encoding(2, padding=False), 12


@pattern
def wop_pbs(c: Circuit, p: int, norm: float = 1.0) -> None:
    """WoP-PBS: each bit is extracted and circuit-bootstrapped, and CMuxes read the table.

    p: the table's entries, a power of two from 4 to 4096.
    norm: the largest 2-norm of the weights between two tables.
    """
    bits, whole = p.bit_length() - 1, Encoding(p, padding=False)
    if p != 2**bits or not 2 <= bits <= MAX_BITS:
        raise InputError(f"wop_pbs takes a power of two from 4 to {2**MAX_BITS} as P, not {p}")
    # A bit is extracted only once those below it are gone, so the keyswitches come one by one.
    steps = CircuitBootstrap.declare(c, together=1)
    ring, margin = steps.pbs.target, steps.margin(bits)
    extractor = bootstrap_key(c, "extraction", steps.pbs.source, ring)
    c.soft_constraints += [extractor.gadget.level <= 3]
    c.choice("modulus_switch", ("centered",))

    def selector_of(short: Wire, which: str) -> Wire:
        name, together = f"{which}_rotation", min(bits, steps.pbs.max_together)
        x = many_table_rotation(
            short, steps.pbs, steps.selector, together=together, margin=margin, name=name
        )
        x = steps.scheme_switch(steps.trace(x))
        steps.probe_selector(f"{which}_selector", x, bits, norm * 2 ** (bits - 1))
        return x

    start = c.loop(Form(ring), whole.plaintexts)
    x = dot_product(start, norm)
    lowest = steps.switch(c.probe("lowest_bit", left_shift(x, bits - 1)))
    selector_of(lowest, "lowest")
    switched = c.probe("lowest_extraction", modulus_switch(lowest, extractor), margin)
    # Each later bit is shifted less than the second, so the second stands for them all.
    with c.repeat(bits - 1):
        rotation = BlindRotation(extractor, Table(BIT, whole, lambda bit: -bit), "centered")
        (minus_bit,) = c.apply(rotation, switched, name="extraction")
        x = noisiest_sum([x, minus_bit], [[(0, 0), (1, 0)]], name="subtraction")
        later = steps.switch(c.probe("later_bit", left_shift(x, bits - 2)))
        selector = selector_of(later, "later")
    with c.repeat(bits - 2):
        c.probe("later_extraction", modulus_switch(later, extractor), margin)
    c.close(start, c.probe("after_lookup", cmux_lookup(selector, bits, 1, value_bits=bits)))
