"""An audit, as tables for people."""

import textwrap

from rich.console import RenderableType
from rich.text import Text

from orpheus.audit import Audit, SetAudit
from orpheus.audit.causes import claimed_failure
from orpheus.audit.replacement import command_of
from orpheus.generation import Generation
from orpheus.report.tables import (
    keys_section,
    noise_sections,
    predicted_time,
    retest_section,
    section,
    values_section,
)


def audit_report(audit: Audit) -> list[RenderableType]:
    is_partial = bool(audit.left)
    parts = [part for each in audit.sets for part in (*_set_report(each, is_partial), "")]
    parts = parts[:-1] if len(audit.sets) == 1 else [*parts, *_summary(audit)]
    return [
        *parts,
        *_list("Ignored, as asked", [each.reason for each in audit.ignored]),
        *_list("NOT JUDGED", [each.reason for each in audit.left]),
    ]


def claim_rows(result: SetAudit) -> list[tuple[str, str, str]]:
    stated, assessment, rows = result.stated, result.assessment, []
    if assessment.keys:
        rows.append(("security", _security(result), _bits(stated.claimed_security)))
    if (failure := claimed_failure(stated, assessment)) is not None:
        claim = _failure_claim(result)
        rows.append(("failure", f"2^{failure:.2f} per {stated.per}", claim))
    elif stated.no_formula and (stated.claimed_log2_perr is not None or result.unjudged):
        rows.append(("failure", "not judged", _power(stated.claimed_log2_perr)))
    rows = [(name, found, f"claimed: {claim}") for name, found, claim in rows]
    if attack := result.cheapest_attack:
        rows.append(("cheapest attack", attack, ""))
    if result.predicted_ms is not None:
        time = predicted_time(result.predicted_ms, result.predicted_error)
        rows.append(("predicted time", time, ""))
    return rows


def verdict_of(result: SetAudit, is_partial: bool) -> str:
    if result.causes:
        return "its claims DO NOT HOLD"
    if any(each.is_question for each in result.unjudged):
        return "the verdict DEPENDS ON A MISSING FIELD"
    if result.unjudged or is_partial:
        return "nothing judged fails, but NOT EVERYTHING IS JUDGED"
    return "its claims hold"


def _set_report(result: SetAudit, is_partial: bool) -> list[RenderableType]:
    stated, assessment, parameters = result.stated, result.assessment, result.stated.parameters
    sizes = (name for name in ("p", "norm") if parameters.arguments.get(name))
    about = ", ".join(f"{name} = {parameters.arguments[name]:g}" for name in sizes)
    title = f"{stated.name}, pattern {parameters.pattern.name}" + f" ({about})" * bool(about)
    title = f"{stated.name}, keys alone" if stated.no_formula else title
    failure = claimed_failure(stated, assessment)
    parts = [
        *section(f"{title}: {verdict_of(result, is_partial)}", claim_rows(result)),
        *([Text(f"  from {stated.place}")] if stated.place != stated.name else []),
        *_list("Why", result.causes),
        *_list("NOT JUDGED", [each.reason for each in result.unjudged]),
        *(values_section(parameters) if parameters.values else []),
        *keys_section(assessment),
        *noise_sections(assessment),
    ]
    if result.measured is not None:
        parts += retest_section(
            result.measured, result.predicted_ms, failure, result.predicted_error
        )
    if result.mend is not None:
        parts += _replacement_section(result.mend)
    return [*parts, *_list("Assumed", list(stated.assumptions)), *_list("Notes", result.notes)]


def _replacement_section(offered: Generation) -> list[RenderableType]:
    assessment = offered.assessment
    figures = (
        predicted_time(offered.predicted_ms, offered.predicted_error),
        _bits(assessment.security_bits),
    )
    rows = [
        ("gives", ", ".join([*figures, _power(assessment.log2_perr)])),
        ("values", offered.parameters),
        *((f"key {name}", noise) for name, noise in offered.parameters.noise.items()),
        # Broken by hand, so that it can be copied to a shell.
        ("command", " \\\n".join(textwrap.wrap(command_of(offered), 64, break_on_hyphens=False))),
    ]
    title = f"The fastest set that meets the claims, on machine {offered.model.machine}"
    return section(title, rows)


def _summary(audit: Audit) -> list[RenderableType]:
    is_measured = any(each.measured for each in audit.sets)
    header = ["set", "security", "claimed", "failure", "claimed", "claims"]
    rows = [header + ["measured (95 % interval)"] * is_measured]
    for each in audit.sets:
        stated, run = each.stated, each.measured
        rows.append(
            [
                stated.name,
                _security(each),
                _bits(stated.claimed_security),
                _power(claimed_failure(stated, each.assessment)),
                _failure_claim(each),
                _held(each),
            ]
        )
        if run and run.log2_perr_interval:
            low, high = run.log2_perr_interval
            rows[-1].append(f"{_power(run.log2_perr)} ({low:.1f} to {high:.1f})")
    held = sum(each.holds for each in audit.sets)
    beside = ", and MORE IS NOT JUDGED" if audit.left else ""
    return section(f"The claims of {held} of {len(audit.sets)} sets hold{beside}", rows)


def _failure_claim(result: SetAudit) -> str:
    claim = _power(result.stated.claimed_log2_perr)
    return f"none, so held to {claim}" if result.stated.is_claim_assumed else claim


def _held(result: SetAudit) -> str:
    if not result.holds:
        return "MISSED" if result.causes else "NOT ALL JUDGED"
    return "hold" if result.stated.claimed_log2_perr is not None else "hold (security only)"


def _list(title: str, lines: list[str]) -> list[RenderableType]:
    return section(title, (("-", line) for line in lines)) if lines else []


def _security(result: SetAudit) -> str:
    """An upper bound is only worth giving if it refutes the claim."""
    if result.is_security_open:
        return "not judged"
    return "at most " * result.assessment.has_ceilings + _bits(
        result.assessment.security_bits_at_most
    )


def _bits(level: float | str | None) -> str:
    return "tfhe-rs's curve" if isinstance(level, str) else f"{round(level or 0, 1):g} bits"


def _power(log2: float | None) -> str:
    return "none" if log2 is None else f"2^{round(log2, 2):g}"
