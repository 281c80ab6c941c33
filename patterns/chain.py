"""Two different bootstraps in a row, as a piece of a larger circuit."""

from orpheus.circuit import Circuit, Wire, pattern
from orpheus.operators import (
    Encoding,
    Table,
    blind_rotation,
    bootstrap_key,
    dot_product,
    incoming,
    keyswitch,
    keyswitch_key,
    modulus_switch,
)
from orpheus.parameters import Secret


@pattern
def chain(
    c: Circuit,
    p: int,
    norm: float = 1.0,
    second_p: int = 2,
    second_norm: float = 1.0,
    in_log2_sigma: float = 50.0,
    out_log2_sigma: float = 50.0,
) -> None:
    """A bootstrap modulo p, then one modulo second_p with keys of its own, searched together.

    norm, second_norm: the 2-norm of the weights before each bootstrap.
    in_log2_sigma: the most noise that an input has, out of q = 2^64. Inputs are under `glwe_1`.
    out_log2_sigma: the most noise that the output, under `glwe_2`, may have.
    """
    first, second = Encoding(p), Encoding(second_p)
    rings = [c.ring_secret(f"glwe_{stage}", f"k_{stage}", f"N_{stage}") for stage in (1, 2)]
    x = c.probe("input", incoming(c, rings[0], first, in_log2_sigma))
    x = c.probe("between", _stage(c, 1, x, norm, rings[0], Table(first, second)))
    x = _stage(c, 2, x, second_norm, rings[1], Table(second, second))
    c.probe("output", x, most_log2_sigma=out_log2_sigma)


def _stage(c: Circuit, number: int, x: Wire, norm: float, ring: Secret, table: Table) -> Wire:
    short = c.lwe_secret(f"lwe_{number}", f"n_{number}")
    pbs = bootstrap_key(c, f"pbs_{number}", short, ring)
    x = keyswitch(dot_product(x, norm), keyswitch_key(c, f"ks_{number}", x.form.secret, short))
    return blind_rotation(modulus_switch(x, pbs), pbs, table, probe=f"before_rotation_{number}")
