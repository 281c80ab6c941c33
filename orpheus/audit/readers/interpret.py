"""From a record to a whole parameter set, noting every assumption on the way."""

import math
from typing import cast

from orpheus.audit.readers import values
from orpheus.audit.readers.ambiguous import disambiguated
from orpheus.audit.readers.claims import with_claims
from orpheus.audit.readers.conventions import GATE_NORM, library_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.noise import read_noise
from orpheus.audit.readers.record import Record, shown
from orpheus.audit.readers.secrets import read_secret
from orpheus.audit.stated import OTHER_LIBRARIES, StatedSet, ignore_options
from orpheus.circuit import ParameterSet
from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameters import BINARY

_REQUIRED = {
    "n (the LWE dimension)": "n",
    "k (the GLWE dimension)": "k",
    "N (the polynomial size)": "N",
    "pbs_base_log": "pbs_base",
    "pbs_level": "pbs_level",
    "ks_base_log": "ks_base",
    "ks_level": "ks_level",
    "sigma_lwe": "lwe_sigma",
    "sigma_glwe": "glwe_sigma",
}
_PATTERNS = {"cjp|tfhe|cggi|pbs|kspbs|shortint": "cjp", "gate|gates|boolean": "gate"}
_ROWS = {"scaled": "scaled", "everymultiple": "every_multiple"}
_DIGITS = {"rounded": "rounded", "truncated": "truncated"}
_DRIFT = "drift|drifttechnique|drifttechniquenoisereduction"
MAX_P = 1 << 16


def interpret(written: Record, hints: Hints) -> StatedSet:
    """Refuses a record that has no failure formula."""
    record = disambiguated(written, hints)
    _refuse_the_unmodelled(record, hints)
    pattern = values.choice(record, "pattern", _PATTERNS, "TFHE's cjp and boolean gates") or "cjp"
    _ask_for_missing(record, needs_p=pattern == "cjp" and hints.p is None)
    return with_claims(record, _parameter_set(record, pattern, hints))


def _refuse_the_unmodelled(record: Record, hints: Hints) -> None:
    if (library := library_of(record)) and library.no_formula:
        raise record.refusal(library.no_formula)
    for cell, reason in record.unmodelled:
        if not hints.ignores(cell.label):
            raise record.refusal(f"{reason}. {ignore_options(shown(cell.label))} audits the rest")
        record.assumptions.append(f"{cell} is ignored, as asked")


