"""A sweep's times and key sizes, with a line for each pattern, its arguments and its targets."""

from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from orpheus.cost.operations import word_operations
from orpheus.report.plots.canvas import COLOURS, canvas

if TYPE_CHECKING:
    from orpheus.generation.sweep import Cell, Sweep


def plot_sweep(sweep: "Sweep", path: str | Path) -> None:
    """Against P, or against the failure target if there is only one P."""
    by_modulus = len({cell.p for cell in sweep.cells}) > 1

    def line_of(cell: "Cell") -> str:
        level = "tfhe-rs's curve" if cell.security == "tfhe-rs" else f"{cell.security:g} bits"
        name = [cell.pattern.name] * (len(sweep.patterns) > 1)
        varied = [f"{argument} = {value}" for argument, value in cell.varied.items()]
        return ", ".join([*name, *varied, *[f"2^{cell.log2_perr:g}"] * by_modulus, level])

    def place(cell: "Cell") -> float:
        return cell.p if by_modulus else -cell.log2_perr

    lines: dict[str, list[Cell]] = {}
    for cell in sweep.cells:
        lines.setdefault(line_of(cell), []).append(cell)
    is_timed = all(cell.generation.model.IS_TIMED for cell in sweep.cells if cell.generation)
    price = "Predicted time and its mean error, ms" if is_timed else "Millions of word operations"

    with canvas(Path(path), 10, 4.2) as figure:
        times, sizes = figure.subplots(1, 2)
        for (label, cells), colour, marker in zip(lines.items(), cycle(COLOURS), cycle("os^Dv")):
            found = [(place(c), c.generation) for c in sorted(cells, key=place) if c.generation]
            xs, style = [x for x, _ in found], {"color": colour, "marker": marker}
            prices = [
                each.predicted_ms if is_timed else word_operations(each.parameters.circuit) / 1e6
                for _, each in found
            ]
            errors = [each.predicted_ms * (each.predicted_error or 0) for _, each in found]
            times.errorbar(xs, prices, errors, label=label, capsize=2, **style)
            sizes.plot(xs, [each.parameters.key_bytes / 1e6 for _, each in found], **style)
        ticks = sorted({place(cell) for cell in sweep.cells if cell.generation})
        for axes, name in ((times, price), (sizes, "Keys, MB")):
            axes.set(xscale="log", yscale="log", ylabel=name)
            axes.set_xlabel("Plaintext modulus" if by_modulus else "Failure target, as −log2")
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.locator_params("y", subs=(1, 2, 5))
        times.legend()
        names = " and ".join(each.name for each in sweep.patterns)
        figure.suptitle(f"{names} on {sweep.library}" + f", machine {sweep.machine}" * is_timed)
