"""Which of tfhe-rs's APIs an exported set is valid for. tfhe-rs itself checks next to nothing."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orpheus.circuit import ParameterSet
from orpheus.circuit.bounds import log2_perr_of

#: `ConfigBuilder` panics on any other (tfhe 1.8.2, `high_level_api/keys/inner.rs`).
_HIGH_LEVEL_MESSAGES = (2, 4)
SIDE_KEYS = (
    "The stock casting, public-key, compression and noise-squashing parameters were made for "
    "tfhe-rs's own sets, and do not carry over: beside this one they can fail far more often. "
    "`orpheus configuration` finds them all together."
)


def block_faults(parameters: ParameterSet, is_high_level: bool = False) -> list[str]:
    """Why `tfhe::integer`, or the high-level API above it, cannot use a shortint set's blocks."""
    message = _message_modulus(parameters)
    carry, faults = int(parameters.arguments["p"] or 0) // message, []
    if carry < message:
        faults.append(
            f"its carry modulus, {carry}, is below its message modulus, {message}, so an "
            "operation on two blocks overflows and gives a wrong result"
        )
    if is_high_level and message not in _HIGH_LEVEL_MESSAGES:
        faults.append(f"the high-level API takes a message modulus of 2 or 4, not {message}")
    return faults


def integer_norm(parameters: ParameterSet) -> int:
    """Integer operations add blocks until the carry is full, whatever `max_noise_level` says."""
    return (int(parameters.arguments["p"] or 0) - 1) // (_message_modulus(parameters) - 1)


def integer_faults(parameters: ParameterSet) -> list[str]:
    """Why `tfhe::integer` and the high-level API would compute wrongly on a shortint set."""
    if parameters.pattern.name != "cjp":
        return []
    arguments: Mapping[str, Any] = parameters.arguments
    faults, needed = block_faults(parameters), integer_norm(parameters)
    if arguments["norm"] < needed:
        at_full_norm = replace(parameters, arguments={**arguments, "norm": float(needed)})
        failure = math.ceil(10 * log2_perr_of(at_full_norm.circuit, "bootstrap")) / 10
        faults.append(
            f"its norm, {arguments['norm']:g}, is below the {needed} that integer operations "
            f"reach, where it fails at 2^{failure:g}"
        )
    return faults


def export_warnings(parameters: ParameterSet) -> list[str]:
    """What somebody who pastes this set into a tfhe-rs program must know."""
    faults = integer_faults(parameters)
    if not faults:
        return []
    return [
        "this set is for `shortint` alone, not for `integer` or types such as FheUint8: "
        f"{'; and '.join(faults)}. For those, ask for P = 16 with --message-modulus 4, or P = 4 "
        "with --message-modulus 2, and leave out --norm"
    ]


def validity(parameters: ParameterSet) -> list[str]:
    """The sentences of the constant's comment."""
    if parameters.pattern.name == "gate":
        return ["Valid for the `boolean` API."]
    shortint = "`shortint`, within `max_noise_level`"
    if faults := integer_faults(parameters):
        apis = (
            f"Valid only for {shortint}. NOT valid for `integer` or the high-level API "
            f"(`FheUint8` and the like): {'; and '.join(faults)}."
        )
    elif _message_modulus(parameters) in _HIGH_LEVEL_MESSAGES:
        apis = f"Valid for {shortint}, for `integer` and for the high-level API (`FheUint8`)."
    else:
        apis = (
            f"Valid for {shortint}, and for `integer`. NOT valid for the high-level API "
            "(`FheUint8` and the like), which takes a message modulus of 2 or 4."
        )
    return [apis, SIDE_KEYS]


def _message_modulus(parameters: ParameterSet) -> int:
    return int(parameters.arguments["message_modulus"] or parameters.arguments["p"] or 0)
