"""A set, its assessment and its retest, as tables for people."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from orpheus.assessment import Assessment, KeyAssessment
from orpheus.circuit import ParameterSet
from orpheus.cost.model import plus_or_minus
from orpheus.cost.operations import TOTALS, word_operations
from orpheus.parameter_file.columns import UNSAID
from orpheus.security.table import SHIPPED, table_origin

if TYPE_CHECKING:
    from orpheus.generation import Candidate, Generation
    from orpheus.measure.retest import Retest

#: Smaller shares of a probe's noise are not listed.
_MIN_SHARE = 0.0005


def section(title: str, rows: Iterable[Sequence[object]]) -> list[RenderableType]:
    """A heading over aligned columns."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    return [Text(title, style="bold"), Padding(table, (0, 0, 0, 2), expand=False)]


def megabytes(size_bytes: float) -> str:
    return f"{size_bytes / 1e6:,.1f} MB"


def duration(ms: float) -> str:
    return f"{ms / 1e3:,.1f} s" if ms >= 1e4 else f"{ms:.4g} ms"


def predicted_time(ms: float, error: float | None) -> str:
    """Every predicted time is shown with its model's `error()`.

    >>> predicted_time(12.3456, 0.043)
    '12.35 ms ± 4 %'
    """
    return f"{duration(ms)} {plus_or_minus(error)}"


def values_section(parameters: ParameterSet) -> list[RenderableType]:
    circuit, values = parameters.circuit, dict(parameters.values)
    gadgets = [
        (name, f"base 2^{values.pop(f'{name}_base_log')} × {values.pop(f'{name}_level')} level(s)")
        for name in circuit.gadgets
    ]
    sizes = ", ".join(f"{name} = {values.pop(name)}" for name in circuit.ranges if name in values)
    choices = ", ".join(f"{n} = {v}" for n, v in values.items() if (n, v) not in UNSAID)
    rows = [("dimensions", sizes), *gadgets, ("choices", choices)]
    return section("Parameters", [row for row in rows if row[1]])


def key_level(key: KeyAssessment) -> str:
    if key.ring_security is None:
        return str(key.security)
    return f"{key.security}, {key.ring_security.bits:.1f} in its ring"


def security_text(assessment: Assessment) -> str:
    if unjudged := [f"`{key.name}`" for key in assessment.keys if key.is_ceiling]:
        return f"NOT JUDGED for key {', '.join(unjudged)}"
    return f"{assessment.ring_security_bits or 0:.1f} bits"


def keys_section(assessment: Assessment) -> list[RenderableType]:
    origin = table_origin()
    return section(
        "Keys" if origin == SHIPPED else f"Keys, judged by {origin}",
        (
            (
                key.name,
                f"GLWE {key.dimension // key.degree} × {key.degree}"
                if key.degree > 1
                else f"LWE {key.dimension}",
                key.noise,
                key_level(key),
                megabytes(key.size_bytes),
            )
            for key in assessment.keys
        ),
    )


def noise_sections(assessment: Assessment) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for probe in assessment.critical_probes or assessment.probes:
        title = f"Noise at {probe.name}: σ = 2^{probe.log2_sigma:.2f} of q = 2^64"
        if probe.margin is not None:
            title += f", margin {probe.margin / max(probe.variance, 1e-60) ** 0.5:.1f} σ"
            title += f", fails at 2^{probe.log2_perr:.1f}"
        if probe.count != 1:
            title += f", passed {probe.count:g} times"
        shares = [(term, f"{s:6.1%}") for term, s in probe.shares.items() if s >= _MIN_SHARE]
        parts += section(title, shares)
    return parts


def retest_section(
    retest: "Retest",
    predicted_ms: float | None,
    predicted_log2_perr: float | None,
    error: float | None = None,
) -> list[RenderableType]:
    title = f"Retest on real ciphertexts: {'passed' if retest.passed else 'FAILED'}"
    return section(title, retest_rows(retest, predicted_ms, predicted_log2_perr, error))


