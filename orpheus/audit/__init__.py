"""Is this set secure, how often does it fail, and why?"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orpheus.assessment import Assessment, assess, assess_probe
from orpheus.audit.causes import (
    claimed_failure,
    close_calls,
    missed_claims,
    missed_loose_claims,
    ring_losses,
    unjudged_keys,
)
from orpheus.audit.questions import questions, same_verdict
from orpheus.audit.readers import Hints, read_file
from orpheus.audit.readers.hints import KeyOrder
from orpheus.audit.readers.noise import SigmaUnit
from orpheus.audit.readers.record import Findings
from orpheus.audit.readers.tfhe_release import asked_release
from orpheus.audit.replacement import fastest_replacement
from orpheus.audit.stated import DEFAULT_LOG2_PERR, StatedSet, Unjudged
from orpheus.audit.verdict import Audit, SetAudit
from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.bounds import unbounded_nodes, unbounded_warnings
from orpheus.cost import CostModel, load_cost_model
from orpheus.errors import InputError, OrpheusError
from orpheus.libraries import BUILT_IN, load_library, made_for, measured_on
from orpheus.parameters import parse_perr
from orpheus.progress import Progress
from orpheus.security import SecurityLevel
from orpheus.security.levels import DEFAULT_BITS, Level
from orpheus.security.sampler import SEED_BITS, seed_warnings

__all__ = ["Audit", "SetAudit", "Unjudged", "audit"]

#: Each replacement takes a whole search, so only the first failing sets of a file get one.
MAX_REPLACEMENTS = 12
#: The stricter failure formula is mentioned once it differs from the plain one by this much.
_NOTABLE_BITS = 0.5
#: A claim this far over the seeds' length is a margin for better attacks. A higher one is a level.
_MAX_MARGIN_BITS = 16
_NO_LIBRARY = "no library here runs this kind of set"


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
    ignore: Sequence[str] = (),
    key_order: str | None = None,
    tfhe_version: str | None = None,
    exclude: Sequence[str] = (),
    log2_q: int | None = None,
) -> Audit:
    """Judge every set in a file or a source tree, or a library's set by name, against its claims.

    `p`, `norm`, `modulus_switch`, `key_order` ("big" or "small") and the claims `perr` and
    `security` replace the file's. `log2_q` serves the sets that give no modulus.
    `sigma` ("absolute", "fraction" or "log2") is the unit of a σ whose name gives none.
    `tfhe_version` is the release whose constants are named. `exclude` are patterns for a tree's
    files that are not read. `pattern` declares a pattern that does not ship with ORPHEUS.
    `mend=False` skips the search for a set to replace one that fails.

    A missed claim is not an error: see `Audit.holds`. Nor does it hold if its verdict depends on a
    missing field, or if something was not judged and `ignore` does not name it.
    """
    if key_order not in (None, *KeyOrder):
        raise InputError(f"key_order is {', '.join(KeyOrder)} or None, not {key_order!r}")
    asked_release(tfhe_version)
    if sigma not in (None, *SigmaUnit):
        raise InputError(f"sigma is {', '.join(SigmaUnit)} or None, not {sigma!r}")
    if norm is not None and not 1 <= norm <= 2**32:
        raise InputError(f"the norm must be from 1 to 2^32, not {norm:g}")
    if log2_q is not None and not 8 <= log2_q <= 128:
        raise InputError(f"log2 q must be from 8 to 128, not {log2_q}")
    ignored, excluded = ((x,) if isinstance(x, str) else tuple(x) for x in (ignore, exclude))
    unit = SigmaUnit(sigma) if sigma else None
    hints = Hints(
        p, norm, unit, modulus_switch, pattern, ignored, key_order, tfhe_version, excluded, log2_q
    )
    stated, left = read_file(source, hints)
    kinds = {_kind(each) for each in stated}
    priced = {kind: _cost_model(*kind, machine) for kind in kinds}
    claims = None if perr is None else parse_perr(perr), _level(security)
    sets, found = [], Findings(left=left)
    for each in stated:
        with found.reading(each.name):
            sets.append(_judged(_with_claims(each, *claims), *priced[_kind(each)]))
    if not sets:
        raise InputError(left[-1].reason)
    if perr is not None and not any(x.unjudged or x.assessment.critical_probes for x in sets):
        left.append(Unjudged("perr", f"{source} has no step that can fail: leave out --perr"))
    if measure:
        sets = _measured(sets, n_tests, seed, announce, progress)
    failing = [
        number
        for number, each in enumerate(sets)
        if mend and each.causes and each.stated.has_library
    ]
    for rank, number in enumerate(failing):
        sets[number] = _with_replacement(sets[number], machine, is_searched=rank < MAX_REPLACEMENTS)
    return _without_ignored(Audit(sets, left), hints)


def _without_ignored(whole: Audit, hints: Hints) -> Audit:
    ignorable = (each for each in whole.unjudged if not each.is_question)
    ignored = [each for each in ignorable if hints.ignores(each.name, *each.aliases)]
    lifted = set(ignored)

    def kept(items: list[Unjudged]) -> list[Unjudged]:
        return [each for each in items if each not in lifted]

    sets = [replace(each, unjudged=kept(each.unjudged)) for each in whole.sets]
    return Audit(sets, kept(whole.left), ignored)


def _level(security: str | float | None) -> Level | None:
    return None if security is None else SecurityLevel.parse(security).bits


def _with_claims(stated: StatedSet, log2_perr: float | None, security: Level | None) -> StatedSet:
    """The user's claims replace the file's, those in its comments too."""
    assumptions, loose = list(stated.assumptions), stated.loose_claims
    if stated.worst_use and (log2_perr is not None or stated.claimed_log2_perr is None):
        stated = replace(stated, parameters=stated.worst_use)
    elif stated.worst_use:
        assumptions.append(
            "a gate's inputs are independent, as its claim assumes: --perr judges any inputs"
        )
    if log2_perr is not None:
        loose = tuple(replace(claim, log2_perr=None) for claim in loose)
        stated = replace(stated, claimed_log2_perr=log2_perr, loose_claims=loose)
    if security is not None:
        loose = tuple(replace(claim, security=None) for claim in loose)
        stated = replace(stated, claimed_security=security, loose_claims=loose)
    claim = stated.claimed_security
    if claim is None:
        assumptions.append(f"the security claim is {DEFAULT_BITS} bits, as none is given")
        claim = DEFAULT_BITS
    if claim != "tfhe-rs" and not 1 <= claim < math.inf:
        raise InputError(f"{stated.place}: a security claim is a number of bits, not {claim:g}")
    if stated.claimed_log2_perr is not None and stated.claimed_log2_perr >= 0:
        raise InputError(f"{stated.place}: log2 of a failure probability must be negative")
    if stated.claimed_log2_perr is None and _can_fail(stated):
        assumptions.append(f"the failure claim is 2^{DEFAULT_LOG2_PERR}, as none is given")
        stated = replace(stated, claimed_log2_perr=DEFAULT_LOG2_PERR, is_claim_assumed=True)
    assumptions += seed_warnings(claim)
    if stated.is_tfhe_struct and claim != "tfhe-rs" and claim > SEED_BITS + _MAX_MARGIN_BITS:
        beyond = Unjudged("seeds", f"{stated.place}: {seed_warnings(claim)[0]}")
        stated = replace(stated, unjudged=(*stated.unjudged, beyond))
    return replace(stated, claimed_security=claim, assumptions=tuple(assumptions))


def _can_fail(stated: StatedSet) -> bool:
    return any(probe.margin is not None for probe in stated.parameters.circuit.probes.values())


def _kind(stated: StatedSet) -> tuple[str, str]:
    if not stated.has_library:
        return BUILT_IN, "cjp"
    return made_for(stated.parameters), stated.parameters.pattern.name


def _cost_model(library: str, pattern: str, machine: str) -> tuple[CostModel, list[str]]:
    """The cost model and its warnings. It only gives times, so tfhe-rs's may stand in."""
    try:
        model = load_cost_model(library, machine, pattern)
    except InputError:
        model = load_cost_model(BUILT_IN, machine, pattern)
    stand_in = [] if model.library == library else [f"the time is {BUILT_IN}'s, not {library}'s"]
    return model, [*stand_in, *model.doubts(load_library(model.library).version)]


