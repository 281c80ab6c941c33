"""Plots of cost models, of security and of what a failure probability costs.

Each function draws one file and returns the numbers that it drew.
"""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from orpheus.circuit import Pattern, load_pattern
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import is_multi_bit, plus_or_minus
from orpheus.errors import InputError, NegativeAnswer
from orpheus.generation import parameter_generation
from orpheus.libraries import Library, load_library
from orpheus.parameters.targets import Per
from orpheus.report.plots.canvas import BLUE, COLOURS, GREY, ORANGE, canvas, image_format
from orpheus.search import Space
from orpheus.security import SecurityLevel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from orpheus.measure.training import Timed

File = str | os.PathLike[str]
LEVELS = (80, 128, 192, 256, "tfhe-rs")
LOG2_PERRS = (-10, -20, -32, -40, -48, -64, -80, -96, -112, -128, -160, -192, -224, -256)
_SHUFFLES = 8


def plot_times(
    library: str | Library, machine: str, pattern: str | Path | Pattern, output: File
) -> dict[str, Any]:
    """Predicted against measured time, each set predicted by a model that never saw it."""
    from orpheus.measure.training import held_out_ms

    sets, title = _timed_sets(library, machine, pattern, output)
    by_model, by_count = held_out_ms(sets)
    known = ~np.isnan(by_model)
    measured = np.array([timed.ms for timed in sets])[known]
    series = {"cost model": by_model[known], "plain operation count": by_count[known]}
    with canvas(Path(output), 7, 7.5) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=[5, 2])
        for (label, ms), colour, layer in zip(series.items(), (BLUE, ORANGE), (3, 2), strict=True):
            errors = 100 * (ms / measured - 1)
            label += f": {np.abs(errors).mean():.1f} % mean error"
            above.loglog(measured, ms, ".", color=colour, zorder=layer, label=label)
            below.plot(measured, errors, ".", color=colour, zorder=layer)
        above.axline((1, 1), (10, 10), color=GREY, linewidth=0.8)
        ends = (
            min(map(np.min, (measured, *series.values()))),
            max(map(np.max, (measured, *series.values()))),
        )
        above.set(xlim=(ends[0] / 1.3, ends[1] * 1.3), ylim=(ends[0] / 1.3, ends[1] * 1.3))
        above.set(title=f"Held-out predictions\n{title}", ylabel="predicted time (ms)")
        above.legend(loc="upper left")
        below.axhline(0, color=GREY, linewidth=0.8)
        below.set(xlabel="measured time (ms)", ylabel="error (%)")
        _plain_ticks(above, "xy")
    return {
        "measured_ms": measured.tolist(),
        "predicted_ms": by_model[known].tolist(),
        "operation_count_ms": by_count[known].tolist(),
    }


