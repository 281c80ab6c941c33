"""The library of a construction that exists only on paper: it accepts all, and counts work."""

from collections.abc import Mapping

from orpheus.circuit import Pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost import CostModel
from orpheus.cost.operations import PAPER, CountingModel
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs import NativeLibrary, TfheRs


class Paper(NativeLibrary):
    """Its retest runs what tfhe-rs, the kernel and NumPy can, and injects the other steps."""

    name, version = PAPER, TfheRs.version

    def version_for(self, pattern: Pattern, arguments: Mapping[str, Argument]) -> str:
        raise InputError(
            f"the library {PAPER} is priced by counts, so there is nothing to time or to train: "
            f"go straight to `orpheus parameter_generation {PAPER}`"
        )

    def cost_model(self, machine: str, pattern: str, commands: str) -> CostModel:
        return CountingModel.named(machine, self.version)
