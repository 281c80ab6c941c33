"""From a record to a parameter set with its claims, noting every assumption on the way."""

import math
from dataclasses import dataclass
from pathlib import Path

from orpheus.audit.readers import values
from orpheus.audit.readers.fields import squeezed
from orpheus.audit.readers.noise import SigmaUnit, is_given, read_noise
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.record import Cell, Record, shown
from orpheus.audit.stated import StatedSet, Unjudged, lifting
from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError

_REQUIRED = {
    "n (the LWE dimension)": ("n",),
    "k (the GLWE dimension)": ("k",),
    "N (the polynomial size)": ("N", "log2_N"),
    "pbs_base_log": ("pbs_base", "pbs_base_log"),
    "pbs_level": ("pbs_level",),
    "ks_base_log": ("ks_base", "ks_base_log"),
    "ks_level": ("ks_level",),
}
_NOT_MODELLED = {
    "sparse": "a sparse secret is not modelled: ORPHEUS audits uniform binary secrets",
    "block": "a block-binary secret is not modelled: ORPHEUS audits uniform binary secrets",
    "least_digit": "this secret is not binary: ORPHEUS audits uniform binary secrets",
    "greatest_digit": "this secret is not binary: ORPHEUS audits uniform binary secrets",
    "drift": "the drift technique is not modelled",
    "other_gadget": "circuit bootstrapping and packing keys are not modelled in such a file",
}
#: The values at which those fields describe what is modelled.
_NEUTRAL = {"block": 1, "least_digit": 0, "greatest_digit": 1}
_BINARY = "binary|uniformbinary|binaryuniform|uniformmod2"
_DRIFT = "drift|drifttechnique|drifttechniquenoisereduction"
_LARGEST_P = 1 << 16


@dataclass(frozen=True)
class Hints:
    """What the user says of a file beyond its text. A hint wins over the file."""

    p: int | None = None
    norm: float | None = None
    sigma: SigmaUnit | None = None
    modulus_switch: str | None = None
    #: The declaration of a pattern that does not ship with ORPHEUS.
    pattern: str | Path | Pattern | None = None
    #: The names of what the user vouches for, where the audit cannot judge it.
    ignore: tuple[str, ...] = ()

    def ignores(self, *names: str) -> bool:
        """In any case and punctuation. A section's name stands for everything in it."""
        known = {squeezed(part) for name in names for part in (name, *name.split("."))}
        return any(squeezed(name) in known for name in self.ignore)


def interpret(record: Record, hints: Hints) -> StatedSet:
    _refuse_the_unmodelled(record, hints)
    if "secret" not in record.cells:
        record.assumptions.append("secrets are uniform binary")
    patterns = {"cjp|tfhe|cggi|pbs|kspbs|shortint": "cjp", "gate|gates|boolean": "gate"}
    pattern = values.choice(record, "pattern", patterns, "TFHE's cjp and boolean gates") or "cjp"
    _settle_t(record)
    _ask_for_missing(record, needs_p=pattern == "cjp" and hints.p is None)

    parameters = _parameter_set(record, pattern, hints)
    failures = [
        values.log2_probability(record, f) for f in ("perr", "log2_perr") if f in record.cells
    ]
    security = None
    if "security" in record.cells:
        level = values.number(record, "security")
        security = level.log2 if level.is_power else level.value
    return StatedSet(
        name=record.name,
        place=record.place,
        parameters=parameters,
        claimed_log2_perr=min(failures, default=None),
        claimed_security=security,
        assumptions=tuple(record.assumptions),
        unjudged=tuple(unread(record.place, cell) for cell in record.unread),
    )


def unread(place: str, cell: Cell) -> Unjudged:
    name = shown(cell.label) or "unnamed"
    return Unjudged(name, f"{place}: {cell} is not read, and may bear on security or failure")


