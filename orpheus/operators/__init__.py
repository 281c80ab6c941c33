"""Operators, one a file: its key, its noise and its work. Libraries run them."""

from orpheus.operators.accumulator_rotation import accumulator_rotation
from orpheus.operators.automorphism_packing import automorphism_packing
from orpheus.operators.blind_rotation import BootstrapKey, blind_rotation, bootstrap_key
from orpheus.operators.circuit_bootstrapping import table_loop
from orpheus.operators.cmux_lookup import cmux_lookup
from orpheus.operators.dense_packing import dense_packing, rounding
from orpheus.operators.dot_product import dot_product
from orpheus.operators.encryption import decryption, encryption
from orpheus.operators.formula import formula
from orpheus.operators.incoming import incoming
from orpheus.operators.keyswitch import KeyswitchKey, keyswitch, keyswitch_key
from orpheus.operators.lfsr import silent_lfsr
from orpheus.operators.many_table_rotation import many_table_rotation, rotation_key
from orpheus.operators.modulus_switch import SWITCHES, modulus_switch
from orpheus.operators.multi_value import multi_value
from orpheus.operators.packing import PackingKey, packing, packing_key
from orpheus.operators.ring_keyswitch import ring_keyswitch, ring_keyswitch_key, small_ring_secret
from orpheus.operators.scheme_switch import scheme_switch, scheme_switch_key
from orpheus.operators.sums import left_shift, lift, noisiest_sum
from orpheus.operators.tables import Encoding, Table
from orpheus.operators.trace import automorphism_keys, trace

__all__ = [
    "SWITCHES",
    "BootstrapKey",
    "Encoding",
    "KeyswitchKey",
    "PackingKey",
    "Table",
    "accumulator_rotation",
    "automorphism_keys",
    "automorphism_packing",
    "blind_rotation",
    "bootstrap_key",
    "cmux_lookup",
    "decryption",
    "dense_packing",
    "dot_product",
    "encryption",
    "formula",
    "incoming",
    "keyswitch",
    "keyswitch_key",
    "left_shift",
    "lift",
    "many_table_rotation",
    "modulus_switch",
    "multi_value",
    "noisiest_sum",
    "packing",
    "packing_key",
    "ring_keyswitch",
    "ring_keyswitch_key",
    "rotation_key",
    "rounding",
    "scheme_switch",
    "scheme_switch_key",
    "silent_lfsr",
    "small_ring_secret",
    "table_loop",
    "trace",
]
