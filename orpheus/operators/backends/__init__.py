"""The two implementations of the keyswitch and the blind rotation: tfhe-rs's and the kernel's."""

from orpheus.circuit import Circuit
from orpheus.operators.backends.interface import Backend
from orpheus.operators.backends.kernel import KernelBackend
from orpheus.operators.backends.tfhe_rs import TfheRsBackend

__all__ = ["STOCK", "Backend", "backend_of"]

STOCK: Backend = TfheRsBackend()
_BACKENDS: dict[str, Backend] = {each.name: each for each in (STOCK, KernelBackend())}


def backend_of(c: Circuit) -> Backend:
    """The one that `Pattern.on` chose."""
    return _BACKENDS[c.backend]
