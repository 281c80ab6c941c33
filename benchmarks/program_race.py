"""Whole programs against Concrete and tfhe-rs: processor time on one thread, at 2^-128 a bootstrap.

FOLDER has a file NAME.py for each workload, with a program, its inputs EXAMPLE and its clear
`reference`. Concrete runs FOLDER/concrete/NAME.py, which `program_race_concrete.py` describes.
Times are of the evaluation alone, and the sides take turns. Exits with 1 if an answer is wrong.
"""

import argparse
import json
import os
import resource
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil

from orpheus.libraries.build import require_tuned
from orpheus.program import Compiled, compile_program
from orpheus.program.trial import throwaway_keys

ROOT = Path(__file__).resolve().parent.parent
#: Those that `fhe_uint/src/workloads.rs` has.
ON_INTEGERS = ("add64", "mul64", "div16", "hamming", "auction", "chi_squared")
#: Concrete's estimate is rough, so a spelling is timed if it is within this factor of the best.
CLOSE = 1.5
#: The sides take turns so often, unless that has taken so many seconds.
ROUNDS, ENOUGH_S = 7, 60

#: One evaluation: its processor time, and its outputs in order.
Side = Callable[[], tuple[float, list[Any]]]


@contextmanager
def ours(compiled: Compiled, inputs: dict[str, Any]) -> Iterator[Side]:
    with throwaway_keys(compiled, threads=1) as (client, server, _, folder):
        client.encrypt(inputs, folder / "inputs")

        def side() -> tuple[float, list[Any]]:
            start = time.process_time()
            server.evaluate(folder / "inputs", folder / "results")
            seconds = time.process_time() - start
            return seconds, list(client.decrypt(folder / "results")[0].values())

        # The first evaluation loads the keys.
        side()
        yield side


@contextmanager
def answering(command: list[str]) -> Iterator[Callable[[], tuple[float, Any]]]:
    """A process that answers each line with one of JSON, and the processor time that it took."""
    environment = os.environ | {"RAYON_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, text=True, stdin=PIPE, stdout=PIPE) as process:
        requests, replies, clocks = process.stdin, process.stdout, psutil.Process(process.pid)
        assert requests and replies

        def reply() -> Any:
            if not (line := replies.readline()):
                sys.exit(f"this ended early: {' '.join(command):.300}")
            return json.loads(line)

        def ask() -> tuple[float, Any]:
            start = sum(clocks.cpu_times()[:2])
            print(file=requests, flush=True)
            answer = reply()
            return sum(clocks.cpu_times()[:2]) - start, answer

        reply()
        yield ask


@contextmanager
def concrete(twin: list[str], line: dict[str, Any], inputs: dict[str, Any]) -> Iterator[Side]:
    with answering([*twin, line["name"], *map(json.dumps, (line["options"], inputs))]) as ask:

        def side() -> tuple[float, list[Any]]:
            answer = ask()[1]
            return answer["seconds"], list(answer["outputs"].values())

        yield side


def survey(twin: list[str], seconds: int) -> list[dict[str, Any]]:
    """Every spelling under every option that it reaches in so much processor time."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (psutil.virtual_memory().available // 2,) * 2)

    lines = []
    for name in json.loads(subprocess.check_output(twin)):
        done = subprocess.run([*twin, name], stdout=PIPE, preexec_fn=limit, check=False)
        if done.returncode:
            print(f"The survey of {twin[-1]}, {name}, was cut short.", file=sys.stderr)
        lines += [json.loads(line) | {"name": name} for line in done.stdout.splitlines()]
    return lines


def fastest(twin: list[str], inputs: dict[str, Any], given: argparse.Namespace) -> Any:
    """Concrete's best spelling with its options, if it has one."""
    kept = given.surveys / f"{Path(twin[-1]).stem}.json"
    if not kept.exists():
        given.surveys.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(survey(twin, given.survey_seconds)))
    lines = [x for x in json.loads(kept.read_text()) if x["key_bytes"] <= given.key_gb * 1e9]
    lines.sort(key=lambda line: line["complexity"])
    close = {x["name"]: x for x in lines[::-1] if x["complexity"] <= CLOSE * lines[0]["complexity"]}
    if len(close) <= 1:
        return lines[0] if lines else None

    def seconds(line: dict[str, Any]) -> float:
        with concrete(twin, line, inputs) as side:
            return side()[0]

    return min(close.values(), key=seconds)


