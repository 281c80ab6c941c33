"""Running a circuit's operators on the linked tfhe-rs."""

from collections.abc import Sequence

from orpheus import _native
from orpheus.circuit import Limits, ParameterSet
from orpheus.cost.model import Goal
from orpheus.libraries.interface import Evidence, Measurement, RetestPlan
from orpheus.libraries.tfhe_rs import racing, stages, timing, whole_runs
from orpheus.progress import Progress

__all__ = ["TfheRs"]
_REVISION = _native.KERNEL_REVISION


class TfheRs:
    name = "tfhe-rs"
    #: It changes with the speed of tfhe-rs or of our kernel, so that stale models are noticed.
    version = _native.TFHE_VERSION + (f"+kernel.{_REVISION}" if _REVISION > 1 else "")
    limits = Limits(
        log2_moduli=tuple(range(8, 65)), samplers=("gaussian", "tuniform"), secrets=("binary",)
    )

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        times = timing.time_nodes(parameters, runs, seed)
        noise, is_shortened = stages.rough_noise(parameters, seed)
        return Measurement(
            ms=times.ms,
            noise=noise,
            method=(
                f"time on {'shortened' if times.is_shortened else 'full'} blank keys and "
                f"noise on {'shortened' if is_shortened else 'full'} real keys"
            ),
            node_ms=times.node_ms,
            busy_node_ms=times.busy_node_ms,
            reference_ms=times.reference_ms,
            busy_reference_ms=times.busy_reference_ms,
        )

    def race(self, sets: Sequence[ParameterSet], goal: Goal) -> list[float]:
        return racing.race(sets, goal)

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        return whole_runs.plan(parameters, runs)

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence:
        steps = whole_runs.KEYS + 1
        whole = whole_runs.run(parameters, runs, seed, lambda done: progress(done, steps))
        noise = stages.precise_noise(parameters, seed)
        progress(steps, steps)
        return Evidence(
            whole.ms, whole_runs.KEYS, whole.decryptions, whole.wrong, noise, whole.noise
        )
