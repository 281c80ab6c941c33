"""Concrete's own forms: the table that its optimizer prints, and a compiled circuit's keys."""

import math
import re
from collections.abc import Mapping
from typing import Any

from orpheus.audit.readers.conventions import CONCRETE, record_of
from orpheus.audit.readers.fields import field_of
from orpheus.audit.readers.noise import TorusSigma
from orpheus.audit.readers.record import Findings, Record
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.stated import Unjudged
from orpheus.errors import InputError

_HEADER = re.compile(r"^[ \t]*- ?(ln2 ?:.*)", re.MULTILINE)
_PRECISION = re.compile(r"- ?(\d+) ?: *# ?bits?")
_ROW = re.compile(r"- ?(\d.*)")
_SETTING = re.compile(r"([A-Za-z][\w ]{0,60})[:=] *(\S.*)")
#: Each list's name since Concrete 2.5, and before.
_SECRETS, _ROTATIONS = ("lweSecretKeys", "secretKeys"), ("lweBootstrapKeys", "bootstrapKeys")
_SWITCHES = ("lweKeyswitchKeys", "keyswitchKeys")


def is_table(text: str) -> bool:
    return _HEADER.search(text) is not None


def read_table(text: str, source: str) -> Findings:
    """One set a row, of the precision above it. Lines such as `security level: 128` are shared."""
    found, rows, shared = Findings(), [], list[tuple[str, object]]()
    header, bits = list[str](), None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        code, _, comment = line.partition("#")
        if precision := _PRECISION.match(line):
            bits = precision[1]
        elif names := _HEADER.match(code):
            header = _cells(names[1])
        elif row := _ROW.match(code):
            rows.append((number, bits, header, _cells(row[1])))
        elif setting := _SETTING.match(code):
            shared.append((setting[1].strip(), setting[2].strip(' "')))
        elif line:
            found.remarks.append(Remark(f"{source}, line {number}", code + comment))
    # A row's p_error is the optimizer's estimate, to two digits. What it promises is the target.
    has_target = any(field_of(label) == "perr" for label, _ in shared)
    for number, bits, header, cells in rows:
        place = f"{source}, line {number}"
        name = f"{bits} bits, ln2 = {cells[0]}" if bits else f"line {number}"
        with found.reading(name):
            if len(cells) != len(header):
                raise InputError(f"{place} has {len(cells)} cells under {len(header)} names")
            pairs = [
                x for x in zip(header, cells, strict=True) if not (has_target and x[0] == "p_error")
            ]
            found.records.append(
                record_of(place, name, [*pairs, ("bits", bits), *shared], CONCRETE)
            )
    return found


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split("[:,]", line)]


def is_keyset(node: Mapping[str, Any]) -> bool:
    keys = node.get("keyset", node)
    return isinstance(keys, dict) and all(keys.keys() & names for names in (_SECRETS, _ROTATIONS))


def read_keyset(place: str, node: Mapping[str, Any]) -> Findings:
    """`client.specs.json`. A bootstrap key and the keyswitch that feeds it are a set."""
    try:
        return _keyset(place, node)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{place}: one of Concrete's keys is incomplete: {error!r:.80}") from error


def _keyset(place: str, node: Mapping[str, Any]) -> Findings:
    keys, found = node.get("keyset", node), Findings()
    secrets = {key["id"]: key for key in _listed(keys, _SECRETS)}

    def secret_of(side: str, key: Mapping[str, Any], target: object) -> dict[str, object]:
        own = secrets[target]
        modulus = key.get("modulus", {}).get("modulus", {"native": {}})
        if "native" not in modulus:
            raise InputError(f"{place}: only Concrete's native modulus is read")
        return {
            f"{side}_sigma": TorusSigma(math.sqrt(key["variance"])),
            f"{side}_secret": own.get("keyType", "binary"),
            "log2_q": key.get("integerPrecision", 64),
        }

    def lone(key: Mapping[str, Any], target: object) -> dict[str, object]:
        own = secrets[target]
        size = next(own[name] for name in ("lweDimension", "dimension", "size") if name in own)
        return {"n": size, **secret_of("lwe", key, target)}

    def add(name: str, fields: dict[str, object]) -> None:
        found.records.append(Record.from_labels(f"{place}, {name}", name, fields.items()))

    switches = {(_end(key, "input"), _end(key, "output")): key for key in _listed(keys, _SWITCHES)}
    paired = []
    for key in _listed(keys, _ROTATIONS):
        short, ring = _end(key, "input"), _end(key, "output")
        size = lone(key, ring)["n"]
        fields = {
            "k": key["glweDimension"],
            "N": key.get("polynomialSize") or size // key["glweDimension"],
        }
        fields |= secret_of("glwe", key, ring)
        if switch := switches.get((ring, short)):
            paired.append(switch)
            fields |= lone(switch, short) | _gadget("pbs", key) | _gadget("ks", switch)
            fields["key_order"] = "big"
        add(f"bootstrap key {key['id']}", fields)
    for kind, names in (("keyswitch", _SWITCHES), ("packing", ("packingKeyswitchKeys",))):
        for key in _listed(keys, names):
            if key not in paired:
                add(f"{kind} key {key['id']}", lone(key, _end(key, "output")))
    fresh = {
        (each.get("keyId", each.get("secretKeyID")), each["variance"]): each
        for each in _inputs(node)
    }
    for number, ((target, _), encryption) in enumerate(fresh.items(), 1):
        add(f"input {number}", lone(encryption, target))
    reason = f"{place}: the circuit's failure probability is not judged, as its sums are not given"
    found.left.append(Unjudged("circuit", reason))
    return found


def _listed(keys: Mapping[str, Any], names: tuple[str, ...]) -> list[dict[str, Any]]:
    """Each key with its `params` and its `id`, which was once its place in a list or its name."""
    held: Any = next((keys[name] for name in names if name in keys), [])
    members = held.items() if isinstance(held, dict) else enumerate(held)
    return [{"id": own, **key, **key.get("params", {})} for own, key in members]


def _end(key: Mapping[str, Any], which: str) -> object:
    return key[f"{which}Id"] if f"{which}Id" in key else key[f"{which}SecretKeyID"]


def _gadget(name: str, key: Mapping[str, Any]) -> dict[str, object]:
    return {
        f"{name}_base_log": key["baseLog"],
        f"{name}_level": key.get("levelCount") or key["level"],
    }


def _inputs(node: Mapping[str, Any]) -> list[dict[str, Any]]:
    """How each of the circuits' encrypted inputs is encrypted."""
    gates = [gate for circuit in node.get("circuits", [node]) for gate in circuit.get("inputs", [])]
    kinds = [gate.get("typeInfo", {}).get("lweCiphertext", gate) for gate in gates]
    return [kind["encryption"] for kind in kinds if kind.get("encryption")]
