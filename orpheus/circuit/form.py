"""What a wire carries."""

from dataclasses import dataclass
from typing import ClassVar

from orpheus.parameters import Number, Secret


@dataclass(frozen=True, eq=False)
class Form:
    """The kind of ciphertext on a wire."""

    #: False for a GLWE, a whole table or a selector, which only steps of their own take.
    is_lwe: ClassVar[bool] = True
    #: The secret that it is encrypted under.
    secret: Secret
    #: log2 of its modulus.
    log2_q: Number = 64
    #: After a modulus switch, "standard" or "centered": the latter sits half a step low.
    switch: str | None = None
    #: How many bits below 2N that switch went.
    coarser: int = 0

    @property
    def size_bytes(self) -> Number:
        """One ciphertext's, at log2 q bits a word."""
        body = 1 if self.is_lwe else self.secret.degree
        return (self.secret.dimension + body) * self.log2_q / 8