def retest_rows(
    retest: "Retest",
    predicted_ms: float | None,
    predicted_log2_perr: float | None,
    error: float | None = None,
) -> list[tuple[str, str, str]]:
    evidence = retest.evidence
    predicted = f"predicted {predicted_time(predicted_ms, error)}" if predicted_ms else ""
    partly = ", of the measured steps" if retest.injected_steps else ""
    rows = [("time", duration(retest.ms) + partly, predicted)]
    if retest.log2_perr_interval is not None:
        low, high = retest.log2_perr_interval
        measured = f"2^{retest.log2_perr:.1f} (95 %: 2^{low:.1f} to 2^{high:.1f})"
        predicted = f"predicted 2^{predicted_log2_perr:.1f}"
        if (typical := retest.typical_log2_perr) and f"2^{typical:.1f}" not in predicted:
            predicted += f" as a bound, and 2^{typical:.1f} as typical"
        rows.append(("failure", measured, predicted))
        rows.append(("worst probe", str(retest.worst_probe), ""))
    correct = evidence.decryptions - evidence.wrong_decryptions
    rows.append(
        ("decryptions", f"{correct} of {evidence.decryptions} right", f"{evidence.keys} keys")
    )
    if retest.injected_steps:
        rows.append(("measured", ", ".join(retest.measured_steps), ""))
        rows.append(("NOT measured", ", ".join(retest.injected_steps), "noise as declared"))
    return rows


def price_row(generation: "Generation") -> tuple[str, str]:
    """Its predicted time, or its count of work where no machine was timed."""
    busy = " with every core busy" if generation.goal == "throughput" else ""
    price = _price(generation, generation.chosen)
    return ("predicted time", price + busy) if generation.model.IS_TIMED else ("work", price)


def _price(generation: "Generation", candidate: "Candidate") -> str:
    if generation.model.IS_TIMED:
        return predicted_time(candidate.predicted_ms, candidate.predicted_error)
    return f"{word_operations(candidate.parameters.circuit) / 1e6:,.4g} million word operations"


def operations_section(generation: "Generation") -> list[RenderableType]:
    counts = generation.operations
    return section(
        "Operations in one run",
        [(name.replace("_", " "), f"{counts[name]:,.0f}") for name in TOTALS],
    )


def generation_report(generation: "Generation") -> list[RenderableType]:
    problem, model, assessment = generation.problem, generation.model, generation.assessment
    defaults = {name: each.default for name, each in problem.pattern.parameters.items()}
    asked = ", ".join(
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in problem.arguments.items()
        if (name in ("p", "norm") and value is not None) or value != defaults[name]
    )
    summary = [price_row(generation)]
    if assessment.log2_perr is not None:
        failure = f"2^{assessment.log2_perr:.1f} per bootstrap"
        if assessment.log2_perr_block != assessment.log2_perr:
            failure += f", 2^{assessment.log2_perr_block:.1f} per block"
        summary.append(("failure", failure))
    if assessment.keys:
        summary.append(("security", security_text(assessment)))
        summary.append(("key size", megabytes(generation.parameters.key_bytes)))
    summary.append(("ciphertexts", f"{generation.parameters.ciphertext_bytes:,} bytes"))
    where = f"{model.library_text}, machine {model.machine}"
    parts = [
        *section(
            f"{problem.pattern.name} ({asked}) on {where if model.IS_TIMED else model.library}\n"
            f"Target: 2^{problem.log2_perr:g} per {problem.per}, at {problem.security}",
            summary,
        ),
        *values_section(generation.parameters),
        *operations_section(generation),
        *keys_section(assessment),
        *noise_sections(assessment),
    ]
    if generation.runners_up:
        title = "Runners-up" + _raced(generation.chosen, ", against the chosen set's ")
        parts += section(title, _differences(generation, generation.runners_up))
    if generation.front:
        parts += section("Time against key size", _differences(generation, generation.front))
    parts += retest_verdict(generation)
    return [*parts, *(Text(f"Note: {hint}.") for hint in generation.hints)]


def retest_verdict(generation: "Generation") -> list[RenderableType]:
    """Nothing, if there was no retest."""
    if generation.retest is None:
        return []
    failure = generation.assessment.log2_perr_per(generation.problem.per)
    model = generation.model
    alone_ms = model.predicted_ms(generation.parameters) if model.IS_TIMED else None
    return retest_section(
        generation.retest, alone_ms, failure, model.error("latency", generation.parameters)
    )


def _differences(generation: "Generation", others: Sequence["Candidate"]) -> list[tuple[str, ...]]:
    chosen = generation.parameters.values
    return [
        (
            _price(generation, other) + _raced(other, ", "),
            f"{other.parameters.ciphertext_bytes:,} bytes"
            if generation.problem.size_goal == "ciphertext-size"
            else megabytes(other.parameters.key_bytes),
            " ".join(f"{n}={v}" for n, v in other.parameters.values.items() if chosen.get(n) != v)
            or "the chosen set",
        )
        for other in others
    ]


def _raced(candidate: "Candidate", lead: str) -> str:
    return "" if candidate.raced_ms is None else f"{lead}{duration(candidate.raced_ms)} raced"
