"""What each kind of result has to say on the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orpheus.assessment import Assessment, assess
from orpheus.audit import Audit
from orpheus.circuit import ParameterSet
from orpheus.circuit.bounds import unbounded_warnings
from orpheus.cost import CostModel
from orpheus.generation import Generation
from orpheus.report.audit import claim_rows, verdict_of
from orpheus.report.tables import price_row, retest_rows, security_text

if TYPE_CHECKING:
    from orpheus.program import Compilation

Rows = Sequence[Sequence[str]]
_STRICT = (
    "failure counts the table's whole coefficients, the switch's offset, a heavy key and the "
    "FFT's worst plan"
)


@dataclass(frozen=True)
class Subject:
    """One set."""

    name: str
    verdict: str
    holds: bool
    figures: Rows
    parameters: ParameterSet
    assessment: Assessment
    #: The level that its keys should have.
    bits: float
    #: Under their headings: causes, what was not judged, assumptions and notes.
    remarks: dict[str, Sequence[str]]
    retest: Rows = ()


@dataclass(frozen=True)
class Dossier:
    title: str
    verdict: str
    holds: bool
    subjects: list[Subject]
    remarks: dict[str, Sequence[str]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


def of_audit(audit: Audit) -> Dossier:
    subjects = [
        Subject(
            each.stated.name,
            verdict_of(each, bool(audit.left)),
            each.holds and not audit.left,
            claim_rows(each),
            each.stated.parameters,
            each.assessment,
            _bits(each.stated.claimed_security),
            {
                "Why": each.causes,
                "Not judged": [item.reason for item in each.unjudged],
                "Assumed": [
                    *each.stated.assumptions,
                    "failure is erfc(t/√(2V)), as claims are" if each.stated.plain else _STRICT,
                ],
                "Not judged, and no part of its claims": [
                    note.removeprefix("not judged: ") for note in each.stated.notes
                ],
                "Notes": [note for note in each.notes if note not in each.stated.notes],
            },
            retest_rows(each.measured, None, each.assessment.log2_perr) if each.measured else (),
        )
        for each in audit.sets
    ]
    verdict = "Every claim holds"
    if failing := sum(bool(each.causes) for each in audit.sets):
        verdict = f"The claims of {failing} of {len(subjects)} set(s) DO NOT HOLD"
    elif not audit.holds:
        verdict = "Nothing judged fails, but NOT EVERYTHING IS JUDGED"
    elif any(each.stated.claimed_log2_perr is None for each in audit.sets):
        verdict += ", but a failure probability is NOT CHECKED, as none is claimed"
    remarks: dict[str, Sequence[str]] = {
        "Not judged": [each.reason for each in audit.left],
        "Ignored, as asked": [each.reason for each in audit.ignored],
    }
    return Dossier(f"Audit of {subjects[0].name}", verdict, audit.holds, subjects, remarks)


def of_generation(generation: Generation) -> Dossier:
    problem, judged, run = generation.problem, generation.assessment, generation.retest
    failure = judged.log2_perr_per(problem.per)
    figures = [
        ("security", security_text(judged), f"target: {problem.security}"),
        ("failure", f"2^{failure or 0:.2f} per {problem.per}", f"target: 2^{problem.log2_perr:g}"),
        (*price_row(generation), ""),
    ]
    left = generation.unjudged + unbounded_warnings(generation.parameters.circuit)
    remarks: dict[str, Sequence[str]] = {
        "Why": run.contradictions if run else [],
        "Not judged": left,
        "Assumed": [_STRICT],
        "Notes": [warning for warning in generation.warnings if warning not in left],
    }
    verdict, holds = _verdict(run.passed if run else None, bool(left))
    subject = Subject(
        problem.pattern.name,
        verdict,
        holds,
        figures,
        generation.parameters,
        judged,
        _bits(problem.security.bits),
        remarks,
        retest_rows(run, None, failure) if run else (),
    )
    title = f"Parameters for the pattern {subject.name}"
    return Dossier(title, verdict, holds, [subject], versions=_origin(generation.model))


def of_compilation(result: "Compilation") -> Dossier:
    from orpheus.report.program import compilation_rows, node_retests

    compiled, run = result.compiled, result.retest
    targets, (verdict, holds) = compiled.targets, _verdict(run.passed if run else None, False)
    asked = f"2^{targets.log2_perr:g} per {targets.per}, at security {targets.security}"
    assumed = [
        _STRICT,
        "each probe below is the worst point of its kind; a run's failure is summed over all",
    ]
    subject = Subject(
        compiled.name,
        verdict,
        holds,
        [("Target", asked), *compilation_rows(result)],
        compiled.parameters,
        assess(compiled.parameters),
        _bits(targets.security),
        {"Assumed": assumed, "Notes": result.warnings},
        list(node_retests(run)) if run else (),
    )
    title = f"The program {subject.name}"
    return Dossier(title, verdict, holds, [subject], versions=_origin(result.model))


def _verdict(has_passed: bool | None, is_partial: bool) -> tuple[str, bool]:
    if has_passed is False:
        return "It FAILED its retest on real ciphertexts: do not use it", False
    if is_partial:
        return "It meets its targets, but NOT EVERYTHING IS JUDGED", False
    evidence = "and passed its retest" if has_passed else "by the formulas; it was not retested"
    return f"It meets its targets, {evidence}", True


def _bits(level: float | str | None) -> float:
    return level if isinstance(level, int | float) else 128


def _origin(model: CostModel) -> dict[str, str]:
    where = f"{model.library_text} on {model.machine} [{model.fingerprint}]"
    return {"Cost model": where}
