"""Checking a chosen set on real ciphertexts."""

import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from orpheus.assessment import failure_at
from orpheus.assessment.probes import typical_variance
from orpheus.circuit import ParameterSet, Probe
from orpheus.errors import InputError
from orpheus.libraries import Evidence, Library, NoiseEstimate, RetestPlan, load_library
from orpheus.machines.fingerprint import Fingerprint
from orpheus.machines.fleet import open_fleet, run_alone
from orpheus.machines.memory import available_bytes
from orpheus.parameters.quantities import log2_sigma_of
from orpheus.parameters.targets import Per, check_per
from orpheus.progress import Progress
from orpheus.trace.diagnosis import counted_log2_rates

MAX_RUNS = 10_000_000
#: Whole runs contradict the stages when they are noisier by this many standard errors.
_DISAGREEMENT = 4.0


@dataclass(frozen=True)
class Retest:
    evidence: Evidence
    seed: int
    #: The measured failure probability, per bootstrap or per block as the target is, and its
    #: 95 % interval. None for a pattern with no critical probe.
    log2_perr: float | None
    log2_perr_interval: tuple[float, float] | None
    #: The ways in which the measurement contradicts the target.
    contradictions: list[str]
    #: The critical probe with the largest part in `log2_perr`.
    worst_probe: str | None = None
    #: What the formulas give for `log2_perr` with real digits and the FFT's usual plan.
    typical_log2_perr: float | None = None
    #: The steps that ran for real, and those whose noise was injected as it is declared.
    measured_steps: tuple[str, ...] = ()
    injected_steps: tuple[str, ...] = ()

    @property
    def ms(self) -> float:
        return self.evidence.ms

    @property
    def passed(self) -> bool:
        return not self.contradictions

    def to_json(self) -> dict[str, object]:
        evidence = self.evidence
        return {
            "ms": round(self.ms, 4),
            "log2_perr": self.log2_perr,
            "log2_perr_interval": self.log2_perr_interval,
            "typical_log2_perr": self.typical_log2_perr,
            "worst_probe": self.worst_probe,
            "passed": self.passed,
            "contradictions": self.contradictions,
            "measured_steps": self.measured_steps,
            "injected_steps": self.injected_steps,
            "keys": evidence.keys,
            "decryptions": evidence.decryptions,
            "wrong_decryptions": evidence.wrong_decryptions,
            "log2_sigma": {
                name: round(log2_sigma_of(noise.variance), 4)
                for name, noise in evidence.noise.items()
                if noise.variance > 0
            },
            "seed": self.seed,
        }