def race(sides: dict[str, Side], expected: list[Any]) -> dict[str, float]:
    """Each side's median time."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for turn in range(ROUNDS):
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            seconds, outputs = sides[name]()
            if outputs != expected:
                sys.exit(f"{name} gives {outputs}, and the reference {expected}")
            times[name].append(seconds)
        if turn and sum(map(sum, times.values())) > ENOUGH_S:
            break
    return {name: statistics.median(own) for name, own in times.items()}


def row(path: Path, given: argparse.Namespace, tfhe_rs: Path | None) -> dict[str, float]:
    """Prints the workload's line, and returns the gain over each peer that ran it."""
    workload, twin_path = runpy.run_path(str(path)), path.parent / "concrete" / path.name
    inputs, spelling = workload["EXAMPLE"], ""
    result = compile_program(path, machine=given.machine)
    twin = [given.concrete, str(ROOT / "benchmarks" / "program_race_concrete.py"), str(twin_path)]
    line = fastest(twin, inputs, given) if given.concrete and twin_path.exists() else None
    with ExitStack() as stack:
        sides = {"ORPHEUS": stack.enter_context(ours(result.compiled, inputs))}
        if line:
            sides["Concrete"] = stack.enter_context(concrete(twin, line, inputs))
            spelling = f"{line['name']}, {line['bootstraps']:,} bootstraps"
        if tfhe_rs and path.stem in ON_INTEGERS:
            numbers = [x for own in inputs.values() for x in (own if type(own) is list else [own])]
            command = [str(tfhe_rs), path.stem, *map(str, numbers)]
            sides["tfhe-rs"] = stack.enter_context(answering(command))
        times = race(sides, list(workload["reference"](**inputs).values()))
    own = times.pop("ORPHEUS")
    peers = [
        f"{1000 * times[peer]:,.0f} | {times[peer] / own:.1f}" if peer in times else " | "
        for peer in ("Concrete", "tfhe-rs")
    ]
    print(
        f"| {path.stem} | {result.method} | {result.compiled.rotations:,} "
        f"| {1000 * own:,.0f} | {spelling} | {' | '.join(peers)} |",
        flush=True,
    )
    return {peer: seconds / own for peer, seconds in times.items()}


def built(profile: str) -> Path:
    flags = {"RUSTFLAGS": "-C target-cpu=native"} if profile == "tuned" else {}
    command = ["cargo", "build", "--quiet", "--locked", f"--profile={profile}", "--bin=workloads"]
    subprocess.run(command, cwd=ROOT, env=os.environ | flags, check=True)
    return ROOT / "target" / profile / "workloads"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="all, if none is given")
    parser.add_argument("--concrete", metavar="PYTHON", help="one that has concrete-python")
    parser.add_argument("--key-gb", type=float, default=2.2, help="the most that Concrete may use")
    parser.add_argument("--survey-seconds", type=int, default=240, help="for each spelling")
    parser.add_argument("--surveys", type=Path, default=ROOT / "target" / "concrete-surveys")
    parser.add_argument("--machine", default="reference")
    parser.add_argument("--portable", action="store_true", help="a trial, on untuned builds")
    given = parser.parse_intermixed_args()
    paths = [given.folder / f"{name}.py" for name in given.names]
    paths = paths or sorted(given.folder.glob("*.py"))
    if not paths or not all(path.is_file() for path in paths):
        parser.error(f"{given.folder} lacks those workloads")
    if not given.portable:
        require_tuned()
    has_integers = any(path.stem in ON_INTEGERS for path in paths)
    tfhe_rs = built("release" if given.portable else "tuned") if has_integers else None
    print(
        "| Workload | Method | Rotations | ms | Concrete's spelling | Its ms | Gain "
        "| tfhe-rs, ms | Gain |\n" + "|---" * 9 + "|"
    )
    rows = [row(path, given, tfhe_rs) for path in paths]
    for peer in ("Concrete", "tfhe-rs"):
        if gains := [each[peer] for each in rows if peer in each]:
            print(
                f"\nOver {peer}, on {len(gains)} workloads: {statistics.geometric_mean(gains):.1f} "
                f"in the geometric mean, {statistics.median(gains):.1f} in the median, and "
                f"{min(gains):.1f} at least."
            )


if __name__ == "__main__":
    main()