def _parameter_set(record: Record, pattern: str, hints: Hints) -> ParameterSet:
    (log2_q, is_power), (ks_log2_q, is_ks_power) = (_log2_modulus(record, x) for x in ("q", "ks_q"))
    if log2_q is None:
        log2_q = 32 if pattern == "gate" else 64
        record.assumptions.append(f"q = 2^{log2_q}, as no modulus is given")
    if log2_q > 64:
        raise record.refusal(f"q = 2^{log2_q} is not modelled: the formulas go up to 2^64")
    ks_log2_q = ks_log2_q or log2_q
    if ks_log2_q > log2_q:
        raise record.refusal("an LWE key with a larger modulus than the GLWE key's is not modelled")
    noise = {
        "ks": read_noise(record, "lwe", ks_log2_q, hints.sigma),
        "pbs": read_noise(record, "glwe", log2_q, hints.sigma),
    }
    secrets = read_secret(record, "lwe", noise["ks"]), read_secret(record, "glwe", noise["pbs"])
    shape: dict[str, int | str] = {
        "n": values.integer(record, "n", 16, 1 << 16),
        "k": values.integer(record, "k", 1, 64),
        "N": 1 << (values.exponent(record, "N", "log2_N", 4, 17) or 0),
        **_gadget(record, "pbs"),
        **_gadget(record, "ks"),
    }
    switch = _modulus_switch(record, hints)
    grouping = values.integer(record, "grouping", 1, 4) if "grouping" in record.cells else 1
    rows = values.choice(record, "keyswitch_rows", _ROWS, "scaled and every_multiple") or "scaled"
    digits = values.choice(record, "rotation_digits", _DIGITS, "rounded and truncated") or "rounded"
    arguments: dict[str, Argument] = {"key_order": _key_order(record, hints)}
    if pattern == "cjp":
        arguments |= _encoding(record, hints)
    elif (hints.p, hints.norm, switch, grouping) != (None, None, "standard", 1):
        raise record.refusal(
            "boolean gates have their own p and norm, the standard switch and no multi-bit rotation"
        )

    # tfhe-rs has binary secrets on a word of 32 or 64 bits, and KS32 for the big key alone.
    is_ks32 = log2_q == 64 and ks_log2_q <= 32 and arguments["key_order"] == "big"
    has_its_moduli = log2_q in ((32,) if pattern == "gate" else (32, 64))
    has_its_moduli &= is_power and is_ks_power and (ks_log2_q == log2_q or is_ks32)
    if not has_its_moduli or (rows, digits, *secrets) != ("scaled", "rounded", BINARY, BINARY):
        if (switch, grouping) != ("standard", 1):
            raise record.refusal(
                "the centered switch and multi-bit rotations are modelled only as tfhe-rs has "
                "them: binary secrets, q = 2^32 or 2^64, and KS32 from 2^64 to at most 2^32"
            )
        arguments.pop("message_modulus", None)
        arguments |= {"p": 2, "norm": GATE_NORM} if pattern == "gate" else {}
        arguments |= {"log2_q": log2_q, "lwe_log2_q": ks_log2_q, "keyswitch_rows": rows}
        arguments |= {"lwe_secret": secrets[0].name, "glwe_secret": secrets[1].name}
        arguments["rotation_digits"], pattern = digits, OTHER_LIBRARIES
    elif pattern == "cjp":
        arguments["log2_q"] = log2_q
        shape |= {"modulus_switch": switch, "grouping": grouping, "keyswitch_bits": log2_q}
        if grouping > 1:
            arguments["threads"] = 2
            record.assumptions.append("two threads for the multi-bit rotation; only times change")
        if is_ks32:
            shape["keyswitch_bits"], arguments["ks32_log2_q"] = 32, ks_log2_q
    try:
        return ParameterSet(bundled_pattern(pattern), arguments, shape, noise)
    except InputError as error:
        raise record.refusal(str(error)) from error


def _log2_modulus(record: Record, field: str) -> tuple[int | None, bool]:
    """Also whether it is a power of two, which the logarithm of 2^64 − 59 does not tell."""
    try:
        return values.exponent(record, field, f"log2_{field}", 8, 128), True
    except InputError:
        # The general pattern takes any real number for it.
        return cast(int, values.log2_modulus(record, field)), False


def _ask_for_missing(record: Record, needs_p: bool) -> None:
    missing = [name for name, quantity in _REQUIRED.items() if not record.gives(quantity)]
    if needs_p and not record.gives("p", "message_modulus"):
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


def _key_order(record: Record, hints: Hints) -> str:
    if hints.key_order:
        record.assumptions.append(f"ciphertexts rest under the {hints.key_order} key, as asked")
        return hints.key_order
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
    if not 2 <= p <= MAX_P or message == 1 or p % (message or 1):
        raise record.refusal(
            f"p = {p} must be from 2 to {MAX_P}, and a multiple of a message modulus over 1"
        )
    if "message_modulus" not in record.cells:
        padding = "with a padding bit" if p % 2 == 0 else "odd, with no padding bit"
        record.assumptions.append(f"p = {p} is the plaintext modulus, {padding}")
    encoding = {"p": p, "norm": _norm(record, hints, p, message)}
    return encoding | {"message_modulus": message} if message else encoding


def _modulus(record: Record, field: str) -> int | None:
    found = {values.integer(record, field, 1, MAX_P)} if field in record.cells else set()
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
        reason = "shortint's for this message and carry" if message else "as none is given"
        record.assumptions.append(f"norm = {norm} before each bootstrap ({reason})")
    if not 1 <= norm <= 2**32:
        raise record.refusal(f"the norm must be from 1 to 2^32, not {norm:g}")
    return norm
