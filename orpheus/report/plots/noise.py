"""What a trace shows: noise along the circuit, and each probe's histogram."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from orpheus.report.plots.canvas import BLUE, GREEN, GREY, ORANGE, RED, ImageFormat, canvas

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from orpheus.trace import ProbeReport, TraceReport

_NAMED_PROBES = 48
_COLUMNS, _PANELS = 4, 24


def plot_trace(
    report: "TraceReport", folder: str | os.PathLike[str], image_format: str = ImageFormat.png
) -> list[Path]:
    """Draw `noise` and `histograms` (24 to a page) into `folder`, and return the files."""
    paths = [Path(folder) / f"noise.{image_format}"]
    _along_the_circuit(report, paths[0])
    probes = [probe for probe in report.probes if probe.sigma]
    for page, start in enumerate(range(0, len(probes), _PANELS), 1):
        paths.append(Path(folder) / f"histograms{f'-{page}' if start else ''}.{image_format}")
        _histograms(probes[start : start + _PANELS], paths[-1])
    return paths


def _log2(values: Sequence[float | None]) -> list[float]:
    return [math.log2(value) if value else math.nan for value in values]


def _label(name: str) -> str:
    return name if len(name) <= 28 else f"{name[:13]}…{name[-14:]}"


def _along_the_circuit(report: "TraceReport", path: Path) -> None:
    probes = report.probes
    places = np.arange(len(probes))
    margins = _log2([probe.margin for probe in probes])
    with canvas(path, min(max(8, 0.35 * len(probes)), 16)) as figure:
        axes = figure.subplots()
        edges = np.arange(len(probes) + 1) - 0.5
        axes.stairs(margins, edges, baseline=None, color=RED, linewidth=2, label="margin")
        axes.stairs(margins, edges, baseline=0, color=RED, alpha=0.08, fill=True)
        axes.plot(places, _log2([p.largest for p in probes]), "^", color=ORANGE, label="largest")
        axes.plot(
            places, _log2([p.sigma for p in probes]), ".-", color=BLUE, label="σ, 95 % interval"
        )
        low, high = zip(*(_log2(p.sigma_interval or (None, None)) for p in probes), strict=True)
        axes.vlines(places, low, high, color=BLUE, linewidth=3)
        if any(probe.predicted for probe in probes):
            predicted = _log2([p.predicted.sigma if p.predicted else None for p in probes])
            axes.plot(places, predicted, "o", color=GREEN, mfc="none", ms=10, label="predicted σ")
        named = set(places[:: math.ceil(len(probes) / _NAMED_PROBES)].tolist())
        title = "Noise along the circuit"
        if culprit := report.culprit:
            place = next(i for i, probe in enumerate(probes) if probe is culprit)
            named.add(place)
            axes.axvline(place, color=GREY, linestyle=":", label="first problem")
            title += f": {culprit.verdict} at {_label(culprit.name)!r}"
        ticks = sorted(named)
        axes.set_xticks(ticks, [_label(probes[i].name) for i in ticks], rotation=35, ha="right")
        axes.set(title=title, ylabel="log2 of the noise, as a fraction of the torus")
        axes.set_xlim(edges[0], edges[-1])
        axes.set_ylim(top=0)
        figure.legend(loc="outside lower center", ncols=5)


def _histograms(probes: Sequence["ProbeReport"], path: Path) -> None:
    columns = min(_COLUMNS, len(probes))
    rows = math.ceil(len(probes) / columns)
    with canvas(path, max(3 * columns, 6), 2.4 * rows + 0.8) as figure:
        legend: dict[str, Artist] = {}
        for place, probe in enumerate(probes, 1):
            axes = figure.add_subplot(rows, columns, place)
            _histogram(axes, probe)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)


def _histogram(axes: "Axes", probe: "ProbeReport") -> None:
    sigma = probe.sigma or 1.0
    values, mean = probe.kept / sigma, probe.bias / sigma
    low, high = min(values.min(), mean - 4), max(values.max(), mean + 4)
    width = (high - low) / min(max(2 * math.sqrt(len(values)), 12), 60)
    # Under a small modulus the values are whole steps: bins must hold equally many of them.
    step = 1 / probe.modulus / sigma
    if step > width / 20:
        width = step * max(round(width / step), 1)
    start = values.min() - min(step, width) / 2
    bins = start + width * np.arange(math.ceil((values.max() - start) / width) + 1)
    density = np.histogram(values, bins if len(bins) > 1 else 1, density=True)
    axes.stairs(*density, fill=True, color=BLUE, alpha=0.45, label="measured")

    x = np.linspace(low, high, 300)
    curves = [(mean, 1.0, BLUE, "-", "its Gaussian")]
    if probe.predicted and probe.predicted.sigma:
        curves.append((0.0, probe.predicted.sigma / sigma, GREEN, "--", "predicted"))
    for centre, spread, colour, style, label in curves:
        gaussian = np.exp(-(((x - centre) / spread) ** 2) / 2) / (spread * math.sqrt(math.tau))
        axes.plot(x, gaussian, style, color=colour, label=label)
    for edge in (-probe.margin / sigma, probe.margin / sigma):
        if low <= edge <= high:
            axes.axvline(edge, color=RED, label="margin")
    shape = ", not Gaussian" if probe.gaussian is False else ""
    axes.set_title(f"{_label(probe.name)}\n{probe.samples} samples{shape}", fontsize=10)
    axes.set(xlabel=f"noise in units of σ = 2^{math.log2(sigma):.1f}", yticks=[])
    axes.spines["left"].set_visible(False)
