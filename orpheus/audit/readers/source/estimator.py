"""The lattice-estimator's LWE instances, as its users write them and as it prints them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orpheus.audit.readers.noise import AbsoluteSigma
from orpheus.audit.readers.source.expressions import Arguments
from orpheus.audit.readers.source.structs import Struct
from orpheus.audit.readers.unknown import Unknown

INSTANCE = "LWEParameters"
_ARGUMENTS = {
    "DiscreteGaussian": "stddev mean n",
    "DiscreteGaussianAlpha": "alpha q mean n",
    "D": "σ μ n",
    "Uniform": "a b n",
    "UniformMod": "q n",
    "TUniform": "b n",
    "CenteredBinomial": "eta n",
    "SparseTernary": "p m n",
    "T": "p m n",
    "SparseBinary": "hw n",
}


@dataclass(frozen=True)
class _Distribution:
    """One of the estimator's distributions, as a secret and as noise."""

    secret: str
    noise: AbsoluteSigma | str


def _other(name: str) -> _Distribution:
    return _Distribution(name, name)


WORDS = {"Binary": _other("binary"), "Ternary": _other("ternary"), "Infinity": math.inf}


def is_for_sage(text: str, path: Path) -> bool:
    return path.suffix == ".sage" or bool(
        re.search(r"LWE\.?Parameters|\b(?:sage|estimator)\b", text)
    )


def call(path: list[str], given: Arguments) -> Any:
    name = path[-1]
    if path[-2:] == ["LWE", "Parameters"] or name == INSTANCE:
        fields = dict(zip(("n", "q", "Xs", "Xe", "m", "tag"), given.listed, strict=False))
        if {"Xs", "Xe"} <= (fields | given.named).keys():
            return updated(Struct({}, INSTANCE), fields | given.named)
        raise LookupError(name)
    values = dict(zip(_ARGUMENTS[name].split(), given.listed, strict=False)) | given.named
    values.pop("n", None)
    for unknown in (each for each in values.values() if isinstance(each, Unknown)):
        return Unknown(unknown.reason, unknown.line)
    return _distribution(name, values)


def updated(struct: Struct, changes: Mapping[str, Any]) -> Struct:
    """A copy with other fields. An instance's go by the audit's names."""
    if struct.kind != INSTANCE:
        return Struct({**struct, **changes}, struct.kind)
    fields = dict(struct)
    for name, value in changes.items():
        if name == "Xs":
            fields["Xs"] = value.secret if isinstance(value, _Distribution) else value
        elif name == "Xe":
            fields["lwe_noise"] = value.noise if isinstance(value, _Distribution) else value
        elif name != "m":
            # An attacker is given unlimited samples, whatever `m` says.
            fields["name" if name == "tag" else name] = value
    return Struct(fields, INSTANCE)


def _distribution(name: str, values: dict[str, Any]) -> _Distribution:
    match name, values:
        case "Uniform", {"a": low, "b": high}:
            kinds = {(0, 1): "binary", (-1, 0): "binary", (-1, 1): "ternary"}
            return _other(kinds.get((low, high), f"uniform from {low} to {high}"))
        case "UniformMod", {"q": modulus}:
            return _other({2: "binary", 3: "ternary"}.get(modulus, f"uniform modulo {modulus}"))
        case "TUniform", {"b": bound}:
            return _other(f"TUniform({bound})")
        case "SparseTernary" | "T", {"p": ones}:
            return _other(f"sparse:{ones + values.get('m', ones)}")
        case "SparseBinary", {"hw": weight}:
            return _other(f"sparse:{weight}")
        case "DiscreteGaussianAlpha", {"alpha": alpha, "q": modulus}:
            return _gaussian(alpha * modulus / math.sqrt(2 * math.pi))
        case "DiscreteGaussian", {"stddev": sigma}:
            return _gaussian(sigma)
        case "D", {"σ": sigma}:
            # The estimator prints every distribution but a sparse one as its σ and its mean.
            printed = {(0.5, 0.5): "binary", (0.82, 0): "ternary"}
            secret = printed.get((sigma, abs(values.get("μ", 0))))
            return _Distribution(secret or _gaussian(sigma).secret, AbsoluteSigma(sigma))
    return _other(name)


def _gaussian(sigma: float) -> _Distribution:
    return _Distribution(f"gaussian:{sigma:.6f}", AbsoluteSigma(sigma))
