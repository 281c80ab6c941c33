"""tfhe-rs's constructors and enums, in the shape that serde gives them, as written or printed."""

import math
import re
from typing import Any

from orpheus.audit.readers.noise import TorusSigma
from orpheus.audit.readers.source.expressions import Arguments
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.outline import Outline
from orpheus.audit.readers.source.structs import Struct
from orpheus.audit.readers.unknown import Unknown

SET_TYPE = re.compile(
    r"(?:ClassicPBS|KeySwitch32PBS|MultiBitPBS|Boolean|Wopbs|Meta|CompactPublicKeyEncryption"
    r"|ShortintKeySwitching|(?:Classic|MultiBit|NoiseSquashing|)Compression"
    r"|NoiseSquashing(?:Classic|MultiBit|))Parameters"
)
_WRAPPER = re.compile(
    r"(?:Lwe|Glwe)Dimension|(?:Polynomial|Glwe)Size|Decomposition(?:BaseLog|LevelCount)|Some|Ok"
    r"|(?:Message|Carry)Modulus|LweBskGroupingFactor|LweCiphertextCount|RSigmaFactor|MaxNoiseLevel"
    r"|NoiseEstimationMeasureBound|DriftTechniqueNoiseReduction|CiphertextModulusLog|DedicatedOprf"
    r"|Standard|PBS|MultiBitPBS|KeySwitch32|Classic|MultiBit|PBSOnly|WopbsOnly"
)
VARIANTS = frozenset(
    """Big Small Standard CenteredMeanNoiseReduction Cpu CudaGpu RequiresCasting V1 V2
    ZkNotSupported SameAsCompute DerivedCompactPublicKeyWithoutKeySwitch
    LegacyDedicatedCompactPublicKeyWithKeySwitch""".split()  # noqa: SIM905
)
#: The constructors that its C API has too.
C_API = ("new_gaussian_from_std_dev", "new_t_uniform")
_SHAPE = "lwe_dimension glwe_dimension polynomial_size"
_GADGETS = "pbs_base_log pbs_level ks_base_log ks_level"
# `StandardDev` and `DynamicDistribution` carry their own unit, so one name serves both.
_KEYS = f"{_SHAPE} lwe_noise_distribution glwe_noise_distribution {_GADGETS}"
_CIRCUIT = "pfks_noise_distribution pfks_base_log pfks_level cbs_level cbs_base_log"
_BLOCK = "message_modulus carry_modulus"
_LABELLED = f"{_KEYS} {_BLOCK} max_noise_level log2_p_fail ciphertext_modulus encryption_key_choice"
#: The arguments of each `new`. Their count tells the releases apart.
_SIGNATURES = {
    "ClassicPBSParameters": (
        f"{_KEYS} {_BLOCK} ciphertext_modulus encryption_key_choice",
        _LABELLED,
        f"{_LABELLED} modulus_switch_noise_reduction_params",
    ),
    "Parameters": (
        f"{_KEYS} {_CIRCUIT} {_BLOCK}",
        f"{_KEYS} {_CIRCUIT} {_BLOCK} ciphertext_modulus",
    ),
    "BooleanParameters": (_KEYS, f"{_KEYS} encryption_key_choice"),
    "CompactPublicKeyEncryptionParameters": (
        f"encryption_lwe_dimension encryption_noise_distribution {_BLOCK} ciphertext_modulus "
        "expansion_kind zk_scheme",
    ),
    "ShortintKeySwitchingParameters": ("ks_base_log ks_level destination_key",),
}
#: The calls that take a set without naming it, and the constant that each takes in all releases.
_DEFAULTS = {
    "ConfigBuilder::default": "PARAM_MESSAGE_2_CARRY_2_KS_PBS",
    "ConfigBuilder::default_with_big_encryption": "PARAM_MESSAGE_2_CARRY_2_KS_PBS",
    "ConfigBuilder::default_with_small_encryption": "PARAM_MESSAGE_2_CARRY_2_PBS_KS",
    "gen_keys": "DEFAULT_PARAMETERS",
}
#: The same for the methods of a configuration before tfhe-rs 0.5.
ENABLED = {
    "enable_default_integers": "PARAM_MESSAGE_2_CARRY_2_KS_PBS",
    "enable_default_integers_small": "PARAM_MESSAGE_2_CARRY_2_PBS_KS",
    "enable_default_bool": "DEFAULT_PARAMETERS",
}
_CRATE = re.compile(r"tfhe(?:_?v?\d\w*)?")
_MAX_CHAIN_TOKENS = 200


class _OfVariance(TorusSigma):
    """The σ of a `Variance`, whose `.0` is its square."""


