"""The library `orpheus`: every step on our own kernel."""

from collections.abc import Iterable

from orpheus import _native
from orpheus.circuit import Circuit
from orpheus.circuit.pattern import KERNEL
from orpheus.libraries.tfhe_rs import TfheRs


class Kernel(TfheRs):
    """Measured as tfhe-rs is, whose keys it takes. Its name puts a set's steps on the kernel."""

    name = KERNEL
    version = f"kernel.{_native.KERNEL_REVISION}"
    limits = TfheRs.limits.model_copy(
        update={"lacks": (*TfheRs.limits.lacks, "multi_bit_rotation")}
    )

    def version_for(self, circuits: Iterable[Circuit]) -> str:
        return self.version
