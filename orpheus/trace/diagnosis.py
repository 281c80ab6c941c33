"""From what the probes saw to what it means: failure probabilities, and where to look first."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from orpheus.circuit import Margin
from orpheus.trace.profile import Problem, Profile, profile
from orpheus.trace.tally import CLOSE_CALL, ProbeTally, Tally

DEFAULT_LOG2_PERR = -40.0
_UNIFORM_SIGMA = 12**-0.5


class Verdict(StrEnum):
    ok = "ok"
    unsure = "unsure"
    """Too few samples, or too heavy a tail, to tell whether the target is met."""
    at_risk = "at risk"
    """Nothing failed, but the failure probability is above the target."""
    at_margin = "at the margin"
    """With no expected message, this is as much of an overflow as can be seen."""
    overflow = "overflow"
    wrong_value = "wrong value"
    """Wrong messages with little noise: the cause lies before this probe."""


@dataclass(frozen=True)
class Prediction:
    """What a pattern's formula says of a probe."""

    sigma: float
    log2_perr: float


@dataclass(frozen=True)
class ProbeReport:
    """One probe. Noise, bias and margin are fractions of the torus; intervals are at 95 %."""

    name: str
    modulus: int
    samples: int
    trivial: int
    keys: int
    wrong: int | None
    bias: float
    sigma: float | None
    sigma_interval: tuple[float, float] | None
    largest: float
    margin: float
    log2_perr: float | None
    log2_perr_interval: tuple[float, float] | None
    gaussian: bool | None
    verdict: Verdict
    first_failure: int | None
    """The rank in the trace, from 0, of the first ciphertext that failed here."""
    kept: NDArray[np.float64] = field(repr=False, compare=False)
    """A uniform sample of the noise values."""
    predicted: Prediction | None = None

    @property
    def margin_left(self) -> float:
        """The share of the margin that the largest noise left unused; negative past it."""
        return 1 - self.largest / self.margin

    def to_json(self) -> dict[str, object]:
        fields = {name: value for name, value in vars(self).items() if name != "kept"}
        predicted = vars(self.predicted) if self.predicted else None
        return fields | {"margin_left": self.margin_left, "predicted": predicted}


@dataclass(frozen=True)
class TraceReport:
    """Every probe of a trace, in the order in which the program first reached them."""

    probes: tuple[ProbeReport, ...]
    target_log2_perr: float
    complete: bool
    warnings: tuple[str, ...]
    notes: Mapping[str, str]
    program_failure: str | None = None
    #: Of a run under `watch`.
    profile: Profile | None = None

    @property
    def has_problem(self) -> bool:
        return bool(self.culprit or self.program_failure or self._watched_problem)

    @property
    def _watched_problem(self) -> Problem | None:
        return self.profile.problem(self.target_log2_perr) if self.profile else None

    @property
    def culprit(self) -> ProbeReport | None:
        """The probe that failed first or, if none did, the first that is at risk."""
        failed = [probe for probe in self.probes if probe.first_failure is not None]
        if failed:
            return min(failed, key=lambda probe: probe.first_failure or 0)
        return next((probe for probe in self.probes if probe.verdict is Verdict.at_risk), None)

    @property
    def conclusion(self) -> str:
        target = f"2^{self.target_log2_perr:g}"
        if (problem := self._watched_problem) is not None:
            return f"First problem at {problem.place}: {problem.explanation}"
        if (culprit := self.culprit) is not None:
            return f"First problem at {culprit.name!r}: {_explain(culprit, target)}"
        if unsure := [repr(p.name) for p in self.probes if p.verdict is Verdict.unsure]:
            return (
                f"No failure seen, but {', '.join(unsure)} need more samples to show {target}, "
                "or a probe for each kind of ciphertext."
            )
        return f"No failure seen, and every probe's failure probability is below {target}."

    def to_json(self) -> dict[str, object]:
        rates = [probe.log2_perr for probe in self.probes if probe.log2_perr is not None]
        first = self._watched_problem.place if self._watched_problem else None
        return {
            **(self.profile.to_json() if self.profile else {}),
            "log2_perr": max(rates, default=None),
            "target_log2_perr": self.target_log2_perr,
            "first_problem": first or (self.culprit.name if self.culprit else None),
            "conclusion": self.conclusion,
            "complete": self.complete,
            "program_failure": self.program_failure,
            "warnings": list(self.warnings),
            "notes": dict(self.notes),
            "probes": [probe.to_json() for probe in self.probes],
        }