def inner_number(value: float) -> float:
    return value**2 if isinstance(value, _OfVariance) else value + 0


def call(path: list[str], given: Arguments) -> Any:
    owner, name = ["", *path][-2:]
    if name in ("new", "try_new") and owner in _SIGNATURES:
        for names in map(str.split, _SIGNATURES[owner]):
            if len(names) == len(given.listed):
                return Struct(dict(zip(names, given.listed, strict=True)), owner)
    if re.fullmatch(r"\w*CiphertextModulus(?:32)?", owner or name):
        bits = 32 if owner.endswith("32") else 64
        match name, given.listed:
            case "new_native", []:
                return {"modulus": 0, "scalar_bits": bits}
            case "new" | "try_new" | "CiphertextModulus", [int(modulus)]:
                return {"modulus": modulus, "scalar_bits": bits}
            case "try_new_power_of_2", [int(log2)] if 0 <= log2 <= 128:
                return {"modulus": 2**log2, "scalar_bits": bits}
    match owner, name, given.listed:
        case _, _, [Unknown() as unknown] if _WRAPPER.fullmatch(name):
            return unknown
        case _, "StandardDev" | "from_standard_dev", [int() | float() as sigma]:
            return TorusSigma(sigma)
        case _, "Variance" | "from_variance", [int() | float() as variance]:
            return _OfVariance(math.sqrt(variance))
        case _, "LogStandardDev" | "from_log_standard_dev", [int() | float() as log2_sigma]:
            return TorusSigma(math.exp2(log2_sigma))
        case _, "new_gaussian_from_std_dev" | "new_gaussian", [float(sigma)]:
            return {"Gaussian": {"std": sigma, "mean": 0}}
        case "Gaussian", "from_dispersion_parameter" | "from_standard_dev", [float(sigma), 0]:
            return TorusSigma(sigma)
        case (_, "new_t_uniform", [int(bound)]) | ("TUniform", "new", [int(bound)]):
            return {"TUniform": {"bound_log2": bound}}
        case _, "Gaussian" | "TUniform", [dict(fields)]:
            own = {label: value for label, value in fields.items() if label != "_phantom"}
            return fields if name in fields else {name: own}
        case "DynamicDistribution", "Gaussian", [TorusSigma() as sigma]:
            return {"Gaussian": {"std": sigma, "mean": 0}}
        case "MaxNoiseLevel", "new", [level]:
            return level
        case "MaxNoiseLevel", "from_msg_carry_modulus", [int(message), int(carry)]:
            return (message * carry - 1) // (message - 1)
        case _, _, [value] if _WRAPPER.fullmatch(name):
            return value
    raise LookupError(name)


def default_name(path: list[str]) -> str:
    return _DEFAULTS.get("::".join(path[-2:])) or _DEFAULTS[path[-1]]


class Imports:
    """What a Rust file's `use` lines say of its names."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        #: The positions of those lines, and the names that come from elsewhere than tfhe-rs.
        self.positions: set[int] = set()
        self._foreign: set[str] = set()
        self._theirs: set[str] = set()
        self._uses_boolean = False
        words, start = outline.words, None
        for position, word in enumerate(words if outline.language is Language.RUST else ()):
            if word == "use" and start is None:
                start = position
            elif word == ";" and start is not None:
                self._add(range(start, position))
                start = None

    def is_foreign(self, path: list[str]) -> bool:
        return path[0] in ("crate", "super", "self") or path[0] in self._foreign

    def may_be_foreign(self, path: list[str]) -> bool:
        """Also through `use crate::sets::*`, or a module of the project's own."""
        is_theirs = bool(_CRATE.fullmatch(path[0])) or path[0] in self._theirs
        return self.is_foreign(path) or (not is_theirs and bool(path[1:] or "*" in self._foreign))

    def is_default(self, path: list[str], position: int) -> bool:
        """Whether this call makes keys with a default set, which no later call replaces."""
        if path[-1] == "gen_keys":
            return "boolean" in path or (self._uses_boolean and not self.is_foreign(path))
        if "::".join(path[-2:]) not in _DEFAULTS or self.is_foreign(path):
            return False
        rest = self._outline.words[position : position + _MAX_CHAIN_TOKENS]
        return "use_custom_parameters" not in rest[: rest.index(";") if ";" in rest else None]

    def _add(self, span: range) -> None:
        words = self._outline.words
        self.positions.update(span)
        is_tfhe = any(_CRATE.fullmatch(words[at]) for at in span[1:3])
        self._theirs |= {words[at] for at in span if is_tfhe}
        self._foreign |= {words[at] for at in span if not is_tfhe or words[at - 1] == "as"}
        self._uses_boolean |= is_tfhe and any(words[at] == "boolean" for at in span)
