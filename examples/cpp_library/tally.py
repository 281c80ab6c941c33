"""The formula and the counts of tally.cpp, which runs on no FHE library."""

from orpheus.circuit import Circuit, Form, pattern
from orpheus.operators import Encoding, decryption, formula
from orpheus.parameters import Key, Range

PROGRAM = "./tally"


@pattern
def tally(c: Circuit, p: int, ballots: int = 64) -> None:
    """Adds ballots modulo p under the voters' key, then switches the sum to the counter's key."""
    voters, counter = c.lwe_secret("voters", "n"), c.lwe_secret("counter", "m")
    gadget = c.gadget("switch", Range(1, 8), Range(1, 16, usual=(2, 8)), most_bits=31)
    n, m, rows = voters.dimension, counter.dimension, voters.dimension * gadget.level
    ballot = c.key(Key, "ballot", voters, 32, size_bytes=0)
    switch = c.key(Key, "switch", counter, 32, size_bytes=4 * rows * (m + 1))

    x = formula(
        c,
        "sum",
        Form(voters, 32),
        noise={"ballots": ballots * ballot.variance},
        work={"addition": ballots * (n + 1)},
    )
    x = formula(
        c,
        "switch",
        Form(counter, 32),
        c.probe("after_sum", x),
        noise={
            "key_noise": rows * gadget.digit_variance * switch.variance,
            "rounding": n / 2 * gadget.rounding_variance(32),
        },
        work={"digit": rows, "multiply_add": rows * (m + 1)},
        footprint=switch.size_bytes,
    )
    decryption(x, Encoding(p, padding=False))
