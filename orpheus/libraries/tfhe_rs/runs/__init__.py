"""The bundled operators on real ciphertexts."""

from collections.abc import Sequence

from orpheus.circuit import Batch, Bench, Operator

# Importing a family registers its runs.
from orpheus.libraries.tfhe_rs.runs import (
    classic,
    dispatch,
    glwe_wires,
    linear,
    ring,
    side_keys,
    tree,
)
from orpheus.libraries.tfhe_rs.runs.dispatch import has_run
from orpheus.operators.blind_rotation import BootstrapKey
from orpheus.parameters import Words

__all__ = ["NativeBench", "classic", "glwe_wires", "has_run", "linear", "ring", "side_keys", "tree"]


class NativeBench(Bench):
    """Runs each step in Rust, on the back end that its key was declared for."""

    def run(self, step: Operator, *inputs: Batch) -> Sequence[Batch]:
        return dispatch.run(step, self, *inputs)

    def rotate(self, key: BootstrapKey, inputs: Batch, accumulators: Words) -> Words:
        return classic.rotate(key, self, inputs, accumulators)