def _refuse_the_unmodelled(record: Record, hints: Hints) -> None:
    found = list(record.unmodelled)
    for field, reason in _NOT_MODELLED.items():
        cell = record.cells.pop(field, None)
        if cell and [x.value for x in readings(cell.value)] != [_NEUTRAL.get(field)]:
            found.append((cell, f"{cell}: {reason}"))
    secret = record.cells.get("secret")
    if secret and squeezed(str(secret.value)) not in _BINARY.split("|"):
        found.append((secret, f"{secret} is not modelled: ORPHEUS audits uniform binary secrets"))
    for cell, reason in found:
        if not hints.ignores(cell.label):
            raise record.refusal(f"{reason}. {lifting(shown(cell.label))} audits the rest")
        record.assumptions.append(f"{cell} is ignored, as asked")


def _parameter_set(record: Record, pattern: str, hints: Hints) -> ParameterSet:
    log2_q = values.exponent(record, "q", "log2_q", 8, 128)
    if log2_q is None:
        log2_q = 32 if pattern == "gate" else 64
        record.assumptions.append(f"q = 2^{log2_q}, as no modulus is given")
    if log2_q not in (32, 64):
        raise record.refusal(f"q = 2^{log2_q} is not modelled: ORPHEUS audits 2^32 and 2^64")
    ks_log2_q = values.exponent(record, "ks_q", "log2_ks_q", 8, log2_q) or log2_q
    noise = {
        "ks": read_noise(record, "lwe", ks_log2_q, hints.sigma),
        "pbs": read_noise(record, "glwe", log2_q, hints.sigma),
    }
    shape: dict[str, int | str] = {
        "n": values.integer(record, "n", 16, 1 << 16),
        "k": values.integer(record, "k", 1, 64),
        "N": 1 << (values.exponent(record, "N", "log2_N", 4, 17) or 0),
        **_gadget(record, "pbs"),
        **_gadget(record, "ks"),
    }
    switch = _modulus_switch(record, hints)
    grouping = values.integer(record, "grouping", 1, 4) if "grouping" in record.cells else 1
    arguments: dict[str, Argument] = {"key_order": _key_order(record)}
    if pattern == "cjp":
        arguments |= _encoding(record, hints)
        arguments["log2_q"] = log2_q
        if grouping > 1:
            arguments["threads"] = 2
            record.assumptions.append("two threads for the multi-bit rotation; only times change")
        shape |= {"modulus_switch": switch, "grouping": grouping, "keyswitch_bits": log2_q}
        if ks_log2_q < log2_q:
            if log2_q != 64 or ks_log2_q > 32:
                raise record.refusal(
                    f"a keyswitch from q = 2^{log2_q} to 2^{ks_log2_q} is not modelled: "
                    "KS32 goes from 2^64 to at most 2^32"
                )
            shape["keyswitch_bits"], arguments["ks32_log2_q"] = 32, ks_log2_q
    elif (hints.p, hints.norm, switch, grouping) != (None, None, "standard", 1):
        raise record.refusal(
            "boolean gates have their own p and norm, the standard switch and no multi-bit rotation"
        )
    try:
        return ParameterSet(bundled_pattern(pattern), arguments, shape, noise)
    except InputError as error:
        raise record.refusal(str(error)) from error


def _settle_t(record: Record) -> None:
    """`t` is the keyswitch's level count in some papers and the plaintext modulus in others."""
    if cell := record.cells.pop("t", None):
        if "ks_level" not in record.cells:
            field, meaning = "ks_level", "the keyswitch's level count"
        elif "p" not in record.cells:
            field, meaning = "p", "the plaintext modulus"
        else:
            record.unread.append(cell)
            return
        record.cells[field] = cell
        record.assumptions.append(f"{cell} is {meaning}")


def _ask_for_missing(record: Record, needs_p: bool) -> None:
    missing = [name for name, fields in _REQUIRED.items() if not record.cells.keys() & fields]
    missing += [f"sigma_{side}" for side in ("lwe", "glwe") if not is_given(record, side)]
    if needs_p and not record.cells.keys() & {
        "p",
        "log2_p",
        "message_modulus",
        "log2_message_modulus",
    }:
        missing.append("p (the plaintext modulus, which --p can give too)")
    if missing:
        unread = [note for note in record.assumptions if note.startswith("not read")]
        raise record.refusal("; ".join([f"give a value for {', '.join(missing)}", *unread]))


