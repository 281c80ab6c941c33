"""Parameter sets in Rust source: constants, `let` bindings or a bare struct literal."""

import math
import re
from typing import Any

from orpheus.audit.readers.record import Record
from orpheus.audit.readers.rust_syntax import Evaluator, RustError, Token, tokens
from orpheus.audit.readers.tfhe_struct import read_tfhe_struct
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_set

_SET_TYPE = re.compile(r"(?:ClassicPBS|KeySwitch32PBS|MultiBitPBS|Boolean|Wopbs|)Parameters")
_WRAPPER = re.compile(
    r"(?:Lwe|Glwe)Dimension|PolynomialSize|Decomposition(?:BaseLog|LevelCount)|StandardDev|Some"
    r"|(?:Message|Carry)Modulus|LweBskGroupingFactor|LweCiphertextCount|RSigmaFactor"
    r"|NoiseEstimationMeasureBound|DriftTechniqueNoiseReduction|unwrap|into"
    r"|with_(?:non_)?deterministic_execution"
)
_ASSIGNMENT = re.compile(r"\.\w+(?:\.0)?(?:[-+*/]|<<|>>)?=(?!=)")
_WORDS = {"true": True, "false": False, "None": None} | {
    word: word for word in ("Big", "Small", "Standard", "CenteredMeanNoiseReduction")
}
_BOOLEAN_ARGUMENTS = (
    *("lwe_dimension", "glwe_dimension", "polynomial_size"),
    *("lwe_noise_distribution", "glwe_noise_distribution"),
    *("pbs_base_log", "pbs_level", "ks_base_log", "ks_level", "encryption_key_choice"),
)


def looks_like_rust(text: str) -> bool:
    return re.search(r"Parameters\s*(?:\{|::new\b|=\s*\w+(?:::\w+)*\s*;)", text) is not None


def read_rust(text: str, source: str) -> list[Record]:
    try:
        return _File(list(tokens(text))).records(source)
    except RustError as error:
        raise InputError(f"{source}, {error}") from error


class _File:
    def __init__(self, source: list[Token]) -> None:
        self._source = source
        self._words = [token.text for token in source]
        # Where the value of each `const`, `static` or `let` starts, and the name it gets.
        self._bindings: dict[int, str] = {}
        self._values: dict[int, Any] = {}
        # The field that is assigned to, by the name of its owner.
        self._changes: dict[str, Token] = {}
        name = None
        for position, word in enumerate(self._words[:-2]):
            if word == "." and _ASSIGNMENT.match("".join(self._words[position : position + 8])):
                self._changes[self._words[position - 1]] = source[position + 1]
            if word in ("const", "static", "let"):
                name = self._words[position + 1 + (self._words[position + 1] == "mut")]
            elif word in ("=", ";", "{"):
                if name and word == "=":
                    self._bindings[position + 1] = name
                name = None

    def records(self, source: str) -> list[Record]:
        found: list[Record] = []
        end = 0
        for position in range(len(self._words) - 3):
            start = self._start_of_set(position) if position >= end else None
            if start is None:
                continue
            evaluator = self._evaluator(start)
            struct, line = evaluator.evaluate(), self._source[start].line
            end = evaluator.position
            if not isinstance(struct, dict):
                raise RustError(line, "this is not a parameter set: paste the struct literal")
            name = self._bindings.get(start, f"line {line}")
            if change := self._changes.get(name):
                raise RustError(
                    change.line,
                    f"{name}.{change.text} is changed after the set is built: "
                    "move that value into the struct literal",
                )
            found.append(read_tfhe_struct(f"{source}, line {line}", name, struct))
        return found

    def _start_of_set(self, position: int) -> int | None:
        words = self._words
        if not _SET_TYPE.fullmatch(words[position]):
            return None
        if words[position + 1] == "=" and position + 2 in self._bindings:
            return position + 2
        start = position
        while start >= 2 and words[start - 1] == "::":
            start -= 2
        is_literal = words[position + 1] == "{" or words[position + 1 : position + 3] == [
            "::",
            "new",
        ]
        is_type = start > 0 and words[start - 1] in ("->", "struct", "impl", "for")
        return start if is_literal and not is_type else None

    def _evaluator(self, start: int) -> Evaluator:
        return Evaluator(self._source, start, lambda path: self._constant(path, start), _call)

    def _constant(self, path: list[str], user: int) -> Any:
        name = path[-1]
        starts = [start for start, bound in self._bindings.items() if bound == name]
        starts = [start for start in starts if start != user]
        if len(starts) > 1:
            raise LookupError(f"{name}, which is defined {len(starts)} times")
        if name in self._changes:
            raise LookupError(f"{name}, which is changed after it is built")
        if starts:
            if starts[0] not in self._values:
                self._values[starts[0]] = self._evaluator(starts[0]).evaluate()
            return self._values[starts[0]]
        if name in _WORDS:
            return _WORDS[name]
        if (shipped := shipped_set(name)) is None:
            raise LookupError("::".join(path))
        return shipped


def _call(path: list[str], arguments: list[Any]) -> Any:
    """The value of one of tfhe-rs's constructors, in the shape that serde gives it."""
    owner, name = ["", *path][-2:]
    if owner.endswith(("CiphertextModulus", "CiphertextModulus32")):
        match name, arguments:
            case "new_native", []:
                return {"modulus": 0, "scalar_bits": 32 if owner.endswith("32") else 64}
            case "new" | "try_new", [int(modulus)]:
                return {"modulus": modulus, "scalar_bits": 32 if owner.endswith("32") else 64}
            case "try_new_power_of_2", [int(bits)] if bits <= 128:
                return {"modulus": 2**bits}
    match owner, name, arguments:
        case _, "new_gaussian_from_std_dev" | "new_gaussian", [std]:
            return {"Gaussian": {"std": std, "mean": 0}}
        case _, "new_t_uniform", [bound]:
            return {"TUniform": {"bound_log2": bound}}
        case "DynamicDistribution", "Gaussian" | "TUniform", [fields]:
            return {name: fields}
        case "TUniform", "new", [bound]:
            return {"bound_log2": bound}
        case _, "Variance", [variance]:
            return math.sqrt(variance)
        case _, "LogStandardDev", [log2]:
            return math.pow(2, log2)
        case "MaxNoiseLevel", "new", [level]:
            return level
        case "MaxNoiseLevel", "from_msg_carry_modulus", [message, carry]:
            return (message * carry - 1) // (message - 1)
        case "BooleanParameters", "new", _:
            return dict(zip(_BOOLEAN_ARGUMENTS, arguments, strict=True))
        case _, "pow" | "powi" | "powf", [base, exponent]:
            power = math.pow(base, exponent)
            return int(power) if name == "pow" else power
        case _, _, [value] if _WRAPPER.fullmatch(name):
            return value
    raise LookupError("::".join(path) + "(…)")