def plot_learning(
    library: str | Library, machine: str, pattern: str | Path | Pattern, output: File
) -> dict[str, Any]:
    """Error on unseen sets against the number of sets trained on, over several shuffles."""
    sets, title = _timed_sets(library, machine, pattern, output)
    train = len(sets) - max(len(sets) // 5, 1)
    sizes = sorted({round(size) for size in np.geomspace(min(4, train), train, 9)})
    orders = [np.random.default_rng(seed).permutation(len(sets)) for seed in range(_SHUFFLES)]
    curve = {}
    for size in sizes:
        errors = [
            _mean_error([sets[i] for i in order[:size]], [sets[i] for i in order[train:]])
            for order in orders
        ]
        if known := [error for error in errors if error is not None]:
            curve[size] = float(np.mean(known)), min(known), max(known)
    if not curve:
        raise InputError("too few sets to hold any out: run data_generation with more --max_n_sets")
    mean, low, high = 100 * np.array(list(curve.values())).T
    with canvas(Path(output)) as figure:
        axes = figure.subplots()
        axes.loglog(list(curve), mean, "o-", color=BLUE, label=f"mean of {_SHUFFLES} shuffles")
        axes.fill_between(list(curve), low, high, color=BLUE, alpha=0.15, label="best to worst")
        axes.set(title=f"Error against training-set size\n{title}")
        axes.set(xlabel="sets trained on", ylabel="mean relative error on unseen sets (%)")
        axes.set_xticks(list(curve), list(map(str, curve)))
        axes.minorticks_off()
        _plain_ticks(axes, "y")
        axes.legend()
    return {"sets": list(curve), "holdout_error": (mean / 100).tolist()}


def plot_security(
    output: File, levels: Sequence[str | float] = LEVELS, log2_q: int = 64
) -> dict[str, Any]:
    """The least noise that parameter generation allows at each dimension, for each level."""
    image_format(Path(output))
    if log2_q > 64:
        raise InputError(f"security is known up to q = 2^64, not 2^{log2_q}")
    dimensions, curves = np.arange(256, 5121, 8), {}
    for level in map(SecurityLevel.parse, levels):
        variance = np.asarray(level.variance(dimensions.astype(float), log2_q))
        curves[str(level)] = np.where(variance < 1, log2_q + np.log2(variance) / 2, np.nan)
    with canvas(Path(output)) as figure:
        axes = figure.subplots()
        axes.set_prop_cycle(color=COLOURS)
        for label, curve in curves.items():
            axes.plot(dimensions, curve, "--" if "tfhe-rs" in label else "-", label=label)
        axes.set(
            title=f"The least noise that is secure: plain binary secret, q = 2^{log2_q}",
            ylim=(0, log2_q),
        )
        axes.set(xlabel="dimension n, or k·N", ylabel="log2 σ, absolute", xlim=(0, dimensions[-1]))
        axes.legend(title="secure above the curve")
    drawn = {name: [None if math.isnan(y) else y for y in c.tolist()] for name, c in curves.items()}
    return {"log2_q": log2_q, "n": dimensions.tolist(), "log2_sigma": drawn}


def plot_perr(
    library: str | Library,
    machine: str,
    pattern: str | Path | Pattern,
    moduli: Sequence[int],
    output: File,
    *,
    arguments: Mapping[str, Argument] | None = None,
    security: str | float = 128,
    space: Space | None = None,
    per: Per = "bootstrap",
) -> dict[str, Any]:
    """The best set's predicted time against the failure target; null where none is feasible."""
    image_format(Path(output))
    declared = load_pattern(pattern)
    runner, warnings = load_library(library, declared), set()
    errors: list[float | None] = []

    def best_ms(p: int, log2_perr: int) -> float | None:
        try:
            found = parameter_generation(
                runner,
                machine,
                declared,
                log2_perr,
                p,
                arguments=arguments,
                security=security,
                space=space,
                per=per,
                runners_up=0,
                hints=False,
            )
        except NegativeAnswer:
            return None
        warnings.update(found.model_warnings)
        if found.model.caveats(found.parameters):
            warnings.add(f"some sets for P = {p} lie outside the measured range")
        errors.append(found.predicted_error)
        return found.predicted_ms

    times = {p: [best_ms(p, log2_perr) for log2_perr in LOG2_PERRS] for p in moduli}
    if not any(ms for curve in times.values() for ms in curve):
        raise NegativeAnswer(f"no set is feasible even at 2^{LOG2_PERRS[0]}, so nothing is drawn")
    with canvas(Path(output)) as figure:
        axes = figure.subplots()
        axes.set_prop_cycle(color=COLOURS)
        for p, curve in times.items():
            axes.semilogy(LOG2_PERRS, [ms or math.nan for ms in curve], ".-", label=f"P = {p}")
        level = SecurityLevel.parse(security)
        axes.set_title(
            f"The price of correctness\n{declared.name} on {runner.name}, {machine}, {level}"
        )
        axes.set_xlabel(f"log2 of the failure probability per {per}")
        axes.set_ylabel(f"predicted time (ms), {plus_or_minus(errors[0])}")
        axes.set_xticks([-10, -40, -64, -96, -128, -192, -256])
        axes.invert_xaxis()
        _plain_ticks(axes, "y")
        figure.legend(loc="outside right center")
    drawn = {str(p): curve for p, curve in times.items()}
    return {
        "log2_perrs": list(LOG2_PERRS),
        "ms_by_modulus": drawn,
        "predicted_error": errors[0],
        "warnings": sorted(warnings),
    }


def _timed_sets(
    library: str | Library, machine: str, pattern: str | Path | Pattern, output: File
) -> tuple[list["Timed"], str]:
    # scikit-learn takes a second to load, and only these two plots need it.
    from orpheus.measure.training import MIN_SETS, load_dataset, timed_sets

    image_format(Path(output))
    declared = load_pattern(pattern)
    name = load_library(library, declared).name
    sets = timed_sets(load_dataset(name, machine, declared))
    # As in training, multi-bit sets are not scored with the others.
    sets = [each for each in sets if not is_multi_bit(each.circuit)] or sets
    if len(sets) < MIN_SETS:
        raise InputError(f"this plot needs {MIN_SETS} sets: run data_generation for more")
    return sets, f"{declared.name} on {name}, {machine}, {len(sets)} sets"


def _mean_error(seen: Sequence["Timed"], unseen: Sequence["Timed"]) -> float | None:
    """Over the unseen sets whose subroutines all occur in the seen ones."""
    from orpheus.cost.fitting import fit
    from orpheus.cost.model import total_ms, unpriced
    from orpheus.measure.training import observations_of

    pricing = fit(observations_of(seen))
    priced = [timed for timed in unseen if not unpriced(timed.circuit, pricing)]
    errors = [abs(total_ms(timed.circuit, pricing) / timed.ms - 1) for timed in priced]
    return float(np.mean(errors)) if errors else None


def _plain_ticks(axes: "Axes", which: str) -> None:
    """Logarithmic axes labelled 1, 2, 5, 10: the default labels are mathematics, which is off."""
    from matplotlib.ticker import LogLocator, NullFormatter

    for name in which:
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        steps = (1,) if high > 1e4 * low else (1, 2, 5) if high > 8 * low else range(1, 10)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
