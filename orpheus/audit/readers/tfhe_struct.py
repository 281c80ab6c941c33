"""tfhe-rs's parameter structs, in the shape that serde gives them."""

from collections.abc import Mapping

from orpheus.audit.readers.fields import quantity_of
from orpheus.audit.readers.parts import Part, unwrapped
from orpheus.audit.readers.record import Cell, Findings, Record
from orpheus.audit.readers.sections import Pairs, flattened, plain_value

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
_NOISES = {f"{side}_noise_distribution": side for side in ("lwe", "glwe", "pfks")}
_SWITCH = "modulus_switch_noise_reduction_params"
_SHORTINT_ONLY = {"message_modulus", "carry_modulus", "max_noise_level", *_MODULI}
#: A struct that names no type is a Boolean one if it has no more than the keys.
_BOOLEAN_TYPES = ("", "BooleanParameters")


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
        raise part.refusal("compute_parameters is not a parameter set")
    found.records.append(record := read_tfhe_struct(place, name, compute))
    return record


def read_tfhe_struct(
    place: str, name: str, struct: Mapping[str, object], beside: Pairs = (), kind: str = ""
) -> Record:
    """The record of a Classic, KeySwitch32, MultiBit, Boolean or WoP-PBS struct, or of its like.

    `beside` are the values around it, and `kind` is the name of its type.
    """
    cells, others = dict[str, Cell](), {}
    for label, value in struct.items():
        if label in _PLAIN_FIELDS:
            cells[_PLAIN_FIELDS[label]] = Cell(label, value)
        elif label in _MODULI:
            cells[_MODULI[label]] = Cell(label, plain_value(value))
        elif label in _NOISES:
            cells[f"{_NOISES[label]}_sigma"] = Cell(label, plain_value(value))
        elif label == _SWITCH:
            # Before tfhe-rs 1.3 this field was an option, and `Some` meant the drift technique.
            switch = "drift" if isinstance(value, dict) else value or "Standard"
            cells["modulus_switch"] = Cell(label, switch)
        elif label != "deterministic_execution":
            others[label] = value
    record = Record.from_labels(place, name, [*beside, *flattened(others)])
    _overrule(record, cells)
    record.is_tfhe_struct = True
    is_bare = not (_SHORTINT_ONLY & struct.keys() or record.gives("p", "message_modulus", "q"))
    if is_bare and kind in _BOOLEAN_TYPES:
        record.cells |= {"pattern": Cell("type", "boolean"), "q": Cell("type", 2**32)}
        # Before tfhe-rs 0.3, gates had no choice of key.
        record.cells.setdefault("key_order", Cell("type", "Small"))
    if "ks_q" in record.cells:
        record.cells.setdefault("key_order", Cell("type", "Big"))
    if "grouping" in record.cells or "pattern" in record.cells:
        record.cells.setdefault("modulus_switch", Cell("type", "Standard"))
    record.cells.setdefault("secret", Cell("type", "binary"))
    return record


def _overrule(record: Record, own: dict[str, Cell]) -> None:
    """A value beside the struct cannot replace one of its fields. A second claim counts too."""
    given = {quantity_of(field) for field in own}
    given |= {"p"} if "message_modulus" in given else set()
    for field in [field for field in record.cells if quantity_of(field) in given]:
        cell = record.cells.pop(field)
        if quantity_of(field) == "perr" and "perr" not in own:
            own["perr"] = cell
        else:
            record.unread.append(cell)
    record.cells |= own
