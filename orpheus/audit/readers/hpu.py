"""The TOML file that configures tfhe-rs's HPU. One section has the set, and another its q_ks."""

from collections.abc import Mapping
from typing import Any

from orpheus.audit.readers.record import Record
from orpheus.audit.readers.sections import flattened

#: These sections size the circuit, and leave the ciphertexts as they are.
_HARDWARE = {"ntt_params", "ks_params", "pc_params", "regf_params", "isc_params"}
_NAMES = {"modulus_switch_type": "modulus_switch"}


def is_configuration(node: Mapping[str, object]) -> bool:
    has_both = all(isinstance(node.get(name), dict) for name in ("pbs_params", "ks_params"))
    return has_both and "ntt_params" in node


def read_configuration(place: str, name: str, node: Mapping[str, Any]) -> Record:
    others = {key: value for key, value in node.items() if key not in {"pbs_params", *_HARDWARE}}
    if "width" not in node["ks_params"]:
        raise Record(place, name).refusal(
            "[ks_params] needs a `width`, which is log2 of the LWE key's modulus"
        )
    # `opportunistic` only says when a batch of bootstraps starts.
    pairs = flattened(
        node["pbs_params"] | others | {"opportunistic": None},
        lambda label: _NAMES.get(label, label),
    )
    pairs += [("log2_q_ks", node["ks_params"]["width"]), ("key_order", "big")]
    record = Record.from_labels(place, name, pairs)
    record.assumptions.append(
        "the keyswitch works modulo 2^width, as [ks_params] says. The rotation is judged with the "
        "error of a CPU's FFT in place of the HPU's NTT"
    )
    return record