def retest(
    parameters: ParameterSet,
    log2_perr: float | None = None,
    *,
    library: str | Library = "tfhe-rs",
    per: Per = "bootstrap",
    plain: bool = False,
    n_tests: int | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    prefer: Fingerprint | None = None,
    announce: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Retest:
    """Run the set under several keys, and hold what is measured against `log2_perr`.

    Its time and memory go to `announce` first, and a set that cannot fit is refused. With a Dask
    `scheduler` the runs are shared among the machines of kind `prefer`, or of the commonest kind.
    """
    if n_tests is not None and not 1 <= n_tests <= MAX_RUNS:
        raise InputError(f"n_tests must be from 1 to {MAX_RUNS:,}, not {n_tests}")
    check_per(per)
    runner = load_library(library, parameters.pattern)
    parameters = parameters.on(runner.name)
    samplers = [noise.name for noise in parameters.noise.values()]
    if objection := runner.limits.objection(parameters.circuit, samplers):
        raise InputError(f"{runner.name} cannot run this set: {objection}")
    injected = tuple(runner.injected_steps(parameters))
    measured = tuple(name for name in parameters.circuit.nodes if name not in injected)
    seed = secrets.randbits(32) if seed is None else seed
    with open_fleet(scheduler) as fleet:
        # Times from different kinds of machine cannot be pooled, so one kind does all the work.
        kinds = fleet.kinds()
        kind = prefer if prefer in kinds else max(kinds, key=kinds.__getitem__)
        parts = kinds[kind]
        runs = n_tests and math.ceil(n_tests / parts)
        (plan,) = run_alone(fleet, kind, [partial(_plan, runner, parameters, runs)])
        seconds, gigabytes = max(plan.seconds, 1), plan.memory_bytes / 1e9
        announce(f"retest: about {seconds:.0f} s and {gigabytes:.1f} GB of memory")
        watch = _by_time(progress, plan) if scheduler is None else _unwatched
        gathered: list[Evidence] = []
        while True:
            seeds = range(seed + len(gathered), seed + len(gathered) + parts)
            work = [partial(runner.retest, parameters, runs, each, watch) for each in seeds]
            gathered += run_alone(fleet, kind, work)
            result = _judge(parameters, _pooled(gathered), seed, log2_perr, per, plain)
            low, high = result.log2_perr_interval or (-math.inf, -math.inf)
            if len(gathered) > parts or not (log2_perr and 0 < low - log2_perr < high - low):
                return replace(result, measured_steps=measured, injected_steps=injected)
            # A set right on its target lands here one time in forty, so the sample is doubled.
            announce("retest: the interval just misses the target; measuring again under new keys")


def _plan(library: Library, parameters: ParameterSet, runs: int | None) -> RetestPlan:
    refuse_if_too_large(parameters.key_bytes)
    # Planning may make a whole set of keys.
    refuse_if_too_large(RetestPlan.holding_keys(parameters, 0).memory_bytes)
    plan = library.plan_retest(parameters, runs)
    refuse_if_too_large(plan.memory_bytes)
    return plan


def _by_time(progress: Progress, plan: RetestPlan) -> Progress:
    """Reports unlike steps in percent of their time, from which the time left follows."""
    if not (whole := sum(plan.steps)):
        return progress
    return lambda done, total: progress(int(100 * (sum(plan.steps[:done]) / whole)), 100)


def _unwatched(done: int, total: int) -> None:
    pass


def refuse_if_too_large(needed: int) -> None:
    if needed > (available := available_bytes()):
        raise InputError(
            f"running this set needs {needed / 1e9:.1f} GB of memory and {available / 1e9:.1f} GB "
            "is available: run it on a larger machine"
        )


def _judge(
    parameters: ParameterSet,
    evidence: Evidence,
    seed: int,
    target: float | None,
    per: str,
    plain: bool,
) -> Retest:
    probes = [p for p in parameters.circuit.probes.values() if p.margin is not None]

    def failure_of(probe: Probe, end: int | None = 0) -> float:
        """At this end of the measured interval, or with None at the typical variance."""
        passes = math.log2(probe.count) if per == "block" else 0.0
        noise = evidence.noise[probe.name]
        variance = typical_variance(probe) if end is None else _harmful(probe, _bound(noise, end))
        return failure_at(probe, variance, plain=plain) + passes

    def failure(end: int | None) -> float:
        each = [failure_of(probe, end) for probe in probes]
        return round(min(float(np.logaddexp2.reduce(each)) if per == "block" else max(each), 0), 3)

    contradictions = [
        problem
        for probe in parameters.circuit.probes.values()
        for problem in _noise_contradictions(probe, evidence)
    ]
    if not probes:
        return Retest(evidence, seed, None, None, contradictions)
    low, measured, high = failure(-1), failure(0), failure(1)
    worst = max(probes, key=failure_of).name
    if target is not None and low > target:
        contradictions.append(
            f"the failure probability is at least 2^{low:.1f}, not 2^{target:g}, and worst at "
            f"probe `{worst}`"
        )
    if evidence.wrong_decryptions > _tolerated_failures(evidence.decryptions, target):
        contradictions.append(
            f"{evidence.wrong_decryptions} of {evidence.decryptions} decryptions were wrong"
        )
        if target is not None and low <= target:
            # The stages missed noise that the pattern does not declare, so report the counted
            # failure rate.
            measured, low, high = counted_log2_rates(
                evidence.wrong_decryptions, evidence.decryptions
            )
    return Retest(evidence, seed, measured, (low, high), contradictions, worst, failure(None))


def _harmful(probe: Probe, measured: float) -> float:
    """Less what cannot cause a failure. A toy secret's few roundings may measure less than that."""
    node = probe.wire.node
    harmless = float(node.operator.harmless_variance()) if node else 0.0
    return max(measured - harmless, measured / 2)


def _noise_contradictions(probe: Probe, evidence: Evidence) -> list[str]:
    problems = []
    staged, whole = evidence.noise.get(probe.name), evidence.whole_run_noise.get(probe.name)
    if staged and probe.max_variance and _bound(staged, -1) > probe.max_variance:
        problems.append(f"the noise at {probe.name} is over its ceiling")
    if staged and whole and staged.variance > 0 and (probe.margin or probe.max_variance):
        error = math.hypot(staged.standard_error, whole.standard_error)
        if whole.variance - staged.variance > _DISAGREEMENT * error:
            problems.append(
                f"whole runs have {whole.variance / staged.variance:.2f} times the variance of "
                f"their stages at {probe.name}: the pattern's formula leaves something out"
            )
    return problems


def _tolerated_failures(decryptions: int, target: float | None) -> float:
    """The count that a set right on its target exceeds one time in a thousand."""
    from scipy.stats import binom

    return 0 if target is None else float(binom.isf(1e-3, decryptions, 2.0**target))


def _bound(noise: NoiseEstimate, end: int) -> float:
    """The low end (−1), the middle (0) or the high end (1) of the variance's 95 % interval."""
    if noise.variance <= 0:
        return 0.0
    reach = float(stdtrit(noise.degrees_of_freedom, 0.975)) * noise.standard_error
    return noise.variance * math.exp(end * reach / noise.variance)


def _pooled(parts: Sequence[Evidence]) -> Evidence:
    """Retests of equal size under different keys, as one."""
    mean = NoiseEstimate.mean
    return Evidence(
        ms=float(np.median([part.ms for part in parts])),
        keys=sum(part.keys for part in parts),
        decryptions=sum(part.decryptions for part in parts),
        wrong_decryptions=sum(part.wrong_decryptions for part in parts),
        noise={name: mean([part.noise[name] for part in parts]) for name in parts[0].noise},
        whole_run_noise={
            name: mean([part.whole_run_noise[name] for part in parts])
            for name in parts[0].whole_run_noise
        },
    )
