"""Operators, one a file: its key, its noise and its work. Libraries run them."""

from orpheus.operators.accumulator_rotation import accumulator_rotation
from orpheus.operators.automorphism import automorphism, automorphism_key
from orpheus.operators.automorphism_packing import automorphism_packing
from orpheus.operators.blind_rotation import BootstrapKey, blind_rotation
from orpheus.operators.bootstrap_keys import bootstrap_key
from orpheus.operators.circuit_bootstrapping import table_loop
from orpheus.operators.cmux_lookup import cmux_lookup
from orpheus.operators.dense_packing import dense_packing, rounding
from orpheus.operators.dot_product import dot_product
from orpheus.operators.encryption import decryption, encryption
from orpheus.operators.external_product import external_product, ggsw_key
from orpheus.operators.formula import formula
from orpheus.operators.glwe_wires import (
    GlweForm,
    glwe_encryption,
    glwe_keyswitch,
    glwe_keyswitch_key,
    sample_extraction,
)
from orpheus.operators.incoming import incoming
from orpheus.operators.interleaved_rotation import interleaved_rotation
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
from orpheus.operators.tensor_product import relinearisation_key, tensor_product
from orpheus.operators.trace import automorphism_keys, trace
from orpheus.operators.weighted_sum import add_constant, another, weighted_sum

__all__ = [
    "SWITCHES",
    "BootstrapKey",
    "Encoding",
    "GlweForm",
    "KeyswitchKey",
    "PackingKey",
    "Table",
    "accumulator_rotation",
    "add_constant",
    "another",
    "automorphism",
    "automorphism_key",
    "automorphism_keys",
    "automorphism_packing",
    "blind_rotation",
    "bootstrap_key",
    "cmux_lookup",
    "decryption",
    "dense_packing",
    "dot_product",
    "encryption",
    "external_product",
    "formula",
    "ggsw_key",
    "glwe_encryption",
    "glwe_keyswitch",
    "glwe_keyswitch_key",
    "incoming",
    "interleaved_rotation",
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
    "relinearisation_key",
    "ring_keyswitch",
    "ring_keyswitch_key",
    "rotation_key",
    "rounding",
    "sample_extraction",
    "scheme_switch",
    "scheme_switch_key",
    "silent_lfsr",
    "small_ring_secret",
    "table_loop",
    "tensor_product",
    "trace",
    "weighted_sum",
]
