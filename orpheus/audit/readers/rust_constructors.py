"""The values of tfhe-rs's constructors and enums, in the shape that serde gives them."""

import math
import re
from typing import Any

_WRAPPER = re.compile(
    r"(?:Lwe|Glwe)Dimension|PolynomialSize|Decomposition(?:BaseLog|LevelCount)|StandardDev|Some"
    r"|(?:Message|Carry)Modulus|LweBskGroupingFactor|LweCiphertextCount|RSigmaFactor"
    r"|NoiseEstimationMeasureBound|DriftTechniqueNoiseReduction|unwrap|into"
    r"|with_(?:non_)?deterministic_execution|validate|CiphertextModulusLog|DedicatedOprf"
    r"|Standard|PBS|MultiBitPBS|KeySwitch32|Classic|MultiBit"
)
_VARIANTS = """Big Small Standard CenteredMeanNoiseReduction Cpu CudaGpu RequiresCasting V1 V2
    ZkNotSupported SameAsCompute DerivedCompactPublicKeyWithoutKeySwitch
    LegacyDedicatedCompactPublicKeyWithKeySwitch"""
WORDS = {"true": True, "false": False, "None": None} | {word: word for word in _VARIANTS.split()}
_PUBLIC_ARGUMENTS = (
    *("encryption_lwe_dimension", "encryption_noise_distribution", "message_modulus"),
    *("carry_modulus", "ciphertext_modulus", "expansion_kind", "zk_scheme"),
)
_BOOLEAN_ARGUMENTS = (
    *("lwe_dimension", "glwe_dimension", "polynomial_size"),
    *("lwe_noise_distribution", "glwe_noise_distribution"),
    *("pbs_base_log", "pbs_level", "ks_base_log", "ks_level", "encryption_key_choice"),
)


def call(path: list[str], arguments: list[Any]) -> Any:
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
        case "CompactPublicKeyEncryptionParameters", "try_new", _:
            return dict(zip(_PUBLIC_ARGUMENTS, arguments, strict=True))
        case "ShortintKeySwitchingParameters", "new", [base_log, level, destination]:
            return {"ks_base_log": base_log, "ks_level": level, "destination_key": destination}
        case _, "pow" | "powi" | "powf", [base, exponent]:
            power = math.pow(base, exponent)
            return int(power) if name == "pow" else power
        case _, _, [value] if _WRAPPER.fullmatch(name):
            return value
    raise LookupError("::".join(path) + "(…)")