def diagnose(tally: Tally, target_log2_perr: float) -> TraceReport:
    probes = tuple(_report(probe, target_log2_perr) for probe in tally.probes.values())
    names = [probe.name for probe in probes]
    warnings = [
        f"probe {name!r} saw several moduli or margins, and has a row for each"
        for name in dict.fromkeys(names)
        if names.count(name) > 1
    ]
    if odd := [repr(p.name) for p in probes if p.gaussian is False and p.first_failure is None]:
        warnings.append(
            f"the noise at {', '.join(odd)} is not Gaussian, and failure probabilities assume it "
            "is: see the histograms"
        )
    watched = profile(tally.watched, tally.notes) if tally.watched else None
    every = (*tally.warnings, *warnings, *(watched.warnings if watched else ()))
    is_whole = tally.cut_at is None
    return TraceReport(probes, target_log2_perr, is_whole, every, tally.notes, profile=watched)


def _log2_perr(margin: float, bias: float, sigma: float) -> float:
    # In units of the margin, since a very large modulus has variances that a double cannot hold.
    return float(Margin(1.0, offset=bias / margin).log2_perr(min(sigma / margin, 1e100) ** 2))


def counted_log2_rates(wrong: int, samples: int) -> list[float]:
    """The rate of failures, then Clopper and Pearson's 95 % interval. None seen says nothing."""
    if not wrong:
        return [-math.inf] * 3
    right = samples - wrong
    high = betaincinv(wrong + 1, right, 0.975) if right else 1.0
    return [
        math.log2(rate) for rate in (wrong / samples, betaincinv(wrong, right + 1, 0.025), high)
    ]


def _report(probe: ProbeTally, target: float) -> ProbeReport:
    margin, wrong = probe.layout.margin, probe.wrong.count
    samples = probe.noise.count + probe.trivial
    # Noise that passes the margin lands anywhere in the next slot. Values that all sit close to a
    # plaintext, too many of them for chance, are clean encryptions of the wrong message.
    closeness = probe.residue.largest / margin
    is_clean = wrong > 0 and closeness < CLOSE_CALL and closeness**samples < 0.01
    noise = probe.residue if is_clean else probe.noise

    log2_perr = interval = None
    if noise.sigma:
        low, high = noise.sigma_interval()
        # An outlier may be a usual value of a rarer and noisier kind of ciphertext.
        sigmas = noise.sigma, low, max(high, noise.extreme * noise.has_outliers())
        log2_perr, *ends = (
            max(_log2_perr(margin, noise.mean, sigma), counted)
            for sigma, counted in zip(sigmas, counted_log2_rates(wrong, samples), strict=True)
        )
        interval = min(log2_perr, *ends), max(log2_perr, *ends)

    if wrong:
        verdict = Verdict.wrong_value if is_clean else Verdict.overflow
    elif probe.close_calls.count:
        verdict = Verdict.at_margin
    elif interval is None:
        # Trivial or noiseless ciphertexts cannot fail; one noisy sample shows nothing.
        verdict = Verdict.unsure if noise.largest else Verdict.ok
    elif interval[0] > target:
        verdict = Verdict.at_risk
    else:
        verdict = Verdict.unsure if interval[1] > target else Verdict.ok
    firsts = [seen.first for seen in (probe.wrong, probe.close_calls) if seen.first is not None]
    return ProbeReport(
        name=probe.layout.probe,
        modulus=probe.layout.modulus,
        samples=samples,
        trivial=probe.trivial,
        keys=noise.keys,
        wrong=None if probe.unchecked == samples and not wrong else wrong,
        bias=noise.mean,
        sigma=noise.sigma or None,
        sigma_interval=noise.sigma_interval() if noise.sigma else None,
        largest=noise.largest,
        margin=margin,
        log2_perr=log2_perr,
        log2_perr_interval=interval,
        gaussian=noise.is_gaussian(),
        verdict=verdict,
        first_failure=min(firsts, default=None),
        kept=noise.kept,
    )


def _explain(probe: ProbeReport, target: str) -> str:
    share = f"{probe.wrong} of {probe.samples} samples"
    match probe.verdict:
        case Verdict.wrong_value:
            return (
                f"{share} hold the wrong message with little noise. Either a bootstrap just before "
                "it failed (probe that bootstrap's input), or the computation or the expected "
                "value is wrong."
            )
        case Verdict.overflow if (probe.sigma or 0) > 0.8 * _UNIFORM_SIGMA:
            return (
                f"{share} are wrong, and they look random. Either the noise fills the torus, or "
                "the trace gives the wrong key or modulus."
            )
        case Verdict.overflow:
            return f"the noise passed the margin in {share}."
        case Verdict.at_margin:
            return (
                "the noise reaches the margin, or the trace gives the wrong key. Give the probe "
                "its expected message to count the failures; until then σ is a lower bound."
            )
        case _:
            return (
                f"nothing failed, but it will with probability 2^{probe.log2_perr:.1f} > {target}."
            )
