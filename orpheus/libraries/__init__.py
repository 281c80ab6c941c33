"""The FHE libraries that a pattern can be run on."""

from orpheus.errors import InputError
from orpheus.libraries.interface import Evidence, Library, Measurement, NoiseEstimate, RetestPlan

__all__ = ["Evidence", "Library", "Measurement", "NoiseEstimate", "RetestPlan", "load_library"]


def load_library(library: str | Library) -> Library:
    if not isinstance(library, str):
        return library
    if library.replace("_", "-") != "tfhe-rs":
        raise InputError(f"unknown library {library!r}: use tfhe-rs")
    from orpheus.libraries.tfhe_rs import TfheRs

    return TfheRs()
