"""Any other library, as a program that is given a set and writes a trace.

docs/adding-a-library.md specifies the protocol.
"""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from orpheus.circuit import Limits, ParameterSet, Probe
from orpheus.cost.model import work_items
from orpheus.errors import InputError, MeasurementError
from orpheus.libraries.interface import (
    Evidence,
    Library,
    Measurement,
    NoiseEstimate,
    RetestPlan,
    limits_path,
)
from orpheus.parameter_file.words import to_words
from orpheus.progress import Progress
from orpheus.trace.program import private_folder, run_probed
from orpheus.trace.tally import ProbeTally, Tally, tally_file

PROTOCOL = 1
TIMEOUT_VARIABLE, DEFAULT_TIMEOUT_S = "ORPHEUS_PROGRAM_TIMEOUT", 60.0
#: What one start of the program may write, trace and output together.
MAX_BYTES = 8 << 30
#: A retest starts the program this many times, each with keys of its own.
KEYS = 8
#: Without a number of runs, a retest makes as many as fit in this many word operations.
_OPERATIONS, _MIN_RUNS, _MAX_RUNS = 1e11, 64, 8192
#: A retest's time is estimated from two starts, of at most so many runs.
_SHORT_PILOT, _LONG_PILOT = 2, 128


@dataclass(frozen=True)
class _Run:
    """What one start of the program showed."""

    ms: float
    node_ms: dict[str, float]
    noise: dict[str, NoiseEstimate]
    decryptions: int
    wrong: int


class OutsideProgram(Library):
    """A library filed under `name`. Without its program it can be trained and searched only."""

    def __init__(self, name: str, program: Path | None, recorded_version: str = "unknown") -> None:
        self._name, self._program, self._recorded_version = name, program, recorded_version

    @property
    def name(self) -> str:
        return self._name

    @property
    def version(self) -> str:
        return self._recorded_version if self._program is None else self._description[0]

    @cached_property
    def limits(self) -> Limits:
        if self._program is None:
            path = limits_path(self.name)
            return Limits.read(path) if path.is_file() else Limits()
        lines = (line.partition("=") for line in self._description[1:])
        stated = {name.strip(): v.replace(",", " ").split() for name, _, v in lines}
        own = {name: words for name, words in stated.items() if name in Limits.model_fields}
        return Limits.from_json(Limits().to_json() | own, f"`{self._program} --version`")

    @cached_property
    def _description(self) -> list[str]:
        with private_folder() as folder:
            failure, lines = self._start(["--version"], folder, _timeout_s())
        if failure or not lines:
            raise InputError(
                f"`{self._program} --version` must print the library's version, but it "
                + (failure or "printed nothing")
            )
        return lines

    def measure(self, parameters: ParameterSet, runs: int, seed: int) -> Measurement:
        run = self._run(parameters, runs, seed, _timeout_s())
        variances = {name: noise.variance for name, noise in run.noise.items()}
        return Measurement(run.ms, variances, "whole runs of an outside program", run.node_ms)

    def plan_retest(self, parameters: ParameterSet, runs: int | None) -> RetestPlan:
        def wall_seconds(count: int) -> tuple[float, float]:
            """Of one start, and of the timed part of one of its runs."""
            started = time.monotonic()
            run = self._run(parameters, count, 0, _limit_s(count))
            return time.monotonic() - started, run.ms / 1e3

        count = _runs_per_key(parameters, runs)
        piloted = min(count, _SHORT_PILOT)
        seconds, a_run = wall_seconds(piloted)
        if (more := min(count, _LONG_PILOT)) > piloted:
            # A run also spends time on inputs and probes, which only a longer start shows.
            longer, _ = wall_seconds(more)
            a_run = max((longer - seconds) / (more - piloted), a_run)
            seconds, piloted = longer, more
        return RetestPlan.holding_keys(parameters, KEYS * (seconds + (count - piloted) * a_run))

    def retest(
        self, parameters: ParameterSet, runs: int | None, seed: int, progress: Progress
    ) -> Evidence:
        count, by_key = _runs_per_key(parameters, runs), []
        limit_s = _limit_s(count)
        for key_seed in np.random.default_rng(seed).integers(2**31, size=KEYS):
            by_key.append(self._run(parameters, count, int(key_seed), limit_s))
            progress(len(by_key), KEYS)
        shared = [name for name in by_key[0].noise if all(name in run.noise for run in by_key)]
        return Evidence(
            ms=float(np.median([run.ms for run in by_key])),
            keys=KEYS,
            decryptions=sum(run.decryptions for run in by_key),
            wrong_decryptions=sum(run.wrong for run in by_key),
            noise={
                name: NoiseEstimate.across_keys([run.noise[name] for run in by_key])
                for name in shared
            },
        )

    def _run(self, parameters: ParameterSet, runs: int, seed: int, limit_s: float) -> _Run:
        own = {"protocol": PROTOCOL, "runs": runs, "seed": seed}
        for name in parameters.values.keys() & {"pattern", *own}:
            raise InputError(f"the protocol uses the name `{name}`: rename that variable")
        words = [f"{name}={value}" for name, value in (own | to_words(parameters)).items()]
        probes = parameters.circuit.probes
        margins = {name: float(p.margin.width) for name, p in probes.items() if p.margin}
        with private_folder() as folder:
            failure, _ = self._start(words, folder, limit_s)
            if failure:
                raise MeasurementError(f"{self._program} {failure}")
            try:
                return _read(
                    tally_file(folder / "trace", None, "its trace", margins), parameters, runs
                )
            except InputError as error:
                raise MeasurementError(f"{self._program} broke the protocol: {error}") from error

    def _start(
        self, words: list[str], folder: Path, limit_s: float
    ) -> tuple[str | None, list[str]]:
        """How the program went wrong, if it did, and the last lines that it printed."""
        if self._program is None:
            raise InputError(
                f"to run library {self.name}, give the path of its program as LIBRARY, such as "
                f"./{self.name}"
            )
        command = [str(self._program.absolute()), *words]
        with (folder / "output").open("w+b") as output:
            failure = run_probed(command, folder / "trace", output, limit_s, MAX_BYTES)
            output.seek(max(output.seek(0, os.SEEK_END) - 4096, 0))
            text = output.read().decode(errors="replace")
        printable = ("".join(filter(str.isprintable, line)).strip() for line in text.splitlines())
        lines = [line[:200] for line in printable if line]
        if failure and failure.endswith(f"{limit_s:g} s"):
            failure += f" (set {TIMEOUT_VARIABLE} to allow more)"
        if failure and lines:
            failure += f", saying: {' / '.join(lines[-3:])}"
        return failure, lines


