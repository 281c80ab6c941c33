"""Running a circuit's operators on the linked tfhe-rs, or on the kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from orpheus import _native
from orpheus.circuit import Limits, ParameterSet, Pattern
from orpheus.circuit.declaration import KERNEL, TFHE_RS
from orpheus.circuit.pattern import Argument
from orpheus.cost.model import Goal
from orpheus.libraries.build import this_build
from orpheus.libraries.interface import Evidence, Library, Measurement, RetestPlan
from orpheus.libraries.tfhe_rs import injection, racing, stages, timing, whole_runs
from orpheus.machines.build import Build
from orpheus.operators.ring_product import RingKey
from orpheus.progress import Progress
from orpheus.search import Space
from orpheus.search.space import variants

__all__ = ["Kernel", "NativeLibrary", "TfheRs"]

_LIMITS = Limits(
    lacks=("openfhe_gate", "other_rotation", "table_keyswitch"),
    log2_moduli=tuple(range(8, 65)),
    samplers=("gaussian", "tuniform"),
    secrets=("binary", "ternary", "gaussian"),
)


class NativeLibrary(Library):
    """Measures a set step by step, on the back end that has the library's name."""

    is_built_in = True

    @property
    def build(self) -> Build:
        return this_build()

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        """The noise, and the first visit of the times. `retime` gives the other `runs`."""
        times = self.retime(parameters, seed)
        noise, is_shortened = stages.rough_noise(parameters.on(self.name), seed)
        method = f"{times.method} and noise on {'shortened' if is_shortened else 'full'} real keys"
        return replace(times, noise=noise, method=method)

    def retime(self, parameters: ParameterSet, seed: int) -> Measurement:
        return timing.time_nodes(parameters.on(self.name), seed)

    def race(self, sets: Sequence[ParameterSet], goal: Goal) -> list[float]:
        return racing.race([each.on(self.name) for each in sets], goal)

    def injected_steps(self, parameters: ParameterSet) -> list[str]:
        return injection.injected_steps(parameters.circuit)

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        injection.require_a_real_step(parameters.circuit)
        return whole_runs.plan(parameters.on(self.name), runs)

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence:
        parameters, steps = parameters.on(self.name), whole_runs.KEYS + 1
        whole = whole_runs.run(parameters, runs, seed, lambda done: progress(done, steps))
        noise = stages.precise_noise(parameters, seed)
        progress(steps, steps)
        return Evidence(
            whole.ms, whole_runs.KEYS, whole.decryptions, whole.wrong, noise, whole.noise
        )


class TfheRs(NativeLibrary):
    name, version, limits = TFHE_RS, _native.TFHE_VERSION, _LIMITS

    def version_for(self, pattern: Pattern, arguments: Mapping[str, Argument]) -> str:
        """tfhe-rs has no ring steps, so the kernel runs them, and their times change with it."""
        every = variants(pattern, arguments, Space(), unasked=True)
        keys = (key for variant in every for key in variant.outline.keys.values())
        has_ring_steps = any(isinstance(key, RingKey) for key in keys)
        return self.version + (f"+{Kernel.version}" if has_ring_steps else "")


class Kernel(NativeLibrary):
    name, version, limits = KERNEL, f"kernel.{_native.KERNEL_REVISION}", _LIMITS
