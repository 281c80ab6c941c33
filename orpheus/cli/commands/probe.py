import math
import os
import shutil
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from orpheus.circuit import load_pattern
from orpheus.cli import options
from orpheus.cli.output import Format, FormatOption, note, progress, show, show_json, warn
from orpheus.errors import InputError, NegativeAnswer
from orpheus.parameter_file import read_parameters
from orpheus.report.plots import ImageFormat, plot_trace
from orpheus.report.profile import profile_sections
from orpheus.trace import ProbeReport, TraceReport, probe_program, read_trace, with_prediction
from orpheus.trace.program import may_be_trace


def command(
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TRACE | -- PROGRAM [ARGUMENT]...]",
            help="A trace, or a program to run. Without either, the pattern itself is run.",
        ),
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Show this pattern's prediction: a name or a .py file.")
    ] = None,
    parameters: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The set to predict for, if the trace does not note it."),
    ] = None,
    arguments: options.ArgumentsOption = None,
    perr: Annotated[
        str, typer.Option(help="The failure probability above which a probe is at risk.")
    ] = "2^-40",
    plots: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Draw the noise along the circuit, and histograms."),
    ] = None,
    plot_format: Annotated[ImageFormat, typer.Option(help="The plots' format.")] = ImageFormat.png,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the program's trace, which must stay private."),
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Stop the program after this.")
    ] = None,
    n_tests: Annotated[
        int | None, typer.Option("--n_tests", help="How many times to run the pattern itself.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seed that run, to repeat it.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Show the noise of a probed or watched program, and where it first went wrong.

    \b
    Examples:
      orpheus probe run.trace --plots plots
      orpheus probe --pattern mine.py --parameters set.json --plots plots
      orpheus probe --pattern cjp -- cargo run --release --features orpheus-probe/enabled
    """
    # Mistakes in these are found before the program runs, which may take long.
    declared = None if pattern is None else load_pattern(pattern)
    chosen = None if parameters is None else read_parameters(parameters, declared)
    given = options.pattern_arguments(arguments)
    if given and not (declared or chosen):
        raise InputError("--arg is for a prediction: add --pattern")
    if source and (n_tests, seed) != (None, None):
        raise InputError("--n_tests and --seed are for running the pattern itself, with no trace")
    with progress("reading the trace (bytes)" if source else "keys") as advance:
        if not source:
            if chosen is None or (keep, timeout) != (None, None):
                raise InputError(
                    "give a trace or a program; or, to run a pattern, --parameters FILE without "
                    "--keep and --timeout"
                )
            from orpheus.measure.probing import probe_pattern

            report = probe_pattern(
                chosen, perr=perr, arguments=given, n_tests=n_tests, seed=seed, progress=advance
            )
        elif _is_program(source):
            report = probe_program(source, perr, keep, timeout, advance)
        elif len(source) > 1:
            raise InputError("give one trace; to pool several, join them with `cat`")
        elif keep is not None or timeout is not None:
            raise InputError(f"--keep and --timeout are for a program, and {source[0]} is not one")
        else:
            report = read_trace(source[0], perr, advance)
    if source and (declared or chosen):
        report = with_prediction(report, declared, chosen, given)
    for warning in report.warnings:
        warn(warning)
    if output_format is Format.json:
        show_json(report.to_json())
    else:
        show(_table(report), _LEGEND, "", *profile_sections(report.profile), report.conclusion)
    if plots is not None:
        note("drew " + ", ".join(map(str, plot_trace(report, plots, plot_format))))
    if report.has_problem:
        raise typer.Exit(NegativeAnswer.exit_status)


def _is_program(source: list[str]) -> bool:
    path = Path(source[0])
    if os.access(path, os.R_OK) and may_be_trace(path):
        return False
    return len(source) > 1 or shutil.which(source[0]) is not None


_LEGEND = (
    "σ is log2 of a fraction of the torus (add log2 q for absolute units). Intervals are at 95 %.\n"
    "Margin left is what the largest noise did not use."
)


def _table(report: TraceReport) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    rows = [_cells(probe) for probe in report.probes]
    for heading in rows[0]:
        is_text = heading in ("probe", "verdict")
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold")
    for probe, row in zip(report.probes, rows, strict=True):
        table.add_row(*row.values(), style="bold red" if probe is report.culprit else None)
        if predicted := probe.predicted:
            sigma = f"{math.log2(predicted.sigma):.2f}" if predicted.sigma else "-"
            cells = {
                "probe": "  predicted",
                "log2 σ": sigma,
                "log2 p_err": _exponent(predicted.log2_perr),
            }
            table.add_row(*(cells.get(heading, "") for heading in row), style="dim")
    return table


def _cells(probe: ProbeReport) -> dict[str, str]:
    sigma = perr = bias = "-"
    if probe.sigma and probe.sigma_interval:
        low, high = map(math.log2, probe.sigma_interval)
        centre = math.log2(probe.sigma)
        sigma = f"{centre:.2f} ±{max(centre - low, high - centre):.2f}"
        bias = f"{probe.bias / probe.sigma:+.2f}"
    if probe.log2_perr is not None and probe.log2_perr_interval:
        perr = _exponent(probe.log2_perr)
        if probe.log2_perr > -1000:
            perr += f" [{', '.join(map(_exponent, probe.log2_perr_interval))}]"
    return {
        "probe": probe.name,
        "log2 q": f"{math.log2(probe.modulus):.4g}",
        "samples": str(probe.samples),
        "wrong": "-" if probe.wrong is None else str(probe.wrong),
        "bias/σ": bias,
        "log2 σ": sigma,
        "margin\nleft": f"{math.floor(100 * probe.margin_left)} %"
        if probe.margin_left > 0
        else "none",
        "log2 p_err": perr,
        "normal": {True: "yes", False: "no", None: "-"}[probe.gaussian],
        "verdict": probe.verdict,
    }


def _exponent(value: float) -> str:
    return "< -9999" if value < -9999 else f"{value:.1f}" if value > -100 else f"{value:.0f}"