def _gadget(record: Record, key: str) -> dict[str, int]:
    base_log = values.exponent(record, f"{key}_base", f"{key}_base_log", 1, 63) or 0
    level = values.integer(record, f"{key}_level", 1, 64)
    base = record.cells.get(f"{key}_base")
    if base and base_log <= 5 and not values.number(record, f"{key}_base").is_power:
        record.assumptions.append(f"{base} is the base 2^{base_log}, not its logarithm")
    return {f"{key}_base_log": base_log, f"{key}_level": level}


def _modulus_switch(record: Record, hints: Hints) -> str:
    meanings = {
        "standard|plain|classic|none": "standard",
        "centered|centred|centeredmean|centeredmeannoisereduction|meancompensation": "centered",
        _DRIFT: "drift",
    }
    switch = values.choice(record, "modulus_switch", meanings, "standard and centered switches")
    if hints.modulus_switch:
        record.assumptions.append(f"the {hints.modulus_switch} modulus switch, as asked")
        return hints.modulus_switch
    if switch == "drift":
        raise record.refusal(
            "the drift technique (DriftTechniqueNoiseReduction) is not modelled: "
            "--modulus-switch standard or centered audits the same numbers without it"
        )
    if switch is None:
        record.assumptions.append("the standard modulus switch, as none is named")
    return switch or "standard"


def _key_order(record: Record) -> str:
    meanings = {
        "big|kspbs|keyswitchbootstrap|keyswitchblindrotate|orderkeyswitchblindrotate": "big",
        "small|pbsks|bootstrapkeyswitch|blindrotatekeyswitch|orderblindrotatekeyswitch": "small",
    }
    order = values.choice(record, "key_order", meanings, "the key orders big and small")
    if order is None:
        record.assumptions.append("ciphertexts rest under the GLWE key: keyswitch, then bootstrap")
    return order or "big"


def _encoding(record: Record, hints: Hints) -> dict[str, float]:
    message, carry = (_modulus(record, f"{part}_modulus") for part in ("message", "carry"))
    p = _modulus(record, "p")
    if message and carry and p and p != message * carry:
        raise record.refusal(f"p = {p} is not message_modulus · carry_modulus = {message * carry}")
    if p is None and message:
        p = message * (carry or 1)
        if carry is None:
            record.assumptions.append(f"p = {p}: there is no carry, as none is given")
    if hints.p is not None and p not in (None, hints.p):
        record.assumptions.append(f"p = {hints.p}, as asked, instead of the file's {p}")
        message = None
    p = hints.p or p or 0
    if not 2 <= p <= _LARGEST_P or message == 1 or p % (message or 1):
        raise record.refusal(
            f"p = {p} must be from 2 to {_LARGEST_P}, and a multiple of a message modulus over 1"
        )
    if "message_modulus" not in record.cells:
        padding = "with a padding bit" if p % 2 == 0 else "odd, with no padding bit"
        record.assumptions.append(f"p = {p} is the plaintext modulus, {padding}")
    encoding = {"p": p, "norm": _norm(record, hints, p, message)}
    return encoding | {"message_modulus": message} if message else encoding


def _modulus(record: Record, field: str) -> int | None:
    found = {values.integer(record, field, 1, _LARGEST_P)} if field in record.cells else set()
    if f"log2_{field}" in record.cells:
        found.add(1 << values.integer(record, f"log2_{field}", 0, 16))
    if len(found) > 1:
        raise record.refusal(f"{record.cells[field]} contradicts {record.cells[f'log2_{field}']}")
    return found.pop() if found else None


def _norm(record: Record, hints: Hints, p: int, message: int | None) -> float:
    if hints.norm is not None:
        record.assumptions.append(f"norm = {hints.norm:g}, as asked")
        return hints.norm
    if "norm" in record.cells:
        norm = values.number(record, "norm").value
    elif "log2_norm" in record.cells:
        norm = math.exp2(min(values.logarithm(record, "log2_norm"), 64))
    else:
        norm = (p - 1) // (message - 1) if message else 1
        reason = "shortint's for this message and carry" if message else "pass --norm for another"
        record.assumptions.append(f"norm = {norm} before each bootstrap ({reason})")
    if not 1 <= norm <= 2**32:
        raise record.refusal(f"the norm must be from 1 to 2^32, not {norm:g}")
    return norm
