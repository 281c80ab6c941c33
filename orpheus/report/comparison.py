"""The methods side by side, as a table for people."""

from typing import TYPE_CHECKING

from rich.console import RenderableType

from orpheus.cost.model import plus_or_minus
from orpheus.report.tables import megabytes, section

if TYPE_CHECKING:
    from orpheus.compare import Comparison
    from orpheus.compare.pricing import Row


def seconds(ms: float) -> str:
    """Three figures, or whole seconds.

    >>> seconds(2345), seconds(1234567), seconds(0)
    ('2.35 s', '1,235 s', 'none')
    """
    if not ms:
        return "none"
    return f"{ms / 1e3:,.0f} s" if ms >= 1e5 else f"{ms / 1e3:.3g} s"


def time_of(row: "Row", ms: float) -> str:
    """One of a row's times, with the model's error unless the row was run."""
    if row.run_whole or not ms:
        return seconds(ms)
    return f"{seconds(ms)} {plus_or_minus(row.predicted_error)}"


def comparison_report(comparison: "Comparison") -> list[RenderableType]:
    rows = comparison.rows
    figures = [
        (
            row.method.title,
            f"{row.rotations:,}",
            time_of(row, row.ms),
            time_of(row, row.setup_ms),
            megabytes(row.key_bytes),
            f"2^{row.log2_perr_block:.1f}",
            row.basis,
        )
        for row in rows
    ]
    heading = "Method", "Rotations", "Time", "Set-up", "Keys", "Failure per block", "Time from"
    title = f"128 bits on one thread of {comparison.machine}: {comparison.target}"
    parts = section(title, [heading, *figures])
    if comparison.left_out:
        parts += section("Left out", comparison.left_out.items())
    if all(row.measured_ms is None for row in rows):
        parts.append("Nothing was run: times are the cost model's. Add --run to measure them here.")
    return parts
