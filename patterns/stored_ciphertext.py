"""tfhe-rs's `switch_modulus_and_compress`, and the bootstrap that undoes it."""

from orpheus.circuit import Circuit, Form, pattern
from orpheus.operators import blind_rotation, modulus_switch
from orpheus.operators.shortint import Compute


@pattern
def stored_ciphertext(c: Circuit, p: int = 16, message_modulus: int = 4, norm: float = 5.0) -> None:
    """A sum is stored halfway through its bootstrap, as n + 1 words of log2(2N) bits."""
    keys = Compute.declare(c, p, message_modulus, norm)
    start = c.loop(Form(keys.pbs.target), keys.block.plaintexts)
    stored = modulus_switch(keys.operation(start, ""), keys.pbs)
    c.close(start, blind_rotation(stored, keys.pbs, keys.block, probe="stored"))
