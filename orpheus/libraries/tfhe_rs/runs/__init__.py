"""The bundled operators on real ciphertexts. This module is a bench's `Backend`."""

# Importing a family registers its runs.
from orpheus.libraries.tfhe_rs.runs import classic, linear, ring, side_keys, tree
from orpheus.libraries.tfhe_rs.runs.classic import rotate
from orpheus.libraries.tfhe_rs.runs.dispatch import run

__all__ = ["classic", "linear", "ring", "rotate", "run", "side_keys", "tree"]
