"""Plots, as PNG, SVG or PDF (docs/commands.md). Matplotlib is imported only when one is drawn."""

from orpheus.report.plots.canvas import ImageFormat
from orpheus.report.plots.comparison import plot_comparison
from orpheus.report.plots.noise import plot_trace
from orpheus.report.plots.sweep import plot_sweep

__all__ = ["ImageFormat", "plot_comparison", "plot_sweep", "plot_trace"]
