"""A parameter set as the tfhe-rs struct that holds it."""

import json
import math
from collections.abc import Mapping
from typing import Any

from orpheus.circuit import Limits, ParameterSet
from orpheus.circuit.bounds import log2_perr_of
from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.operators.unrolled_rotation import UNROLLED
from orpheus.parameters import Distribution, TUniform

#: What a search must keep within, for tfhe-rs to make its answer's keys.
EXPORTABLE = Limits(lacks=(UNROLLED,))


def check_exportable(pattern_name: str, arguments: Mapping[str, Argument]) -> None:
    """Refuse, before any search, a request whose answer tfhe-rs's parameter types cannot hold."""
    if pattern_name not in ("cjp", "gate"):
        raise InputError(
            f"tfhe-rs has parameter types for the patterns cjp and gate only, not {pattern_name}: "
            "use --format json"
        )
    pattern = bundled_pattern(pattern_name)
    bound: dict[str, Any] = pattern.bind(arguments)
    if pattern_name == "gate":
        # `boolean` keeps no noise level, so its set must stand whatever its gates can do.
        if bound["norm"] < pattern.parameters["norm"].default:
            raise InputError("tfhe-rs's boolean gates reach a norm of √8: leave out --norm")
        return
    if bound["log2_q"] != 64:
        raise InputError("shortint works modulo 2^64: leave out log2_q, or use --format json")
    p = bound["p"]
    if p.bit_count() != 1:
        raise InputError(
            f"shortint cannot hold P = {p}, which is not a power of two: "
            f"ask for P = {1 << p.bit_length()}, or use --format json"
        )
    if bound["norm"] < 1:
        raise InputError("shortint's max_noise_level is at least 1: ask for a norm of 1 or more")


def to_tfhe_json(parameters: ParameterSet) -> str:
    """The JSON that serde reads into the struct."""
    fields = tfhe_struct(parameters)[1]
    # `BooleanParameters` has no such field, and serde passes over one that it does not know.
    fields.setdefault("log2_p_fail", failure_label(parameters))
    return json.dumps(fields, indent=4) + "\n"


def failure_label(parameters: ParameterSet) -> float:
    """On tfhe-rs. Rounded toward failure, so that it never promises more than the set gives."""
    return math.ceil(log2_perr_of(parameters.on("tfhe-rs").circuit, "bootstrap") * 1000) / 1000


def tfhe_struct(parameters: ParameterSet) -> tuple[str, dict[str, Any]]:
    """The struct's name, and its fields in serde's shape and in the order of their declaration."""
    name = parameters.pattern.name
    check_exportable(name, parameters.arguments)
    if parameters.pattern.declare is not bundled_pattern(name).declare:
        raise InputError(
            f"tfhe-rs runs the bundled pattern {name}, not a file's: use --format json"
        )
    # A set that was searched for the kernel is labelled with what it does on tfhe-rs.
    parameters = parameters.on("tfhe-rs")
    values: Mapping[str, Any] = parameters.values
    arguments: Mapping[str, Any] = parameters.arguments
    fields = {
        "lwe_dimension": values["n"],
        "glwe_dimension": values["k"],
        "polynomial_size": values["N"],
        "lwe_noise_distribution": distribution(parameters.noise["ks"]),
        "glwe_noise_distribution": distribution(parameters.noise["pbs"]),
        **{key: values[key] for key in ("pbs_base_log", "pbs_level", "ks_base_log", "ks_level")},
    }
    key_choice = {"encryption_key_choice": arguments["key_order"].capitalize()}
    if name == "gate":
        return "BooleanParameters", fields | key_choice

    message_modulus = arguments["message_modulus"] or arguments["p"]
    fields |= {
        "message_modulus": message_modulus,
        "carry_modulus": arguments["p"] // message_modulus,
        "max_noise_level": math.floor(arguments["norm"]),
        "log2_p_fail": failure_label(parameters),
    }
    modulus = {"ciphertext_modulus": _modulus(int(parameters.noise["pbs"].log2_q), 64)}
    if values["grouping"] > 1:
        grouping = {"grouping_factor": values["grouping"], "deterministic_execution": False}
        return "MultiBitPBSParameters", fields | modulus | key_choice | grouping
    is_centered = values["modulus_switch"] == "centered"
    switch = {
        "modulus_switch_noise_reduction_params": (
            "CenteredMeanNoiseReduction" if is_centered else "Standard"
        )
    }
    if values["keyswitch_bits"] == 32:
        fields["post_keyswitch_ciphertext_modulus"] = _modulus(
            int(parameters.noise["ks"].log2_q), 32
        )
        return "KeySwitch32PBSParameters", fields | modulus | switch
    return "ClassicPBSParameters", fields | modulus | key_choice | switch


def distribution(noise: Distribution) -> dict[str, Any]:
    if isinstance(noise, TUniform):
        return {"TUniform": {"bound_log2": noise.bound_log2, "_phantom": None}}
    return {"Gaussian": {"std": noise.sampler[1], "mean": 0.0}}


def _modulus(log2_q: int, word_bits: int) -> dict[str, int]:
    return {"modulus": 0 if log2_q == word_bits else 2**log2_q, "scalar_bits": word_bits}
