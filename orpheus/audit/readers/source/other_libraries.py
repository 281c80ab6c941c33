"""How tfhe/tfhe, tfhe-go, OpenFHE and their like write a set where plain names do not tell."""

import re
from typing import Any

from orpheus.audit.readers import conventions
from orpheus.audit.readers.conventions import Library
from orpheus.audit.readers.source.arithmetic import bits_of
from orpheus.audit.readers.source.expressions import Arguments
from orpheus.audit.readers.source.structs import BASE, Struct
from orpheus.audit.readers.unknown import Symbol

#: The names by which a library's own sources, and those copied from them, are known.
_SIGNS = {
    r"\bbs_decomp_length\b|\btlwe_polynomial_degree\b": conventions.NUFHE,
    r"\bbk_Bgbit\b|\bTFheGateBootstrappingParameterSet\b": conventions.TFHE_LIB,
    r"""#include [<"]tfhe/tfhe(?:_\w+)?\.h""": conventions.TFHE_LIB,
    r"\bmosfhet\.h\b|\brlwe_std_dev\b[^#]{0,999}\bBg_bit\b": conventions.MOSFHET,
    r"\bpolynomial_modulus_degree\b": conventions.JAXITE,
}
#: The arguments of tfhe/tfhe's constructors. An empty name takes in a struct's own fields.
_CONSTRUCTORS = {
    "LweParams": ("n", "lwe_alpha", "max_alpha"),
    "TLweParams": ("N", "k", "glwe_alpha", "max_alpha"),
    "TGswParams": ("bk_l", "bk_Bgbit", ""),
    "TFheGateBootstrappingParameterSet": ("ks_t", "ks_basebit", "", ""),
}
#: Calls and constants that take a set from another library's source.
NAMED_SET = re.compile(r"new_default_gate_bootstrapping_parameters|Params(?:Binary|Uint\d)\w*")
_OPENFHE_SECRETS = ("UNIFORM_TERNARY", "GAUSSIAN")
_OPENFHE_COLUMNS = 11


def library_in(text: str) -> Library | None:
    return next((library for sign, library in _SIGNS.items() if re.search(sign, text)), None)


def call(path: list[str], given: Arguments) -> Struct:
    kind = path[-1].removeprefix("new_")
    if len(_CONSTRUCTORS[kind]) != len(given.listed):
        raise LookupError(kind)
    fields: dict[str, Any] = {"library": conventions.TFHE_LIB.name}
    for name, value in zip(_CONSTRUCTORS[kind], given.listed, strict=True):
        fields |= {name: value} if name else value if isinstance(value, Struct) else {BASE: value}
    return Struct(fields, kind)


def of_tfhe_go(word_type: str) -> dict[str, Any]:
    """What a `ParametersLiteral[uint32]` says by its type."""
    bits = bits_of(word_type)
    return {"library": conventions.TFHE_GO.name} | ({"torus_bits": bits} if bits else {})


def openfhe_row(items: list[Any]) -> Struct | None:
    """`{STD128, {27, 2048, …}}` in the table of `binfhecontext.cpp`, whose σ has moved once."""
    match items:
        case [Symbol(name=name), list(row)] if len(row) == _OPENFHE_COLUMNS:
            words = [each.name if isinstance(each, Symbol) else None for each in row]
        case _:
            return None
    if words[9] in _OPENFHE_SECRETS:
        secret, sigma = words[9], row[10]
    elif words[10] in _OPENFHE_SECRETS:
        secret, sigma = words[10], row[5]
    else:
        return None
    bits, order, n, _, keyswitch_modulus = row[:5]
    level = re.search(r"STD(\d+)(Q?)", name)
    fields = {
        **{"library": conventions.OPENFHE.name, "name": name, "n": n, "log2_q": bits},
        **{"N": order // 2 if isinstance(order, int) else order, "sigma": sigma, "secret": secret},
        "modKS": None if words[4] == "PRIME" else keyswitch_modulus,
        "security": level and level[1] + " quantum" * bool(level[2]),
    }
    return Struct(fields)
