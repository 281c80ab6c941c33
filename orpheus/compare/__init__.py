"""Every way to transcipher 128 bits, priced side by side (docs/benchmarks.md)."""

from orpheus.compare.methods import METHODS, Method
from orpheus.compare.pricing import Comparison, Row, compare

__all__ = ["METHODS", "Comparison", "Method", "Row", "compare"]
