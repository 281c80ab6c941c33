"""The library `openfhe`: real gates of OpenFHE's `binfhe`, on one thread."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orpheus.circuit import Limits, ParameterSet, Pattern
from orpheus.cost.model import Goal
from orpheus.errors import InputError
from orpheus.libraries.interface import (
    Evidence,
    Library,
    Measurement,
    NoiseEstimate,
    RetestPlan,
    raced_ms,
)
from orpheus.libraries.openfhe.context import Context, check_pattern, gate_inputs
from orpheus.libraries.openfhe.process import VERSION, ask, interpreter
from orpheus.operators.ginx import OPENFHE
from orpheus.progress import Progress

__all__ = ["Context", "Gates", "OpenFhe", "run_gates"]

KEYS, DEFAULT_GATES, RACED_GATES = 4, 1200, 40
#: OpenFHE's TOY set, timed between the others to show the machine's drift.
_REFERENCE = Context(
    n=64, N=512, q=512, Q=134215681, q_ks=2**15, ks_base=8, bases={512: 64}, sigmas=(3.19,) * 3
)
_PILOT_GATES = 8


@dataclass(frozen=True)
class Gates:
    """What a run of gates under one key showed."""

    ms: list[float]
    #: Of each output, on the torus.
    errors: list[float]
    wrong: int

    @property
    def steady_ms(self) -> float:
        """A disturbance only ever adds time, so the lower quartile is steadier than the median."""
        return float(np.quantile(self.ms, 0.25))

    def noise(self, parameters: ParameterSet) -> dict[str, NoiseEstimate]:
        """Every gate's inputs are earlier outputs, so one sample serves both probes."""
        output = NoiseEstimate.of_errors(np.array(self.errors))
        probes = parameters.circuit.probes
        gain = float(probes["before_rotation"].wire.noise.variance) / float(
            probes["after_gate"].wire.noise.variance
        )
        summed = NoiseEstimate.of_errors(math.sqrt(gain) * np.array(self.errors))
        return {"before_rotation": summed, "after_gate": output}


def run_gates(
    sets: Sequence[ParameterSet],
    count: int,
    seed: int = 0,
    beside: Sequence[Context] = (),
    burst: int = 1,
) -> list[Gates]:
    """`count` gates of each set and context, interleaved in bursts of `burst`.

    `seed` picks the gates, but not the keys.

    If a set's norm allows for it, every other gate gets copies of one ciphertext.
    """
    files = []
    for each in sets:
        inputs = gate_inputs(int(each.arguments["p"] or 2))
        takes_copies = float(each.arguments["norm"] or inputs) >= inputs
        files.append((Context.of(each).to_file(), inputs, takes_copies))
    files += [(context.to_file(), 2, False) for context in beside]
    answers = ask("gates", circuits=files, count=count, seed=seed, burst=burst)
    return [Gates(**seen) for seen in answers]


class OpenFhe(Library):
    name, version, is_built_in = OPENFHE, VERSION, True
    limits = Limits(samplers=("gaussian",), secrets=("ternary",))

    @classmethod
    def running(cls, pattern: Pattern | None) -> "OpenFhe":
        if pattern is not None:
            check_pattern(pattern)
        return cls()

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        # A large key pushes the reference's out of the cache, so each has several gates in a row.
        own, reference = run_gates([parameters], 2 * runs, seed, [_REFERENCE], burst=5)
        noise = {name: each.variance for name, each in own.noise(parameters).items()}
        return Measurement(own.steady_ms, noise, "whole gates", reference_ms=reference.steady_ms)

    def race(self, sets: Sequence[ParameterSet], goal: Goal) -> list[float]:
        if goal != "latency":
            raise InputError("OpenFHE's gates are timed one at a time, on one thread")
        return raced_ms(list(zip(*(each.ms for each in run_gates(sets, RACED_GATES)), strict=True)))

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        """Extrapolates from a few gates under one real key."""
        interpreter()
        count, started = math.ceil((runs or DEFAULT_GATES) / KEYS), time.monotonic()
        (pilot,) = run_gates([parameters], _PILOT_GATES)
        a_key = time.monotonic() - started + (count - _PILOT_GATES) * pilot.steady_ms / 1e3
        return RetestPlan.holding_keys(parameters, KEYS * a_key)

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence:
        count, by_key = math.ceil((runs or DEFAULT_GATES) / KEYS), list[Gates]()
        for key in range(KEYS):
            progress(key, KEYS)
            by_key += run_gates([parameters], count, seed + key)
        progress(KEYS, KEYS)
        noises = [each.noise(parameters) for each in by_key]
        return Evidence(
            ms=float(np.median([each.steady_ms for each in by_key])),
            keys=KEYS,
            decryptions=KEYS * count,
            wrong_decryptions=sum(each.wrong for each in by_key),
            noise={n: NoiseEstimate.across_keys([each[n] for each in noises]) for n in noises[0]},
        )
