"""The structs of a tfhe-rs configuration beside its compute set, in the shape that serde gives."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from orpheus.audit.readers.unknown import unknowns_in
from orpheus.errors import InputError
from orpheus.parameters import Distribution, Gaussian, TUniform

#: The variants that only wrap a struct.
_WRAPPERS = {"Standard", "PBS", "MultiBitPBS", "KeySwitch32", "Classic", "MultiBit"}
_PACKING = """packing_ks_level packing_ks_base_log packing_ks_polynomial_size lwe_per_glwe
    packing_ks_glwe_dimension packing_ks_key_noise_distribution"""
_BLOCK = "message_modulus carry_modulus ciphertext_modulus"
#: Each kind's fields, and those that it may have too.
_FIELDS = {
    "public": (
        f"encryption_lwe_dimension encryption_noise_distribution {_BLOCK}",
        "expansion_kind zk_scheme",
    ),
    "casting": ("ks_base_log ks_level destination_key", ""),
    "compression": (
        f"br_level br_base_log storage_log_modulus {_PACKING}",
        "decompression_grouping_factor",
    ),
    "squashing": (
        "glwe_dimension polynomial_size glwe_noise_distribution decomp_base_log "
        f"decomp_level_count {_BLOCK}",
        "modulus_switch_noise_reduction_params grouping_factor deterministic_execution",
    ),
    "squashed_compression": (f"{_PACKING} {_BLOCK}", ""),
    "whole": (
        "compute_parameters",
        "backend dedicated_compact_public_key_parameters compression_parameters "
        "noise_squashing_parameters rerand_configuration transciphering_parameters",
    ),
}
#: The fields that tell a kind.
_SIGNS = {
    "whole": {"compute_parameters"},
    "public": {"encryption_lwe_dimension"},
    "casting": {"destination_key"},
    "squashing": {"decomp_level_count", "glwe_noise_distribution"},
    "squashed_compression": {"packing_ks_level", "message_modulus"},
    "compression": {"packing_ks_level", "br_level"},
}
#: Where a `MetaParameters` holds each kind.
_INSIDE = {
    "public": ("dedicated_compact_public_key_parameters", "pke_params"),
    "casting": ("dedicated_compact_public_key_parameters", "ksk_params"),
    "rerandomizing": ("dedicated_compact_public_key_parameters", "re_randomization_parameters"),
    "compression": ("compression_parameters",),
    "squashing": ("noise_squashing_parameters", "parameters"),
    "squashed_compression": ("noise_squashing_parameters", "compression_parameters"),
}


def unwrapped(node: object) -> Any:
    while isinstance(node, dict) and len(node) == 1 and node.keys() <= _WRAPPERS:
        (node,) = node.values()
    return node


def kind_of(node: object) -> str | None:
    fields = unwrapped(node)
    names = fields.keys() if isinstance(fields, dict) else set()
    return next((kind for kind, signs in _SIGNS.items() if signs <= names), None)


@dataclass(frozen=True)
class Part:
    kind: str
    name: str
    place: str
    fields: Mapping[str, Any]

    @classmethod
    def of(cls, name: str, place: str, node: object, kind: str | None = None) -> "Part":
        """Refuses a struct with a field too few or too many: either may bear on the verdict."""
        found, fields = kind_of(node), unwrapped(node)
        for unknown in unknowns_in(fields):
            raise InputError(f"{place}: a part of {name} is not known, as {unknown}")
        if found is None or kind not in (None, found):
            raise InputError(
                f"{place}: {name} is not a struct that the audit knows: paste its full definition"
            )
        needed, optional = (set(names.split()) for names in _FIELDS[found])
        for field in sorted(needed - fields.keys()):
            raise InputError(f"{place}: {name} lacks {field}: paste its full definition")
        for field in sorted(fields.keys() - needed - optional):
            raise InputError(f"{place}: the field {field!r:.60} of {name} is not modelled")
        return cls(found, name, place, fields)

    def inner(self) -> Iterator[tuple[str, "Part"]]:
        """The side keys of a whole configuration, each with its role."""
        for role, path in _INSIDE.items():
            node: Any = self.fields
            for field in path:
                if not isinstance(node, dict) or (node is not self.fields and field not in node):
                    break
                node = node.get(field)
            if node is not None and (role != "rerandomizing" or kind_of(node)):
                kind = role.replace("rerandomizing", "casting")
                yield role, Part.of(f"{self.name}.{path[-1]}", self.place, node, kind)

    def integer(self, field: str, most: int = 1 << 17) -> int:
        value = self.fields.get(field, 1)
        if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= most:
            raise self.refusal(
                f"{field} must be a whole number from 1 to {most}, not {value!r:.40}"
            )
        return value

    def noise(self, field: str, log2_q: int = 64) -> Distribution:
        match self.fields.get("ciphertext_modulus", {"modulus": 0}), self.fields[field]:
            case {"modulus": modulus}, _ if modulus not in (0, 2**log2_q):
                raise self.refusal(f"only the modulus 2^{log2_q} is modelled")
            case {"modulus": _}, {"TUniform": {"bound_log2": int(bound)}}:
                return TUniform(bound, log2_q)
            case {"modulus": _}, {"Gaussian": {"std": float(std), **rest}} if (
                0 < std < 1 and not rest.get("mean")
            ):
                return Gaussian(math.log2(std) + log2_q, log2_q)
        raise self.refusal(
            f"{field} must be a centered Gaussian or TUniform, under a native modulus"
        )

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.place}: in {self.name}, {message}")
