"""A set's keys against their level, and its probes against their margins, as one inline image."""

import base64
import io

from orpheus.assessment import KeyAssessment
from orpheus.report.page.subjects import Subject
from orpheus.report.plots.canvas import BLUE, GREY, RED, ImageFormat, drawing
from orpheus.report.text import inert

#: A probe that is far from failing would dwarf the others.
_LONGEST_BAR = 320


def chart(subject: Subject) -> str:
    """As a data URL. Inside an image, a name can be nothing but text."""
    keys, probes = subject.assessment.keys, subject.assessment.critical_probes
    height, image = 1.2 + 0.28 * max(len(keys), len(probes)), io.BytesIO()
    with drawing(image, ImageFormat.svg, 9, height) as figure:
        left, right = figure.subplots(1, 2)
        drawn = [_bar(key, subject.bits) for key in keys]
        bits, labels = [length for length, _ in drawn], [label for _, label in drawn]
        colours = [BLUE if level >= subject.bits else RED for level in bits]
        left.bar_label(left.barh(range(len(keys)), bits, color=colours), labels, padding=3)
        left.axvline(subject.bits, color=GREY, linestyle="--")
        left.set_yticks(range(len(keys)), [inert(key.name)[:40] for key in keys])
        left.set_xlabel(f"Bits of security; the line is at {subject.bits:g}")
        exponents = [-(probe.log2_perr or 0.0) for probe in probes]
        bars = right.barh(range(len(probes)), [min(x, _LONGEST_BAR) for x in exponents], color=GREY)
        right.bar_label(bars, [f"{x:,.1f}" for x in exponents], padding=3)
        right.set_yticks(range(len(probes)), [inert(probe.name)[:40] for probe in probes])
        right.set_xlabel("−log2 of the failure probability")
        for axes in (left, right):
            axes.invert_yaxis()
            axes.margins(x=0.25)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _bar(key: KeyAssessment, claim: float) -> tuple[float, str]:
    """An upper bound above the claim shows nothing, so it gets no bar."""
    bits = key.security.bits
    if key.is_ceiling and bits >= claim:
        return 0, "not judged"
    return bits, "≤ " * key.is_ceiling + f"{bits:.1f}"
