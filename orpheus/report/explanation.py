"""An explanation, as tables for people."""

from rich.console import RenderableType

from orpheus.assessment import Assessment
from orpheus.explain import Explanation, Timed
from orpheus.report.tables import duration, section, values_section


def explanation_report(result: Explanation) -> list[RenderableType]:
    own, first = result.own, result.own[0]
    steps = [
        [
            name,
            *(f"{duration(t.steps.get(name, 0))} ({t.steps.get(name, 0) / t.ms:.0%})" for t in own),
        ]
        for name in first.steps
    ]
    header, total = ["step", *(t.machine for t in own)], ["all", *(duration(t.ms) for t in own)]
    parts = section(f"{first.name}: {_achieves(result.assessment)}", [])[:1]
    parts += values_section(first.parameters)
    parts += section("Time by step, from the cost model", [header, *steps, total])
    gains = [
        f"On {each.machine} it is {first.ms / each.ms:.2f} times as fast as on {first.machine}."
        for each in own[1:]
    ]
    for each, fastest in zip(own, result.fastest, strict=True):
        if changes := _changes(fastest, each):
            gain = f"{each.ms / fastest.ms:.2f} times as fast"
            gains.append(f"On {each.machine}, the best set for its claims is {gain}: {changes}.")
        else:
            gains.append(f"On {each.machine}, no set that meets its claims is faster.")
    for each, other in zip(own, result.against, strict=False):
        slower, faster = sorted((each, other), key=lambda timed: -timed.ms)
        step, loss = slower.dearest_beside(faster)
        gains.append(
            f"On {each.machine} it is {other.ms / each.ms:.2f} times as fast as {other.name}. "
            f"The largest difference is {duration(loss)}, in {step}."
        )
    if result.against_assessment:
        gains.append(f"{result.against[0].name} has {_achieves(result.against_assessment)}.")
    parts += section("Gains", [[line] for line in gains])
    shapes = [
        [
            f"{shape.k} × {shape.degree}",
            duration(shape.best.ms) if shape.best else "",
            f"n = {shape.best.parameters.values.get('n', '')}" if shape.best else "",
            shape.reason,
        ]
        for shape in result.shapes
    ]
    title = f"The best set of each ring shape k × N, on {first.machine}"
    return parts + (section(title, shapes) if shapes else [])


def _achieves(assessment: Assessment) -> str:
    return (
        f"{assessment.security_bits or 0:.1f} bits of security, "
        f"and a failure probability of 2^{assessment.log2_perr or 0:.1f}"
    )


def _changes(new: Timed, old: Timed) -> str:
    pairs = new.parameters.values.items()
    return ", ".join(f"{n} = {v}" for n, v in pairs if old.parameters.values.get(n) != v)