def _judged(stated: StatedSet, model: CostModel, doubts: list[str]) -> SetAudit:
    try:
        assessment = assess(stated.parameters, plain=stated.plain, ceilings=True)
        asked = list(questions(stated))
    except InputError as error:
        raise InputError(f"{stated.place}: {error}") from error
    circuit = stated.parameters.circuit
    unbounded = zip(unbounded_nodes(circuit), unbounded_warnings(circuit), strict=True)
    unjudged = [
        *asked,
        *stated.unjudged,
        *unjudged_keys(stated, assessment),
        *missed_loose_claims(stated, assessment),
    ]
    unjudged += [Unjudged(node.name, f"{stated.place}: {why}") for node, why in unbounded]
    notes = [*stated.notes, *close_calls(stated, assessment), *ring_losses(stated, assessment)]
    failure = claimed_failure(stated, assessment)
    if failure is not None and stated.plain:
        strict = claimed_failure(stated, _failures(stated.parameters, plain=False)) or 0.0
        if strict > failure + _NOTABLE_BITS:
            notes.append(
                f"it fails at 2^{strict:.1f} by the strict formula, which also counts the "
                "table's edges and an unlucky key; claims leave those out"
            )
    if not asked:
        stated = replace(stated, assumptions=(*stated.assumptions, *same_verdict(stated)))
    predicted_ms = None
    # A model that never timed one of this set's steps has no time to give; the verdict needs none.
    with suppress(InputError):
        if stated.has_library:
            predicted_ms = model.predicted_ms(stated.parameters)
            notes += [*doubts, *model.caveats(stated.parameters)]
    # A claim that another reading meets is not missed: the missing field is asked for.
    causes = [] if asked else list(missed_claims(stated, assessment))
    return SetAudit(
        stated,
        assessment,
        causes,
        notes,
        predicted_ms,
        unjudged=unjudged,
        predicted_error=model.error("latency", stated.parameters),
    )


