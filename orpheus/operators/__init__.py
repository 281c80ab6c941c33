"""Operators, one a file: its noise terms, its cost terms, its key and its run."""

from orpheus.operators.blind_rotation import BootstrapKey, blind_rotation, bootstrap_key
from orpheus.operators.dot_product import dot_product
from orpheus.operators.encryption import decryption, encryption
from orpheus.operators.formula import formula
from orpheus.operators.incoming import incoming
from orpheus.operators.keyswitch import KeyswitchKey, keyswitch, keyswitch_key
from orpheus.operators.modulus_switch import SWITCHES, modulus_switch
from orpheus.operators.tables import Encoding, Table

__all__ = [
    "SWITCHES",
    "BootstrapKey",
    "Encoding",
    "KeyswitchKey",
    "Table",
    "blind_rotation",
    "bootstrap_key",
    "decryption",
    "dot_product",
    "encryption",
    "formula",
    "incoming",
    "keyswitch",
    "keyswitch_key",
    "modulus_switch",
]
