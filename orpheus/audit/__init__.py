"""Is this set secure, how often does it fail, and why?"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orpheus.assessment import assess
from orpheus.audit.causes import claimed_failure, close_calls, missed_claims
from orpheus.audit.mend import fastest_mend
from orpheus.audit.readers import Hints, read_sets
from orpheus.audit.readers.noise import SigmaUnit
from orpheus.audit.stated import StatedSet
from orpheus.audit.verdict import Audit, SetAudit
from orpheus.circuit import Pattern
from orpheus.circuit.graph import unbounded_warnings
from orpheus.cost import CostModel, load_cost_model
from orpheus.errors import InputError, OrpheusError
from orpheus.libraries import load_library
from orpheus.parameters import parse_perr
from orpheus.progress import Progress
from orpheus.security import SecurityLevel
from orpheus.security.levels import DEFAULT_BITS

__all__ = ["Audit", "SetAudit", "audit"]

#: A mend is a whole search, so a long table gets one for its first failing sets only.
MOST_MENDS = 12
#: The stricter failure formula is mentioned once it differs from the plain one by this much.
_NOTABLE_BITS = 0.5


def audit(
    source: str | Path,
    *,
    p: int | None = None,
    norm: float | None = None,
    perr: str | float | None = None,
    security: str | float | None = None,
    sigma: str | None = None,
    modulus_switch: str | None = None,
    pattern: str | Path | Pattern | None = None,
    machine: str = "reference",
    mend: bool = True,
    measure: bool = False,
    n_tests: int | None = None,
    seed: int | None = None,
    announce: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Audit:
    """Judge every set in a file, or the set of that name in tfhe-rs, against its claims.

    `p`, `norm`, `modulus_switch` and the claims `perr` and `security` replace the file's. `sigma`
    ("absolute", "fraction" or "log2") is the unit of a σ whose name gives none. `pattern` declares
    a pattern that does not ship with ORPHEUS. A missed claim is not an error: see `Audit.holds`.
    """
    if sigma not in (None, *SigmaUnit):
        raise InputError(f"sigma is {', '.join(SigmaUnit)} or None, not {sigma!r}")
    if norm is not None and not 1 <= norm <= 2**32:
        raise InputError(f"the norm must be from 1 to 2^32, not {norm:g}")
    hints = Hints(p, norm, SigmaUnit(sigma) if sigma else None, modulus_switch, pattern)
    stated = [_with_claims(each, perr, security) for each in read_sets(source, hints)]
    names = {each.parameters.pattern.name for each in stated}
    models = {name: load_cost_model("tfhe-rs", machine, name) for name in names}
    version = load_library("tfhe-rs").version
    priced = {name: (model, model.doubts(version)) for name, model in models.items()}
    sets = [_judged(each, *priced[each.parameters.pattern.name]) for each in stated]
    if measure:
        sets = _measured(sets, n_tests, seed, announce, progress)
    failing = [number for number, each in enumerate(sets) if mend and not each.holds]
    for rank, number in enumerate(failing):
        sets[number] = _mended(sets[number], machine, is_searched=rank < MOST_MENDS)
    return Audit(sets)


def _with_claims(
    stated: StatedSet, perr: str | float | None, security: str | float | None
) -> StatedSet:
    assumptions = list(stated.assumptions)
    if perr is not None:
        stated = replace(stated, claimed_log2_perr=parse_perr(perr))
    if security is not None:
        stated = replace(stated, claimed_security=SecurityLevel.parse(security).bits)
    claim = stated.claimed_security
    if claim is None:
        assumptions.append(f"the security claim is {DEFAULT_BITS} bits, as none is given")
        claim = DEFAULT_BITS
    if claim != "tfhe-rs" and not 1 <= claim < math.inf:
        raise InputError(f"{stated.place}: a security claim is a number of bits, not {claim:g}")
    if stated.claimed_log2_perr is not None and stated.claimed_log2_perr >= 0:
        raise InputError(f"{stated.place}: log2 of a failure probability must be negative")
    return replace(stated, claimed_security=claim, assumptions=tuple(assumptions))


def _judged(stated: StatedSet, model: CostModel, doubts: list[str]) -> SetAudit:
    try:
        assessment = assess(stated.parameters, plain=stated.plain)
    except InputError as error:
        raise InputError(f"{stated.place}: {error}") from error
    notes = [*unbounded_warnings(stated.parameters.circuit), *close_calls(stated, assessment)]
    failure = claimed_failure(stated, assessment)
    if failure is not None and stated.claimed_log2_perr is None:
        notes.append("no failure probability is claimed, so none is checked: give one with --perr")
    if failure is not None and stated.plain:
        strict = claimed_failure(stated, assess(stated.parameters)) or 0.0
        if strict > failure + _NOTABLE_BITS:
            notes.append(
                f"it fails at 2^{strict:.1f} once the table's whole coefficients, the switch's "
                "offset and the key's weight are counted; claims leave those out"
            )
    predicted_ms = None
    # A model that never timed one of this set's steps has no time to give; the verdict needs none.
    with suppress(InputError):
        predicted_ms = model.predicted_ms(stated.parameters)
        notes += [*doubts, *model.caveats(stated.parameters)]
    causes = list(missed_claims(stated, assessment))
    return SetAudit(stated, assessment, causes, notes, predicted_ms)


def _measured(
    sets: list[SetAudit],
    n_tests: int | None,
    seed: int | None,
    announce: Callable[[str], None],
    progress: Progress,
) -> list[SetAudit]:
    from orpheus.measure.retest import refuse_if_too_large, retest

    # Every key size is checked before any set is run, so that a refusal wastes no measurement.
    for each in sets:
        try:
            refuse_if_too_large(each.stated.parameters.key_bytes)
        except InputError as error:
            raise InputError(f"{each.stated.place}: {error}") from error
    results = []
    for each in sets:
        stated = each.stated
        announce(f"measuring {stated.name}")
        run = retest(
            stated.parameters,
            stated.claimed_log2_perr,
            per=stated.per,
            plain=stated.plain,
            n_tests=n_tests,
            seed=seed,
            announce=announce,
            progress=progress,
        )
        causes = [*each.causes, *(f"measured: {fault}" for fault in run.contradictions)]
        results.append(replace(each, measured=run, causes=causes))
    return results


def _mended(result: SetAudit, machine: str, is_searched: bool) -> SetAudit:
    reason = f"only the first {MOST_MENDS} failing sets of a file get one"
    if is_searched:
        try:
            return replace(result, mend=fastest_mend(result.stated, result.assessment, machine))
        except OrpheusError as error:
            reason = str(error)
    return replace(result, notes=[*result.notes, f"no other set is offered: {reason}"])
