"""An explanation, as tables for people."""

from rich.console import RenderableType
from rich.text import Text

from orpheus.assessment import Assessment
from orpheus.cost.model import plus_or_minus, ratio_error
from orpheus.explain import Explanation, Timed
from orpheus.report.tables import duration, predicted_time, section, values_section
from orpheus.security.table import table_warnings


def explanation_report(result: Explanation) -> list[RenderableType]:
    own, first = result.own, result.own[0]
    steps = [
        [
            name,
            *(f"{duration(t.steps.get(name, 0))} ({t.steps.get(name, 0) / t.ms:.0%})" for t in own),
        ]
        for name in first.steps
    ]
    header = ["step", *(t.machine for t in own)]
    total = ["all", *(predicted_time(t.ms, t.error) for t in own)]
    parts = section(f"{first.name}: {_achieves(result.assessment)}", [])[:1]
    parts += [Text(f"Note: {warning}.") for warning in table_warnings()]
    parts += values_section(first.parameters)
    parts += section("Time by step, from the cost model", [header, *steps, total])
    gains = [
        f"On {each.machine} it is {_gain(each, first, f'on {first.machine}')}." for each in own[1:]
    ]
    for each, fastest in zip(own, result.fastest, strict=True):
        if changes := _changes(fastest, each):
            best = "best set" if fastest.ms <= each.ms else "best set that meets its claims"
            gains.append(
                f"On {each.machine}, the {best} is {_gain(fastest, each, 'this one')}: "
                f"{changes}. It has {_achieves(fastest.assessment)}."
            )
        else:
            gains.append(f"On {each.machine}, no set that is as secure and as reliable is faster.")
    for each, other in zip(own, result.against, strict=False):
        slower, faster = sorted((each, other), key=lambda timed: -timed.ms)
        step, loss = slower.largest_slowdown(faster)
        gains.append(
            f"On {each.machine} it is {_gain(each, other, other.name)}. "
            f"The largest difference is {duration(loss)}, in {step}."
        )
    if result.against_assessment:
        losses = " and ".join(result.against_assessment.losses_beside(result.assessment))
        rival = f"{result.against[0].name} has {_achieves(result.against_assessment)}."
        gains.append(rival + (losses and f" With it, {losses}."))
    parts += section("Gains", [[line] for line in gains])
    shapes = [
        [
            f"{shape.k} × {shape.degree}",
            predicted_time(shape.best.ms, shape.best.error) if shape.best else "",
            f"n = {shape.best.parameters.values.get('n', '')}" if shape.best else "",
            shape.reason,
        ]
        for shape in result.shapes
    ]
    title = f"The best set of each ring shape k × N that is no weaker, on {first.machine}"
    return parts + (section(title, shapes) if shapes else [])


def _gain(new: Timed, old: Timed, name: str) -> str:
    """A gain in time never stands without its error, or without what it costs."""
    error = plus_or_minus(ratio_error(new.error, old.error))
    losses = " and ".join(new.assessment.losses_beside(old.assessment))
    return f"{old.ms / new.ms:.2f} times as fast as {name} ({error})" + (
        losses and f", but {losses}"
    )


def _achieves(assessment: Assessment) -> str:
    bits, ring_bits = assessment.security_bits or 0, assessment.ring_security_bits or 0
    in_ring = f" ({ring_bits:.1f} with the attacks on rings)" if ring_bits < bits else ""
    return (
        f"{bits:.1f} bits of security{in_ring}, "
        f"and a failure probability of 2^{assessment.log2_perr or 0:.1f}"
    )


def _changes(new: Timed, old: Timed) -> str:
    pairs = new.parameters.values.items()
    return ", ".join(f"{n} = {v}" for n, v in pairs if old.parameters.values.get(n) != v)
