"""Values in nested sections or structs, as one list of labels and values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from orpheus.audit.readers.fields import field_of, normalized, words_of
from orpheus.audit.readers.noise import TorusSigma

Pairs = Sequence[tuple[str, object]]

#: Sections that bring keys of their own, in another shape than tfhe-rs's structs.
_SIDE_KEYS = re.compile("compress|public|pke|cpk|cast|squash|rerand|oprf|packing|transcipher")
_OF_A_SECTION = {"lwe_sigma", "glwe_sigma", "pbs_level", "ks_level"}
#: The words that say which part of a set a section or its type is.
_PARTS = {
    "lwe": "lwe|tlwe|small|short",
    "glwe": "glwe|rlwe|trlwe|ring|big|long",
    "pbs": "pbs|br|bs|bsk|bk|bootstrap|bootstrapping|blind",
    "ks": "ks|ksk|keyswitch|keyswitching|switch|switching",
}
_OF_A_GADGET = {
    "count|digits|length|len|depth|terms": "level",
    "radixlog|radixlog2|logradix|log2radix|radixbits|digitbits|bits|log|log2": "base_log",
}
#: The names that only a section makes clear.
_MEMBERS = {
    "lwe": {"size|length|len": "dimension"},
    "glwe": {"size": "shape size", "polynomials|polys|count|rank": "rank"},
    "pbs": _OF_A_GADGET,
    "ks": _OF_A_GADGET,
}


def flattened(
    node: Mapping[str, object], renamed: Callable[[str], str] = str
) -> list[tuple[str, object]]:
    """
    >>> flattened({"glwe": {"N": 2048, "std": 2e-15}, "lwe_noise": {"TUniformBound": 45}})
    [('N', 2048), ('glwe.std', 2e-15), ('lwe_noise', 'TUniform(45)')]
    """

    def walk(
        members: Mapping[str, object], section: str, part: str
    ) -> Iterator[tuple[str, object]]:
        is_aside = is_side_key(section)
        for written, member in members.items():
            key, value = renamed(written), plain_value(member)
            full = f"{section}.{key}" if section else key
            if isinstance(value, dict):
                own = part_of(key) or part or part_of(getattr(value, "kind", ""))
                yield from walk(value, full if is_aside or is_section(section) else key, own)
            elif is_aside:
                yield full, value
            else:
                yield _label(part, section, key), value

    return list(walk(node, "", ""))


def part_of(label: str) -> str:
    """
    >>> part_of("pbs_radix"), part_of("GlweShape"), part_of("lwe_to_glwe")
    ('pbs', 'glwe', '')
    """
    words = [word.lower() for word in words_of(label)]
    parts = [part for part, names in _PARTS.items() if {*names.split("|")} & {*words}]
    return parts[0] if len(parts) == 1 and not {"mod", "modulus"} & {*words} else ""


def _label(part: str, section: str, key: str) -> str:
    """In [glwe], N and k keep their meaning; `dimension` and `std` take the section's."""
    full = f"{section}.{key}" if section else key
    # The size of a noise or of a key is no dimension.
    is_plain = part in ("pbs", "ks") or not re.search(
        "noise|error|key|secret|poly", section.lower()
    )
    for names, usual in _MEMBERS.get(part, {}).items() if is_plain else ():
        # `glwe.size` is tfhe-rs's `GlweSize`, which counts the body.
        if normalized(key) in names.split("|") and field_of(full) != "glwe_size":
            return f"{part}.{usual}"
    if key in ("n", "N", "k"):
        return key
    if (known := field_of(full)) and not (part and known.startswith("any_")):
        return full
    if part and field_of(f"{part}.{key}") not in (None, "secret", field_of(key)):
        return f"{part}.{key}"
    return key if field_of(key) and not known else full


def is_side_key(label: str) -> bool:
    return _SIDE_KEYS.search(normalized(label)) is not None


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
