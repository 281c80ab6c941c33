"""What a library cannot do. Calibration, the search and the retest keep within it."""

from collections.abc import Iterable
from typing import ClassVar

from orpheus.circuit.declaration import Circuit
from orpheus.storage.documents import Document


class Limits(Document):
    """A field left at None sets no limit."""

    FORMAT: ClassVar[str] = "orpheus-library-limits"

    #: Operators and their variants, as `Operator.features` names them.
    lacks: tuple[str, ...] = ()
    #: log2 of each modulus that a key may have.
    log2_moduli: tuple[int, ...] | None = None
    #: The distributions of its noise and of its secrets, by name.
    samplers: tuple[str, ...] | None = None
    secrets: tuple[str, ...] | None = None

    def objection(self, circuit: Circuit, samplers: Iterable[str] = ()) -> str | None:
        """The first thing that this graph, with noise from `samplers`, needs in vain."""
        for node in circuit.nodes.values():
            for feature in node.operator.features():
                if feature in self.lacks:
                    return f"the library lacks {feature}, which step `{node.name}` needs"
        for key in circuit.keys.values():
            if self.log2_moduli is not None and key.log2_q not in self.log2_moduli:
                return f"the library has no modulus 2^{key.log2_q}, which key `{key.name}` needs"
        for secret in circuit.secrets.values():
            kind = secret.distribution.kind
            if self.secrets is not None and kind not in self.secrets:
                return f"the library has no {kind} secret, and `{secret.name}` is one"
        for sampler in samplers:
            if not self.has_sampler(sampler):
                return f"the library has no {sampler} noise"
        return None

    def has_sampler(self, name: str) -> bool:
        return self.samplers is None or name in self.samplers
