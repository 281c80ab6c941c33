"""What a watched run means: its noise beside the formulas, its risk, and where its time went."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from orpheus.assessment import assess_probe
from orpheus.circuit import Margin, ParameterSet
from orpheus.circuit.loader import bundled_pattern
from orpheus.errors import InputError
from orpheus.operators.dot_product import MAX_NORM
from orpheus.parameter_file.words import from_words
from orpheus.trace.format import UNKNOWN, Fault
from orpheus.trace.statistics import NoiseStatistics
from orpheus.trace.watched import Bootstrap, LevelTally, Site, WatchTally

#: The formulas are bounds and averages over keys, so only a clear excess of σ counts against them.
TOLERANCE = 1.1


@dataclass(frozen=True)
class NoiseLevel:
    """The bootstraps whose inputs had one of tfhe-rs's noise levels. Each σ is on the torus.

    A level is a sum of weights, and the prediction takes it for their 2-norm, which is no larger.
    """

    level: int | None
    bootstraps: int
    input_sigma: float | None
    rotation_sigma: float | None
    predicted_input_sigma: float | None
    predicted_rotation_sigma: float | None
    #: Of one bootstrap: by the formulas, or by the measured σ if that is clearly larger.
    log2_perr: float | None


@dataclass(frozen=True)
class CallSite:
    site: Site
    bootstraps: int
    seconds: float
    wrong: int
    #: That any of its bootstraps fails by noise.
    log2_perr: float | None
    #: The riskiest of its inputs.
    worst: NoiseLevel


@dataclass(frozen=True)
class Problem:
    place: str
    explanation: str


@dataclass(frozen=True)
class Profile:
    """A run under `watch`. Call sites come in the order of their time."""

    bootstraps: int
    wrong: int
    log2_perr_run: float | None
    #: How long at least one bootstrap was running.
    watched_s: float
    library: str
    margin: float
    max_noise_level: int
    first_wrong: Bootstrap | None
    worst_margins: tuple[Bootstrap, ...]
    call_sites: tuple[CallSite, ...]
    noise_levels: tuple[NoiseLevel, ...]
    #: Bootstraps, by the width of their batch.
    batch_widths: Mapping[int, int]
    #: As a set of `cjp`, if the formulas cover it.
    parameters: ParameterSet | None
    warnings: tuple[str, ...]

    @property
    def processor_s(self) -> float:
        return sum(site.seconds for site in self.call_sites)

    def margin_left(self, bootstrap: Bootstrap) -> float:
        return 1 - abs(bootstrap.error) / self.margin

    def problem(self, target_log2_perr: float) -> Problem | None:
        """The first wrong bootstrap or, if there is none, the riskiest past the target."""
        if first := self.first_wrong:
            count = f"{self.wrong} of {self.bootstraps} bootstraps went wrong"
            return Problem(
                str(first.site), f"{count}, first number {first.index}. {self._why(first)}"
            )
        riskiest = max(self.call_sites, key=lambda site: _risk(site.worst))
        if _risk(riskiest.worst) <= target_log2_perr:
            return None
        return Problem(
            str(riskiest.site),
            f"no bootstrap was seen to fail, but one may with probability "
            f"2^{riskiest.worst.log2_perr:.1f} > 2^{target_log2_perr:g}. "
            + self._noise_remedy(riskiest.worst.level),
        )

    def _why(self, wrong: Bootstrap) -> str:
        held = "" if wrong.message is None else f" It held {wrong.message}."
        if wrong.fault is Fault.NOISE:
            times, remedy = abs(wrong.error) / self.margin, self._noise_remedy(wrong.level)
            return f"Its noise was {times:.2f} times the margin.{held} {remedy}"
        return (
            f"Its input had overflowed its carry, past the end of the table.{held} Clear the "
            "carries sooner, as the operations that are not `unchecked` do."
        )

    def _noise_remedy(self, level: int | None) -> str:
        if level is not None and level > self.max_noise_level:
            return (
                f"The input's noise level is {level}, and the set allows {self.max_noise_level}: "
                "bootstrap sooner, or search with `orpheus configuration --trace`."
            )
        return "The set is too noisy: `orpheus configuration --trace` finds one that is not."

    def to_json(self) -> dict[str, object]:
        def place(site: Site) -> dict[str, object]:
            return {"place": str(site), "calls": [asdict(call) for call in site.calls]}

        def one(bootstrap: Bootstrap) -> dict[str, object]:
            own = {
                "index": bootstrap.index,
                "noise_level": bootstrap.level,
                "message": bootstrap.message,
            }
            cause = bootstrap.fault.name.lower() if bootstrap.fault else None
            return (
                place(bootstrap.site)
                | own
                | {"cause": cause, "margin_left": self.margin_left(bootstrap)}
            )

        figures = "bootstraps", "seconds", "wrong", "log2_perr"
        return {
            **{name: getattr(self, name) for name in ("bootstraps", "wrong", "log2_perr_run")},
            **{name: getattr(self, name) for name in ("watched_s", "processor_s", "library")},
            "first_wrong": self.first_wrong and one(self.first_wrong),
            "worst_margins": [one(bootstrap) for bootstrap in self.worst_margins],
            "call_sites": [
                place(each.site) | {name: getattr(each, name) for name in figures}
                for each in self.call_sites
            ],
            "noise_levels": [asdict(level) for level in self.noise_levels],
            "batch_widths": {str(width): count for width, count in self.batch_widths.items()},
        }


def profile(tally: WatchTally, notes: Mapping[str, str]) -> Profile:
    warnings, margin = [], 0.5 / tally.key.slots
    try:
        parameters = from_words(notes, bundled_pattern("cjp"), {})
    except InputError as error:
        parameters = None
        warnings.append(f"nothing is predicted, as the formulas do not cover this set ({error})")
    counts = sum((site.levels for site in tally.sites.values()), Counter[int]())
    levels = {
        level: _level(level, count, tally.levels.get(level, LevelTally()), parameters, margin)
        for level, count in sorted(counts.items())
    }
    sites = [
        CallSite(
            site,
            own.levels.total(),
            own.seconds,
            own.wrong,
            _any_fails(own.levels, levels),
            max((levels[level] for level in own.levels), key=_risk),
        )
        for site, own in tally.sites.items()
    ]
    if not any(call.line for site in tally.sites for call in site.calls):
        warnings.append(
            'for lines of source, build with `debug = "line-tables-only"` under [profile.release], '
            "and without `strip`"
        )
    return Profile(
        bootstraps=tally.count,
        wrong=sum(site.wrong for site in sites),
        log2_perr_run=_any_fails(counts, levels),
        watched_s=tally.busy_s,
        library="orpheus" if tally.on_the_kernel else "tfhe-rs",
        margin=margin,
        max_noise_level=tally.key.max_noise_level,
        first_wrong=tally.first_wrong,
        worst_margins=tuple(tally.worst),
        call_sites=tuple(sorted(sites, key=lambda site: -site.seconds)),
        noise_levels=tuple(levels.values()),
        batch_widths=dict(sorted(tally.widths.items())),
        parameters=parameters,
        warnings=tuple(warnings),
    )


def _level(
    level: int, count: int, seen: LevelTally, parameters: ParameterSet | None, margin: float
) -> NoiseLevel:
    measured = _root_mean_square(seen.rotation)
    log2_perr = float(Margin(margin).log2_perr(measured**2)) if measured else None
    predicted: tuple[float | None, float | None] = None, None
    if parameters is not None and level != UNKNOWN:
        norm = float(min(max(level, 1), MAX_NORM))
        probes = replace(
            parameters, arguments={**parameters.arguments, "norm": norm}
        ).circuit.probes
        at_input, at_rotation = (
            assess_probe(probes[n]) for n in ("after_dot_product", "before_rotation")
        )
        predicted = math.sqrt(at_input.variance), math.sqrt(at_rotation.variance)
        if seen.rotation.sigma_interval()[0] <= TOLERANCE * math.sqrt(at_rotation.variance):
            log2_perr = at_rotation.log2_perr
    known = None if level == UNKNOWN else level
    return NoiseLevel(known, count, _root_mean_square(seen.input), measured, *predicted, log2_perr)


def _root_mean_square(noise: NoiseStatistics) -> float | None:
    return math.hypot(noise.sigma, noise.mean) or None


def _risk(level: NoiseLevel) -> float:
    return -math.inf if level.log2_perr is None else level.log2_perr


def _any_fails(counts: Mapping[int, int], levels: Mapping[int, NoiseLevel]) -> float | None:
    """The union bound."""
    if not counts or any(levels[level].log2_perr is None for level in counts):
        return None
    each = [_risk(levels[level]) + math.log2(count) for level, count in counts.items()]
    return min(float(np.logaddexp2.reduce(each)), 0.0)