def _failures(parameters: ParameterSet, plain: bool) -> Assessment:
    probes = parameters.circuit.probes.values()
    return Assessment([], [assess_probe(probe, plain=plain) for probe in probes])


def _measured(
    sets: list[SetAudit],
    n_tests: int | None,
    seed: int | None,
    announce: Callable[[str], None],
    progress: Progress,
) -> list[SetAudit]:
    from orpheus.measure.retest import refuse_if_too_large, retest

    # Every key size is checked before any set is run, so that a refusal wastes no measurement.
    if not any(each.stated.has_library for each in sets):
        why = sets[0].stated.no_formula or f"{sets[0].stated.place}: {_NO_LIBRARY}"
        raise InputError(f"{why}. So it cannot be measured: leave out --measure")
    for each in (each for each in sets if each.stated.has_library):
        try:
            refuse_if_too_large(each.stated.parameters.key_bytes)
        except InputError as error:
            raise InputError(f"{each.stated.place}: {error}") from error
    results = []
    for each in sets:
        stated = each.stated
        if not stated.has_library:
            results.append(replace(each, notes=[*each.notes, f"not measured, as {_NO_LIBRARY}"]))
            continue
        announce(f"measuring {stated.name}")
        run = retest(
            stated.parameters,
            stated.claimed_log2_perr,
            library=measured_on(stated.parameters),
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


def _with_replacement(result: SetAudit, machine: str, is_searched: bool) -> SetAudit:
    if result.stated.remedy:
        return replace(result, notes=[*result.notes, result.stated.remedy])
    reason = f"only the first {MAX_REPLACEMENTS} failing sets of a file get one"
    if is_searched:
        try:
            library = made_for(result.stated.parameters)
            found = fastest_replacement(result.stated, result.assessment, machine, library)
            return replace(result, mend=found)
        except OrpheusError as error:
            reason = str(error)
    return replace(result, notes=[*result.notes, f"no other set is offered: {reason}"])
