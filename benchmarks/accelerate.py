"""`accelerate` and `watch` on `FheUint64`, against tfhe-rs built with LTO for this processor.

Each side is a process. They take turns of under a second while the others are stopped, so that the
host's drift reaches all alike.
"""

import argparse
import atexit
import json
import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil

from orpheus.generation import Generation
from orpheus.generation.configuration import configuration
from orpheus.libraries.tfhe_formats.configuration import compute_set
from orpheus.libraries.tfhe_formats.export import tfhe_struct
from orpheus.trace import read_trace

ROOT = Path(__file__).parent.parent
#: How often each is run.
OPERATIONS = {"add": 5, "multiply": 1, "compare": 8, "max": 3, "shift": 2, "divide": 1}
#: tfhe-rs gets longer turns than the kernel, so that all sides end together.
STOCK_TURN_S, KERNEL_TURN_S = 0.6, 0.22


class Side:
    def __init__(self, environment: dict[str, str], **side: Any) -> None:
        command = [str(ROOT / "target/tuned/accelerated"), json.dumps(side)]
        self.process = subprocess.Popen(
            command, env=os.environ | environment, bufsize=0, stdin=PIPE, stdout=PIPE
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        atexit.register(self.process.kill)
        self.clocks = psutil.Process(self.process.pid).cpu_times
        self.turn_s = KERNEL_TURN_S if side.get("accelerated") else STOCK_TURN_S
        self.wall = self.processor = 0.0
        assert self.replies.readline() == b"ready\n"
        self.process.send_signal(signal.SIGSTOP)

    def take_turn(self) -> bool:
        """Whether its operation has ended."""
        start, used = time.monotonic(), sum(self.clocks()[:2])
        self.process.send_signal(signal.SIGCONT)
        has_ended = bool(select.select([self.replies], [], [], self.turn_s)[0])
        self.process.send_signal(signal.SIGSTOP)
        self.wall += time.monotonic() - start
        self.processor += sum(self.clocks()[:2]) - used
        assert not has_ended or self.replies.readline() == b"done\n"
        return has_ended

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()


def race(sides: dict[str, Side], operations: list[str]) -> None:
    """Prints the first side's time over each other's: on the clock, and of the processor."""
    first, *others = sides.values()
    print(f"{'':10}{'seconds':>8}" + "".join(f"{name:>20}" for name in list(sides)[1:]))
    rows = []
    for operation in operations:
        before = {side: (side.wall, side.processor) for side in sides.values()}
        for side in (running := list(sides.values())):
            side.requests.write(f"{operation} {OPERATIONS[operation]}\n".encode())
        while running:
            running = [side for side in running if not side.take_turn()]
        took = {side: (side.wall - w, side.processor - p) for side, (w, p) in before.items()}
        rows.append([took[first][clock] / took[side][clock] for side in others for clock in (0, 1)])
        print(
            f"{operation:10}{took[first][0] / OPERATIONS[operation]:8.2f}{_cells(rows[-1])}",
            flush=True,
        )
    means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
    print(f"{'geometric mean':18}{_cells(means)}")
    for side in sides.values():
        side.close()


def _cells(ratios: list[float]) -> str:
    return "".join(f"{a:13.2f} {b:6.2f}" for a, b in zip(ratios[::2], ratios[1::2], strict=True))


def struct_of(found: Generation) -> dict[str, Any]:
    print(f"The set for {found.library.name}: {found.parameters}")
    return dict([tfhe_struct(compute_set(found.parameters))])


def gains(machine: str, threads: dict[str, str], operations: list[str], avx2: bool) -> None:
    tuned = struct_of(configuration("orpheus", machine, "2^-128"))
    sides = {"tfhe-rs": Side(threads)}
    for name in ("", "avx2") if avx2 else ("",):
        environment = threads | ({"ORPHEUS_INSTRUCTIONS": name} if name else {})
        sides[f"stock keys {name}"] = Side(environment, accelerated=True)
        sides[f"our set {name}"] = Side(environment, accelerated=True, set=tuned)
    race(sides, operations)


def watching(machine: str, threads: dict[str, str], operations: list[str]) -> None:
    """What watching costs, and then the times that its traces predict, beside the real ones."""
    with tempfile.TemporaryDirectory() as folder:
        traces = {"tfhe-rs": f"{folder}/stock", "orpheus": f"{folder}/kernel"}
        for library, trace in traces.items():
            own = {"accelerated": library == "orpheus"}
            watched = Side(threads, trace=trace, **own)
            race({library: Side(threads, **own), "watched": watched}, operations)
            report = read_trace(trace)
            profile, noise = report.profile, report.probes[0]
            assert profile and noise.predicted and noise.log2_perr_interval
            low, high = noise.log2_perr_interval
            print(f"Failure from {noise.samples} samples: 2^{low:.1f} to 2^{high:.1f}", end=", ")
            print(f"predicted 2^{noise.predicted.log2_perr:.1f}")
            print(f"{Path(trace).stat().st_size / profile.bootstraps:.0f} bytes a bootstrap")
            print(f"Bootstraps by their batch's width: {profile.batch_widths}\n")
        cases = [("tfhe-rs", "tfhe-rs"), ("tfhe-rs", "orpheus"), ("orpheus", "orpheus")]
        for before, after in cases:
            found = configuration(after, machine, "2^-128", trace=traces[before])
            assert found.run is not None
            old = Side(threads, accelerated=before == "orpheus")
            new = Side(threads, accelerated=after == "orpheus", set=struct_of(found))
            race({"as it was": old, "new set": new}, operations)
            predicted, real = found.run.watched_s / found.run.predicted_s, old.wall / new.wall
            print(f"From {before} to {after}: a gain of {real:.2f}, predicted {predicted:.2f}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", default="reference")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--operations", default=",".join(OPERATIONS))
    parser.add_argument("--avx2", action="store_true", help="also hold the kernel to AVX2")
    parser.add_argument("--watch", action="store_true", help="time `watch` and its predictions")
    options = parser.parse_args()
    build = ["cargo", "build", "--profile", "tuned", "--bin", "accelerated"]
    subprocess.run(
        build, cwd=ROOT, env=os.environ | {"RUSTFLAGS": "-C target-cpu=native"}, check=True
    )
    threads, operations = {"RAYON_NUM_THREADS": str(options.threads)}, options.operations.split(",")
    if options.watch:
        watching(options.machine, threads, operations)
    else:
        gains(options.machine, threads, operations, options.avx2)


if __name__ == "__main__":
    main()
