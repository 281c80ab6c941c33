"""A watched run, as tables for people."""

import math

from rich.console import RenderableType

from orpheus.generation import Generation
from orpheus.report.tables import duration, predicted_time, section
from orpheus.trace import Profile

#: The JSON has them all.
_MAX_SITES = 20


def profile_sections(profile: Profile | None) -> list[RenderableType]:
    if profile is None:
        return []
    total, sites = profile.processor_s, profile.call_sites
    calls = [
        (
            f"{each.bootstraps:,}",
            duration(1e3 * each.seconds),
            f"{100 * each.seconds / (total or 1):.0f} %",
            each.wrong,
            _power(each.log2_perr),
            str(each.site),
        )
        for each in sites[:_MAX_SITES]
    ]
    if len(sites) > _MAX_SITES:
        calls.append(("", "", "", 0, "", f"and {len(sites) - _MAX_SITES} more"))
    levels = [
        (
            "unknown" if each.level is None else each.level,
            f"{each.bootstraps:,}",
            *map(_log2, (each.input_sigma, each.predicted_input_sigma)),
            *map(_log2, (each.rotation_sigma, each.predicted_rotation_sigma)),
            _power(each.log2_perr),
        )
        for each in profile.noise_levels
    ]
    worst = [
        (f"{math.floor(100 * left)} %" if left > 0 else "none", each.index, each.site)
        for each in profile.worst_margins
        for left in [profile.margin_left(each)]
    ]
    widths = ", ".join(
        f"{count:,} at width {width}" for width, count in profile.batch_widths.items()
    )
    runner = "the kernel" if profile.library == "orpheus" else profile.library
    run = [
        ("bootstraps", f"{profile.bootstraps:,} on {runner}, {profile.wrong:,} wrong"),
        (
            "time",
            f"{duration(1e3 * profile.watched_s)}, and {duration(1e3 * total)} on all threads",
        ),
        ("batches", widths or "none"),
        ("failure", f"{_power(profile.log2_perr_run)} that noise spoils any bootstrap"),
    ]
    level_headings = "level", "bootstraps", "input", "at most", "rotation", "predicted", "failure"
    return [
        *section("log2 σ, by tfhe-rs's noise level", [level_headings, *levels]),
        *section("Worst margins", [("left", "bootstrap", "call"), *worst]),
        *section("Calls", [("bootstraps", "time", "share", "wrong", "failure", "call"), *calls]),
        *section("The whole run", run),
        "",
    ]


def run_times(found: Generation) -> list[RenderableType]:
    if (run := found.run) is None:
        return []
    predicted = predicted_time(1e3 * run.predicted_s, run.predicted_s_error)
    rows = [
        ("as it was", duration(1e3 * run.watched_s)),
        (f"with this set, on {found.library.name}", predicted),
    ]
    return section("The watched run's bootstraps", rows)


def _log2(sigma: float | None) -> str:
    return f"{math.log2(sigma):.2f}" if sigma else "-"


def _power(log2: float | None) -> str:
    return "unknown" if log2 is None else f"2^{log2:.1f}"
