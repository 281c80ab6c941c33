"""Security without a failure probability: a lone LWE instance, or a set that has no formula."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from orpheus.audit.readers import values
from orpheus.audit.readers.ambiguous import disambiguated
from orpheus.audit.readers.claims import with_claims
from orpheus.audit.readers.conventions import library_of
from orpheus.audit.readers.fields import GADGET_QUANTITIES
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.interpret import interpret
from orpheus.audit.readers.noise import SigmaUnit, read_noise
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.record import Record, shown
from orpheus.audit.readers.secrets import read_secret
from orpheus.audit.stated import KEYS_ALONE, StatedSet, Unjudged
from orpheus.circuit import Circuit, ParameterSet, Pattern
from orpheus.errors import InputError
from orpheus.parameters import Distribution, Key, Secret

#: Each side's key, under the name that the patterns give it.
_KEYS = {"lwe": "ks", "glwe": "pbs", "pfks": "pfks"}
_MAX_DIMENSION = 1 << 24
#: A lone instance's bare σ up to this is absolute, as the estimator's users write it.
_NARROW_SIGMA = 8


def set_or_keys(written: Record, hints: Hints) -> StatedSet:
    """The whole set if it has a failure formula, and else its keys."""
    record = disambiguated(written, hints)
    has_lwe, has_ring = record.gives("n", "lwe_sigma"), record.gives("N", "glwe_sigma")
    if has_lwe != has_ring and not record.gives(*GADGET_QUANTITIES):
        return _lone(record, "lwe" if has_lwe else "glwe", hints)
    try:
        return interpret(written, hints)
    except InputError as refusal:
        try:
            sides = [side for side in _KEYS if side != "pfks" or record.gives("pfks_sigma")]
            keys = {_KEYS[side]: _key(record, side, hints.sigma) for side in sides}
        except InputError:
            # The first refusal lists all that is missing, and the second may not.
            is_whole = all(map(record.gives, ("n", "k", "N", "lwe_sigma", "glwe_sigma")))
            if is_whole or record.unmodelled or getattr(library_of(record), "no_formula", None):
                raise
            raise refusal from None
        why = str(refusal).removeprefix(f"{record.place}: ")
    stated = with_claims(record, declared(keys))
    reason = f"{record.place}: the failure probability of {record.name} is not judged: {why}"
    left = Unjudged(record.name, reason, tuple(shown(cell.label) for cell, _ in record.unmodelled))
    return replace(stated, no_formula=f"{record.place}: {why}", unjudged=(left, *stated.unjudged))


def _lone(record: Record, side: str, hints: Hints) -> StatedSet:
    unit, bare = hints.sigma, record.cells.get(f"{side}_sigma")
    if unit is None and bare and any(1 <= x.value <= _NARROW_SIGMA for x in readings(bare.value)):
        unit = SigmaUnit.absolute
        record.assumptions.append(f"{bare} is absolute, and no logarithm")
    stated = with_claims(record, declared({side: _key(record, side, unit)}))
    why = f"{record.place}: {record.name} is one key, and no whole parameter set"
    if stated.claimed_log2_perr is not None:
        left = Unjudged(record.name, f"{why}, so its failure claim is not judged")
        stated = replace(stated, unjudged=(*stated.unjudged, left))
    return replace(stated, no_formula=why)


def _key(record: Record, side: str, unit: SigmaUnit | None) -> tuple[Secret, Distribution]:
    needed = ["n", "lwe_sigma"] if side == "lwe" else ["N", f"{side}_sigma"]
    if side != "lwe" and record.gives("n"):
        needed.append("k")
    if missing := [name for name in needed if not record.gives(name)]:
        raise record.refusal(f"give a value for {', '.join(missing)}")
    log2_q = values.log2_modulus(record, "ks_q") if side == "lwe" else None
    log2_q = log2_q or values.log2_modulus(record, "q")
    if log2_q is None:
        is_gate = "pattern" in record.cells and "gate" in values.word(record, "pattern")
        log2_q = 32 if is_gate else 64
        record.assumptions.append(f"q = 2^{log2_q}, as no modulus is given")
    # No formula reads these keys, so their modulus need not be a power of two.
    noise = read_noise(record, side, cast(int, log2_q), unit)
    if side == "lwe":
        dimension, degree = values.integer(record, "n", 1, _MAX_DIMENSION), 1
    elif "N" in record.cells and not record.gives("n", "k") and not _is_a_degree(record):
        # No ring has such a degree, so it is plain LWE's dimension in a capital.
        dimension, degree = values.integer(record, "N", 1, _MAX_DIMENSION), 1
    else:
        degree = 1 << (values.exponent(record, "N", "log2_N", 1, 20) or 0)
        dimension = degree * (values.integer(record, "k", 1, 1024) if record.gives("k") else 1)
    owner = "lwe" if side == "lwe" else "glwe"
    return Secret(owner, dimension, degree, distribution=read_secret(record, owner, noise)), noise


def _is_a_degree(record: Record) -> bool:
    return any(number.log2 % 1 == 0 for number in readings(record.cells["N"].value))


def declared(keys: Mapping[str, tuple[Secret, Distribution]]) -> ParameterSet:
    """A set that has these keys, and no step."""

    def declare(c: Circuit) -> None:
        for name, (secret, noise) in keys.items():
            c.key(Key, name, secret, noise.log2_q, size_bytes=0)

    noises = {name: noise for name, (_, noise) in keys.items()}
    return ParameterSet(Pattern(KEYS_ALONE, declare), {}, {}, noises)
