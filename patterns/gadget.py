"""A Boolean function of many bits for one bootstrap, by p-encodings (Bon's thesis, chapter 4)."""

from orpheus.circuit import Circuit, load_pattern, pattern
from orpheus.errors import InputError


@pattern
def gadget(c: Circuit, p: int, norm: float = 1.0) -> None:
    """Bits encoded as 0 and 1 modulo an odd p, summed with weights d, then one bootstrap.

    norm: ‖d‖. SIMON's round function has p = 9 and d = (1, 1, 2, 2, 2), so a norm of 3.75.
    """
    if p % 2 == 0:
        raise InputError(
            f"a p-encoding does without a padding bit, so P must be odd, not {p}: for an even P "
            "use the pattern cjp"
        )
    load_pattern("cjp").declare(c, p, norm)
