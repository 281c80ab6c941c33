"""Measures every figure of the manual on this machine, one script after another.

What each prints is kept in a file of OUTPUT, and a script that has its file is not run again. So
the command goes on after an interruption. Exits with 1 if a script failed.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
from itertools import takewhile
from pathlib import Path
from string import Template

from orpheus.libraries.build import require_tuned
from orpheus.machines.fingerprint import Fingerprint

ROOT = Path(__file__).resolve().parent.parent
RETESTS = (
    "hippogryph 2^-128 17",
    "aes_cbs 2^-128 2",
    "circuit_bootstrap 2^-128 256",
    "circuit_bootstrap 2^-128 65536",
    "wop_pbs 2^-128 256",
    "to_uint8 2^-128 16 --security tfhe-rs",
    "gadget 2^-128 11 --norm 16",
    "transistor 2^-128 17",
    "large_lut 2^-128 17",
)
#: Each file's name and its command. `$name` stands for the option of that name.
STEPS = {
    **{
        f"race-{part}": f"race.py {part} --machine $machine"
        for part in ("shipped", "no-carry", "table-8.2", "control", "candidates")
    },
    "configuration": "configuration.py $machine",
    "kernel": "kernel.py",
    "rotations": "rotations.py",
    "kernel-failure": "cargo run --quiet --locked --release --example failure_probability",
    "accelerate": "accelerate.py --machine $machine --avx2",
    "accelerate-threads": "accelerate.py --machine $machine --threads 2",
    "watch": "accelerate.py --machine $machine --watch --operations compare,max,shift,add",
    "trace": "trace_stream.py",
    "builds": "against_checkout.py $portable",
    "aes": "aes_engine.py time ctr",
    "aes-memory": "aes_engine.py memory",
    "aes-peer": "aes_peer.py $refined",
    "methods": "orpheus compare orpheus $machine 2^-128 --run --plot $output/methods.png",
    "workloads": "program_race.py $workloads --concrete $concrete --machine $machine",
    "compiling": "compiling.py $workloads",
    "examples": "program_examples.py $machine",
    "netlists": "programs.py mappings $circuits --machine $machine",
    "netlists-runs": "programs.py runs $circuits --machine $machine",
    "resynthesis": "resynthesis.py $circuits",
    "services": "services.py",
    **{f"ciphers-{part}": f"ciphers.py {part}" for part in ("whole", "kreyvium", "tables")},
    "cost-model": "cost_model.py $machine",
    "main-job": "main_job.py",
    **{
        f"retest-{request.split()[0]}-{request.split()[2]}": "orpheus parameter_generation tfhe-rs "
        f"$machine {request} --runners-up 0 --retest --n_tests 32 --seed 1"
        for request in RETESTS
    },
    "papers": "orpheus audit examples/published_sets.csv --key-order big --norm 1 --measure "
    "--n_tests 16 --seed 1",
    "openfhe-race": "openfhe_race.py",
    "openfhe-sets": "openfhe_sets.py table",
    "openfhe-noise": "openfhe_sets.py noise",
    "fft-plans": "fft_plans.py",
    "kernel-error-avx2": "ORPHEUS_INSTRUCTIONS=avx2 kernel_error.py",
    "kernel-error-emulated512": "ORPHEUS_INSTRUCTIONS=emulated512 kernel_error.py",
    # In the tuned build, the portable path fuses its multiply-adds too.
    "kernel-error-portable": "PYTHONPATH=$portable ORPHEUS_INSTRUCTIONS=portable kernel_error.py",
    "tails": "tails.py",
    "security": "ORPHEUS_ESTIMATOR=$estimator security_check.py",
}
#: Some of the papers' sets miss their claims, which the audit answers with 1.
STATUSES = {"papers": 1}
PATHS = {
    "workloads": "the folder of `program_race.py`",
    "concrete": "a Python that has concrete-python",
    "circuits": "the folder of `programs.py`",
    "refined": "the folder of `aes_peer.py`",
    "portable": "a checkout with the portable build",
    "estimator": "a checkout of the lattice-estimator",
}


def command_of(words: list[str]) -> list[str]:
    variables = list(takewhile(lambda word: "=" in word, words))
    program, *arguments = words[len(variables) :]
    script = "app.py" if program == "orpheus" else f"benchmarks/{program}"
    start = ["cargo"] if program == "cargo" else [sys.executable, script]
    return ["env", *variables, *start, *arguments]


def succeeds(name: str, words: list[str], path: Path) -> bool:
    print(f"{name}: {shlex.join(words)}", flush=True)
    start, unfinished = time.monotonic(), path.with_suffix(".unfinished")
    with unfinished.open("wb") as output:
        status = subprocess.run(command_of(words), cwd=ROOT, stdout=output, check=False).returncode
    if status != STATUSES.get(name, 0):
        print(f"{name} FAILED. What it printed is in {unfinished}", flush=True)
        return False
    unfinished.rename(path)
    print(f"{name} took {time.monotonic() - start:.0f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"all, if none is given: {', '.join(STEPS)}")
    parser.add_argument("--output", type=Path, default=ROOT / "run" / "benchmarks")
    parser.add_argument("--machine", default="reference", help="whose cost models choose the sets")
    for word, meaning in PATHS.items():
        parser.add_argument(f"--{word}", type=Path, help=meaning)
    given = parser.parse_intermixed_args()
    if unknown := set(given.names) - STEPS.keys():
        parser.error(f"there is no step {', '.join(sorted(unknown))}: --help lists them")
    require_tuned()
    given.output.mkdir(parents=True, exist_ok=True)
    paths = {word: getattr(given, word) for word in (*PATHS, "output")}
    values = {word: str(path.absolute()) for word, path in paths.items() if path}
    values["machine"] = given.machine
    # Figures of two processors, or of two cost models, must not meet in one folder.
    here = json.dumps([given.machine, Fingerprint.of_this_machine().model_dump(mode="json")])
    if not (marker := given.output / "machine.json").exists():
        marker.write_text(here)
    if marker.read_text() != here:
        parser.error(f"{given.output} has the figures of another machine: give another --output")
    are_right = True
    for name in given.names or STEPS:
        step, path = STEPS[name], given.output / f"{name}.txt"
        if lacking := [f"--{w}" for w in Template(step).get_identifiers() if w not in values]:
            print(f"{name} is left out: it needs {' and '.join(lacking)}", flush=True)
        elif not path.exists():
            words = [Template(word).substitute(values) for word in step.split()]
            are_right &= succeeds(name, words, path)
    return int(not are_right)


if __name__ == "__main__":
    sys.exit(main())
