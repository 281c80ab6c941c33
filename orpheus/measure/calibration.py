"""All the data generation and training that one machine needs, for both built-in libraries."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from orpheus.circuit.declaration import KERNEL, TFHE_RS
from orpheus.cost import CostModel, load_cost_model
from orpheus.errors import InputError
from orpheus.libraries.build import this_build
from orpheus.machines.build import Build
from orpheus.machines.fingerprint import Fingerprint
from orpheus.measure.data_generation import DEFAULT_RUNS, data_generation
from orpheus.measure.steady_times import MIN_SETS
from orpheus.progress import Progress
from orpheus.search import Space
from orpheus.storage.places import folder_name

DEFAULT_MINUTES = 10.0
#: The share of the time that is kept for training.
_TRAINING = 0.08


@dataclass(frozen=True)
class Job:
    """One call of data generation, whose modulus only seeds it.

    A later job of the same pattern and modulus goes on where the earlier one ends.
    """

    library: str
    pattern: str
    modulus: int
    sets: int
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    arguments: Mapping[str, int] = field(default_factory=dict)


_USUAL_RINGS = {"N": (1024, 4096), "k": (1, 2), "pbs_level": (1, 2), "ks_level": (2, 7)}
#: Around tfhe-rs's default set, which most searches end near.
_DEFAULT_RING = {"N": (2048, 2048), "k": (1, 1), "pbs_level": (1, 1), "ks_level": (3, 7)}
_CLASSIC, _UNROLLED = {"unrolling": (1, 1)}, {"unrolling": (2, 3)}
#: Between them, these run every subroutine of the bundled patterns and of programs.
JOBS = (
    Job(TFHE_RS, "cjp", 16, 63),
    Job(TFHE_RS, "cjp", 4, 16, _USUAL_RINGS),
    Job(TFHE_RS, "cjp", 2, 8, _DEFAULT_RING),
    # Only 32-bit words tell the cost of a pass over memory from that of an FFT.
    Job(TFHE_RS, "cjp", 2, 6, {"N": (512, 2048)}, {"log2_q": 32}),
    Job(TFHE_RS, "gate", 2, 12, {"N": (256, 2048)}),
    Job(KERNEL, "cjp", 16, 20, _CLASSIC),
    Job(KERNEL, "cjp", 4, 10, _USUAL_RINGS | _CLASSIC),
    Job(KERNEL, "cjp", 2, 6, _DEFAULT_RING | _CLASSIC),
    Job(KERNEL, "cjp", 8, 10, _USUAL_RINGS | _UNROLLED | {"pbs_extension": (1, 2)}),
    Job(KERNEL, "cjp", 32, 8, _DEFAULT_RING | _UNROLLED | {"pbs_extension": (1, 1)}),
    Job(KERNEL, "cjp", 128, 7, _DEFAULT_RING | _UNROLLED | {"pbs_extension": (4, 16)}),
    Job(KERNEL, "cjp", 64, 4, _DEFAULT_RING | {"grouping": (2, 4)}),
    # On the kernel, these two run in batches.
    Job(KERNEL, "transistor_bits", 17, 8, _USUAL_RINGS | _CLASSIC),
    Job(KERNEL, "transistor_bits", 17, 14, _USUAL_RINGS | _UNROLLED),
    Job(KERNEL, "transistor_bits", 17, 20, _DEFAULT_RING),
    Job(KERNEL, "kreyvium", 2, 12, {"k": (2, 4), "pbs_level": (1, 2)}),
    *(
        job
        for library in (TFHE_RS, KERNEL)
        for job in (
            Job(library, "linear", 16, 12),
            Job(library, "tree_lut", 16, 10),
            Job(library, "hippogryph", 17, 12),
            Job(library, "circuit_bootstrap", 256, 12),
            Job(library, "aes_cbs", 2, 10),
        )
    ),
    Job(KERNEL, "aes_cbs", 2, 16, {"n": (560, 680), "pbs_level": (2, 2), "selector_level": (2, 3)}),
)


@dataclass(frozen=True)
class Calibration:
    machine: str
    fingerprint: Fingerprint
    build: Build
    #: By library, and then by measured pattern.
    models: dict[str, dict[str, CostModel]]
    #: Whether every set was measured until it was steady. If not, another call goes on.
    complete: bool
    seconds: float

    def to_json(self) -> dict[str, Any]:
        return {
            "machine": self.machine,
            "fingerprint": self.fingerprint.model_dump(),
            "build": self.build,
            "complete": self.complete,
            "seconds": round(self.seconds, 1),
            "holdout": {
                library: {name: model.to_json()["holdout"] for name, model in models.items()}
                for library, models in self.models.items()
            },
        }


def calibrate(
    machine: str,
    *,
    minutes: float = DEFAULT_MINUTES,
    threads: int = 1,
    progress: Progress = lambda done, total: None,
    warn: Callable[[str], None] = lambda message: None,
) -> Calibration:
    """Measure this machine and train its models, within `minutes`. Another call resumes.

    With `threads` above 1, multi-bit rotations on that many cores are measured too. `progress`
    counts seconds.
    """
    start, here = time.monotonic(), Fingerprint.of_this_machine()
    if not 0 < minutes <= 1e4:
        raise InputError(f"minutes must be above 0 and at most 10000, not {minutes}")
    if not 1 <= threads <= here.threads:
        raise InputError(f"threads must be from 1 to this machine's {here.threads}, not {threads}")
    machine, jobs, limit = folder_name("machine", machine), jobs_for(threads), 60 * minutes
    deadline, warnings = start + (1 - _TRAINING) * limit, set[str]()

    def warn_once(message: str) -> None:
        if message not in warnings:
            warnings.add(message)
            warn(message)

    def report(*_: int) -> None:
        progress(int(min(time.monotonic() - start, limit - 1)), int(limit))

    def is_done(job: Job, sets: int, visits: int, seconds: float) -> bool:
        return not data_generation(
            job.library,
            machine,
            job.pattern,
            job.modulus,
            max_n_sets=sets,
            n_tests=visits,
            arguments=job.arguments,
            space=Space(job.ranges),
            max_seconds=seconds,
            progress=report,
            warn=warn_once,
        ).left

    # These are measured whatever the time, so that every subroutine has a cost.
    for job in jobs:
        is_done(job, MIN_SETS, 1, math.inf)
    # Every job has its turn before any gets another visit, so time runs out on all alike.
    complete = all(
        (seconds := deadline - time.monotonic()) > 0 and is_done(job, job.sets, visits, seconds)
        for visits, job in product(range(1, DEFAULT_RUNS + 1), jobs)
    )
    models = {library: _trained(library, machine, jobs) for library in (TFHE_RS, KERNEL)}
    progress(int(limit), int(limit))
    return Calibration(machine, here, this_build(), models, complete, time.monotonic() - start)


def jobs_for(threads: int) -> list[Job]:
    ranges = {"grouping": (2, 4), "N": (512, 8192), "k": (1, 4), "pbs_level": (1, 2)}
    multi_bit = Job(TFHE_RS, "cjp", 16, 36, ranges, arguments={"threads": threads})
    return [*JOBS, multi_bit] if threads > 1 else list(JOBS)


def _trained(library: str, machine: str, jobs: list[Job]) -> dict[str, CostModel]:
    # scikit-learn takes a second to load, which `orpheus --help` should not wait for.
    from orpheus.measure.training import training_cost_model

    # One fit takes in all of the library's datasets.
    training_cost_model(library, machine, "cjp")
    names = dict.fromkeys(job.pattern for job in jobs if job.library == library)
    models = {name: load_cost_model(library, machine, name) for name in names}
    return {name: model for name, model in models.items() if model.pattern == name}
