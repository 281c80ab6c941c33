"""What a wire carries."""

from dataclasses import dataclass
from typing import ClassVar

from orpheus.parameters import Number, Secret


@dataclass(frozen=True, eq=False)
class Form:
    """The kind of ciphertext on a wire."""

    #: False for a whole table or a selector, which only steps of their own take.
    is_lwe: ClassVar[bool] = True
    secret: Secret
    log2_q: Number = 64
    #: After a modulus switch, "standard" or "centered": the latter sits half a step low.
    switch: str | None = None