def _timeout_s() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or DEFAULT_TIMEOUT_S
    try:
        if (seconds := float(text)) > 0:
            return seconds
    except ValueError:
        pass
    raise InputError(f"{TIMEOUT_VARIABLE} must be a positive number of seconds, not {text!r}")


def _limit_s(runs: int) -> float:
    """The time limit is for a few runs, so it grows with their number."""
    return _timeout_s() * (1 + runs / 100)


def _runs_per_key(parameters: ParameterSet, runs: int | None) -> int:
    if runs is None:
        price = sum(float(repeat * work.amount) for repeat, work in work_items(parameters.circuit))
        runs = int(np.clip(_OPERATIONS / max(price, 1), _MIN_RUNS, _MAX_RUNS))
    return math.ceil(runs / KEYS)


def _read(tally: Tally, parameters: ParameterSet, runs: int) -> _Run:
    circuit = parameters.circuit
    if tally.cut_at is not None:
        raise InputError("its trace stops before the end record")
    # A disturbance only ever adds time, so the lower quartile is steadier than the median.
    times = {name: 1e3 * float(np.quantile(each, 0.25)) for name, each in tally.timings.items()}
    node_ms = {name: times[name] for name in circuit.nodes if name in times}
    if len(node_ms) == len(circuit.nodes):
        ms = sum(float(node.repeat) * node_ms[name] for name, node in circuit.nodes.items())
    elif "total" in times:
        ms = times["total"]
    else:
        raise InputError(f"it must time `total`, or each of {', '.join(circuit.nodes)}")
    if ms <= 0:
        raise InputError("its time is zero")
    noise, decryptions, wrong = {}, 0, 0
    for name, probe in circuit.probes.items():
        seen = [each for each in tally.probes.values() if each.layout.probe == name]
        if seen or probe.margin or probe.max_variance:
            noise[name] = _mean_square(probe, seen, runs)
        if probe.margin:
            decryptions += seen[0].noise.count + seen[0].trivial
            wrong += seen[0].wrong.count
    return _Run(ms, node_ms, noise, decryptions, wrong)


def _mean_square(probe: Probe, seen: Sequence[ProbeTally], runs: int) -> NoiseEstimate:
    who = f"probe `{probe.name}`"
    if len(seen) > 1:
        raise InputError(f"{who} changes its modulus or its slots")
    if not seen or seen[0].noise.count < runs:
        raise InputError(f"{who} needs a ciphertext, not a trivial one, in each of the {runs} runs")
    if seen[0].unchecked:
        raise InputError(f"{who} must give its expected message, or no failure could be seen")
    noise = seen[0].noise
    # The pattern's margin already allows for the standard switch's half step.
    bias = noise.mean - (seen[0].layout.offset if probe.wire.form.switch == "standard" else 0)
    variance = noise.sigma**2 * (1 - 1 / noise.count) + bias**2
    predicted = float(probe.wire.noise.variance)
    if variance > 0.01 and predicted < variance / 100:
        raise InputError(f"{who} decrypts to nonsense: check its key, slots and expected message")
    # Noise of a few units modulo q can be zero by chance, but not more.
    if not variance and math.sqrt(predicted) * seen[0].layout.modulus > 1e4:
        raise InputError(f"{who} has no noise at all")
    degrees = noise.degrees_of_freedom
    return NoiseEstimate(variance, variance * math.sqrt(2 / degrees), degrees, noise.count)
