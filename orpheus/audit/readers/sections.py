"""Values in nested sections or structs, as one list of labels and values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from orpheus.audit.readers.fields import field_of, squeezed
from orpheus.audit.readers.noise import TorusSigma

Pairs = Sequence[tuple[str, object]]

#: Sections that bring keys of their own, in another shape than tfhe-rs's structs.
_SIDE_KEYS = re.compile("compress|public|pke|cpk|cast|squash|rerand|oprf|packing|transcipher")
_OF_A_SECTION = {"lwe_sigma", "glwe_sigma", "pbs_level", "ks_level"}


def flattened(
    node: Mapping[str, object], renamed: Callable[[str], str] = str
) -> list[tuple[str, object]]:
    """
    >>> flattened({"glwe": {"N": 2048, "std": 2e-15}, "lwe_noise": {"TUniformBound": 45}})
    [('N', 2048), ('glwe.std', 2e-15), ('lwe_noise', 'TUniform(45)')]
    """

    def walk(members: Mapping[str, object], section: str) -> Iterator[tuple[str, object]]:
        is_aside = is_side_key(section)
        for written, member in members.items():
            key, value = renamed(written), plain_value(member)
            full = f"{section}.{key}" if section else key
            if isinstance(value, dict):
                yield from walk(value, full if is_aside or is_section(section) else key)
            else:
                # In [glwe], N and k keep their meaning; `dimension` and `std` take the section's.
                is_bare = key in ("n", "N", "k") or (not field_of(full) and field_of(key))
                yield (key if is_bare and not is_aside else full), value

    return list(walk(node, ""))


def is_side_key(label: str) -> bool:
    return _SIDE_KEYS.search(squeezed(label)) is not None


def is_section(label: str) -> bool:
    """Whether this label names a part of a set, as `glwe` and `KeySwitchParams` do."""
    return any(field_of(f"{label} {word}") in _OF_A_SECTION for word in ("sigma", "level"))


def plain_value(value: object) -> object:
    """One value for a noise or a modulus that tfhe-rs writes as a struct."""
    match value:
        case {"TUniform": {"bound_log2": int(bound)}} | {"TUniformBound": int(bound)}:
            return f"TUniform({bound})"
        case {"Gaussian": {"std": float(std) | (0 as std), **rest}} if rest.get("mean", 0) == 0:
            return TorusSigma(std)
        case {"GaussianStdDev": float(std) | (0 as std)}:
            return TorusSigma(std)
        case {"modulus": 0 | "0", "scalar_bits": bits}:
            # Zero stands for the whole word.
            return f"2^{bits}"
        case {"modulus": modulus, "scalar_bits": _}:
            return modulus
    return value
