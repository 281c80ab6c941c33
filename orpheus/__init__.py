"""ORPHEUS: secure, correct and fast TFHE parameters."""
