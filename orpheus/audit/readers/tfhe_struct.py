"""tfhe-rs's parameter structs, in the shape that serde gives them."""

from collections.abc import Mapping

from orpheus.audit.readers.parts import Part, unwrapped
from orpheus.audit.readers.record import Cell, Findings, Record, shown

_PLAIN_FIELDS = {
    "lwe_dimension": "n",
    "glwe_dimension": "k",
    "polynomial_size": "N",
    "pbs_base_log": "pbs_base_log",
    "pbs_level": "pbs_level",
    "ks_base_log": "ks_base_log",
    "ks_level": "ks_level",
    "message_modulus": "message_modulus",
    "carry_modulus": "carry_modulus",
    "max_noise_level": "norm",
    "log2_p_fail": "log2_perr",
    "encryption_key_choice": "key_order",
    "grouping_factor": "grouping",
    # The names before tfhe-rs 0.6.
    "lwe_modular_std_dev": "lwe_sigma_fraction",
    "glwe_modular_std_dev": "glwe_sigma_fraction",
}
_MODULI = {"ciphertext_modulus": "q", "post_keyswitch_ciphertext_modulus": "ks_q"}
_NOISES = {"lwe_noise_distribution": "lwe", "glwe_noise_distribution": "glwe"}
_SWITCH = "modulus_switch_noise_reduction_params"
_SHORTINT_ONLY = {"message_modulus", "carry_modulus", "max_noise_level", "log2_p_fail", *_MODULI}


def is_tfhe_struct(node: Mapping[str, object]) -> bool:
    noises = [node.get(name) for name in _NOISES]
    is_old = "lwe_modular_std_dev" in node and "encryption_key_choice" in node
    return is_old or any(isinstance(noise, dict) for noise in noises)


def read_part(found: Findings, place: str, name: str, struct: object) -> Record | None:
    """Adds a side key or a whole configuration. Returns the record of the latter's compute set."""
    part = Part.of(name, place, struct)
    found.parts.append(part)
    if part.kind != "whole":
        return None
    compute = unwrapped(part.fields["compute_parameters"])
    if not isinstance(compute, dict):
        raise part.refusal("compute_parameters is no parameter set")
    found.records.append(record := read_tfhe_struct(place, name, compute))
    return record


def read_tfhe_struct(place: str, name: str, struct: Mapping[str, object]) -> Record:
    """The record of a Classic, KeySwitch32, MultiBit or Boolean parameter struct."""
    record = Record(place, name)
    for label, value in struct.items():
        if label in _PLAIN_FIELDS:
            record.cells[_PLAIN_FIELDS[label]] = Cell(label, value)
        elif label in _MODULI:
            record.cells[_MODULI[label]] = Cell(label, _modulus(value))
        elif label in _NOISES:
            _add_noise(record, label, value)
        elif label == _SWITCH:
            # Before tfhe-rs 1.3 this field was an option, and `Some` meant the drift technique.
            switch = "drift" if isinstance(value, dict) else value or "Standard"
            record.cells["modulus_switch"] = Cell(label, switch)
        elif label != "deterministic_execution":
            reason = (
                f"the field {shown(label)} is not modelled: ORPHEUS audits ClassicPBSParameters, "
                "KeySwitch32PBSParameters, MultiBitPBSParameters and BooleanParameters"
            )
            record.unmodelled.append((Cell(label, value), reason))
    if not _SHORTINT_ONLY & struct.keys():
        record.cells["pattern"] = Cell("type", "boolean")
        record.cells["q"] = Cell("type", 2**32)
    if "ks_q" in record.cells:
        record.cells.setdefault("key_order", Cell("type", "Big"))
    if "grouping" in record.cells or "pattern" in record.cells:
        record.cells.setdefault("modulus_switch", Cell("type", "Standard"))
    record.cells["secret"] = Cell("type", "binary")
    return record


def _modulus(value: object) -> object:
    match value:
        case {"modulus": 0 | "0", "scalar_bits": bits}:
            # Zero stands for the whole word.
            return f"2^{bits}"
        case {"modulus": modulus}:
            return modulus
    return value


def _add_noise(record: Record, label: str, value: object) -> None:
    side = _NOISES[label]
    match value:
        case {"TUniform": {"bound_log2": bound}}:
            record.cells[f"{side}_bound_log2"] = Cell(f"{label}'s bound_log2", bound)
        case {"Gaussian": {"std": std, **rest}} if rest.get("mean", 0) == 0:
            record.cells[f"{side}_sigma_fraction"] = Cell(f"{label}'s std", std)
        case _:
            raise record.refusal(
                f"{Cell(label, value)} is not modelled: noise is a centered Gaussian or TUniform"
            )
