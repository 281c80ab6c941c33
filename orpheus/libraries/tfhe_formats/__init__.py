"""tfhe-rs's own forms of a parameter set: a Rust constant, its JSON, and the sets it ships."""

from orpheus.libraries.tfhe_formats.export import check_exportable, to_tfhe_json
from orpheus.libraries.tfhe_formats.rust import to_rust
from orpheus.libraries.tfhe_formats.shipped import shipped_names, shipped_parts, shipped_set
from orpheus.libraries.tfhe_formats.validity import export_warnings

__all__ = [
    "check_exportable",
    "export_warnings",
    "shipped_names",
    "shipped_parts",
    "shipped_set",
    "to_rust",
    "to_tfhe_json",
]
