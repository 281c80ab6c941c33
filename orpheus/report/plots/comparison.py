"""The methods side by side: one panel for each figure of the table."""

from pathlib import Path
from typing import TYPE_CHECKING

from orpheus.report.comparison import time_of
from orpheus.report.plots.canvas import BLUE, ORANGE, canvas
from orpheus.report.tables import megabytes

if TYPE_CHECKING:
    from orpheus.compare import Comparison


def plot_comparison(comparison: "Comparison", path: str | Path) -> None:
    """Draw time, set-up time, key size and failure per block, to a .png or .svg file."""
    rows = comparison.rows
    panels: dict[str, list[tuple[float, str]]] = {
        "Time": [(row.ms, time_of(row, row.ms)) for row in rows],
        "Set-up, once a key": [(row.setup_ms, time_of(row, row.setup_ms)) for row in rows],
        "Keys": [(row.key_bytes, megabytes(row.key_bytes)) for row in rows],
        "Failure per block\n(longer is rarer)": [
            (-row.log2_perr_block, f"2^{row.log2_perr_block:.1f}") for row in rows
        ],
    }
    with canvas(Path(path), 12, 1.6 + 0.55 * len(rows)) as figure:
        from matplotlib.patches import Patch

        all_axes = figure.subplots(1, len(panels), sharey=True, width_ratios=(3, 2, 2, 2))
        for axes, (title, cells) in zip(all_axes, panels.items(), strict=True):
            values, labels = [value for value, _ in cells], [label for _, label in cells]
            # Only the first panel's figure can come from a whole run.
            colours = [ORANGE if row.run_whole and title == "Time" else BLUE for row in rows]
            axes.bar_label(axes.barh(range(len(rows)), values, color=colours), labels, padding=3)
            axes.set(xlim=(0, 1.9 * max(values) or 1), xticks=[])
            axes.set_title(title, loc="left", fontsize="medium")
            axes.spines["bottom"].set_visible(False)
            axes.grid(False)
        all_axes[0].set_yticks(range(len(rows)), [f"{r.method.title}\n{r.basis}" for r in rows])
        all_axes[0].invert_yaxis()
        figure.suptitle(f"128 bits on one thread of {comparison.machine}: {comparison.target}")
        kinds = [Patch(color=BLUE, label="from the models")]
        if any(row.run_whole for row in rows):
            kinds.append(Patch(color=ORANGE, label="run whole"))
        figure.legend(handles=kinds, loc="outside lower center", ncols=len(kinds))
